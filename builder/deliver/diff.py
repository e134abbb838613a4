"""`builder diff`: what differs between two images or locks."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from builder.deliver.bundle import shared_layers
from builder.deliver.contents import (
    Contents,
    describe_files,
    describe_image,
    describe_whole_lock,
)
from builder.engine.protocol import Engine, Image
from builder.errors import InputError
from builder.faults.report import Report
from builder.locations import IMAGE_STATE
from builder.progress import Progress
from builder.recipe.lock import Lock, read_lock

IMAGE_SECTIONS = (
    "base",
    "packages",
    "system-packages",
    "patches",
    "kernels",
    "components",
    "sdk",
    "model",
    "seal",
    "variables",
    "settings",
    "labels",
    "recipe",
    "receipt",
    "files",
)
_SETTING = re.compile(r"(ARG|CMD|ENTRYPOINT|ENV|EXPOSE|LABEL|USER|SHELL|VOLUME|STOPSIGNAL) ")


@dataclass(frozen=True)
class Difference:
    section: str
    name: str
    old: str | None
    new: str | None
    """Equal to `old` where only the content differs."""


@dataclass(frozen=True)
class Transfer:
    """What a machine with the old image lacks of the new one, before compression."""

    layers: int
    bytes: int
    of_layers: int
    of_bytes: int


@dataclass(frozen=True)
class DiffResult:
    old: str
    new: str
    same: bool
    """The two are known to have the same content. Without changes, that may still be unknown."""
    changes: list[Difference]
    not_compared: list[str]
    transfer: Transfer | None = None

    def as_report(self) -> Report:
        return Report(fields=asdict(self))


def diff(old: str, new: str, find_engine: Callable[[], Engine], progress: Progress) -> DiffResult:
    """Compare two sides, each a lock's path or a local image. Two locks need no engine."""
    if not (_is_file(old) or _is_file(new)):
        return _diff_images(find_engine(), old, new, progress)
    before, after = (describe_whole_lock(_load_lock(name, find_engine)) for name in (old, new))
    found = changes(before, after)
    same = not found and _is_file(old) and _is_file(new)
    return DiffResult(old, new, same, found, _missing_sections(before, after))


def changes(before: Contents, after: Contents) -> list[Difference]:
    """Return the differences in each section that both sides have."""
    found = []
    for section in (name for name in (*IMAGE_SECTIONS, "lock") if name in before and name in after):
        for name in sorted({*before[section], *after[section]}):
            old, new = before[section].get(name), after[section].get(name)
            if old != new:
                texts = old.text if old else None, new.text if new else None
                found.append(Difference(section, name, *texts))
    return found


def _diff_images(engine: Engine, old: str, new: str, progress: Progress) -> DiffResult:
    first, second = engine.existing(old), engine.existing(new)
    before, after = dict(describe_image(engine, first)), dict(describe_image(engine, second))
    if first.layers == second.layers:
        before["files"] = after["files"] = {}
    elif not changes(before, after):
        # This takes minutes for a large image, so it is done only when it decides the answer.
        progress.step("Comparing the files, since the layers differ and nothing else does")
        before["files"] = describe_files(engine, first)
        after["files"] = describe_files(engine, second)
    found = changes(before, after)
    transfer = _measure_transfer(engine, first, second)
    return DiffResult(old, new, not found, found, _missing_sections(before, after), transfer)


def _missing_sections(before: Contents, after: Contents) -> list[str]:
    return [name for name in IMAGE_SECTIONS if name not in before or name not in after]


def _is_file(name: str) -> bool:
    # A mistyped path should not be looked for in the engine.
    return os.path.isfile(name) or name.endswith(".lock")


def _load_lock(name: str, find_engine: Callable[[], Engine]) -> Lock:
    """Read a lock file, or the lock that an image was built from."""
    if _is_file(name):
        return read_lock(Path(name))
    engine = find_engine()
    stored = engine.read_file(engine.existing(name).id, f"{IMAGE_STATE}/lock.json")
    try:
        return Lock.model_validate_json(stored or b"")
    except ValueError:
        message = "the image has no lock that this builder can read"
        raise InputError(message, "Compare it with another image.", where=name) from None


def _measure_transfer(engine: Engine, old: Image, new: Image) -> Transfer:
    shared = shared_layers(new.layers, old.layers)
    sizes = _layer_sizes(engine, new)
    return Transfer(len(new.layers) - shared, sum(sizes[shared:]), len(new.layers), sum(sizes))


def _layer_sizes(engine: Engine, image: Image) -> list[int]:
    """Return the size of each layer, from the sizes of the steps that most likely made one."""
    steps, sizes = engine.history(image.id), engine.step_sizes(image.id)

    def likelihood(index: int) -> tuple[bool, ...]:
        step = steps[index]
        return sizes[index] > 0, not _SETTING.match(step), not step.startswith("WORKDIR ")

    likeliest = sorted(range(len(steps)), key=likelihood, reverse=True)[: len(image.layers)]
    return [sizes[index] for index in sorted(likeliest)]
