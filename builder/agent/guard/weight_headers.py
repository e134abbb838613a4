"""Identifies a model by the names and types of its tensors, on the host and in an image."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

SKELETON_SUFFIX = ".header"
"""A skeleton stores the header of the weight file NAME as NAME plus this suffix."""
MAX_HEADER_BYTES = 100_000_000
"""The limit of the safetensors format."""


def headers_digest(directory: Path) -> str | None:
    """Hash the name and dtype of every tensor that vLLM finds in a model's directory.

    A model, its skeleton and the expanded skeleton have the same digest, however the tensors are
    split into files. Returns None if there is no safetensors header, or one cannot be read.
    """
    patterns = ("*.safetensors", f"*.safetensors{SKELETON_SUFFIX}")
    tensors: set[tuple[str, str]] = set()
    try:
        for pattern in patterns:
            for path in directory.glob(pattern):
                if path.is_file() and not path.name.startswith("."):
                    tensors.update(_read_dtypes(path).items())
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    if not tensors:
        return None
    return hashlib.sha256(json.dumps(sorted(tensors)).encode()).hexdigest()


def _read_dtypes(path: Path) -> dict[str, str]:
    with path.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        if length > MAX_HEADER_BYTES:
            raise ValueError(f"{path} has no safetensors header")
        header = json.loads(stream.read(length))
    return {name: str(tensor["dtype"]) for name, tensor in header.items() if name != "__metadata__"}
