"""The guard's hooks on Triton: its kernels, and the C modules that launch them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import compile_log, policy, tools
from .device import SIMULATED_CARD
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


def compile_every_candidate(target: HookTarget) -> None:
    """Makes a seal and its proof compile all of a tuned kernel's candidates for each variant.

    Triton times the candidates with the first arguments that it meets, and compiles only the
    winner for other classes of sizes. Another start has another first request, and another winner.
    """
    if not compile_log.is_on():
        return
    complete: set[tuple[object, ...]] = set()

    def run(original: Callable[..., Any], tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        kernel = original(tuner, *args, **kwargs)
        if len(tuner.configs) < 2 or _is_winner_sealed(tuner):
            return kernel
        tuner.nargs = dict(zip(tuner.arg_names, args))
        candidates = tuner.prune_configs(kwargs)
        tuner.nargs = None
        variant = (id(kernel), *map(id, candidates))
        if variant not in complete:
            complete.add(variant)
            for candidate in candidates:
                _compile_candidate(tuner.fn, candidate, args, kwargs)
        return kernel

    target.around(run)


def _is_winner_sealed(tuner: Any) -> bool:
    """Tells whether every start will take this winner: a real card's, which Triton stores."""
    is_stored = getattr(tuner, "cache_results", False)
    has_hooks = any(candidate.pre_hook for candidate in tuner.configs)
    return is_stored and not has_hooks and SIMULATED_CARD not in os.environ


def _compile_candidate(
    function: Any, candidate: Any, args: Sequence[object], kwargs: Mapping[str, object]
) -> None:
    """Compiles a candidate and does not launch it. One that does not compile can never win."""
    try:
        function.run(*args, **{**kwargs, **candidate.all_kwargs(), "warmup": True})
    except policy.JitError:
        raise
    except Exception:
        return
