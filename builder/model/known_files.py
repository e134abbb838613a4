"""Chooses the files of a model's directory that may be copied into an image or a skeleton.

Only known files are chosen, because a trainer saves its arguments and logs beside the model, and
those may hold credentials.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from builder.model.folder import Folder

_CODE_AND_CONFIG = ("*config*.json", "params.json", "modules.json", "*.py")
_METADATA = (
    *_CODE_AND_CONFIG,
    *("*.index.json", "tokenizer*", "vocab*", "merges.txt", "*.model", "*.spm", "*.tiktoken"),
    *("tekken.json", "special_tokens_map.json", "added_tokens.json", "normalizer.json"),
    *("chat_template.json", "*.jinja", "license*", "notice*"),
)
_TENSORS = ("*.safetensors", "*.gguf", "*.bin", "*.pt", "*.pth", "*.onnx", "*.npy", "*.npz")
_MAX_CODE_BYTES = 1 << 20


def is_metadata(name: str) -> bool:
    """Return whether a file is a model's configuration, tokenizer, template, code or licence."""
    return _matches(name, _METADATA)


def files_to_serve(folder: Folder) -> dict[str, Path]:
    """Return a model's metadata, tensors and README, and any file that its code or config names."""
    files = folder.served_files
    if folder.location.gguf:
        return files
    code = b"\n".join(
        path.read_bytes()
        for name, path in files.items()
        if _matches(name, _CODE_AND_CONFIG) and path.stat().st_size <= _MAX_CODE_BYTES
    )
    return {
        name: path
        for name, path in files.items()
        if _matches(name, (*_METADATA, *_TENSORS, "readme*")) or _is_quoted_in(code, path.name)
    }


def _matches(name: str, patterns: Iterable[str]) -> bool:
    base = os.path.basename(name).lower()
    return any(fnmatchcase(base, pattern) for pattern in patterns)


def _is_quoted_in(code: bytes, file_name: str) -> bool:
    """Return whether a string in `code` is this name, or a path that ends in it."""
    name = os.fsencode(file_name)
    return any(start + name + end in code for end in (b'"', b"'") for start in (end, b"/"))
