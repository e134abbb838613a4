"""Lists the entries of CUDA fat binaries. Their headers are never compressed."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from builder.binary.region import BinaryError, Region

_MAGIC = 0xBA55ED50
_HEADER = struct.Struct("<I2xHQ")  # magic, header size, size of the entries
_ENTRY = struct.Struct("<H2xIQ12xI8xQ")  # kind, header size, payload size, SM number, flags
_PTX, _MACHINE_CODE = 1, 2
_ONE_CHIP_ONLY, _ONE_FAMILY_ONLY = 1 << 20, 1 << 21
SIZE_OFFSET = 8
"""Where a header holds the size of its entries."""


class Entry(NamedTuple):
    start: int
    size: int
    """With its header, to which all its offsets are relative."""
    architecture: str | None
    """None for what is neither machine code nor PTX."""
    is_machine_code: bool


class FatBinary(NamedTuple):
    start: int
    entries: list[Entry]


def entries(section: Region) -> Iterator[tuple[str, bool]]:
    """Each entry's architecture, and whether it is machine code rather than PTX."""
    for binary in fat_binaries(section):
        yield from ((e.architecture, e.is_machine_code) for e in binary.entries if e.architecture)


def fat_binaries(section: Region) -> Iterator[FatBinary]:
    while (section := section.without_padding()).size:
        magic, header_size, size = section.unpack(_HEADER, "a fat binary's header")
        if magic != _MAGIC or header_size < _HEADER.size:
            raise BinaryError(f"no CUDA fat binary at byte {section.start}")
        body = section.part(header_size, size, "a fat binary")
        yield FatBinary(section.start, list(_entries_of_one(body)))
        section = section.after(header_size + size)


def _entries_of_one(body: Region) -> Iterator[Entry]:
    while body.size:
        kind, header_size, size, number, flags = body.unpack(_ENTRY, "a fat binary's entry")
        if header_size < _ENTRY.size or header_size + size > body.size:
            raise BinaryError(f"the fat binary's entry at byte {body.start} has the wrong size")
        suffix = "a" if flags & _ONE_CHIP_ONLY else "f" if flags & _ONE_FAMILY_ONLY else ""
        architecture = f"sm_{number}{suffix}" if kind in (_PTX, _MACHINE_CODE) else None
        yield Entry(body.start, header_size + size, architecture, kind == _MACHINE_CODE)
        body = body.after(header_size + size)
