"""Reads the header of a GGUF file. The `gguf` package would bring numpy and map every token."""

from __future__ import annotations

import math
import struct
from pathlib import Path
from typing import Any, BinaryIO

from builder.model.damage import read_head
from builder.model.header import Header, cut_short, malformed

MAX_VALUES = 5_000_000
MAX_HEADER_BYTES = 256 << 20

_STRING, _ARRAY = 8, 9
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
# Elements and bytes in a block, by ggml type.
BLOCKS = {
    0: (1, 4), 1: (1, 2), 2: (32, 18), 3: (32, 20), 6: (32, 22), 7: (32, 24), 8: (32, 34),
    10: (256, 84), 11: (256, 110), 12: (256, 144), 13: (256, 176), 14: (256, 210), 15: (256, 292),
    16: (256, 66), 17: (256, 74), 18: (256, 98), 19: (256, 50), 20: (32, 18), 21: (256, 110),
    22: (256, 82), 23: (256, 136), 24: (1, 1), 25: (1, 2), 26: (1, 4), 27: (1, 8), 28: (1, 8),
    29: (256, 56), 30: (1, 2), 34: (256, 54), 35: (256, 66), 39: (32, 17),
}  # fmt: skip


def read_gguf(path: Path, size: int | None = None) -> Header:
    """Read the header, and raise DamageError if it is damaged or the file ends too early.

    `size` is that of the whole file, if `path` holds only its header.
    """
    read_head(path)
    with path.open("rb") as stream:
        return _Reader(stream, size or path.stat().st_size).read()


class _Reader:
    def __init__(self, stream: BinaryIO, size: int) -> None:
        self.stream = stream
        self.size = size
        self.values_left, self.bytes_left = MAX_VALUES, MAX_HEADER_BYTES
        self.order = "<"

    def read(self) -> Header:
        magic, version = self.take(4), self.take(4)
        self.order = ">" if version[0] == 0 else "<"
        if magic != b"GGUF" or struct.unpack(f"{self.order}I", version)[0] not in (2, 3):
            raise malformed("it does not start as a GGUF file of version 2 or 3 does")
        tensor_count, key_count = self.count(), self.count()
        pairs = [(self.text(), self.value(self.number("I"))) for _ in range(key_count)]
        metadata = {key: value for key, value in pairs if value is not None}
        ends = dict(self.tensor() for _ in range(tensor_count))
        alignment = metadata.get("general.alignment", 32)
        if not isinstance(alignment, int) or alignment < 1:
            raise malformed("its alignment is not a positive number")
        start = -(-self.stream.tell() // alignment) * alignment
        if ends and (needed := start + max(ends.values())) > self.size:
            raise cut_short(f"it has {self.size:,} of {needed:,} bytes")
        return Header(tuple(ends), start, metadata)

    def tensor(self) -> tuple[str, int]:
        """Its name and where it ends. Of an unknown type, only its start counts."""
        name, rank = self.text(), self.number("I")
        if rank > 8:
            raise malformed(f"a tensor has {rank} dimensions")
        elements = math.prod(self.number("Q") for _ in range(rank))
        per_block, block_bytes = BLOCKS.get(self.number("I"), (1, 0))
        return name, self.number("Q") + elements // per_block * block_bytes

    def value(self, kind: int, depth: int = 0) -> Any:
        if kind in _NUMBERS:
            return self.number(_NUMBERS[kind])
        if kind == _STRING:
            return self.text()
        if kind != _ARRAY or depth > 4:
            raise malformed(f"it holds a value of the unknown type {kind}")
        inner, count = self.number("I"), self.count()
        if inner in _NUMBERS:
            self.take(count * struct.calcsize(_NUMBERS[inner]))
        else:
            for _ in range(count):
                self.value(inner, depth + 1)
        return None

    def count(self) -> int:
        count: int = self.number("Q")
        self.values_left -= count
        if self.values_left < 0:
            raise malformed(f"its header holds more than {MAX_VALUES:,} values")
        return count

    def text(self) -> str:
        return self.take(self.number("Q")).decode(errors="replace")

    def number(self, code: str) -> Any:
        return struct.unpack(self.order + code, self.take(struct.calcsize(code)))[0]

    def take(self, length: int) -> bytes:
        self.bytes_left -= length
        if self.bytes_left < 0:
            raise malformed(f"its header claims more than {MAX_HEADER_BYTES:,} bytes")
        data = self.stream.read(length)
        if len(data) < length:
            raise cut_short("it ends inside its header")
        return data
