"""The one reader of a model's config.json. Any value in it may be absent or of any type."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from builder.agent.traffic.pictures import describes_video, describes_vision
from builder.formats.stored import json_object


@dataclass(frozen=True)
class ModelConfig:
    values: dict[str, Any]
    """Empty if the file is absent or damaged."""

    @classmethod
    def parse(cls, data: bytes | None) -> ModelConfig:
        """For a file from an image. That of a model on this machine is `Folder.config`."""
        return cls(json_object(data or b""))

    @property
    def architectures(self) -> list[str]:
        names = self.values.get("architectures")
        return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []

    @property
    def model_type(self) -> str:
        return str(self.values.get("model_type"))

    @property
    def language_values(self) -> dict[str, Any]:
        """The part that describes the language model: the first that has a number of layers."""
        thinker = self.values.get("thinker_config")
        whole = thinker if isinstance(thinker, dict) else self.values
        for part in map(whole.get, ("text_config", "llm_config", "language_config")):
            if isinstance(part, dict) and _count_layers(part) is not None:
                return part
        return whole

    @property
    def layers(self) -> int | None:
        """Of the language model."""
        return _count_layers(self.language_values)

    @property
    def has_own_code(self) -> bool:
        return "auto_map" in self.values

    @property
    def has_vision(self) -> bool:
        return describes_vision(self.values)

    @property
    def has_video(self) -> bool:
        return describes_video(self.values)


def _count_layers(part: dict[str, Any]) -> int | None:
    counts = map(part.get, ("num_hidden_layers", "num_layers", "n_layer"))
    return next((count for count in counts if type(count) is int), None)


def values_of(document: Any, key: str, depth: int = 4) -> Iterator[Any]:
    """The values of `key` in a configuration and in those nested in it, such as `text_config`."""
    if isinstance(document, dict) and depth:
        if document.get(key) is not None:
            yield document[key]
        for inner in document.values():
            yield from values_of(inner, key, depth - 1)
