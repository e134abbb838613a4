"""Turns operations into steps that a batch of programs takes: branches, loops and all the rest."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from . import CannotRunError
from .arithmetic import ATOMIC, element_of, elementwise
from .batch import Batch
from .elements import element_named, unsigned
from .syntax import Block, Operation, values_in
from .tiles import filled, rearranging

if TYPE_CHECKING:
    from .elements import Array

    Step = Callable[..., Any]
    """Takes the batch and the operands. Gives one result, or a sequence of them."""
    Body = Callable[[Batch, Sequence[Array]], list[Array]]

MOST_TURNS = 1 << 16
"""Of one loop. A program that waits for another may wait for ever, as not all run at once."""
_RETURNS = ("yield", "return", "condition")
_WITHOUT_EFFECT = ("barrier", "assume", "assert", "print")
_ORDERING_ONLY = re.compile(r'\s*"(griddepcontrol|fence|membar|nanosleep|prefetch)\b')


class Translator:
    def __init__(self, module: Operation) -> None:
        functions = module.regions[0][""].operations
        self._functions = {_symbol(function): function for function in functions}

    def function(self, function: Operation) -> Body:
        return self._region(function.regions[0], function.operands)

    def _region(self, region: dict[str, Block], parameters: Sequence[str] = ()) -> Body:
        blocks: dict[str, Body] = {}
        for label, block in region.items():
            blocks[label] = self._block(block, block.parameters or parameters, blocks)
        return blocks[""]

    def _block(self, block: Block, parameters: Sequence[str], blocks: dict[str, Body]) -> Body:
        body, end = list(block.operations), _returning([])
        if body and body[-1].name.rpartition(".")[2] in _RETURNS:
            end = _returning(body.pop().operands)
        elif body and body[-1].name.startswith("cf."):
            end = _branch(body.pop(), blocks)
        steps = [(self._step(each), _given_to(each), each.results) for each in body]

        def run(batch: Batch, given: Sequence[Array]) -> list[Array]:
            values = batch.values
            values.update(zip(parameters, given))
            for step, operands, results in steps:
                result = step(batch, *[values[name] for name in operands])
                if isinstance(result, np.ndarray):
                    values[results[0]] = result
                elif results:
                    values.update(zip(results, result))
            return end(batch, ())

        return run

    def _step(self, operation: Operation) -> Step:
        name = operation.name
        if name in _NESTED:
            parameters = _declared_by_loop(operation)
            return _NESTED[name](
                operation, *(self._region(r, parameters) for r in operation.regions)
            )
        if name in _OF_THE_BATCH:
            return _OF_THE_BATCH[name](operation)
        if name == "tt.call":
            body = self.function(self._functions[_symbol(operation)])
            return lambda batch, *given: body(replace(batch, values={}), given)
        if name.rpartition(".")[2] in _WITHOUT_EFFECT:
            return lambda batch, *given: ()
        if name == "ub.poison" or _ORDERING_ONLY.match(operation.text):
            return _anything(operation)
        function = rearranging(operation) or elementwise(operation)
        if function is None:
            quoted = re.findall(r'(?:^|symbol =) "([^"]+)"', operation.text)
            raise CannotRunError(" ".join([name, *quoted]))
        return lambda batch, *operands: function(*operands)


def _symbol(operation: Operation) -> str:
    return re.split(r"[@(]", operation.text)[1]


def _declared_by_loop(operation: Operation) -> list[str]:
    """A loop's text gives each of its own values as `%own = %initial`."""
    return re.findall(r"%[\w.$-]+(?= = %)", operation.text)


def _given_to(operation: Operation) -> list[str]:
    own = _declared_by_loop(operation)
    return [name for name in operation.operands if name not in own]


def _only(batch: Batch, programs: Array, body: Body, given: Sequence[Array] = ()) -> list[Array]:
    """Run the body with these programs as the active ones."""
    outer, batch.active = batch.active, None if programs.all() else programs
    results = body(batch, given)
    batch.active = outer
    return results


def _merged(condition: Array, ones: Sequence[Array], others: Sequence[Array]) -> list[Array]:
    if condition.all():
        return list(ones)
    return [
        np.where(condition.reshape((-1,) + (1,) * (one.ndim - 1)), one, other)
        for one, other in zip(ones, others)
    ]


def _either(batch: Batch, condition: Array, then: Body, otherwise: Body) -> list[Array]:
    taken, left = batch.among_active(condition), batch.among_active(~condition)
    if not left.any():
        return then(batch, ())
    if not taken.any():
        return otherwise(batch, ())
    return _merged(condition, _only(batch, taken, then), _only(batch, left, otherwise))


def _returning(names: Sequence[str]) -> Body:
    return lambda batch, _: [batch.values[name] for name in names]


def _branch(operation: Operation, blocks: dict[str, Body]) -> Body:
    """Each side runs on to the function's end, since Triton branches only to return early."""

    def target(label: str, text: str) -> Body:
        passed = values_in(text)
        return lambda batch, _: blocks[label](batch, [batch.values[name] for name in passed])

    targets = [target(*found) for found in re.findall(r"(\^\w+)(\([^)]*\))?", operation.text)]
    if len(targets) == 1:
        return targets[0]
    condition = operation.operands[0]
    return lambda batch, _: _either(batch, batch.values[condition], *targets)


def _if(operation: Operation, then: Body, otherwise: Body = lambda batch, given: []) -> Step:
    return lambda batch, condition: _either(batch, condition, then, otherwise)


def _for(operation: Operation, body: Body) -> Step:
    read = unsigned if operation.keyword == "unsigned" else np.asarray

    def loop(batch: Batch, index: Array, end: Array, step: Array, *initial: Array) -> list[Array]:
        carried, going = list(initial), batch.among_active(read(index) < read(end))
        outside = batch.launch_elements
        if outside:
            batch.launch_elements *= max(1, int(((end - index) // step).max()))
        while going.any():
            carried = _merged(going, _only(batch, going, body, [index, *carried]), carried)
            index = index + step
            going = going & (read(index) < read(end))
        batch.launch_elements = outside
        return carried

    return loop


def _while(operation: Operation, before: Body, after: Body) -> Step:
    def loop(batch: Batch, *initial: Array) -> list[Array]:
        condition, *results = before(batch, initial)
        going = batch.among_active(condition)
        for _ in range(MOST_TURNS):
            if not going.any():
                return results
            condition, *latest = _only(batch, going, before, _only(batch, going, after, results))
            results, going = _merged(going, latest, results), going & condition
        raise CannotRunError(f"a loop of more than {MOST_TURNS} turns")

    return loop


def _rows(operation: Operation) -> Callable[[Sequence[Array]], list[Array]]:
    """The operation's axis goes first, and the program's last, where scalars have it."""
    axis, shape = 1 + int(operation.attribute("axis")), operation.types[0].shape

    def rows(tiles: Sequence[Array]) -> list[Array]:
        whole = np.broadcast_arrays(*(filled(tile, shape) for tile in tiles))
        return [np.moveaxis(tile, (axis, 0), (0, -1)) for tile in whole]

    return rows


def _combined(batch: Batch, body: Body, left: list[Array], right: list[Array]) -> list[Array]:
    results = body(batch, [*left, *right])
    return list(np.broadcast_arrays(*results, left[0]))[:-1]


def _reduce(operation: Operation, body: Body) -> Step:
    rows_of = _rows(operation)

    def reduce(batch: Batch, *tiles: Array) -> list[Array]:
        rows = rows_of(tiles)
        while len(rows[0]) > 1:  # Every length is a power of two.
            half = len(rows[0]) // 2
            rows = _combined(batch, body, [r[:half] for r in rows], [r[half:] for r in rows])
        return [np.moveaxis(row[0], -1, 0) for row in rows]

    return reduce


def _scan(operation: Operation, body: Body) -> Step:
    rows_of, axis = _rows(operation), 1 + int(operation.attribute("axis"))
    order = slice(None, None, -1 if operation.attribute("reverse") == "true" else 1)

    def scan(batch: Batch, *tiles: Array) -> list[Array]:
        rows, gap = [row[order] for row in rows_of(tiles)], 1
        while gap < len(rows[0]):
            tails = _combined(batch, body, [r[:-gap] for r in rows], [r[gap:] for r in rows])
            rows = [np.concatenate([row[:gap], tail]) for row, tail in zip(rows, tails)]
            gap *= 2
        return [np.moveaxis(row[order], (0, -1), (axis, 0)) for row in rows]

    return scan


def _anything(operation: Operation) -> Step:
    kinds = operation.types[len(operation.types) - len(operation.results) :]
    zeros = [np.zeros((1,) * (1 + len(k.shape)), element_of(k).held) for k in kinds]
    return lambda batch, *given: zeros


def _accessed(operation: Operation) -> tuple[Any, tuple[int, ...]]:
    pointer = operation.types[0]
    return element_named(pointer.element), pointer.shape


def _load(operation: Operation) -> Step:
    element, shape = _accessed(operation)
    return lambda batch, *operands: batch.load(element, shape, *operands)


def _store(operation: Operation) -> Step:
    element, shape = _accessed(operation)
    return lambda batch, *operands: batch.store(element, shape, *operands)


def _atomic(operation: Operation) -> Step:
    accessed, combine = _accessed(operation), ATOMIC[operation.keyword]
    return lambda batch, pointer, value, mask=None: batch.update(
        *accessed, combine, mask, pointer, value
    )


def _compare_and_swap(operation: Operation) -> Step:
    accessed = _accessed(operation)

    def swap(found: Array, expected: Array, given: Array) -> Array:
        return np.where(found == expected, given, found)

    return lambda batch, *operands: batch.update(*accessed, swap, None, *operands)


def _range(operation: Operation) -> Step:
    start, end = (int(operation.attribute(name)) for name in ("start", "end"))
    numbers: Array = np.arange(start, end, dtype=np.int32)[None]
    return lambda batch: batch.make_range(numbers)


def _program_id(operation: Operation) -> Step:
    axis = "xyz".index(operation.keyword)
    return lambda batch: batch.program_id(axis)


def _program_count(operation: Operation) -> Step:
    axis = "xyz".index(operation.keyword)
    return lambda batch: np.array([batch.grid[axis]], np.int32)


_NESTED: dict[str, Callable[..., Step]] = {
    "scf.if": _if,
    "scf.for": _for,
    "scf.while": _while,
    "tt.reduce": _reduce,
    "tt.scan": _scan,
}
_OF_THE_BATCH = {
    "tt.load": _load,
    "tt.store": _store,
    "tt.atomic_rmw": _atomic,
    "tt.atomic_cas": _compare_and_swap,
    "tt.make_range": _range,
    "tt.get_program_id": _program_id,
    "tt.get_num_programs": _program_count,
}
