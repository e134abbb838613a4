"""`builder lock`: resolves and writes a lock, and reports what changed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from builder.deliver.contents import Contents, describe_lock
from builder.deliver.diff import Difference, changes
from builder.engine.detect import find_engine
from builder.errors import InputError
from builder.faults.report import Finding, Report
from builder.files import write_atomically
from builder.make.conflicts import conflicts
from builder.progress import Progress
from builder.recipe.lock import Lock, lock_destination, nearest_lock, read_lock
from builder.recipe.targets import Target
from builder.resolve.bases import obtain_base
from builder.resolve.build_sdk import pin_sdk
from builder.resolve.locking import resolve_lock


@dataclass(frozen=True)
class LockResult:
    lock: Lock
    path: Path | None
    """None if a finding stopped the lock from being written."""
    earlier: Path | None
    changes: Sequence[Difference]
    findings: tuple[Finding, ...]


def write_lock(
    target: Target,
    *,
    engine_name: str | None,
    upgrade: bool,
    progress: Progress,
    sdk: Path | None = None,
) -> LockResult:
    engine, base = None, None
    if not target.recipe.base.debian:
        engine = find_engine(engine_name)
        base = obtain_base(engine, target, None, progress)
    lock = resolve_lock(engine, target, base, progress, keep_versions=not upgrade)
    lock = lock.model_copy(update={"build_sdk": pin_sdk(target, sdk, progress, keep=not upgrade)})
    earlier, before = _read_earlier(target)
    findings = conflicts(engine, target, base, lock)
    path = None
    if Report(other_findings=findings).ok:
        path = lock_destination(target)
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, lock.text())
    return LockResult(lock, path, earlier, _changes(before, describe_lock(lock)), findings)


def _changes(before: Contents, after: Contents) -> list[Difference]:
    """List the changes. A release that the index lists with more or fewer files is not one."""

    def shares_a_file(change: Difference) -> bool:
        old, new = (side[change.section][change.name].content for side in (before, after))
        return isinstance(old, set) and isinstance(new, set) and bool(old & new)

    return [c for c in changes(before, after) if c.old != c.new or not shares_a_file(c)]


def _read_earlier(target: Target) -> tuple[Path | None, Contents]:
    path = nearest_lock(target)
    if path:
        with suppress(InputError):  # `--upgrade` replaces a damaged lock.
            return path, describe_lock(read_lock(path))
    return None, {}
