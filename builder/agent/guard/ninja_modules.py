"""The guard's hooks on the modules that FlashInfer and tvm-ffi build with ninja and nvcc."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import compile_log, policy, seal, tools
from .hooking import HookTarget
from .jobs import compile_jobs


def reuse_flashinfer_module(target: HookTarget) -> None:
    """Skips the build of a module that is ready, and applies the policy to any other."""

    def build(original: Callable[..., None], spec: Any, *args: Any, **kwargs: Any) -> None:
        library = getattr(spec, "jit_library_path", None) or spec.library_path
        title = f"the FlashInfer module {spec.name!r}"
        if not _reuse(title, library, target.state):
            _announce_build(title, library, "nvcc")
            original(spec, *args, **kwargs)

    target.around(build)


def reuse_tvm_ffi_module(target: HookTarget) -> None:
    """Skips the build of an inline module that is ready, and applies the policy to any other."""

    def build(original: Callable[..., str], *args: Any, **given: Any) -> str:
        if args or not given.get("build_directory") or given.get("output"):
            return original(*args, **given)  # Not `load_inline`. Its ninja is seen as a program.
        directory, name = Path(given["build_directory"]), given["name"]
        if seal.kernels_folder():  # Its own key leaves the card out, and a seal may hold several.
            directory /= "for-" + os.environ.get("TVM_FFI_CUDA_ARCH_LIST", "this-card")
        title, library = f"the tvm-ffi module {name!r}", directory / f"{name}.so"
        if _reuse(title, library, target.state):
            return str(library)
        is_cuda = bool(given.get("cuda_files")) or ".cu'" in repr(given.get("sources"))
        _announce_build(title, library, "nvcc" if is_cuda else "C++ compiler")
        return original(**{**given, "build_directory": str(directory)})

    target.around(build)


def _reuse(title: str, library: Path, state: str) -> bool:
    """Tells whether `library` is ready, after copying it from the build cache if it is there.

    ninja must not see a ready one: it goes by file times, and would build it again.
    """
    cached = _find_in_build_cache(library)
    if library.exists():
        return bool(cached) or seal.holds(state, str(library)) or policy.is_denied()
    if not cached:
        return False
    compile_log.record("kernel", name=f"{title}, from the build cache")
    library.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(cached, library)  # Both libraries hold their own lock here.
    return True


def _announce_build(title: str, library: Path, compiler: str) -> None:
    if not library.exists():
        policy.on_miss(title, policy.SEAL_IT, tools.missing(compiler, "ninja"))
        os.environ.setdefault("MAX_JOBS", str(compile_jobs()))


def _find_in_build_cache(library: Path) -> Path | None:
    cache, kernels = os.environ.get(seal.CACHED_MODULES), seal.kernels_folder()
    if not (cache and kernels and library.is_relative_to(kernels)):
        return None
    file = cache / library.relative_to(kernels)
    return file if file.is_file() else None
