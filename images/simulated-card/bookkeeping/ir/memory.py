"""Reads and writes at raw addresses, each of which must lie in an allocated block."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import CannotRunError
from .elements import Element

if TYPE_CHECKING:
    from .elements import Array

BlockOf = Callable[[int], tuple[int, int]]
"""Gives the bounds of the block around an address. They are equal if there is none."""


class Memory:
    """Addresses and values are flat arrays of one length."""

    def __init__(self, block_of: BlockOf) -> None:
        self.block_of = block_of

    def load(self, element: Element, addresses: Array) -> Array:
        stored = np.empty(len(addresses), element.stored)
        for cells, places, lanes in self._by_block(element, addresses):
            stored[lanes] = cells.take(places)
        return element.decode(stored)

    def store(self, element: Element, addresses: Array, values: Array) -> None:
        stored = element.encode(values)
        for cells, places, lanes in self._by_block(element, addresses):
            # Writing zeros over zeros would only make the host allocate the pages.
            if _has_bits(stored[lanes]) or _has_bits(cells.take(places)):
                cells[places] = stored[lanes]

    def update(
        self, element: Element, addresses: Array, combine: Callable[..., Array], *operands: Array
    ) -> Array:
        """Apply an atomic operation, one lane after another. Return what each lane found."""
        found = np.empty(len(addresses), element.held)
        for lanes in _in_turns(addresses):
            found[lanes] = self.load(element, addresses[lanes])
            combined = combine(found[lanes], *(operand[lanes] for operand in operands))
            self.store(element, addresses[lanes], element.cast(combined))
        return found

    def _by_block(self, element: Element, addresses: Array) -> Iterator[tuple[Array, Array, Any]]:
        """Yield a block's cells, the places in it, and the lanes that ask for those."""
        if not len(addresses):
            return
        size, lowest, highest = element.stored.itemsize, int(addresses.min()), int(addresses.max())
        lanes: Any = slice(None)
        while True:
            start, end = self.block_of(lowest)
            start += -start % size
            if not start <= lowest <= end - size:
                raise CannotRunError(
                    f"an access to {lowest:#x}, which is outside the card's memory"
                )
            whole = (ctypes.c_char * (end - start)).from_address(start)
            cells = np.frombuffer(whole, element.stored, (end - start) // size)
            is_last = highest <= end - size
            if not is_last or not isinstance(lanes, slice):
                lanes = (addresses >= lowest) & (addresses <= end - size)
            yield cells, (addresses[lanes] - start) >> (size.bit_length() - 1), lanes
            if is_last:
                return
            lowest = int(addresses[addresses > end - size].min())


def _has_bits(values: Array) -> bool:
    return bool(values.view(f"u{values.dtype.itemsize}").any())


def _in_turns(addresses: Array) -> list[Array]:
    """Group the lanes so that no group has an address twice."""
    order = np.argsort(addresses, kind="stable")
    ordered = addresses[order]
    turns = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    by_turn = order[np.argsort(turns, kind="stable")]
    return list(np.split(by_turn, np.cumsum(np.bincount(turns))[:-1]))
