"""Updates a folder that `render` or `fetch` wrote, and loses nothing that the user put there."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator

from builder import memo
from builder.errors import InputError
from builder.files import read_text, sha256_of, write_atomically
from builder.formats.stored import Stored
from builder.progress import Progress, some_of

_MAX_RECORD_BYTES = 64 << 20
_LARGE_BYTES = 4 << 20


def _inside(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
        raise ValueError("it leaves the folder")
    return name


Member = Annotated[str, AfterValidator(_inside)]
Written = Mapping[str, Sequence[str]]
"""The fingerprints of what builder wrote under each name. An unfinished update has old and new."""


class Record(Stored):
    what = "a record of the files that builder wrote"
    remedy = "Choose a new or empty folder."

    written: dict[Member, tuple[str, ...]]


def read_record(file: Path) -> Written | None:
    """Return None for the file of version 0.1.0, which held no checksums."""
    text = read_text(file, limit=_MAX_RECORD_BYTES)
    if not text.startswith("{"):
        return None
    return Record.parse(text, str(file)).written


def write_record(file: Path, written: Written) -> None:
    # Not pydantic's encoder, which refuses a file name that is not UTF-8.
    document = {"schema": 1, "written": dict(sorted(written.items()))}
    write_atomically(file, json.dumps(document, indent=1) + "\n")


def merge(*records: Written) -> Written:
    merged: dict[str, list[str]] = {}
    for record in records:
        for name, fingerprints in record.items():
            merged[name] = sorted({*merged.get(name, ()), *fingerprints})
    return merged


def fingerprint(path: Path) -> str:
    """Return a link's target, or else the file's checksum."""
    if path.is_symlink():
        return f"link to {os.readlink(path)}"
    return checksum(path)


def checksum(file: Path) -> str:
    """Return a file's SHA-256. A large file is read once, however it is then moved or linked."""
    status = file.stat()
    if status.st_size < _LARGE_BYTES:
        return sha256_of(file)
    key = f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns}"
    return memo.cached("sums", key, learn=lambda: sha256_of(file))


def is_unchanged(path: Path, fingerprints: Sequence[str]) -> bool:
    if path.is_symlink() and fingerprint(path) in fingerprints:
        return True
    return path.is_file() and checksum(path) in fingerprints


def names_below(folder: Path) -> Iterator[str]:
    """Yield the relative names of all files and links. No link is followed."""
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        yield from (os.path.relpath(os.path.join(parent, name), folder) for name in files + links)


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    command: str
    """The command that writes it, for messages."""
    record: Path
    written: Written
    may_set_aside: Callable[[str], bool]
    """Whether a changed file of this name is moved out of the way. Otherwise the update stops."""

    def update(
        self,
        staged: Path,
        progress: Progress,
        *,
        in_place: Sequence[str] = (),
        unwanted: Sequence[str] = (),
        last: str = "",
    ) -> dict[str, str]:
        """Move the `staged` files in, remove our unchanged old ones, and return the fingerprints.

        The files `in_place` are still current. The `unwanted` ones are set aside unless a staged
        file equals them. `last` is absent until all else is there. The record is written before
        anything is overwritten, so an update that was killed can be repeated.
        """
        names = sorted(names_below(staged), key=lambda name: name == last)
        new = {name: fingerprint(staged / name) for name in names}
        new |= {name: fingerprint(self.path / name) for name in in_place}
        known = merge(self.written, {name: [value] for name, value in new.items()})
        old = {name for name in self.written if name not in new and self._is_ours(name, known)}

        obstacles = {found for name in names for found in self._obstacles(name, known, old)}
        if refused := sorted(name for name in obstacles if not self.may_set_aside(name)):
            raise InputError(
                f"`{self.command}` would overwrite your changes to {some_of(refused)}",
                "Move those files away or delete them, or choose another `--out`.",
                where=str(self.path),
            )
        self._set_aside(sorted(obstacles | set(unwanted) - set(new)), progress)

        write_record(self.record, known)
        if last:
            (self.path / last).unlink(missing_ok=True)
        for name in old:
            self._remove(name)
        self._make_folders(staged)
        for name in names:
            self._move_in(staged / name, self.path / name)
        return new

    def _is_ours(self, name: str, known: Written) -> bool:
        return is_unchanged(self.path / name, known[name])

    def _obstacles(self, name: str, known: Written, old: set[str]) -> list[str]:
        """List the user's files that writing `name` would destroy, or that are in its way."""
        for parent in map(str, reversed(PurePosixPath(name).parents[:-1])):
            if parent in old:
                return []
            if os.path.lexists(self.path / parent) and not (self.path / parent).is_dir():
                return [parent]
        path = self.path / name
        if path.is_dir() and not path.is_symlink():
            inside = (f"{name}/{inner}" for inner in names_below(path))
            return [inner for inner in inside if inner not in old]
        if os.path.lexists(path) and not self._is_ours(name, known):
            return [name]
        return []

    def _set_aside(self, names: Sequence[str], progress: Progress) -> None:
        if not names:
            return
        candidates = (self.path / f"set-aside-{number}" for number in count(1))
        place = next(each for each in candidates if not os.path.lexists(each))
        place.mkdir(0o700)
        for name in names:
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.path / name, place / name)
        progress.note(f"These may hold changes of yours, and are now in {place}: {some_of(names)}.")

    def _remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)
        with suppress(OSError):  # A folder that still holds something stays.
            for parent in PurePosixPath(name).parents[:-1]:
                (self.path / parent).rmdir()

    def _make_folders(self, staged: Path) -> None:
        for parent, _, _ in os.walk(staged):
            folder = self.path / os.path.relpath(parent, staged)
            mode = os.stat(parent).st_mode & 0o777
            is_private = parent != str(staged) and mode & 0o005 != 0o005
            if is_private or not folder.is_dir():
                folder.mkdir(exist_ok=True)
                folder.chmod(mode)

    @staticmethod
    def _move_in(source: Path, path: Path) -> None:
        if path.is_symlink():
            path.unlink()
        elif path.is_dir():
            shutil.rmtree(path)  # Only empty folders are left in it.
        shutil.move(source, path)
