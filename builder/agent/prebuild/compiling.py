"""Compiles one call with the environment's own torch."""

from __future__ import annotations

import inspect
import re
import shutil
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from builder.agent.guard import flags
from builder.agent.guard.extension_call import ExtensionCall
from builder.agent.guard.torch_extensions import original

_INLINE_FILES = {"cpp_sources": "main.cpp", "cuda_sources": "cuda.cu"}
_INLINE_ONLY = {"with_pytorch_error_handling", "use_pch", "no_implicit_headers"}
_TORCH_HEADER = re.compile(r'^\s*#\s*include\s*[<"](torch|ATen|c10)/', re.MULTILINE)


def compile_call(
    call: ExtensionCall, name: str, folder: Path, cpp_extension: ModuleType
) -> tuple[Path, Any]:
    """Builds `call` as `name` in `folder`. Returns the binary, and what torch returned."""
    # torch appends to the lists that it is given.
    arguments = {k: list(v) if isinstance(v, list) else v for k, v in call.arguments.items()}
    arguments.update(name=name, build_directory=str(folder))
    # A caller's own architecture flags would displace the recipe's.
    for argument in ("extra_cflags", "extra_cuda_cflags"):
        if argument in arguments:
            arguments[argument] = flags.without_architectures(call.items(argument))
    # Local symbols hold the names of nvcc's temporary files, which differ in each build.
    arguments["extra_ldflags"] = [*call.items("extra_ldflags"), "-Wl,--discard-all"]

    if _brings_its_own_headers(call, cpp_extension):
        try:
            _start_afresh(name, folder, cpp_extension)
            result = original(cpp_extension, "load")(**_as_files(call, arguments, folder))
            return _binary(call, folder, result), result
        except (RuntimeError, ImportError, OSError):
            print(f"prebuild: trying {name} again with torch's implicit headers", file=sys.stderr)
    _start_afresh(name, folder, cpp_extension)
    function = original(cpp_extension, call.function)
    # hipify writes its copy beside each source, which for `load` is inside the user's package.
    if call.function == "load" and "keep_intermediates" in inspect.signature(function).parameters:
        arguments["keep_intermediates"] = False
    result = function(**arguments)
    return _binary(call, folder, result), result


def _brings_its_own_headers(call: ExtensionCall, cpp_extension: ModuleType) -> bool:
    """Tells whether the sources can do without the big headers that `load_inline` adds."""
    import torch

    # A vendor's hipify and compiler get the very call that their users make.
    if call.function != "load_inline" or getattr(torch.version, "hip", None):
        return False
    accepted = {*inspect.signature(original(cpp_extension, "load")).parameters}
    if set(call.arguments) - accepted - _INLINE_ONLY - set(_INLINE_FILES):
        return False  # `functions`, for one, makes torch write bindings that need them.
    sources = [text for name in _INLINE_FILES if (text := "\n".join(call.items(name)).strip())]
    return bool(sources) and all(_TORCH_HEADER.search(text) for text in sources)


def _as_files(call: ExtensionCall, arguments: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Returns the arguments of a `load` that compiles the inline sources with nothing added."""
    sources = []
    for argument, file in _INLINE_FILES.items():
        if (text := "\n".join(call.items(argument))).strip():
            (folder / file).write_text(text, encoding="utf-8")
            sources.append(str(folder / file))
    kept = set(arguments) - _INLINE_ONLY - set(_INLINE_FILES)
    copies = {k: list(v) if isinstance(v := arguments[k], list) else v for k in kept}
    return {**copies, "sources": sources}


def _start_afresh(name: str, folder: Path, cpp_extension: ModuleType) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    # torch would call a second attempt NAME_v1, and so register its operators under that name.
    versioner = getattr(cpp_extension, "JIT_EXTENSION_VERSIONER", None)
    getattr(versioner, "entries", {}).pop(name, None)


def _binary(call: ExtensionCall, folder: Path, result: Any) -> Path:
    reported = result if isinstance(result, str) else getattr(result, "__file__", None)
    found = [Path(reported)] if reported else list(folder.rglob("*.so"))  # Older torch is silent.
    if len(found) != 1:
        raise RuntimeError(f"torch left {len(found)} libraries for {call.name!r} in {folder}")
    return found[0]
