"""Tells the compiler flags that describe a kernel from those that describe a machine."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

_INCLUDE_FOLDER = ("-I", "-isystem", "-iquote", "--include-path")
_LOCATION = (*_INCLUDE_FOLDER, "-L", "-Wl,-rpath", "-ccbin", "--compiler-bindir", "--rocm-path")
_ARCHITECTURE = (
    *("-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code", "--gpu-code"),
    *("--offload-arch", "--amdgpu-target", "--cuda-gpu-arch"),
)
_FOLDERS_OF_ABSOLUTE_PATH = re.compile(r"""(?<![^\s=,"'])/(?:[^/,"']*/)*""")


def portable(flags: Iterable[str]) -> list[str]:
    """Returns `flags` without architectures and directories, so a file is known by its name."""
    kept = _without(flags, _LOCATION + _ARCHITECTURE)
    return [_FOLDERS_OF_ABSOLUTE_PATH.sub("", flag) for flag in kept]


def without_architectures(flags: Iterable[str]) -> list[str]:
    return _without(flags, _ARCHITECTURE)


def include_folders(flags: Iterable[str]) -> list[str]:
    return [value for value, _ in _scan(flags, _INCLUDE_FOLDER) if value]


def forced_includes(flags: Iterable[str]) -> list[str]:
    return [value for value, _ in _scan(flags, ("-include", "--pre-include")) if value]


def _without(flags: Iterable[str], options: tuple[str, ...]) -> list[str]:
    return [flag for value, flag in _scan(flags, options) if value is None]


def _scan(flags: Iterable[str], options: tuple[str, ...]) -> Iterator[tuple[str | None, str]]:
    """Yields each flag with its value, attached or following, if it is one of `options`."""
    # torch joins flags with spaces for a shell, so one item may hold several.
    words = (
        word for flag in flags for word in re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", str(flag))
    )
    for word in words:
        option = next((option for option in options if word.startswith(option)), None)
        if option is None:
            yield None, word
        else:
            yield (word[len(option) :].lstrip("=,") or next(words, "")).strip("\"'"), word
