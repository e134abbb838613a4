"""Tells two models apart by digests that take a moment to compute."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

from .weight_headers import headers_digest

# A quantiser may keep its settings beside config.json, in one of these.
_OTHER_CONFIG_FILES = ("quantize_config.json", "quant_config.json", "hf_quant_config.json")
_WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pt", ".gguf")
_SAMPLE_BYTES = 1 << 16
_DIGITS = 16


def fingerprint_model(path: Path) -> dict[str, str]:
    """Returns digests of a model's configuration, weights and tensor types.

    `quantization` covers the name and dtype of each tensor, from which a server learns which layers
    are quantised. It is empty if there are no safetensors headers.
    """
    return {
        "config": _hash_json(path / "config.json"),
        "other_config": _hash_other_config(path),
        "weights": _hash_weights(path),
        "quantization": (headers_digest(path) or "")[:_DIGITS],
    }


def _hash_json(file: Path) -> str:
    """Hashes a JSON file's settings, whatever their layout. A missing file has none."""
    text = json.dumps(json.loads(file.read_bytes()), sort_keys=True) if file.is_file() else ""
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]


def _hash_other_config(path: Path) -> str:
    digest = hashlib.sha256()
    for name in _OTHER_CONFIG_FILES:
        digest.update(_hash_json(path / name).encode())
    if path.is_file():  # A GGUF file starts with its configuration.
        with path.open("rb") as stream:
            digest.update(b"%d:%s" % (path.stat().st_size, stream.read(_SAMPLE_BYTES)))
    return digest.hexdigest()[:_DIGITS]


def _hash_weights(path: Path) -> str:
    """Hashes the size and the last 64 KB of each weight file."""
    digest = hashlib.sha256()
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file.suffix in _WEIGHT_SUFFIXES and file.is_file():
            size = file.stat().st_size
            with file.open("rb") as stream:
                stream.seek(max(0, size - _SAMPLE_BYTES))
                digest.update(b"%d:%s" % (size, stream.read()))
    return digest.hexdigest()[:_DIGITS]
