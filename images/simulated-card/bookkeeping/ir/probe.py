"""Finds the programs of a large launch that would read only zeros, without running them.

A probe follows a kernel up to its first tile of floats, with only the two ends of each range. That
gives the addresses which each program would read, at a thousandth of the cost of the whole tiles.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from ..sizes import SMALL
from .batch import Batch
from .elements import Element
from .memory import Memory

if TYPE_CHECKING:
    from .elements import Array
    from .steps import Body

HoldsData = Callable[[int, int], bool]
"""Takes an address and a number of bytes."""


class _EndOfProbeError(Exception):
    """It has the addresses of the first tile of floats, or None if no program can be left out."""

    def __init__(self, addresses: Array = None, size: int = 0, active: Array = None) -> None:
        self.addresses, self.size, self.active = addresses, size, active


@dataclass
class _Probe(Batch):
    def make_range(self, numbers: Array) -> Array:
        return numbers[:, [0, -1]] if numbers.size > 1 else numbers

    def load(
        self,
        element: Element,
        shape: tuple[int, ...],
        pointer: Array,
        mask: Array = None,
        other: Array = None,
    ) -> Array:
        if element.is_float and pointer[0].size > 1:
            if self.launch_elements <= SMALL:
                raise _EndOfProbeError
            raise _EndOfProbeError(pointer, element.stored.itemsize, self.active)
        ends = np.broadcast_shapes(pointer.shape, np.shape(mask))[1:]
        return super().load(element, ends, pointer, mask, other)

    def store(self, *operands: object, **named: object) -> NoReturn:
        raise _EndOfProbeError

    update = store


def find_programs_to_run(
    body: Body,
    arguments: list[Array],
    memory: Memory,
    holds_data: HoldsData,
    grid: tuple[int, int, int],
    tile: int,
) -> Array:
    """Return the programs of a launch, without those whose first tile of floats is blank."""
    programs: Array = np.arange(np.prod(grid))
    try:
        body(_Probe(memory, grid, programs, launch_elements=len(programs) * tile), arguments)
    except _EndOfProbeError as end:
        if end.addresses is not None and len(end.addresses) == len(programs):
            is_run = np.zeros(len(programs), bool) if end.active is None else ~end.active
            is_run = np.broadcast_to(is_run, programs.shape).copy()
            ends = end.addresses.reshape(len(programs), -1)
            spans = ends.min(1), ends.max(1) + end.size
            # In the order of their addresses, neighbours are likely to be blank together.
            asked = programs[~is_run][np.argsort(spans[0][~is_run], kind="stable")]
            is_run[[*_with_data(memory, holds_data, asked, *spans)]] = True
            return programs[is_run]
    except (ValueError, IndexError):
        pass  # An operation, such as a reduction, needs the whole tile.
    return programs


def _with_data(
    memory: Memory, holds_data: HoldsData, programs: Array, starts: Array, ends: Array
) -> Iterator[int]:
    """Yield the programs whose spans hold data. A blank group is ruled out with one look."""
    if not len(programs):
        return
    start, end = int(starts[programs].min()), int(ends[programs].max())
    # The masked end of a tile may lie beyond its block, and other programs in another block.
    limit = memory.block_of(start)[1]
    is_in_block = int(starts[programs].max()) < limit
    if is_in_block and not holds_data(start, min(end, limit) - start):
        return
    if len(programs) == 1:
        yield from programs
        return
    for half in np.array_split(programs, 2):
        yield from _with_data(memory, holds_data, half, starts, ends)
