"""A model's files, each read once and never executed."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from builder.faults.report import Finding
from builder.model.config import ModelConfig, values_of
from builder.model.damage import DamageError, read_json
from builder.model.gguf import read_gguf
from builder.model.header import Header
from builder.model.layout import Location, is_gguf, list_files
from builder.model.pickles import read_pickle
from builder.model.safetensors import read_safetensors
from builder.model.skeleton_format import read_manifest, restore_names

_Content = TypeVar("_Content")
_TRAINING_STATE = re.compile(
    r"(training_args|optimizer|scheduler|scaler|rng_state)[^/]*\.(bin|pth?)\Z"
    r"|(checkpoint-|global_step)\d+/"
    r"|(wandb|swanlog|mlruns|runs)/"
)


class Folder:
    def __init__(self, location: Location, files: dict[str, Path] | None = None) -> None:
        self.location = location
        self.files = list_files(location) if files is None else files
        self.skeleton = read_manifest(self.files)
        if self.skeleton:
            self.files = restore_names(self.files, self.skeleton)
        self.damage: dict[str, DamageError] = {}
        """By file, for those that were read so far."""
        self._contents: dict[tuple[str, object], Any] = {}
        self._header_readers: dict[str, Callable[[Path], Header]] = {}

    def read(self, name: str, reader: Callable[[Path], _Content]) -> _Content | None:
        """None for a file that is absent or damaged."""
        if name in self.files and name not in self.damage and (name, reader) not in self._contents:
            try:
                self._contents[name, reader] = reader(self.files[name])
            except DamageError as error:
                self.damage[name] = error
        return self._contents.get((name, reader))

    def damage_in(self, *names: str, reader: Callable[[Path], Any] = read_json) -> list[Finding]:
        for name in names:
            self.read(name, reader)
        return [self.damage[name].finding(name) for name in names if name in self.damage]

    def header(self, name: str) -> Header | None:
        """Read a weight file's header. Returns None if the file is absent or damaged."""
        if name not in self._header_readers:
            self._header_readers[name] = partial(self._read_header, name)
        return self.read(name, self._header_readers[name])

    def _read_header(self, name: str, path: Path) -> Header:
        size = self.skeleton.weights.get(name) if self.skeleton else None
        if name.endswith(".safetensors"):
            return read_safetensors(path, size)
        if self.is_gguf or is_gguf(path):
            return read_gguf(path, size)
        return read_pickle(path) if size is None else Header()

    def size_of(self, name: str) -> int:
        """Return a file's size in bytes. For a skeleton's weights, it is the source's."""
        if self.skeleton and name in self.skeleton.weights:
            return self.skeleton.weights[name]
        return self.files[name].stat().st_size

    def json(self, name: str) -> dict[str, Any]:
        return self.read(name, read_json) or {}

    @property
    def config(self) -> ModelConfig:
        return ModelConfig(self.json("config.json"))

    @property
    def quantization(self) -> dict[str, Any]:
        """The quantisation settings, from wherever vLLM looks for them. Empty if there are none."""
        config = self.config.values
        candidates = (
            config.get("quantization_config"),
            self.json("hf_quant_config.json"),
            *values_of(config, "quantization_config", 2),
            *values_of(config, "compression_config", 2),
        )
        for settings in candidates:
            if settings and isinstance(settings, dict):
                inner = settings.get("quantization")
                return settings | inner if isinstance(inner, dict) else settings
        return {}

    def ending(self, *suffixes: str) -> list[str]:
        """The files with such a name at the top, where loaders look."""
        return [name for name in self.files if "/" not in name and name.lower().endswith(suffixes)]

    @cached_property
    def weight_suffix(self) -> str:
        """The format that a loader picks, of those that are there or that an index promises."""
        if self.location.gguf:
            return ".gguf"
        for suffix in (".safetensors", ".bin", ".pt", ".pth", ".gguf"):
            if self._weights(suffix) or self.ending(f"{suffix}.index.json"):
                return suffix
        return ".safetensors"

    @property
    def is_gguf(self) -> bool:
        return self.weight_suffix == ".gguf"

    @cached_property
    def weights(self) -> list[str]:
        return list(self.files) if self.location.gguf else self._weights(self.weight_suffix)

    def _weights(self, suffix: str) -> list[str]:
        names = (name for name in self.ending(suffix) if not _TRAINING_STATE.match(name))
        return [name for name in names if not name.startswith("adapter_model")]

    @property
    def served_files(self) -> dict[str, Path]:
        """Without what a trainer keeps to resume from, which is several times the model's size."""
        return {
            name: path
            for name, path in self.files.items()
            if path.is_file() and (self.location.gguf or not _TRAINING_STATE.match(name))
        }
