"""Settles what a build will hold: its base, and the lock that it follows."""

from __future__ import annotations

from builder.context.copies import require_sources
from builder.context.plan import Offline, Plan
from builder.engine.protocol import Engine
from builder.errors import InputError
from builder.make.conflicts import conflicts
from builder.make.fitting import fit_to_base
from builder.progress import Progress
from builder.recipe.lock import Lock, current_lock
from builder.recipe.secrets import refuse_secrets
from builder.recipe.targets import Target
from builder.resolve.base_home import find_home
from builder.resolve.bases import BaseImage, base_python, obtain_base
from builder.resolve.host_files import with_rootfs_label
from builder.resolve.locking import require_lock_fits, require_same_packages, resolve_lock

_ROOT = ("", "0", "root", "0:0", "root:root")


def plan_build(
    engine: Engine,
    target: Target,
    progress: Progress,
    *,
    other_base: str | None = None,
    locked: bool = False,
    refresh: bool = False,
) -> tuple[Plan, BaseImage | None]:
    """Get the base and the lock, and return the plan. `refresh` makes the base again."""
    # Every plan does both too, but only after the base was pulled.
    refuse_secrets(target)
    require_sources(target)
    stored = current_lock(target)
    if locked and stored is None:
        raise InputError(
            f"{target.name} has no lock",
            f"Run `builder lock --target {target.files[0]}`, or drop `--locked`.",
            where="--locked",
        )
    lock = None if other_base else stored
    if other_base:
        target = with_base(target, other_base)
        if stored:
            progress.note(f"Building on {other_base}, so the lock's pin of the base is dropped.")
    elif stored is None:
        progress.note(f"{target.name} has no lock. The image records what is resolved now.")

    base = obtain_base(engine, target, lock.base if lock else None, progress, refresh=refresh)
    if lock and base and base.dockerfile_inputs:
        require_lock_fits(engine, target, base, lock)
    if lock is None:
        lock = resolve_lock(engine, target, base, progress)
        if locked and stored:
            require_same_packages(stored, lock)
    return plan_with(engine, target, base, lock, progress, refresh=refresh), base


def with_base(target: Target, other: str | None) -> Target:
    return target.overridden("--base", {"base": {"image": other}}) if other else target


def plan_with(
    engine: Engine,
    target: Target,
    base: BaseImage | None,
    lock: Lock,
    progress: Progress,
    offline: Offline | None = None,
    *,
    refresh: bool = False,
) -> Plan:
    """Return the plan for a base and a lock that are already settled."""
    # The gate has the last word, as it sees the image itself.
    for found in conflicts(engine, target, base, lock):
        if found.severity == "error":
            progress.note(f"`builder lock` refuses this: {found.where}: {found.message}.")
    if target.recipe.slim:
        progress.note("No library that `slim` changed has yet been loaded on a real card.")
    target, omissions = fit_to_base(engine, target, base, lock, progress)
    plan = Plan(
        target,
        lock,
        base.reference if base else None,
        base_user=base.image.user if base and base.image.user not in _ROOT else "",
        base_home=find_home(engine, base.image) if base else None,
        dockerfile_inputs=base.dockerfile_inputs if base else None,
        base_packages=tuple(base_python(engine, target, base).packages if lock.packages else ()),
        build_platform=engine.platform,
        sdk_env=base.env if base else {},
        omissions=omissions,
        offline=offline,
    )
    return with_rootfs_label(plan, progress, refresh=refresh)
