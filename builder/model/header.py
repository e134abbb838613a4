"""What the header of a weight file tells, in any format."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from builder.model.damage import DOWNLOAD_AGAIN, DamageError


@dataclass(frozen=True)
class Header:
    tensors: tuple[str, ...] = ()
    data_start: int | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    """Of a GGUF file. Arrays, such as the vocabulary, are left out."""


def cut_short(detail: str) -> DamageError:
    return DamageError(f"is truncated: {detail}", DOWNLOAD_AGAIN, fault="truncated-weights")


def malformed(detail: str) -> DamageError:
    return DamageError(f"is damaged: {detail}", DOWNLOAD_AGAIN, fault="truncated-weights")
