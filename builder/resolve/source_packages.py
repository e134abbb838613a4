"""Pins a recipe's sdists and commits, and gathers the files of all its source packages."""

from __future__ import annotations

import tarfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from builder.context.folder import Files
from builder.context.plan import Plan
from builder.context.source_packages import (
    MAX_BYTES,
    Wheel,
    build_requirements,
    patched,
    wheel_files,
    wheels_of,
)
from builder.context.sources import Sources
from builder.context.user_folder import MAX_FILES, Link, Program, Tree
from builder.progress import Progress
from builder.recipe.lock import PinnedPackage, PinnedSource, nearest_lock, read_lock
from builder.recipe.schema import Source
from builder.recipe.source_package import Git, Sdist, SourceFolder
from builder.recipe.targets import Target
from builder.resolve.bases import BasePython
from builder.resolve.downloads import fetch_archive, fetch_sdist
from builder.resolve.git import archive_of, fetch_commit
from builder.resolve.resolver import resolve

Pins = Mapping[str, PinnedSource]
_ASKED_FOR_LATE = "wheel"
"""Older setuptools asks for it once it runs."""


def pin_sources(
    target: Target, sources: Sources, progress: Progress, *, keep: bool = True
) -> dict[str, PinnedSource]:
    """With `keep`, a pin of the nearest lock stays, even if its tag or its archive has changed."""
    earlier = nearest_lock(target) if keep else None
    kept = (earlier and read_lock(earlier).source_packages) or {}
    pins = {}
    for wheel in wheels_of(target):
        origin = wheel.package.origin
        if str(origin) in kept:
            pins[str(origin)] = kept[str(origin)]
        elif isinstance(origin, Sdist):
            pins[str(origin)] = PinnedSource(sha256=fetch_sdist(str(origin), sources, progress))
        elif isinstance(origin, Git):
            commit = fetch_commit(origin, origin.revision, progress, where=wheel.where)
            pins[str(origin)] = PinnedSource(commit=commit)
    return dict(sorted(pins.items()))


def source_package_files(
    plan: Plan, sources: Sources, progress: Progress
) -> tuple[Files, set[str]]:
    """Their part of the context, and the projects that building them requires."""
    files: Files = {}
    required = {_ASKED_FOR_LATE}
    for wheel, tree in _trees(plan, sources, progress):
        files |= wheel_files(wheel, tree)
        required |= {canonicalize_name(each.name) for each in build_requirements(wheel, tree)}
    return files, required


def source_archives(plan: Plan, sources: Sources, progress: Progress) -> list[Path]:
    """The sdists and commits of a plan that has a lock."""
    pins = (plan.lock and plan.lock.source_packages) or {}
    remote = (wheel for wheel in plan.wheels if wheel.stage not in plan.folders)
    return [_archive(wheel, pins, sources, progress) for wheel in remote]


def build_pins(
    plan: Plan, base: BasePython, sources: Sources, progress: Progress
) -> Iterator[dict[str, PinnedPackage]]:
    """For each source package, the releases that its build requires beyond the image's."""
    locked = plan.lock.packages if plan.lock else {}
    added = {name: {"version": pin.version, "requires": []} for name, pin in locked.items()}
    image = replace(base, packages=base.packages | added)
    kept = set(plan.recipe.protected_packages) & set(image.packages)
    for wheel, tree in _trees(plan, sources, progress):
        required = {canonicalize_name(each.name): each for each in build_requirements(wheel, tree)}
        wanted = [str(each) for name, each in required.items() if name not in kept]
        wanted += [_ASKED_FOR_LATE] if "setuptools" in required else []
        target = plan.target.overridden(wheel.where, {"packages": {"replace": wanted}})
        yield resolve(target, image, sources, {})[0]


def _trees(plan: Plan, sources: Sources, progress: Progress) -> Iterator[tuple[Wheel, Tree]]:
    lock = plan.lock
    pins = (lock.source_packages or {}) if lock else pin_sources(plan.target, sources, progress)
    for wheel in plan.wheels:
        if isinstance(wheel.package.origin, SourceFolder):
            tree = plan.folders[wheel.stage]
        else:
            tree = _unpacked(wheel, _archive(wheel, pins, sources, progress))
        yield wheel, patched(wheel, tree)


def _archive(wheel: Wheel, pins: Pins, sources: Sources, progress: Progress) -> Path:
    origin = wheel.package.origin
    pin = pins.get(str(origin), PinnedSource())
    if isinstance(origin, Git) and pin.commit:
        return archive_of(fetch_commit(origin, pin.commit, progress, where=wheel.where))
    if isinstance(origin, Sdist) and pin.sha256:
        source = Source(pypi=str(origin), sha256=pin.sha256)
        return fetch_archive(source, sources, progress, is_locked=True)
    raise wheel.refusal("has no pin in the lock", "Run `builder lock --upgrade`.", "stale-lock")


def _unpacked(wheel: Wheel, path: Path) -> Tree:
    """The files below the archive's one top folder."""
    tree: Tree = {}
    size = 0
    try:
        with tarfile.open(path) as archive:
            for count, member in enumerate(archive):
                place = PurePosixPath(member.name)
                name = "/".join(place.parts[1:])
                if place.is_absolute() or ".." in place.parts:
                    raise ValueError(f"{member.name!r} leaves its directory")
                if member.issym() and name:
                    tree[name] = Link(member.linkname)
                elif name and (stream := archive.extractfile(member)):
                    content = stream.read(MAX_BYTES + 1) if member.size <= MAX_BYTES else b""
                    size += max(member.size, len(content))
                    tree[name] = Program(content) if member.mode & 0o100 else content
                if size > MAX_BYTES or count > MAX_FILES:
                    raise ValueError(
                        f"it holds more than {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB"
                    )
    except (tarfile.TarError, zlib.error, EOFError, KeyError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        remedy = "Unpack it yourself, and name that folder."
        raise wheel.refusal(f"cannot be unpacked: {cause}", remedy) from None
    return tree
