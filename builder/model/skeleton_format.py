"""The stored form of a skeleton: a model whose weight files are reduced to their headers."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field

from builder.agent.guard.weight_headers import SKELETON_SUFFIX
from builder.files import read_text
from builder.formats.stored import Stored

MANIFEST = "builder-skeleton.json"
_MAX_BYTES = 16 << 20


class SkeletonManifest(Stored):
    what = "a skeleton's manifest"
    remedy = "Write the skeleton again with `builder model skeleton`."

    weights: dict[str, Annotated[int, Field(ge=0, lt=1 << 63)]]
    """The size in bytes of each weight file of the source, by its name there."""


def read_manifest(files: Mapping[str, Path]) -> SkeletonManifest | None:
    """Read the manifest among a model's files. Returns None if the model is not a skeleton."""
    if MANIFEST not in files:
        return None
    return SkeletonManifest.parse(
        read_text(files[MANIFEST], limit=_MAX_BYTES), str(files[MANIFEST])
    )


def restore_names(files: Mapping[str, Path], manifest: SkeletonManifest) -> dict[str, Path]:
    """List each stored header under the name of the weight file that it came from."""
    names = {name + SKELETON_SUFFIX: name for name in manifest.weights}
    return dict(sorted((names.get(name, name), path) for name, path in files.items()))
