"""Lists the targets of Clang offload bundles, which hold a HIP library's GPU code."""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Iterator

from builder.binary import inflate
from builder.binary.region import BinaryError, Region

MAX_INDEX_BYTES = 1 << 16

_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_HEADER = struct.Struct("<24sQ")  # magic, number of entries
_ENTRY = struct.Struct("<QQQ")  # offset, size, length of the name that follows
_PROCESSOR = re.compile(rb"-(gfx[0-9a-f]+(?:(?:-\d+)?-generic)?)(?:[:+]|$)")

_COMPRESSED_MAGIC = b"CCOB"
_COMPRESSED_HEADER = struct.Struct("<4xHH")  # version, method
# The whole header by version. From version 2 it holds the bundle's size.
_SIZE_FIELDS = {1: struct.Struct("<20x"), 2: struct.Struct("<8xI12x"), 3: struct.Struct("<8xQ16x")}
_METHODS = {0: inflate.zlib_chunks, 1: inflate.zstd_chunks}


def targets(section: Region) -> Iterator[str]:
    """Processor names without their features: `gfx90a:xnack-` gives `gfx90a`."""
    while (section := section.without_padding()).size:
        if section.head(4) == _COMPRESSED_MAGIC:
            index, size = _decompressed_index(section)
            names, _ = _read_index(Region.of(io.BytesIO(index)))
        else:
            names, size = _read_index(section)
        section.part(0, size, "an offload bundle")
        yield from names
        section = section.after(size)


def _read_index(bundle: Region) -> tuple[list[str], int]:
    """The processors that have code, and the bundle's size."""
    magic, count = bundle.unpack(_HEADER, "an offload bundle's header")
    if magic != _MAGIC:
        raise BinaryError(f"no offload bundle at byte {bundle.start}")
    index = bundle.part(0, min(bundle.size, MAX_INDEX_BYTES), "an offload bundle")
    names, position, end = [], _HEADER.size, 0
    for _ in range(count):
        offset, size, length = index.after(position).unpack(_ENTRY, "an offload bundle's index")
        name = index.part(position + _ENTRY.size, length, "a target's name").head(length)
        position += _ENTRY.size + length
        if size:
            end = max(end, offset + size)
            if processor := _PROCESSOR.search(name):
                names.append(processor[1].decode())
    return names, max(end, position)


def _decompressed_index(bundle: Region) -> tuple[bytes, int]:
    """The start of what a compressed bundle holds, and its compressed size."""
    version, method = bundle.unpack(_COMPRESSED_HEADER, "a compressed bundle's header")
    if version not in _SIZE_FIELDS or method not in _METHODS:
        raise BinaryError(f"compressed bundle of unknown version {version} or method {method}")
    header = _SIZE_FIELDS[version]
    stated_size = bundle.unpack(header, "a compressed bundle's header")
    index, size = b"", 0
    for chunk, consumed in _METHODS[method](bundle.after(header.size)):
        index += chunk[: MAX_INDEX_BYTES - len(index)]
        size = header.size + consumed
        if stated_size and len(index) == MAX_INDEX_BYTES:
            break
    if stated_size and stated_size[0] < header.size:
        raise BinaryError(f"the compressed bundle at byte {bundle.start} has the wrong size")
    return index, stated_size[0] if stated_size else size
