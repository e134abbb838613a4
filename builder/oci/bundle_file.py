"""A bundle's bytes: a tar archive in the layout of `docker save`, with a checksum of each file.

Only plain files with names of a few fixed shapes are allowed. The reader takes the 512-byte
headers itself, so that no tar extension can show an engine another file than the one it checked.
"""

from __future__ import annotations

import gzip
import hashlib
import os
import re
import tarfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, BinaryIO

from builder.errors import CheckFailedError, InputError
from builder.progress import Progress, amount

DESCRIPTION, MANIFEST, CHECKSUMS = "bundle.json", "manifest.json", "SHA256SUMS"
MAX_DOCUMENT_BYTES = 8 << 20
MAX_FILES = 1000
_CHUNK = 1 << 20
_BLOCK = tarfile.BLOCKSIZE
_END = bytes(2 * _BLOCK)
_LAYER_NAME = re.compile(r"[0-9a-f]{64}\.tar(\.gz)?")
_DOCUMENT_NAME = re.compile(rf"([0-9a-f]{{64}}|bundle|manifest)\.json|{CHECKSUMS}")


@dataclass(frozen=True)
class Member:
    """One file in a bundle."""

    sha256: str
    plain_sha256: str
    """Of the content, once it is decompressed."""
    plain_size: int
    offset: int
    size: int


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    while chunk := stream.read(_CHUNK):
        yield chunk


def hashing(chunks: Iterable[bytes], update: Callable[[bytes], None]) -> Iterator[bytes]:
    for chunk in chunks:
        update(chunk)
        yield chunk


def compressed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Compress each chunk as a gzip member of its own, so that all cores work."""
    workers = min(os.cpu_count() or 1, 16)
    pending: deque[Future[bytes]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for chunk in chunks:
            pending.append(pool.submit(gzip.compress, chunk, 3, mtime=0))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


class Writer:
    """Writes a bundle. A file's name and size need only be known once it is written."""

    def __init__(self, file: BinaryIO, progress: Progress | None = None) -> None:
        self._file, self._progress = file, progress or Progress()
        self._sums: dict[str, str] = {}
        self._start = 0
        self._sum = ""

    def stage(self, chunks: Iterable[bytes]) -> None:
        """Writes a file's content over whatever was staged and not kept."""
        self._file.seek(self._start)
        self._file.truncate()
        self._file.write(bytes(_BLOCK))
        digest = hashlib.sha256()
        for chunk in hashing(chunks, digest.update):
            self._file.write(chunk)
            self._progress.detail(f"wrote {amount(self._file.tell())}")
        self._sum = digest.hexdigest()

    def keep(self, name: str) -> None:
        header = tarfile.TarInfo(name)
        header.size = self._file.tell() - self._start - _BLOCK
        self._file.write(bytes(-header.size % _BLOCK))
        start, self._start = self._start, self._file.tell()
        self._file.seek(start)
        # GNU's format holds a size above 8 GB in the one header.
        self._file.write(header.tobuf(tarfile.GNU_FORMAT))
        self._file.seek(self._start)
        self._sums[name] = self._sum

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        self.stage(chunks)
        self.keep(name)

    def finish(self) -> None:
        self.add(CHECKSUMS, [_listing(self._sums)])
        self._file.write(_END)
        self._file.flush()
        os.fsync(self._file.fileno())


class Reader:
    """Reads a bundle and checks every byte of it."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self.members: dict[str, Member] = {}

    def first_document(self) -> bytes:
        """Return the description unchecked, so that a newer format is not taken for damage."""
        self._file.seek(0)
        first_name = DESCRIPTION.encode() + b"\0"
        start = self._file.read(len(first_name))
        if not first_name.startswith(start):
            raise InputError(
                "is not a bundle",
                "Make one with `builder bundle`. If you compressed it, decompress it first. "
                "Load an archive from `docker save` with `docker load`.",
                where=str(self._path),
            )
        header = self._header(start + self._exactly(_BLOCK - len(start)))
        return b"".join(self._chunks(header.size))

    def check(self) -> None:
        """Reads the whole file, and fills `members`."""
        self._file.seek(0)
        while any(block := self._exactly(_BLOCK)):
            header = self._header(block)
            self.members[header.name] = self._measured(header)
            if any(self._exactly(-header.size % _BLOCK)):
                raise self.damaged(f"there are stray bytes after {header.name}")
        if any(self._exactly(_BLOCK)) or self._file.read(1):
            raise self.damaged("there are stray bytes after its end")
        sums = {name: member.sha256 for name, member in self.members.items() if name != CHECKSUMS}
        if (listed := self.document(CHECKSUMS)) != _listing(sums):
            wrong = (name for name in sums if _listing({name: sums[name]}) not in listed)
            raise self.damaged(f"{next(wrong, 'its list of files')} does not match its checksum")

    def content(self, name: str) -> Iterator[bytes]:
        if name not in self.members:
            raise self.damaged(f"it has no {name}")
        self._file.seek(self.members[name].offset)
        return self._chunks(self.members[name].size)

    def document(self, name: str) -> bytes:
        return b"".join(self.content(name))

    def damaged(self, how: str) -> CheckFailedError:
        return CheckFailedError(
            f"the bundle is damaged: {how}",
            "Nothing was changed. Copy the file again; FAT32 cannot hold more than 4 GB.",
            where=str(self._path),
            fault="bundle-damaged",
        )

    def _header(self, block: bytes) -> tarfile.TarInfo:
        try:
            header = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
        except tarfile.HeaderError:
            raise self.damaged(f"the header before byte {self._file.tell():,} is broken") from None
        is_document = _DOCUMENT_NAME.fullmatch(header.name)
        if header.type != tarfile.REGTYPE or not (
            is_document or _LAYER_NAME.fullmatch(header.name)
        ):
            raise InputError(
                f"holds {header.name!r}, a link or path that a bundle cannot contain",
                "Nothing was changed. Do not load this file: `builder bundle` did not write it.",
                where=str(self._path),
                fault="bundle-unsafe",
            )
        if header.name in self.members or len(self.members) >= MAX_FILES:
            raise self.damaged(f"it has {header.name} twice, or more than {MAX_FILES:,} files")
        if header.size < 0 or (is_document and header.size > MAX_DOCUMENT_BYTES):
            raise self.damaged(f"{header.name} is not within {MAX_DOCUMENT_BYTES:,} bytes")
        return header

    def _measured(self, header: tarfile.TarInfo) -> Member:
        offset, digest = self._file.tell(), hashlib.sha256()
        stored = hashing(self._chunks(header.size), digest.update)
        if not header.name.endswith(".gz"):
            deque(stored, maxlen=0)
            return Member(digest.hexdigest(), digest.hexdigest(), header.size, offset, header.size)
        plain, size = hashlib.sha256(), 0
        try:
            for chunk in _decompressed(stored):
                plain.update(chunk)
                size += len(chunk)
        except zlib.error:
            raise self.damaged(f"{header.name} does not decompress") from None
        return Member(digest.hexdigest(), plain.hexdigest(), size, offset, header.size)

    def _chunks(self, size: int) -> Iterator[bytes]:
        for done in range(0, size, _CHUNK):
            yield self._exactly(min(_CHUNK, size - done))

    def _exactly(self, size: int) -> bytes:
        data = self._file.read(size)
        if len(data) < size:
            raise self.damaged(f"it is cut short after {self._file.tell():,} bytes")
        return data


def unpacked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Return a layer's plain bytes, whether or not the engine saved it with gzip."""
    first = next(chunks, b"")
    whole = chain([first], chunks)
    return _decompressed(whole) if first.startswith(b"\x1f\x8b") else whole


def _decompressed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(wbits=31)
    for rest in chunks:
        while rest:
            if inflater.eof:
                inflater = zlib.decompressobj(wbits=31)
            yield inflater.decompress(rest, _CHUNK)
            rest = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if not inflater.eof:
        raise zlib.error("cut short")


def _listing(sums: dict[str, str]) -> bytes:
    return "".join(f"{digest}  {name}\n" for name, digest in sums.items()).encode()
