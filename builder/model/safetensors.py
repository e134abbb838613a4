"""Reads the header of a safetensors file. The library's reader needs numpy or torch."""

from __future__ import annotations

import json
import math
import operator
from pathlib import Path
from typing import Any

from builder.agent.guard.weight_headers import MAX_HEADER_BYTES
from builder.model.damage import read_head
from builder.model.header import Header, cut_short, malformed

# The format keeps gaining narrow types, so of any other only the place is checked.
_ELEMENT_BYTES = {
    "BOOL": 1, "U8": 1, "I8": 1, "F8_E4M3": 1, "F8_E5M2": 1, "U16": 2, "I16": 2, "F16": 2,
    "BF16": 2, "U32": 4, "I32": 4, "F32": 4, "U64": 8, "I64": 8, "F64": 8,
}  # fmt: skip
_MAX_RANK = 32


def read_safetensors(path: Path, size: int | None = None) -> Header:
    """Read the header, and raise DamageError unless its tensors fill the rest of the file exactly.

    `size` is that of the whole file, if `path` holds only its header.
    """
    head = read_head(path)
    if size is None:
        size = path.stat().st_size
    if size <= 8:
        raise cut_short(f"it has {size} bytes")
    length = int.from_bytes(head[:8], "little")
    if length > MAX_HEADER_BYTES or not head[8:].lstrip().startswith(b"{"):
        raise malformed("it does not start with a safetensors header")
    start = 8 + length
    if start > size:
        raise cut_short("it ends inside its header")
    try:
        header = json.loads(read_head(path, start)[8:].decode())
        header.pop("__metadata__", None)
        end = 0
        for first, last in sorted(map(_span, header.values())):
            if first != end or last < first or last >> 64:
                raise malformed("its tensors overlap or leave a gap")
            end = last
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError):
        raise malformed("its header is not a table of tensors") from None
    if start + end > size:
        raise cut_short(f"it has {size:,} of {start + end:,} bytes")
    if start + end < size:
        raise malformed(f"it has {size - start - end:,} bytes after its last tensor")
    return Header(tuple(header), start)


def _span(tensor: dict[str, Any]) -> tuple[int, int]:
    (first, last), shape = tensor["data_offsets"], tensor["shape"]
    if type(first) is not int or type(last) is not int or len(shape) > _MAX_RANK:
        raise ValueError
    width = _ELEMENT_BYTES.get(tensor["dtype"])
    # index() refuses text, which a product would repeat.
    if width and math.prod(map(operator.index, shape)) * width != last - first:
        raise ValueError
    return first, last
