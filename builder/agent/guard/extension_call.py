"""One call of torch's `load` or `load_inline`, and the key that finds its prebuilt file."""

from __future__ import annotations

import hashlib
import inspect
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

from . import flags

# These say where and how loudly to build, not what. Include folders count by their headers.
_NOT_IN_KEY = {"build_directory", "verbose", "keep_intermediates", "use_pch", "extra_include_paths"}
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)[">]', re.MULTILINE)
_TOOLKIT_MARKS = ("cuda_runtime.h", "hip/hip_runtime.h", "torch/extension.h", "Python.h")
_TOOLKIT_FOLDER = re.compile(r"^/usr/include(/|$)|-packages/nvidia/")


class ExtensionCall:
    """A call with its arguments by name, whatever the signature is in this release of torch."""

    def __init__(self, function: str, arguments: Mapping[str, Any]) -> None:
        self.function = function
        self.arguments = dict(arguments)

    @classmethod
    def bind(
        cls,
        function: str,
        original: Callable[..., Any],
        args: Iterable[Any],
        kwargs: Mapping[str, Any],
    ) -> ExtensionCall:
        signature = inspect.signature(original)
        arguments: dict[str, Any] = {}
        for name, value in signature.bind(*args, **kwargs).arguments.items():
            parameter = signature.parameters[name]
            if parameter.kind is parameter.VAR_KEYWORD:
                arguments.update(value)
            elif parameter.kind is parameter.VAR_POSITIONAL:
                # A fork's bare wrapper. Every release starts with these two.
                first = ("name", "sources" if function == "load" else "cpp_sources")
                arguments.update(zip(first, value))
                if value[2:]:
                    arguments["*"] = value[2:]
            elif value != parameter.default:
                arguments[name] = value
        return cls(function, arguments)

    @property
    def name(self) -> str:
        return str(self.arguments["name"])

    @property
    def kind(self) -> str:
        if self.arguments.get("is_standalone"):
            return "program"
        return "module" if self.arguments.get("is_python_module", True) else "library"

    @property
    def has_gpu_sources(self) -> bool:
        files = self.items("sources")
        return any(self.items("cuda_sources")) or any(f.endswith((".cu", ".hip")) for f in files)

    def items(self, argument: str) -> list[str]:
        """Returns an argument as a list. torch also takes None or a single string."""
        value = self.arguments.get(argument) or []
        return [str(item) for item in ([value] if isinstance(value, (str, os.PathLike)) else value)]

    def key(self, abi: Mapping[str, Any]) -> str:
        """Returns the digest of all that decides the binary, and of nothing about this machine."""
        described: dict[str, Any] = {}
        for name, value in self.arguments.items():
            if name == "sources":
                value = [(os.path.basename(f), _digest(_read(f))) for f in self.items(name)]
            elif name.endswith("flags"):
                value = flags.portable(self.items(name))
            elif name.endswith("_sources") or (name == "functions" and isinstance(value, str)):
                value = self.items(name)
            if name not in _NOT_IN_KEY and value != []:
                described[name] = value
        identity = [self.function, described, self._own_headers(), abi]
        return _digest(json.dumps(identity, sort_keys=True, default=str).encode())[:32]

    def _own_headers(self) -> list[tuple[str, str]]:
        """Returns the name and digest of each header that the sources reach outside a toolkit."""
        given = [f for name in self.arguments if name.endswith("flags") for f in self.items(name)]
        folders = flags.include_folders(given) + self.items("extra_include_paths")
        folders = [folder for folder in folders if not _is_toolkit(folder)]

        pending = [(_read(f), [os.path.dirname(f)]) for f in self.items("sources")]
        for name in self.arguments:
            if name.endswith("_sources"):
                pending += [(source.encode(), []) for source in self.items(name)]
        pending += [(f'#include "{f}"'.encode(), []) for f in flags.forced_includes(given)]

        seen, headers = set(), []
        while pending:
            text, beside = pending.pop()
            for quote, spelled in _INCLUDE.findall(text):
                path = _find(os.fsdecode(spelled), (beside if quote == b'"' else []) + folders)
                if path and path not in seen:
                    seen.add(path)
                    content = _read(path)
                    headers.append((os.path.basename(os.fsdecode(spelled)), _digest(content)))
                    pending.append((content, [os.path.dirname(path)]))
        return sorted(headers)


def torch_abi() -> dict[str, Any]:
    """Describes what a binary must be built for to load into this torch."""
    import torch

    return {
        "python": EXTENSION_SUFFIXES[0],
        "torch": str(torch.__version__),
        "build": [getattr(torch.version, name, None) for name in ("git_version", "cuda", "hip")],
        "cxx11": getattr(torch._C, "_GLIBCXX_USE_CXX11_ABI", None),
    }


def _find(header: str, folders: list[str]) -> str | None:
    if os.path.isabs(header):
        folders = [] if _is_toolkit(os.path.dirname(header)) else [""]
    paths = (os.path.join(folder, header) for folder in folders)
    return next((os.path.realpath(path) for path in paths if os.path.isfile(path)), None)


def _is_toolkit(folder: str) -> bool:
    """Tells whether a directory belongs to a toolkit, which the final image does not have."""
    folder = os.path.abspath(folder)
    if _TOOLKIT_FOLDER.search(folder):
        return True
    while folder != os.path.dirname(folder):
        # Only an `include` directory counts, since a project may have a header of such a name.
        is_root = os.path.basename(folder).startswith(("include", "python3"))
        if is_root and any(os.path.exists(f"{folder}/{mark}") for mark in _TOOLKIT_MARKS):
            return True
        folder = os.path.dirname(folder)
    return False


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
