"""`builder clean`: what builder's images and caches take, and freeing it."""

from __future__ import annotations

import fcntl
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from builder.engine.protocol import Engine, Image
from builder.errors import MissingError
from builder.faults.report import Report
from builder.image.identity import is_as_built, is_as_sealed
from builder.image.labels import label
from builder.locations import IMAGE_STATE, cache_dir, cache_lock
from builder.progress import Progress

_OUR_STEP = f"{IMAGE_STATE}/steps/step.sh"
"""Every RUN of our Dockerfiles starts with it."""
_DOCKERFILE_BASE = "localhost/builder-dockerfile:"
"""How the tags of the images that are built for `base.dockerfile` start."""
_ANSWER = r"[0-9a-f]{64}\.json"
_SCRATCH = r"builder-[0-9a-f]{12}"
# BUILDER_CACHE may name a folder with other things in it, so only these names are ours.
CACHE_ENTRIES = {
    "archives": r"[0-9a-f]{64}",
    "bpu": r"(calibrate-)?[0-9a-f]{16}",
    "bundles": _SCRATCH,
    "contexts": _SCRATCH,
    "logs": r"(\d{8}-\d{6}-\d+-.+|seal|simulated-card)\.log",
    "modules": r"[0-9a-f]{16}",
    "pushes": r"id-[0-9a-f]{16}\.lock",
    "rootfs": r"debian-.+-[0-9a-f]{12}\.(tar|lock)",
    "simulated-card": r"[0-9a-f]{16}",
    "templates": r"__jinja2_.+\.cache",
    **dict.fromkeys(("gate-kernels", "seals"), r"[0-9a-f]{16}\.tar"),
    **dict.fromkeys(("architectures", "base-checks", "facts", "models", "sdk"), _ANSWER),
    **dict.fromkeys(("gate-evidence", "home", "image-stacks", "sums", "verdicts"), _ANSWER),
}


@dataclass(frozen=True)
class Item:
    kind: str
    name: str
    bytes: int
    kept: str | None = None
    """Why it stays."""


def clean(engine: Engine | None, progress: Progress, *, tagged: bool, dry_run: bool) -> Report:
    """Remove builder's images and caches, and report their sizes.

    With `tagged`, named images are removed too. With no engine, only the cache directory is
    cleaned.
    """
    root = cache_dir()
    if not dry_run:
        _require_alone(root)
    items: list[Item] = []
    if engine:
        progress.step(f"Looking at the images of {engine.name}")
        steps = engine.build_cache(_OUR_STEP)
        items += _clean_images(engine, tagged, dry_run)
        if steps:
            items.append(Item("build cache", f"{len(steps)} steps", sum(steps.values())))
        if not dry_run:
            engine.prune_build_cache(steps)
    items += _clean_folder(root, dry_run)
    return Report(fields={"items": [asdict(item) for item in items], "dry_run": dry_run})


def _require_alone(root: Path) -> None:
    try:
        fcntl.flock(cache_lock(root), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        message = "another builder command is running, and may need what would be removed"
        raise MissingError(message, "Try again when it has finished.", where=str(root)) from None


def _clean_images(engine: Engine, tagged: bool, dry_run: bool) -> Iterator[Item]:
    images, in_use = engine.images(), engine.images_in_use()
    ours = [image for image in images if _is_ours(engine, image)]
    others = [image for image in images if image not in ours]
    kept: list[Image] = []
    # An engine refuses to remove a parent before its child.
    for image in sorted(ours, key=lambda image: len(image.layers), reverse=True):
        names = image.tags or image.repo_digests
        item = Item("image", ", ".join(names) or image.short_id[:12], image.size)
        if image.id in in_use:
            item = replace(item, kept="a container uses it")
        elif _is_dockerfile_base(image) and _has_child(image, kept):
            item = replace(item, kept="an image that stays is built on it")
        elif names and not tagged and not _is_dockerfile_base(image):
            item = replace(item, kept="it has a name; see --all")
        elif _has_child(image, others):
            item = replace(item, kept="an image that builder did not make is built on it")
        elif not dry_run:
            item = replace(item, kept=_remove(engine, [*image.tags, image.id]))
        if item.kept:
            kept.append(image)
        yield item


def _has_child(image: Image, candidates: Sequence[Image]) -> bool:
    return any(other.layers[: len(image.layers)] == image.layers for other in candidates)


def _is_dockerfile_base(image: Image) -> bool:
    """Return whether an image is only the cached build of a recipe's `base.dockerfile`."""
    return bool(image.tags) and all(tag.startswith(_DOCKERFILE_BASE) for tag in image.tags)


def _is_ours(engine: Engine, image: Image) -> bool:
    """Return whether builder made this image. One built on ours has the same labels."""
    if _is_dockerfile_base(image):
        return True
    if label(image, "inputs") and is_as_built(engine, image):
        return True
    if label(image, "sealed"):
        return is_as_sealed(engine, image)
    # Podman and the classic builder keep a build's other stages as images with no name.
    is_nameless = not (image.tags or image.repo_digests)
    return is_nameless and any(_OUR_STEP in step for step in engine.history(image.id)[-1:])


def _remove(engine: Engine, references: Sequence[str]) -> str | None:
    """Remove images without force. Returns the engine's reason if it refuses."""
    try:
        for reference in references:
            engine.remove(reference)
    except MissingError as refusal:
        if refusal.fault == "no-engine":
            raise
        return refusal.message
    return None


def _clean_folder(root: Path, dry_run: bool) -> Iterator[Item]:
    for name, pattern in CACHE_ENTRIES.items():
        entries = [path for path in (root / name).glob("*") if re.fullmatch(pattern, path.name)]
        size = 0
        for entry in entries:
            is_folder = entry.is_dir() and not entry.is_symlink()
            size += sum(
                path.lstat().st_size for path in (entry.rglob("*") if is_folder else [entry])
            )
            if dry_run:
                continue
            if is_folder:
                shutil.rmtree(entry)
            else:
                entry.unlink()
        if entries:
            yield Item("cache", str(root / name), size)
