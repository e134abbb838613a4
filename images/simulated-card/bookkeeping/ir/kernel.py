"""A kernel: whether it does bookkeeping, and its launch."""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..sizes import LARGE, ROW, SMALL
from .arithmetic import element_of
from .batch import Batch
from .elements import Element
from .memory import BlockOf, Memory
from .probe import HoldsData, find_programs_to_run
from .steps import Translator
from .syntax import Operation, parameter_types, parse, types_in

if TYPE_CHECKING:
    from .elements import Array
    from .steps import Body

_BATCH_ELEMENTS = 1 << 17
"""Of one value, so that a step's operands stay in the CPU's cache."""
_MOST_HALVES = 1 << 10
"""Of a kernel that only copies or fills 16-bit floats. More than that are activations."""
_MOST_RESIDENT = 1024
"""A launch of more programs cannot count on their running together on a card either."""

_PRODUCT = re.compile(r"\btt\.dot")
_READS_FLOATS = re.compile(r"\btt\.(descriptor_)?load .*!tt\.(ptr<|tensordesc<.*x)b?f\d")
_FLOAT_ARITHMETIC = re.compile(
    r"\b(arith\.(add|sub|mul|div|max\w*|min\w*)f|math\.(?!absi)\w+|tt\.(\w+_elementwise|fp_to_fp))\b"
    r"|\btt\.elementwise_inline_asm"
)
_WRITES_HALVES = re.compile(r"\btt\.store .*!tt\.ptr<b?f16>")
_WRITES_INTEGERS = re.compile(r"\btt\.(store|atomic_\w+) .*!tt\.ptr<i(16|32|64)>")
_WRITES_BYTES = re.compile(r"\btt\.(store|atomic_\w+) .*!tt\.ptr<i[18]>")


class Kernel:
    def __init__(self, code: str) -> None:
        self._code = code
        reads_floats = bool(_READS_FLOATS.search(code))
        self._most_elements = _most_elements(code, reads_floats)
        # A copy of zeros cannot be left out, since its destination may hold something else.
        self._skips_blanks = reads_floats and _writes_integers(code)

    def is_run(self, grid: Sequence[int]) -> bool:
        return self._most_elements > 0 and math.prod(grid) * self._tile <= self._most_elements

    def read_arguments(self, addresses: Sequence[int]) -> list[Array]:
        """Copy the launch's arguments, each from its address, as the driver is given them."""
        return [
            element.decode(
                np.frombuffer(
                    ctypes.string_at(addresses[index], element.stored.itemsize), element.stored
                )
            )
            for index, element in enumerate(self._parameters)
        ]

    def launch(
        self,
        block_of: BlockOf,
        holds_data: HoldsData,
        grid: tuple[int, int, int],
        arguments: list[Array],
    ) -> None:
        memory, programs = Memory(block_of), np.arange(math.prod(grid))
        at_once = max(1, _BATCH_ELEMENTS // self._tile)
        if len(programs) <= _MOST_RESIDENT and "scf.while" in self._code:
            at_once = max(1, len(programs))  # Its programs may wait for each other.
        may_be_large = len(programs) * self._tile > SMALL or "scf.for" in self._code
        with np.errstate(all="ignore"):
            if self._skips_blanks and may_be_large and len(programs):
                programs = find_programs_to_run(
                    self._body, arguments, memory, holds_data, grid, self._tile
                )
            for first in range(0, len(programs), at_once):
                self._body(Batch(memory, grid, programs[first : first + at_once]), arguments)

    @cached_property
    def _tile(self) -> int:
        """The elements of the largest value."""
        tiles = set(re.findall(r"tensor<[^>]*>", self._code))
        return max((math.prod(kind.shape) for kind in types_in(" ".join(tiles))), default=1)

    @cached_property
    def _module(self) -> Operation:
        return parse(self._code)

    @cached_property
    def _function(self) -> Operation:
        return next(f for f in self._module.regions[0][""].operations if f.keyword == "public")

    @cached_property
    def _parameters(self) -> list[Element]:
        return [element_of(kind) for kind in parameter_types(self._function)]

    @cached_property
    def _body(self) -> Body:
        return Translator(self._module).function(self._function)


def _writes_integers(code: str) -> bool:
    """Bytes do not count: where floats go in, they are quantised values, unless they are flags."""
    writes_flags = "!tt.ptr<i1>" in code and _WRITES_BYTES.search(code)
    return bool(writes_flags or _WRITES_INTEGERS.search(code))


def _most_elements(code: str, reads_floats: bool) -> int:
    """The size of the largest launch that is run."""
    if _PRODUCT.search(code):
        return 0
    if reads_floats and "scf.while" in code and "tt.atomic" in code:
        return 0  # Its programs search the floats together, and its integers are only scratch.
    if _writes_integers(code):
        return LARGE
    if _FLOAT_ARITHMETIC.search(code):
        return 0
    if _WRITES_HALVES.search(code) and (reads_floats or "tt.load" not in code):
        return _MOST_HALVES
    return ROW if reads_floats else LARGE
