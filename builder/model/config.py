"""The one reader of a model's config.json. Any value in it may be absent or of any type."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from builder.agent.traffic.pictures import describes_vision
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
    def layers(self) -> int | None:
        """Of the language model."""
        thinker = self.values.get("thinker_config")
        whole = thinker if isinstance(thinker, dict) else self.values
        for part in (*map(whole.get, ("text_config", "llm_config", "language_config")), whole):
            for key in ("num_hidden_layers", "num_layers", "n_layer"):
                if isinstance(part, dict) and type(count := part.get(key)) is int:
                    return count
        return None

    @property
    def has_own_code(self) -> bool:
        return "auto_map" in self.values

    @property
    def has_vision(self) -> bool:
        return describes_vision(self.values)


def values_of(document: Any, key: str, depth: int = 4) -> Iterator[Any]:
    """The values of `key` in a configuration and in those nested in it, such as `text_config`."""
    if isinstance(document, dict) and depth:
        if document.get(key) is not None:
            yield document[key]
        for inner in document.values():
            yield from values_of(inner, key, depth - 1)
