"""The lock: what a recipe's base and Python packages resolved to."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from builder.errors import InputError
from builder.files import read_text
from builder.formats.document import Section
from builder.formats.stored import refuse_newer
from builder.formats.values import (
    Commit,
    Digest,
    ImageReference,
    Name,
    PackageVersion,
    Sha256,
    Version,
)
from builder.locations import SHIPPED
from builder.recipe.schema import Recipe
from builder.recipe.source_package import SourceFolder
from builder.recipe.targets import Target

MAX_BYTES = 16 << 20


class PinnedBase(Section):
    debian: Name | None = None
    image: ImageReference | None = None
    digest: Digest | None = None
    """The registry's digest. An image that was loaded or built here has none."""
    id: Digest | None = None
    lacks_python: bool | None = None
    """The image has no Python, so the build installs its system's."""


class PinnedPackage(Section):
    version: PackageVersion
    sha256: tuple[Sha256, ...]


class PinnedSource(Section):
    sha256: Sha256 | None = None
    """Of an sdist."""
    commit: Commit | None = None


class PinnedSdk(Section):
    package: Name
    sha256: Sha256 | None = None
    """Of the `.deb`. An SDK that was locked from a root folder has none."""
    files: Sha256
    """Of the files that the recipe takes from it."""


class Lock(Section):
    format: Literal[1] = Field(1, alias="schema")
    recipe: Sha256
    """The checksum of the recipe's fields that decide what is resolved."""
    base: PinnedBase
    python: Version | None = None
    packages: dict[Name, PinnedPackage] = Field(default_factory=dict)
    from_base: dict[Name, PackageVersion] = Field(default_factory=dict)
    """Packages that are needed and that the base has already."""
    source_packages: dict[str, PinnedSource] | None = None
    """Absent where there is none, so that such a lock keeps its bytes."""
    build_sdk: PinnedSdk | None = None

    def text(self) -> str:
        return self.model_dump_json(exclude_none=True, indent=1) + "\n"

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text().encode()).hexdigest()

    def requirements(self, names: Collection[str] | None = None) -> str:
        return "".join(
            f"{name}=={pin.version}{''.join(f' --hash=sha256:{sum_}' for sum_ in pin.sha256)}\n"
            for name, pin in self.packages.items()
            if names is None or name in names
        )


def recipe_checksum(recipe: Recipe) -> str:
    """Stored locks hold this, so the fields and their order here must never change."""
    decisive = [
        recipe.base.image,
        recipe.base.debian,
        recipe.platform,
        recipe.python,
        sorted(recipe.packages),
        sorted(recipe.may_replace),
    ]
    origins = [package.origin for package in recipe.source_packages]
    if pinned := sorted(str(origin) for origin in origins if not isinstance(origin, SourceFolder)):
        decisive.append(pinned)
    if recipe.further_pins:
        decisive.append(recipe.further_pins)
    return hashlib.sha256(json.dumps(decisive).encode()).hexdigest()


def read_lock(path: Path) -> Lock:
    remedy = "Restore it, or delete it and run `builder lock`."
    try:
        data = json.loads(read_text(path, limit=MAX_BYTES))
        if isinstance(data, dict):
            refuse_newer(data.get("schema"), str(path))
        return Lock.model_validate(data)
    except json.JSONDecodeError as error:
        raise InputError(
            f"not a lock: {error.msg}", remedy, where=f"{path}:{error.lineno}"
        ) from None
    except RecursionError:
        raise InputError("not a lock: it is nested too deeply", remedy, where=str(path)) from None
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        cause = first["msg"].splitlines()[0]
        raise InputError(f"not a lock: `{field}`: {cause}", remedy, where=str(path)) from None


def lock_destination(target: Target) -> Path:
    """Beside the recipe; for a shipped target, beside the user's own recipes."""
    return _destination(target, target.files[0])


def _destination(target: Target, file: Path) -> Path:
    if not _is_shipped(file):
        return file.with_suffix(".lock")
    own = next((f for f in target.search.recipes if f != file.parent), Path("recipes").resolve())
    return own / f"{file.stem}.lock"


def _is_shipped(file: Path) -> bool:
    return file.parent == SHIPPED / "recipes"


def nearest_lock(target: Target) -> Path | None:
    """The target's own lock, or else that of its nearest ancestor."""
    return next(iter(own_locks(target).values()), None)


def ancestors_locks(target: Target) -> dict[Path, Lock]:
    """By recipe, oldest first. Only the layers depend on them, so a damaged one stops nothing."""
    locks: dict[Path, Lock] = {}
    for file, path in reversed(own_locks(target).items()):
        with suppress(InputError):
            locks |= {file: read_lock(path)} if file != target.files[0] else {}
    return locks


def own_locks(target: Target) -> dict[Path, Path]:
    """By each of the target's recipes that has one. The user's comes before a shipped one."""
    found = {}
    for file in target.files:
        own = _destination(target, file)
        # A recipe that takes the name of the shipped one that it extends has that place.
        is_taken = any(other.with_suffix(".lock") == own for other in target.files if other != file)
        candidates = [*([] if is_taken else [own]), file.with_suffix(".lock")]
        if path := next(filter(Path.is_file, candidates), None):
            found[file] = path
    return found


def current_lock(target: Target) -> Lock | None:
    """The lock to follow. An ancestor's serves while the child changes nothing that it pins."""
    path = nearest_lock(target)
    if path is None:
        return None
    lock = read_lock(path)
    if lock.recipe == recipe_checksum(target.recipe):
        return lock
    if path in (lock_destination(target), target.files[0].with_suffix(".lock")):
        raise InputError(
            "the lock is stale: the recipe's base, Python or packages have changed",
            f"Run `builder lock --target {target.files[0]}`.",
            where=str(path),
            fault="stale-lock",
        )
    return None
