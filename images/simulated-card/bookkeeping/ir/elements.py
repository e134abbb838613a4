"""The element types, as memory stores them and as a running kernel holds them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import CannotRunError

if TYPE_CHECKING:
    Array = Any


class Element:
    """A type that numpy has."""

    def __init__(self, held: Any, stored: Any = None) -> None:
        self.held, self.stored = np.dtype(held), np.dtype(stored or held)
        self.is_float = bool(self.held.kind == "f")

    def decode(self, stored: Array) -> Array:
        return stored

    def encode(self, held: Array) -> Array:
        return held

    def cast(self, values: Array) -> Array:
        return values.astype(self.held, copy=False)


class _Narrow(Element):
    """A float that numpy lacks. It is held as a float32 that has been rounded to it."""

    def cast(self, values: Array) -> Array:
        return self.decode(self.encode(values.astype(np.float32)))


class _BrainFloat(_Narrow):
    def decode(self, stored: Array) -> Array:
        return (stored.astype(np.uint32) << np.uint32(16)).view(np.float32)

    def encode(self, held: Array) -> Array:
        bits, half = held.view(np.uint32), np.uint32(16)
        to_even = bits + np.uint32(0x7FFF) + ((bits >> half) & np.uint32(1))
        return np.where(np.isnan(held), 0x7FFF, to_even >> half).astype(np.uint16)


class _ByteFloat(_Narrow):
    """Saturates, as the card's conversion does."""

    def __init__(self, mantissa_bits: int, special: list[float]) -> None:
        super().__init__(np.float32, np.uint8)
        exponent, mantissa = np.divmod(np.arange(128 - len(special)), 1 << mantissa_bits)
        bias = (1 << (6 - mantissa_bits)) - 1
        fraction = (exponent > 0) + mantissa / (1 << mantissa_bits)
        finite = fraction * 2.0 ** (np.maximum(exponent, 1) - bias)
        positive = np.concatenate([finite, special])
        self._values = np.concatenate([positive, -positive]).astype(np.float32)
        self._halfway = (finite[:-1] + finite[1:]) / 2

    def decode(self, stored: Array) -> Array:
        return self._values[stored]

    def encode(self, held: Array) -> Array:
        down, up = (np.searchsorted(self._halfway, np.abs(held), end) for end in ("left", "right"))
        nearest_even = np.where(down % 2, up, down)
        codes = np.where(np.isnan(held), 127, nearest_even) + 128 * np.signbit(held)
        return codes.astype(np.uint8)


POINTER = Element(np.int64)
_ELEMENTS = {
    "i1": Element(np.bool_),
    "i8": Element(np.int8),
    "i16": Element(np.int16),
    "i32": Element(np.int32),
    "i64": Element(np.int64),
    "f16": Element(np.float16),
    "f32": Element(np.float32),
    "f64": Element(np.float64),
    "bf16": _BrainFloat(np.float32, np.uint16),
    "f8E4M3FN": _ByteFloat(3, [np.nan]),
    "f8E5M2": _ByteFloat(2, [np.inf, np.nan, np.nan, np.nan]),
}


def element_named(name: str) -> Element:
    if name not in _ELEMENTS:
        raise CannotRunError(f"the type {name}")
    return _ELEMENTS[name]


def unsigned(values: Array) -> Array:
    """The IR's integers have no sign, and are held as signed ones."""
    return values if values.dtype == bool else values.view(f"u{values.dtype.itemsize}")


def signed(values: Array) -> Array:
    """A set bit of one bit's width is -1."""
    return -values.astype(np.int8) if values.dtype == bool else values
