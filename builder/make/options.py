"""What the user asks of `builder make`."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from builder.formats.values import checked_tag
from builder.make.registry_cache import CacheOptions
from builder.recipe.targets import Target

if TYPE_CHECKING:
    from builder.deliver.push import PushOptions
    from builder.make.sealing import SealRequest
    from builder.resolve.fetched import Fetched

TARGET_MARK = "{target}"
_DEFAULT_TAG = f"builder-{TARGET_MARK}:latest"


@dataclass(frozen=True)
class MakeOptions:
    base: str | None = None
    tag: str | None = None
    engine: str | None = None
    locked: bool = False
    no_cache: bool = False
    check_disk: bool = True
    sdk: Path | None = None
    export: Path | None = None
    builder: str | None = None
    cache: CacheOptions = field(default_factory=CacheOptions)
    push: PushOptions | None = None
    seal: SealRequest | None = None
    offline: Fetched | None = None

    def tag_for(self, target: Target) -> str:
        """Return the name of a target's image, with `{target}` filled in."""
        return checked_tag((self.tag or _DEFAULT_TAG).replace(TARGET_MARK, target.slug))
