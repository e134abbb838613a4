"""Reads an image's files without running it."""

from __future__ import annotations

import hashlib
import stat
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from builder.engine.protocol import Engine, Image

_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class FileState:
    """Everything about a file, directory or link but its modification time."""

    content: str
    """A regular file's checksum, or a link's target."""
    kind: bytes
    size: int
    mode: int
    owner: tuple[int, int]
    attributes: tuple[tuple[str, str], ...]
    """Extended attributes, such as capabilities."""


def read_image_file(engine: Engine, image: Image, path: str) -> bytes | None:
    """Return a file's content, or None if the image has no such file."""
    return _read_once(engine.read_file, image.id, path)


@lru_cache(maxsize=8)
def _read_once(read: Callable[[str, str], bytes | None], image_id: str, path: str) -> bytes | None:
    # Each read takes a container, and the content under an id never changes.
    return read(image_id, path)


def list_files(engine: Engine, image: Image) -> dict[str, FileState]:
    """Return the state of every file in an image, by absolute path. This reads the whole image."""
    files = {}
    with engine.export(image.id) as stream:
        try:
            with tarfile.open(fileobj=stream, mode="r|", bufsize=_CHUNK_BYTES) as archive:
                for member in archive:
                    files[f"/{member.name}"] = _read_state(archive, member)
        except tarfile.ReadError as error:
            # The engine turns this into its own reason for cutting the stream short.
            raise EOFError(str(error)) from error
    return files


def _read_state(archive: tarfile.TarFile, member: tarfile.TarInfo) -> FileState:
    content = member.linkname
    if member.isfile():
        checksum, file = hashlib.sha256(), archive.extractfile(member)
        assert file is not None
        while chunk := file.read(_CHUNK_BYTES):
            checksum.update(chunk)
        content = checksum.hexdigest()
    attributes = sorted(item for item in member.pax_headers.items() if ".xattr." in item[0])
    mode, owner = stat.S_IMODE(member.mode), (member.uid, member.gid)
    return FileState(content, member.type, member.size, mode, owner, tuple(attributes))
