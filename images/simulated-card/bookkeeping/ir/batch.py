"""Programs of one launch that run in step, and their loads and stores."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from .elements import Element
from .memory import Memory

if TYPE_CHECKING:
    from .arithmetic import Function
    from .elements import Array


@dataclass
class Batch:
    memory: Memory
    grid: tuple[int, int, int]
    programs: Array
    """Their numbers in the grid, in which x varies fastest."""
    values: dict[str, Array] = field(default_factory=dict)
    active: Array = None
    """Which programs are on the branch that runs. None if all are."""
    launch_elements: int = 0
    """In a probe, how many the whole launch touches, with each turn of the loops that it is in."""

    def program_id(self, axis: int) -> Array:
        ids: Array = np.unravel_index(self.programs, self.grid, order="F")[axis].astype(np.int32)
        return ids[:1] if self.grid[axis] == 1 else ids

    def make_range(self, numbers: Array) -> Array:
        return numbers

    def among_active(self, condition: Array) -> Array:
        return condition if self.active is None else condition & self.active

    def load(
        self,
        element: Element,
        shape: tuple[int, ...],
        pointer: Array,
        mask: Array = None,
        other: Array = None,
    ) -> Array:
        lanes, (addresses,), full = self._lanes(shape, mask, pointer)
        tile = _scattered(self.memory.load(element, addresses), lanes, full)
        return tile if lanes is None or other is None else np.where(lanes, tile, other)

    def store(
        self,
        element: Element,
        shape: tuple[int, ...],
        pointer: Array,
        value: Array,
        mask: Array = None,
    ) -> None:
        self.memory.store(element, *self._lanes(shape, mask, pointer, value)[1])

    def update(
        self,
        element: Element,
        shape: tuple[int, ...],
        combine: Function,
        mask: Array,
        pointer: Array,
        *operands: Array,
    ) -> Array:
        # Every program takes its turn, even where all give the same address and value.
        pointer = np.broadcast_to(pointer, (len(self.programs), *shape))
        lanes, (addresses, *given), full = self._lanes(shape, mask, pointer, *operands)
        return _scattered(self.memory.update(element, addresses, combine, *given), lanes, full)

    def _lanes(
        self, shape: tuple[int, ...], mask: Array, *tiles: Array
    ) -> tuple[Array, list[Array], tuple[int, ...]]:
        """Return the lanes that take part (None for all), their flat values, and the full shape."""
        if self.active is not None:
            active = self.active.reshape((-1,) + (1,) * len(shape))
            mask = active if mask is None else mask & active
        if mask is not None and mask.all():
            mask = None
        full = (max(len(tile) for tile in (*tiles, mask) if tile is not None), *shape)
        tiles = tuple(t if t.shape == full else np.broadcast_to(t, full) for t in tiles)
        if mask is None:
            return None, [tile.ravel() for tile in tiles], full
        lanes = np.broadcast_to(mask, full)
        return lanes, [tile[lanes] for tile in tiles], full


def _scattered(values: Array, lanes: Array, full: tuple[int, ...]) -> Array:
    if lanes is None:
        return values.reshape(full)
    tile = np.zeros(full, values.dtype)
    tile[lanes] = values
    return tile
