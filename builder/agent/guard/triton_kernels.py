"""The guard's hooks on Triton: its kernels, and the C modules that launch them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import compile_log, policy, tools
from .hooking import HookTarget


def report_kernel(target: HookTarget) -> None:
    """Applies the policy to a kernel. Triton reads its source only after a cache miss."""

    def on_kernel(source: Any, *args: object, **kwargs: object) -> None:
        constants = getattr(source, "constants", {}).values()
        compile_log.record("constants", values=[n for n in constants if type(n) is int])
        policy.on_miss(f"the Triton kernel {source.name!r}", policy.SEAL_IT, ())

    target.before(on_kernel)


def report_c_module(target: HookTarget) -> None:
    """Applies the policy to a launcher or a driver module."""

    def on_module(name: str, *args: object, **kwargs: object) -> None:
        missing = tools.missing("C compiler", "Python.h")
        policy.on_miss(f"Triton's C module {name!r}", policy.SEAL_IT, missing)

    target.before(on_module)


def drop_library_directories_from_key(target: HookTarget) -> None:
    """Makes a C module's key independent of where the host has libcuda.

    The directories only tell the linker where to look. A constant TRITON_LIBCUDA_PATH would fix
    the key too, but a module that is compiled later could then not be linked.
    """

    def get_cache(original: Callable[..., Any], src: bytes, config: dict[str, object]) -> Any:
        return original(src, {**config, "library_dirs": None})

    target.around(get_cache)


def report_autotuning(target: HookTarget) -> None:
    """Logs each candidate that is timed, so that a seal learns whether a request has to wait."""
    target.before(lambda *args, **kwargs: compile_log.record("autotune"))
