"""Changes a set of files as one: after a failure or a kill, all of them go back."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from builder.agent.patching.records import (
    Ledger,
    backups_folder,
    read_versioned,
    state_folder,
    versioned,
)
from builder.agent.patching.stage import Stage, StagedChange, digest_of, read_if_present, rights_of
from builder.agent.protocol import AgentError, Json

_NEW_FOLDER: Json = {"mode": 0o755}


@contextlib.contextmanager
def reading(state: Path) -> Iterator[Stage]:
    """A stage that is thrown away. Waits for a run that is under way, and writes nothing."""
    with _lock(state_folder(state), fcntl.LOCK_SH):
        if _journal(state).exists():
            raise AgentError(
                "patch-interrupted",
                "a patch run was killed while it moved files into place",
                "Run `patch apply` or `patch revert`: each first undoes that run.",
                str(_journal(state)),
            )
        yield Stage(backups_folder(state))


@contextlib.contextmanager
def writing(state: Path) -> Iterator[Stage]:
    """A stage that reaches the disk if the block ends well."""
    with _own_state(state), _settled_if_killed(state):
        try:
            _roll_back(state)
            stage = Stage(backups_folder(state))
            yield stage
            _commit(stage, state)
        finally:
            _settle(state)


def _journal(state: Path) -> Path:
    return state_folder(state) / "journal.json"


def _commit(stage: Stage, state: Path) -> None:
    """All that can fail for want of space or rights comes before the first rename."""
    changes = {p: c for p, c in stage.changes.items() if _differs(p, c)}
    if not changes:
        return
    undo = {
        _relative(path, state): {
            "before": stage.snapshot_on_disk(path),
            "after": digest_of(change.content),
        }
        for path, change in changes.items()
    }
    for digest, content in stage.new_backups.items():
        if read_if_present(stage.backups / digest) != content:
            _write(stage.backups / digest, StagedChange(content))
    new = {
        folder
        for path, change in changes.items()
        for folder in path.parents
        if change.content is not None and not folder.is_dir()
    }
    folders = {
        _relative(folder, state): rights_of(folder) if folder.is_dir() else None
        for folder in {*new, *stage.folders, *stage.emptied}
    }
    document = {"undo": undo, "folders": folders}
    _write(_journal(state), StagedChange(versioned(document)))
    _make_missing({**dict.fromkeys(new, _NEW_FOLDER), **stage.folders})
    for path, change in changes.items():
        _prepare(path, change)
    for path, change in changes.items():
        _swap(path, change)
    _remove_emptied(stage.emptied)
    _journal(state).unlink()


def _differs(path: Path, change: StagedChange) -> bool:
    if change.content != read_if_present(path):
        return True
    rights = change.snapshot or change.rights
    return bool(rights and rights["mode"] != rights_of(path)["mode"])


def _relative(path: Path, state: Path) -> str:
    """So that a copy of an environment never reaches back into the original."""
    return os.path.relpath(path.parent.resolve() / path.name, state.resolve())


def _make_missing(folders: dict[Path, Json]) -> None:
    for folder, rights in sorted(folders.items()):
        if not folder.is_dir():
            folder.mkdir(parents=True)
            if "owner" in rights:
                with contextlib.suppress(OSError):  # Only root can give a folder away.
                    os.chown(folder, *rights["owner"])
            folder.chmod(rights["mode"])


def _remove_emptied(folders: set[Path]) -> None:
    """An empty folder would still import, as a namespace package."""
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            if os.listdir(folder) == ["__pycache__"]:
                (folder / "__pycache__").rmdir()
            folder.rmdir()


def _roll_back(state: Path) -> None:
    """Undoes what the journal lists, but for files that someone has replaced since."""
    journal = read_versioned(_journal(state))
    if journal is None:
        return
    stage = Stage(backups_folder(state))
    folders = {
        Path(os.path.normpath(state.resolve() / name)): rights
        for name, rights in journal.get("folders", {}).items()
    }
    _make_missing({folder: rights for folder, rights in folders.items() if rights})
    for name, entry in journal["undo"].items():
        path = state.resolve() / name
        if os.path.lexists(_partial(path)):
            _partial(path).unlink()
        if path.parent.is_dir() and digest_of(read_if_present(path)) == entry["after"]:
            stage.restore(path, entry["before"])
    for path, change in stage.changes.items():
        _write(path, change)
    _remove_emptied({folder for folder, rights in folders.items() if not rights})
    _journal(state).unlink()


def _settle(state: Path) -> None:
    """Leaves only what the ledger needs: once all is reverted, not even the folders."""
    _roll_back(state)
    _partial(_journal(state)).unlink(missing_ok=True)
    in_use = Ledger.load(state).backups_in_use()
    for backup in backups_folder(state).glob("*"):
        if backup.name not in in_use:
            backup.unlink()
    for folder in (backups_folder(state), state_folder(state), state):
        with contextlib.suppress(OSError):
            folder.rmdir()


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.builder-partial")


def _write(path: Path, change: StagedChange) -> None:
    _prepare(path, change)
    _swap(path, change)


def _prepare(path: Path, change: StagedChange) -> None:
    if change.content is None:
        return
    partial = _partial(path)
    partial.unlink(missing_ok=True)
    link = change.snapshot and change.snapshot["link"]
    if link and read_if_present(path.parent / link) == change.content:
        partial.symlink_to(link)
        return
    like = change.snapshot or change.rights or {"mode": 0o644}
    with partial.open("wb") as stream:
        stream.write(change.content)
        stream.flush()
        if "owner" in like:
            with contextlib.suppress(OSError):  # Only root can give a file away.
                os.fchown(stream.fileno(), *like["owner"])
        os.fchmod(stream.fileno(), like["mode"])
        os.fsync(stream.fileno())
    if "mtime_ns" in like:
        os.utime(partial, ns=(like["mtime_ns"], like["mtime_ns"]))


def _swap(path: Path, change: StagedChange) -> None:
    """A rename, so that whatever shares the old file through a link keeps its bytes."""
    if change.content is None:
        path.unlink(missing_ok=True)
    else:
        os.replace(_partial(path), path)


@contextlib.contextmanager
def _own_state(state: Path) -> Iterator[None]:
    """Creates the state, readable by the user whom the image runs as, and waits for its turn."""
    while True:
        _make_folders(state, state_folder(state))
        with _lock(state_folder(state), fcntl.LOCK_EX) as is_held:
            if is_held:
                _make_folders(backups_folder(state))
                yield
                return


def _make_folders(*folders: Path) -> None:
    for folder in folders:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(_NEW_FOLDER["mode"])


@contextlib.contextmanager
def _lock(folder: Path, mode: int) -> Iterator[bool]:
    """Yields False if there is no such folder, or the run that we waited for removed it."""
    if not folder.is_dir():
        yield False
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield folder.is_dir() and os.path.samestat(os.fstat(descriptor), folder.stat())
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _settled_if_killed(state: Path) -> Iterator[None]:
    """A child in a session of its own holds the lock with us, and steps in if we die."""
    reader, writer = os.pipe()
    watcher = os.fork()
    if watcher == 0:
        try:
            os.setsid()
            os.close(writer)
            if not os.read(reader, 1):
                _settle(state)
        finally:
            os._exit(0)
    try:
        yield
    finally:
        os.write(writer, b"\n")
        os.close(writer)
        os.close(reader)
        os.waitpid(watcher, 0)
