"""The guard's hook on `torch.utils.cpp_extension`."""

from __future__ import annotations

import functools
import glob
import hashlib
import os
import re
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from . import device, policy, prebuilt, tools
from .extension_call import ExtensionCall, torch_abi
from .hooking import HookTarget
from .seal import kernels_folder

Handler = Callable[[ExtensionCall, Callable[[], Any]], Any]


def load_prebuilt(target: HookTarget) -> None:
    """Answers `load` or `load_inline` from a prebuilt or sealed file, else applies the policy."""
    loaded: dict[str, Any] = {}

    def load_or_compile(call: ExtensionCall, compile_now: Callable[[], Any]) -> Any:
        key = call.key(torch_abi())
        if key in loaded:
            return loaded[key]
        sealed = _sealed_directory(call, key)
        entry = prebuilt.read_entry(os.path.join(target.state, "prebuilt", key))
        if entry is None and sealed:
            entry = prebuilt.read_entry(sealed)
        if entry is not None:
            loaded[key] = _load(entry["file"], call)
            return loaded[key]
        kernel = f"the torch extension {call.name!r}"
        policy.on_miss(kernel, _suggest_prebuild(), _missing_tools(call, target.module))
        result = compile_now()
        if sealed:
            prebuilt.keep(sealed, _compiled_file(call, result, target.module))
        return result

    target.set(_wrap(target.name, original(target.module, target.name), load_or_compile))


def _sealed_directory(call: ExtensionCall, key: str) -> str | None:
    """Returns where a seal keeps this extension, or None outside a seal."""
    kernels = kernels_folder()
    if kernels is None:
        return None
    flags = [flag for name in call.arguments if name.endswith("flags") for flag in call.items(name)]
    if any(re.search(r"-m(arch|cpu)=native", flag) for flag in flags):
        key += "-" + hashlib.sha256(repr(device.cpu_features()).encode()).hexdigest()[:8]
    return os.path.join(kernels, "extensions", key)


def _load(file: str, call: ExtensionCall) -> Any:
    try:
        return prebuilt.load(file, call.kind)
    except (ImportError, OSError) as error:
        raise policy.JitError(
            f"The prebuilt {file} does not load: {error.__cause__ or error}. "
            "Check that the libraries it names are there, or build it again."
        ) from error


def intercept(cpp_extension: ModuleType, handler: Handler) -> None:
    """Sends every `load` and `load_inline` to `handler`, in place of any earlier handler."""
    for name in ("load", "load_inline"):
        setattr(cpp_extension, name, _wrap(name, original(cpp_extension, name), handler))


def original(cpp_extension: ModuleType, name: str) -> Callable[..., Any]:
    """Returns torch's own function, without the guard's wrapper."""
    function = getattr(cpp_extension, name)
    unguarded: Callable[..., Any] = getattr(function, "unguarded", function)
    return unguarded


def _wrap(name: str, function: Callable[..., Any], handler: Handler) -> Callable[..., Any]:
    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        call = ExtensionCall.bind(name, function, args, kwargs)
        return handler(call, lambda: function(*args, **kwargs))

    guarded.unguarded = function  # type: ignore[attr-defined]
    return guarded


def _compiled_file(call: ExtensionCall, result: Any, cpp_extension: ModuleType) -> str:
    path = result if isinstance(result, str) else getattr(result, "__file__", None)
    if path:
        return str(path)
    # Older releases return nothing for a library.
    folder = call.arguments.get("build_directory")
    folder = folder or cpp_extension._get_build_directory(call.name, False)
    return max(glob.glob(os.path.join(glob.escape(str(folder)), "*.so")), key=os.path.getmtime)


def _missing_tools(call: ExtensionCall, cpp_extension: ModuleType) -> list[str]:
    missing = tools.missing("C++ compiler", "ninja")
    if call.has_gpu_sources:
        name, path = gpu_compiler(cpp_extension)
        if not path:
            missing.append(name)
    return missing


def gpu_compiler(cpp_extension: ModuleType) -> tuple[str, str | None]:
    """Returns the name of this torch's compiler for GPU sources, and its path if it exists."""
    import torch

    name, find, home = "nvcc", tools.nvcc, "CUDA_HOME"
    if getattr(torch.version, "hip", None):
        name, find, home = "hipcc", tools.hipcc, "ROCM_HOME"
    path = f"{getattr(cpp_extension, home, None)}/bin/{name}"
    if "PYTORCH_NVCC" not in os.environ and os.path.isfile(path):
        return name, path
    return name, find()


def _suggest_prebuild() -> str:
    """Names the innermost module whose import led here, since a prebuild only imports."""
    caller = None
    frame: FrameType | None = sys._getframe()
    while frame:
        module = frame.f_globals.get("__name__", "__main__")
        if module not in (__name__, "__main__"):
            if frame.f_code.co_name == "<module>":
                return f"Add `prebuild: {{modules: [{module}]}}` to the recipe and build again."
            caller = caller or module
        frame = frame.f_back
    return (
        f"Add `prebuild: {{modules: [{caller or 'MODULE'}]}}` to the recipe and build again. "
        "The call was made outside an import, so first have that module make it when imported."
    )
