"""A recipe's `model:` section."""

from __future__ import annotations

from typing import Literal

from builder.formats.document import Section
from builder.formats.values import Line, Name


class ModelSection(Section):
    """The model that the image is made for. It is checked, and its files stay as they are."""

    path: Line
    """Its folder or GGUF file, relative to this recipe. `--model` overrides it."""
    thinking: Literal["on", "off"] | None = None
    """The thinking mode of requests that do not set one. Unset, the template's own stays."""
    fixes: tuple[Name, ...] = ()
    """Patches of kind `template`, or `all` for each that the template needs."""
    weights: Literal["mount", "copy"] = "mount"
    """Whether the model is mounted at `/model` when the image runs, or is copied into it."""
