"""Resolves a recipe to a lock."""

from __future__ import annotations

from builder.context.sources import user_sources
from builder.engine.protocol import Engine
from builder.errors import InputError
from builder.progress import Progress, some_of
from builder.recipe.lock import (
    Lock,
    PinnedBase,
    PinnedPackage,
    nearest_lock,
    read_lock,
    recipe_checksum,
)
from builder.recipe.targets import Target
from builder.resolve.bases import BaseImage, base_python, pin_of
from builder.resolve.resolver import kept_versions, resolve, versions_in
from builder.resolve.source_packages import pin_sources


def resolve_lock(
    engine: Engine | None,
    target: Target,
    base: BaseImage | None,
    progress: Progress,
    *,
    keep_versions: bool = True,
) -> Lock:
    """Versions in the nearest lock, stale or an ancestor's, stay wherever they can."""
    recipe = target.recipe
    pin = pin_of(base) if base else PinnedBase(debian=recipe.base.debian)
    if not recipe.has_python:
        return Lock(recipe=recipe_checksum(recipe), base=pin)

    python = base_python(engine, target, base)
    if base and not python.is_installed:
        pin = pin.model_copy(update={"lacks_python": True})
    earlier = nearest_lock(target) if keep_versions else None
    before = read_lock(earlier) if earlier else None
    preferred = {name: pin.version for name, pin in before.packages.items()} if before else {}
    if recipe.packages or recipe.no_deps:
        progress.step("Resolving Python packages")
    packages, from_base = resolve(target, python, user_sources(recipe), preferred)
    if before and (before.base, before.python) == (pin, python.version):
        packages = {name: _kept(new, before.packages.get(name)) for name, new in packages.items()}
    packages = {name: _with_allowed_hashes(target, name, pin) for name, pin in packages.items()}
    sources = pin_sources(target, user_sources(recipe), progress, keep=keep_versions)
    return Lock(
        recipe=recipe_checksum(recipe),
        base=pin,
        python=python.version,
        packages=packages,
        from_base=from_base,
        source_packages=sources or None,
    )


def _kept(new: PinnedPackage, old: PinnedPackage | None) -> PinnedPackage:
    """Indexes differ in how many of a release's files they list, and a new pin is a new layer."""
    if old is None or old.version != new.version:
        return new
    before, now = set(old.sha256), set(new.sha256)
    return old if before and now and (before <= now or now <= before) else new


def _with_allowed_hashes(target: Target, name: str, pin: PinnedPackage) -> PinnedPackage:
    """Keep only the files that the requirements files allow, if they give this package's hashes."""
    allowed = target.recipe.requirement_files.hashes.get(name)
    if allowed is None:
        return pin
    sums = tuple(checksum for checksum in pin.sha256 or sorted(allowed) if checksum in allowed)
    if not sums:
        raise InputError(
            f"no file of {name} {pin.version} has a hash that the requirements files allow",
            "Check the index, or update the hashes.",
            where=target.document.where(("requirements",)),
            fault="checksum-mismatch",
        )
    return pin.model_copy(update={"sha256": sums})


def require_lock_fits(engine: Engine, target: Target, base: BaseImage, lock: Lock) -> None:
    """Check that a Dockerfile's image, which no lock pins, has what the lock counts on."""
    if not target.recipe.has_python:
        return
    python = base_python(engine, target, base)
    held = versions_in(python)
    changed = [name for name, version in lock.from_base.items() if held.get(name) != version]
    changed += [name for name in kept_versions(target, held) if name in lock.packages]
    if (python.version, python.is_installed) != (lock.python, not lock.base.lacks_python):
        changed = ["Python"]
    if changed:
        raise InputError(
            f"the lock is stale: the Dockerfile's image has changed its {some_of(changed)}",
            f"Run `builder lock --target {target.files[0]}`.",
            where=target.document.where(("base", "dockerfile")),
            fault="stale-lock",
        )


def require_same_packages(lock: Lock, resolved: Lock) -> None:
    """With `--locked`, another base may hold more of the packages, but none may change."""
    for name, pin in resolved.packages.items():
        if name not in lock.packages or lock.packages[name].version != pin.version:
            raise InputError(
                f"this base needs {name} {pin.version}, which the lock does not pin",
                "Put the base in a recipe of your own and run `builder lock`, or drop `--locked`.",
                where="--base",
                fault="stale-lock",
            )
