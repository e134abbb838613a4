"""Reads text as people save it, and writes files whole or not at all."""

from __future__ import annotations

import codecs
import hashlib
import io
import logging
import os
import tarfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from builder import process
from builder.errors import InputError


def read_bytes(path: Path, *, limit: int) -> bytes:
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise InputError(
            f"cannot be read: {error.strerror}",
            "Check the path and its permissions.",
            where=str(path),
        ) from error
    if len(data) > limit:
        raise InputError(
            f"is larger than the limit of {limit:,} bytes",
            "Check that this is the right file.",
            where=str(path),
        )
    return data


def read_text(path: Path, *, limit: int) -> str:
    """Read a user's text file of at most `limit` bytes, and give it Unix line ends."""
    data = read_bytes(path, limit=limit)
    # Importing bs4 would add 80 ms to every command, and nearly every file is ASCII.
    text = data.decode() if data.isascii() and b"\0" not in data else _decode(data, path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes, path: Path) -> str:
    """Decode by the byte order mark, or else as UTF-8, or else as GBK."""
    from bs4 import UnicodeDammit

    if data in (codecs.BOM_UTF8, codecs.BOM_UTF16, codecs.BOM_UTF32):
        return ""  # bs4 takes an empty text for a failure.
    # UTF-16 with no byte order mark would pass for UTF-8 that is full of zero bytes.
    encodings = ["utf-16le"] if data[1:2] == b"\0" else ["utf-8", "gb18030"]
    decoded = UnicodeDammit(data, user_encodings=encodings)
    if decoded.detector.sniffed_encoding:
        encodings = [decoded.detector.sniffed_encoding]
    text, encoding = decoded.unicode_markup, decoded.original_encoding
    if text is None or encoding not in encodings or decoded.contains_replacement_characters:
        raise InputError(
            "is not text in UTF-8, UTF-16 or GBK", "Save it as UTF-8.", where=str(path)
        )
    if encoding == "gb18030":
        log_once(f"warning: {path}: is not UTF-8, and was read as {encoding}. Save it as UTF-8.")
    return text


@cache
def log_once(text: str) -> None:
    """Tell the user something about a file, however often the file is read."""
    logging.getLogger(__name__).warning("%s", text)


def require_writable(path: Path, remedy: str) -> None:
    """Check that `path` can be written, before the work whose result goes there."""
    if not os.access(path.absolute().parent, os.W_OK) or (path.exists() and not path.is_file()):
        raise InputError("cannot be written", remedy, where=str(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` if the block ends well."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    with process.if_killed(["rm", "-f", "--", partial]):
        try:
            yield partial
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, *, mode: int | None = None) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode is not None:
            partial.chmod(mode)


def add_to_tar(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(content)
    archive.addfile(member, io.BytesIO(content))


def files_below(folder: Path) -> dict[str, Path]:
    """List a folder's files by relative name, in order, and without Python's bytecode."""
    found, start = {}, len(str(folder)) + 1
    for parent, folders, names in os.walk(folder):
        folders[:] = (name for name in folders if name != "__pycache__")
        for path in filter(os.path.isfile, (f"{parent}/{name}" for name in names)):
            found[path[start:]] = Path(path)
    return dict(sorted(found.items()))


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
