"""The disk as it will be: changes stay in memory until the journal commits them."""

from __future__ import annotations

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from builder.agent.protocol import AgentError, Json


class StagedChange(NamedTuple):
    content: bytes | None
    """None removes the file."""
    snapshot: Json | None = None
    """Set when a file is put back: its mode, owner, time and link return too."""
    rights: Json | None = None
    """The mode and owner of a file that is written anew."""


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of(content: bytes | None) -> str | None:
    return None if content is None else sha256(content)


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def rights_of(path: Path) -> Json:
    status = path.stat()
    return {"mode": stat.S_IMODE(status.st_mode), "owner": [status.st_uid, status.st_gid]}


def damaged(path: Path) -> AgentError:
    remedy = "Reinstall the patched packages, remove the state's `patches` folder, and apply again."
    return AgentError("patch-state-damaged", "is missing or damaged", remedy, str(path))


class Stage:
    """A snapshot is the JSON that is needed to put a file back, or None for an absent file."""

    def __init__(self, backups: Path) -> None:
        self.backups = backups
        self.changes: dict[Path, StagedChange] = {}
        self.folders: dict[Path, Json] = {}
        """Those that come back, with their permissions."""
        self.emptied: set[Path] = set()
        """Folders that go if they are left empty."""
        self.new_backups: dict[str, bytes] = {}

    def read(self, path: Path) -> bytes | None:
        return self.changes[path].content if path in self.changes else read_if_present(path)

    def files_in(self, folder: Path) -> list[Path]:
        staged = {path for path in self.changes if path.parent == folder}
        on_disk = set(folder.glob("*")) - staged
        return sorted(on_disk | {path for path in staged if self.read(path) is not None})

    def rights(self, path: Path) -> Json:
        """Those of the file or, if there is none, of a new one."""
        if change := self.changes.get(path):
            rights = change.snapshot or change.rights or {}
        else:
            rights = rights_of(path) if path.is_file() else {}
        return {"mode": 0o644, **{key: rights[key] for key in ("mode", "owner") if key in rights}}

    def is_executable(self, path: Path) -> bool:
        return bool(self.rights(path)["mode"] & stat.S_IXUSR)

    def write(self, path: Path, content: bytes | None, executable: bool | None = None) -> None:
        rights = self.rights(path)
        if executable not in (None, self.is_executable(path)):
            mode = rights["mode"]
            # As git does: whoever may read it may run it.
            rights["mode"] = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
        self.changes[path] = StagedChange(content, rights=None if content is None else rights)

    def restore(self, path: Path, snapshot: Json | None) -> None:
        self.changes[path] = StagedChange(self.content_of(snapshot) if snapshot else None, snapshot)

    def snapshot(self, path: Path) -> Json | None:
        """Of a file that is as it was found, or has been put back."""
        return self.changes[path].snapshot if path in self.changes else self.snapshot_on_disk(path)

    def snapshot_on_disk(self, path: Path) -> Json | None:
        content = read_if_present(path)
        if content is None:
            return None
        self.new_backups[sha256(content)] = content
        return {
            "sha256": sha256(content),
            "link": os.readlink(path) if path.is_symlink() else None,
            "mtime_ns": path.stat().st_mtime_ns,
            **rights_of(path),
        }

    def content_of(self, snapshot: Json) -> bytes:
        digest = snapshot["sha256"]
        content = self.new_backups.get(digest, read_if_present(self.backups / digest))
        if content is None or sha256(content) != digest:
            raise damaged(self.backups / digest)
        return content
