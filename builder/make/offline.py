"""`make --offline`: plans a build from a fetched folder alone, or says what that lacks."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from builder import __version__
from builder.context.build_variables import require_values
from builder.context.plan import Offline, Plan
from builder.deliver.load import load
from builder.engine.protocol import Engine
from builder.errors import InputError
from builder.files import replacing
from builder.locations import SHIPPED, cache_dir
from builder.make.planning import plan_with, with_base
from builder.make.project_copy import absolute_paths
from builder.progress import Progress, some_of
from builder.recipe.lock import Lock, current_lock, nearest_lock, read_lock, recipe_checksum
from builder.recipe.source_package import SourceFolder
from builder.recipe.targets import Target
from builder.resolve.base_dockerfile import refuse_dockerfile
from builder.resolve.bases import BaseImage
from builder.resolve.build_sdk import with_sdk
from builder.resolve.fetched import BASE, LOCK, PROJECT, Fetched, FetchedBase
from builder.resolve.sdk import sdk_variables
from builder.serve import simulation_library


def asked_for(plan: Plan, stored: Lock | None) -> Iterator[str]:
    """Describe all that decides the downloads. Folders store these words: never change them."""
    recipe = plan.recipe
    if recipe.base.image:
        yield f"the base {recipe.base.image} for {recipe.platform}"
    yield from (f"Debian {suite} for {platform}" for suite, platform in plan.debian_systems)
    yield from (f"the Debian package {name} in the base" for name in plan.unpacked_packages)
    for system, installs in plan.debian_packages.items():
        names = dict.fromkeys(name for install in installs for name in install)
        place = "" if system == "image" else f" on {system}"
        yield from (f"the Debian package {name}{place}" for name in names)
    if plan.installs_toolchain:
        yield f"the toolchain {' '.join(sorted(recipe.prebuild.toolchain))}"
    yield from (f"the Python package {requirement}" for requirement in recipe.packages)
    # A package that is taken out changes the lock too.
    yield f"a lock for this base, Python and list of packages ({recipe_checksum(recipe)[:12]})"
    if stored:
        yield f"the versions of the lock {stored.sha256[:12]}"
    for package in recipe.source_packages:
        if not isinstance(package.origin, SourceFolder):
            yield f"the source {package.origin}"
        yield from (f"the build requirement {text}" for text in package.build_requires)
    for component in recipe.components.values():
        if component.source:
            yield f"the archive {component.source.sha256[:12]}"
    if recipe.build_sdk:
        yield f"the SDK {recipe.build_sdk.package} {recipe.build_sdk.sha256 or ''}".strip()


def note_limits(target: Target, progress: Progress) -> None:
    """Say what an offline build of this recipe needs, and a fetched folder cannot give it."""
    if target.recipe.steps:
        progress.note("An offline build runs `steps` with no network: one that downloads fails.")
    absolute = absolute_paths(target)
    if absolute:
        progress.note(f"Absolute paths are not fetched. The site must have {some_of(absolute)}.")


def plan_offline(
    engine: Engine,
    target: Target,
    fetched: Fetched,
    progress: Progress,
    *,
    other_base: str | None,
    sdk: Path | None,
    locked: bool = False,
) -> tuple[Plan, BaseImage | None]:
    listing, stored = fetched.listing, _site_lock(target, fetched)
    progress.step(f"Checking {len(listing.files)} files in {fetched.folder}")
    fetched.require_whole()
    lock = read_lock(fetched.folder / LOCK)
    target = with_base(target, other_base or (listing.base.override if listing.base else None))
    refuse_dockerfile(target, "`--offline`")
    asked = asked_for(Plan(target, lock, None, build_platform=engine.platform), stored)
    if lacking := [each for each in asked if each not in listing.serves]:
        raise InputError(
            f"it was fetched without {some_of(lacking)}",
            "Undo that change, or run `builder fetch` for this recipe where there is a network.",
            where=str(fetched.folder),
            fault="not-fetched",
        )
    require_values(target)
    note_limits(target, progress)
    if target.files[0].parent != SHIPPED / "recipes":
        progress.note(f"The recipe is {target.files[0]}.")
    if edits := fetched.edits():
        progress.note(f"Edited since the fetch: {some_of(edits)}.")
    if listing.builder != __version__:
        progress.note(f"builder {listing.builder} fetched this. Its wheel is in `builder/`.")

    _fill_cache(fetched)
    base = _load_base(engine, target, fetched, listing.base, progress) if listing.base else None
    offline = Offline(
        fetched.folder / "wheels", fetched.below("rootfs", "debs", "toolchain.tar.gz")
    )
    plan = plan_with(engine, target, base, lock, progress, offline)
    if sdk or not plan.recipe.build_sdk:
        return with_sdk(plan, sdk, progress, locked=locked), base
    files = {n.partition("/")[2]: file.read_bytes() for n, file in fetched.below("sdk").items()}
    return replace(plan, sdk_files=files, labels={**plan.labels, **listing.sdk_labels}), base


def _site_lock(target: Target, fetched: Fetched) -> Lock | None:
    """Return the current lock, unless it is a shipped one that the fetch did not follow."""
    path = nearest_lock(target)
    is_shipped = path and path.parent == SHIPPED / "recipes"
    if path and is_shipped and f"{PROJECT}/recipes/{path.name}" in fetched.listing.files:
        return None
    return current_lock(target)


def _fill_cache(fetched: Fetched) -> None:
    """Copy the archives and the simulated card into the cache, where a build looks first."""
    for file in fetched.below("archives").values():
        if not (kept := cache_dir("archives") / file.name).exists():
            with replacing(kept) as partial:
                shutil.copyfile(file, partial)
    for file in fetched.below("simulated-card").values():
        if not ((folder := cache_dir("simulated-card", file.parent.name)) / file.name).exists():
            simulation_library.install(file.read_bytes(), folder)


def _load_base(
    engine: Engine, target: Target, fetched: Fetched, pin: FetchedBase, progress: Progress
) -> BaseImage | None:
    reference = target.recipe.base.image
    if reference is None:
        return None
    image = engine.inspect(reference)
    if image is None or image.id != pin.id:
        reference = f"localhost/builder-base:{pin.id.removeprefix('sha256:')[:16]}"
        if not engine.inspect(reference):
            loaded = load(fetched.folder / BASE, engine.name, progress.step)
            engine.tag(loaded.id, reference)
        image = engine.existing(reference)
    return BaseImage(reference, image, sdk_variables(engine, target, image))
