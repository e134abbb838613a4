"""The operations that make a tile or rearrange one."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from .syntax import Operation

if TYPE_CHECKING:
    from .arithmetic import Function
    from .elements import Array


def filled(values: Array, shape: tuple[int, ...]) -> Array:
    """Give the values every axis of the tile at its full length."""
    return np.broadcast_to(values, (len(values), *shape))


def rearranging(operation: Operation) -> Function | None:
    """Return the operation as a function of its operands, if it is one of these."""
    build = _BUILDERS.get(operation.name)
    return build(operation) if build else None


def _splat(operation: Operation) -> Function:
    shape = (-1,) + (1,) * len(operation.types[-1].shape)
    return lambda scalar: scalar.reshape(shape)


def _expand(operation: Operation) -> Function:
    axis = 1 + int(operation.attribute("axis"))
    return lambda tile: tile.reshape(*tile.shape[:axis], 1, *tile.shape[axis:])


def _reshape(operation: Operation) -> Function:
    source, result = operation.types
    return lambda tile: filled(tile, source.shape).reshape(-1, *result.shape)


def _transpose(operation: Operation) -> Function:
    order = re.findall(r"\d+", operation.attribute("order").partition(":")[2])
    axes = [0, *(1 + int(axis) for axis in order)]
    return lambda tile: tile.transpose(axes)


def _split(operation: Operation) -> Function:
    return lambda pairs: (pairs[..., 0], pairs[..., -1])


def _join(operation: Operation) -> Function:
    return lambda a, b: np.stack(np.broadcast_arrays(a, b), -1)


def _concatenate(operation: Operation) -> Function:
    shape = operation.types[0].shape
    return lambda a, b: np.concatenate(np.broadcast_arrays(filled(a, shape), b), 1)


def _gather(operation: Operation) -> Function:
    axis, shape = int(operation.attribute("axis")), operation.types[0].shape

    def gather(tile: Array, indexes: Array) -> Array:
        # A program that has branched elsewhere may hold any index.
        return np.take_along_axis(filled(tile, shape), indexes % shape[axis], 1 + axis)

    return gather


def _histogram(operation: Operation) -> Function:
    source, (bins,) = operation.types[0].shape, operation.types[-1].shape

    def histogram(tile: Array, mask: Array = np.True_) -> Array:
        tile, counted = np.broadcast_arrays(
            filled(tile, source), mask & (tile >= 0) & (tile < bins)
        )
        places = tile + bins * np.arange(len(tile))[:, None]
        counts = np.bincount(places[counted], minlength=bins * len(tile))
        return counts.reshape(-1, bins).astype(np.int32)

    return histogram


_BUILDERS = {
    "tt.splat": _splat,
    "tt.unsplat": lambda operation: lambda tile: tile.reshape(-1),
    "tt.broadcast": lambda operation: lambda tile: tile,
    "tt.expand_dims": _expand,
    "tt.reshape": _reshape,
    "tt.trans": _transpose,
    "tt.split": _split,
    "tt.join": _join,
    "tt.cat": _concatenate,
    "tt.gather": _gather,
    "tt.histogram": _histogram,
}
