"""The guard's hooks on compilers that run inside the process: CuTe DSL, TileLang and NVRTC."""

from __future__ import annotations

import sys
import traceback
from typing import Any

from . import policy
from .hooking import HookTarget


def report_cute(target: HookTarget) -> None:
    """Applies the policy to a CuTe DSL kernel. Its passes run only after a cache miss."""

    def on_kernel(*args: object, **kwargs: object) -> None:
        # The compiler gets only the IR; its callers know the name.
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        names = (frame.f_locals.get("function_name") for frame in frames)
        name = str(next(filter(None, names), "unnamed"))
        policy.on_miss(f"the CuTe DSL kernel {name[:80]!r}", policy.SEAL_IT, ())

    target.before(on_kernel)


def report_tilelang(target: HookTarget) -> None:
    """Applies the policy to a TileLang kernel. One from the cache takes another path."""

    def on_kernel(kernel: object, tilelang_func: Any, *args: object, **kwargs: object) -> None:
        attributes = getattr(tilelang_func, "attrs", None) or {}
        name = str(attributes.get("global_symbol", "unnamed"))
        policy.on_miss(f"the TileLang kernel {name!r}", policy.SEAL_IT, ())

    target.before(on_kernel)


def report_torch_nvrtc(target: HookTarget) -> None:
    """Applies the policy to CUDA source that is given to `torch.cuda._compile_kernel`."""

    def on_kernel(kernel_source: str, kernel_name: str, *args: object, **kwargs: object) -> None:
        policy.on_miss(f"the NVRTC kernel {kernel_name!r}", policy.SEAL_IT, ())

    target.before(on_kernel)


def report_nvrtc(target: HookTarget) -> None:
    """Applies the policy to a call of NVRTC's Python binding, and names the module that made it."""

    def on_program(*args: object, **kwargs: object) -> None:
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        outside = (frame for frame in frames if frame.f_globals.get("__package__") != __package__)
        caller = next(outside).f_globals.get("__name__")
        policy.on_miss(f"an NVRTC program of {caller}", policy.SEAL_IT, ())

    target.before(on_program)
