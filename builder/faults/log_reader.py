"""Reads a log of any size and encoding as runs of lines, in bounded memory."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import IO

from builder.errors import InputError

BLOCK_BYTES = 1 << 18
PIECE_BYTES = 1 << 14
CONTEXT_LINES = 20

_CONTEXT_BYTES = 1000
_SHAPES_KEPT = 200_000
_TAIL_BLOCKS = 2
# Times, counters, addresses and request ids are all that most lines of a long log differ in.
_VARYING = b"0123456789abcdef"
_GZIP = b"\x1f\x8b"
_NOT_TEXT = {
    b"\x7fELF": "a program",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"%PDF-": "a PDF file",
    b"PK\x03\x04": "a zip archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
    b"BZh9": "a bzip2 archive",
}


@dataclass(frozen=True)
class LineRun:
    """Consecutive lines. The pieces of a very long line share its number."""

    numbers: list[int]
    lines: list[bytes]
    first_own: int
    end_own: int
    """Lines outside `first_own:end_own` are context, and belong to another run or to none."""


def read_runs(stream: IO[bytes], name: str) -> Iterator[LineRun]:
    """Every line with its context, but for those that only repeat an earlier block's lines.

    The end is given whole: there a familiar line, or another number in it, may be the failure.
    """
    seen: set[int] = set()
    tail: deque[LineRun] = deque()
    for block in _with_context(_numbered_lines(_blocks(stream, name))):
        tail.append(block)
        if len(tail) > _TAIL_BLOCKS:
            yield from _unseen(tail.popleft(), seen)
    yield from tail


def _unseen(block: LineRun, seen: set[int]) -> Iterator[LineRun]:
    text = b"\n".join(block.lines[block.first_own : block.end_own])
    shapes = list(map(hash, text.translate(None, _VARYING).split(b"\n")))
    if seen.issuperset(shapes):
        return
    new = [index for index, shape in enumerate(shapes, block.first_own) if shape not in seen]
    if len(seen) > _SHAPES_KEPT:
        seen.clear()
    seen.update(shapes)
    yield from _around(new, block)


def _around(indexes: list[int], block: LineRun) -> Iterator[LineRun]:
    first = indexes[0]
    for last, following in zip(indexes, [*indexes[1:], None], strict=True):
        if following is None or following - last > 2 * CONTEXT_LINES:
            start, end = max(first - CONTEXT_LINES, 0), last + 1 + CONTEXT_LINES
            before = [line[-_CONTEXT_BYTES:] for line in block.lines[start:first]]
            after = [line[:_CONTEXT_BYTES] for line in block.lines[last + 1 : end]]
            lines = before + block.lines[first : last + 1] + after
            yield LineRun(block.numbers[start:end], lines, first - start, last + 1 - start)
            first = following or 0


def _with_context(blocks: Iterator[tuple[list[int], list[bytes]]]) -> Iterator[LineRun]:
    numbers: list[int] = []
    lines: list[bytes] = []
    done = 0
    for more_numbers, more_lines in blocks:
        if (end := len(lines) - CONTEXT_LINES) > done:
            yield LineRun(numbers, lines, done, end)
            start = max(end - CONTEXT_LINES, 0)
            numbers, lines, done = numbers[start:], lines[start:], end - start
        numbers, lines = numbers + more_numbers, lines + more_lines
    if len(lines) > done:
        yield LineRun(numbers, lines, done, len(lines))


def _numbered_lines(blocks: Iterator[bytes]) -> Iterator[tuple[list[int], list[bytes]]]:
    number, rest, line_end = 1, b"", b""
    for block in blocks:
        line_end = line_end or (b"\r" if b"\r" in block and b"\n" not in block else b"\n")
        *lines, rest = (rest + block).replace(line_end, b"\n").split(b"\n")
        numbers = list(range(number, number + len(lines)))
        number += len(lines)
        if b"" in lines or b"\r" in lines:  # Some pastes put a blank line after every line.
            filled = list(map(bytes.strip, lines))
            numbers, lines = list(compress(numbers, filled)), list(compress(lines, filled))
        if max(map(len, lines), default=0) > PIECE_BYTES:
            cut = [(n, p) for n, line in zip(numbers, lines, strict=True) for p in _pieces(line)]
            numbers, lines = [n for n, _ in cut], [piece for _, piece in cut]
        *pieces, rest = _pieces(rest)
        yield numbers + [number] * len(pieces), lines + pieces
    if rest:
        yield [number], [rest]


def _pieces(line: bytes) -> Iterator[bytes]:
    start = 0
    while len(line) - start > PIECE_BYTES:
        limit = start + PIECE_BYTES
        # Not inside a UTF-8 character.
        end = next((at for at in range(limit, limit - 4, -1) if line[at] & 0xC0 != 0x80), limit)
        yield line[start:end]
        start = end
    yield line[start:]


def _blocks(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """The log's bytes, unpacked, with UTF-16 and UTF-32 turned into UTF-8."""
    source: IO[bytes] | gzip.GzipFile = stream
    block = stream.read(BLOCK_BYTES)
    try:
        if block.startswith(_GZIP):
            source = gzip.GzipFile(fileobj=_Rewound(block, stream))
            block = source.read(BLOCK_BYTES)
        _refuse_binary(block, name)
        # charset_normalizer needs whole, valid text; a log's start may be cut or mixed.
        # A log that was truncated under its writer starts with a hole of zeros.
        encoding = "utf-8" if block.startswith(bytes(8)) else json.detect_encoding(block)
        decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
        while block:
            yield block if encoding == "utf-8" else decoder.decode(block).encode()
            block = source.read(BLOCK_BYTES)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        remedy = "Unpack what is left of it with `zcat`, and give that."
        raise InputError(f"is a damaged gzip file: {error}", remedy, where=name) from None


def _refuse_binary(head: bytes, name: str) -> None:
    for magic, kind in _NOT_TEXT.items():
        if head.startswith(magic):
            remedy = "Give the log as text, plain or packed with gzip."
            raise InputError(f"is {kind}, not a log", remedy, where=name)


class _Rewound(io.RawIOBase):
    """A pipe whose first bytes were read already."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def read(self, size: int = -1, /) -> bytes:
        return self._head.read(size) or self._rest.read(size)
