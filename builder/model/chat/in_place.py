"""Changes a model's own template files, and restores them to the byte.

A file is replaced and never opened for writing, so a link's target, such as a blob in a hub
cache, stays as it is. The backup is written first: after a kill, `revert` still works.
"""

from __future__ import annotations

import base64
import fcntl
import glob
import hashlib
import json
import os
import signal
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from builder.errors import InputError
from builder.files import replacing, sha256_of, write_atomically
from builder.formats.document import Section
from builder.formats.stored import refuse_newer
from builder.model.chat.copies import NAMED
from builder.model.damage import DamageError, read_json

BACKUP = ".builder-template-backup"
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Original(Section):
    content: str
    """In base 64."""
    mode: int
    link: str | None = None
    known: tuple[str, ...]
    """The checksums of what builder found and wrote there. Anything else is somebody's edit."""


class Backup(Section):
    format: Literal[1] = Field(1, alias="schema")
    files: dict[str, Original] = Field(default_factory=dict)


def write(folder: Path, contents: Mapping[str, bytes]) -> None:
    with _locked(folder):
        originals = dict(_read_backup(folder).files)
        for name, content in contents.items():
            path = _inside(folder, name)
            original = originals.get(name)
            if original is None or sha256_of(path) not in original.known:
                original = _original(path)
            known = (*original.known, hashlib.sha256(content).hexdigest())
            originals[name] = original.model_copy(update={"known": tuple(dict.fromkeys(known))})
        with _all_at_once(folder, contents) as staged:
            for name, content in contents.items():
                _stage(staged[name], content, originals[name].mode, folder / name)
            _write_backup(folder, originals)


def revert(folder: Path, only: str | None = None) -> list[str]:
    """Returns the names of the restored files."""
    with _locked(folder):
        originals = _read_backup(folder).files
        chosen = {name: each for name, each in originals.items() if only in (None, name)}
        for name, original in chosen.items():
            path = _inside(folder, name)
            if os.path.exists(path) and sha256_of(path) not in original.known:
                raise InputError(
                    "was edited after builder changed it, and reverting would lose that edit",
                    "Move it away, then revert again.",
                    where=str(path),
                )
        with _all_at_once(folder, chosen) as staged:
            for name, original in chosen.items():
                target = (folder / name).parent / (original.link or "")
                if original.link and target.is_file() and sha256_of(target) == original.known[0]:
                    staged[name].symlink_to(original.link)
                else:
                    content = base64.b64decode(original.content)
                    _stage(staged[name], content, original.mode, folder / name)
        if chosen:
            _write_backup(folder, {k: v for k, v in originals.items() if k not in chosen})
        return list(chosen)


def _original(path: Path) -> Original:
    return Original(
        content=base64.b64encode(path.read_bytes()).decode(),
        mode=path.stat().st_mode & 0o777,
        link=os.readlink(path) if path.is_symlink() else None,
        known=(sha256_of(path),),
    )


def _inside(folder: Path, name: str) -> Path:
    path = folder / name
    if path.name == ".." or path.parent.resolve() not in (folder, folder / NAMED):
        remedy = "Replace the link to its folder with a copy, or use `--out`."
        raise InputError("is outside the model's folder", remedy, where=str(path))
    return path


def _stage(partial: Path, content: bytes, mode: int, present: Path) -> None:
    with partial.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    partial.chmod(mode & 0o777)
    if os.geteuid() == 0 and os.path.lexists(present):
        owner = present.lstat()
        # Some network and FAT file systems have no owners to keep.
        with suppress(OSError):
            os.chown(partial, owner.st_uid, owner.st_gid)


@contextmanager
def _all_at_once(folder: Path, names: Mapping[str, object]) -> Iterator[dict[str, Path]]:
    """Yields a path to write to for each name. Ctrl-C waits while they move into place."""
    for path in (folder / name for name in (*names, BACKUP)):
        for left_by_a_kill in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
            left_by_a_kill.unlink()
    with ExitStack() as signals, ExitStack() as files:
        yield {name: files.enter_context(replacing(folder / name)) for name in names}
        earlier = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING_SIGNALS)
        signals.callback(signal.pthread_sigmask, signal.SIG_SETMASK, earlier)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    if not os.access(folder, os.W_OK):
        remedy = "Use `--out FILE`, which leaves the model as it is."
        raise InputError("is not writable", remedy, where=str(folder))
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # NFS cannot lock a folder. Each file is still replaced whole.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _read_backup(folder: Path) -> Backup:
    path = folder / BACKUP
    if not os.path.lexists(path):
        return Backup()
    try:
        document = read_json(path)
        refuse_newer(document.get("schema"), str(path))
        backup = Backup.model_validate(document)
        for original in backup.files.values():
            digest = hashlib.sha256(base64.b64decode(original.content)).hexdigest()
            if original.known[:1] != (digest,):
                raise ValueError("a checksum differs")
        return backup
    except (DamageError, ValidationError, ValueError):
        remedy = "Delete it, and restore the template files from the model's publisher."
        raise InputError("is not a backup that builder wrote", remedy, where=str(path)) from None


def _write_backup(folder: Path, originals: Mapping[str, Original]) -> None:
    if originals:
        document = Backup(files=dict(originals)).model_dump(exclude_none=True)
        write_atomically(folder / BACKUP, json.dumps(document, indent=1) + "\n")
    else:
        (folder / BACKUP).unlink()
