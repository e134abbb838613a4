"""Parses Triton's IR into functions, regions, blocks and operations."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from . import CannotRunError

_STRING = r'"(?:[^"\\]|\\.)*"'
_LOCATION_PART = re.compile(rf"{_STRING}| loc\(|[()]")
_VALUE = re.compile(r"%[\w.$-]+(?:#\d+)?")
_OPERATION = re.compile(r'(?:(%[^=]*) = )?"?([\w.]+)"?(.*)')
_TYPE = re.compile(r"(?:tensor<((?:\d+x)+)|(?<![\w%.<]))(!tt\.ptr<)?(bf16|[if]\d+\w*)\b")


class Type(NamedTuple):
    shape: tuple[int, ...]
    element: str
    """For a pointer, what it points to."""
    is_pointer: bool


@dataclass
class Block:
    parameters: list[str] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)


@dataclass
class Operation:
    name: str
    text: str
    """All that follows the name, apart from the regions."""
    results: list[str]
    regions: list[dict[str, Block]] = field(default_factory=list)
    """Each holds its blocks by label. The first block's label is empty."""

    @property
    def operands(self) -> list[str]:
        return values_in(re.sub(_STRING, "", self.text))

    @property
    def types(self) -> list[Type]:
        """The types that follow the last colon."""
        return types_in(self.text.rpartition(" : ")[2])

    @property
    def keyword(self) -> str:
        """The first word, such as a comparison's predicate."""
        return self.text.split()[0].rstrip(",")

    def attribute(self, name: str) -> str:
        found = re.search(rf"\b{name} = ({_STRING}|array<[^>]*>|[\w-]+)", self.text)
        if not found:
            raise CannotRunError(f"{self.name} with no {name}")
        return found[1].strip('"')


def values_in(text: str) -> list[str]:
    return _VALUE.findall(text)


def types_in(text: str) -> list[Type]:
    return [
        Type(tuple(int(size) for size in sizes.split("x")[:-1]), element, bool(pointer))
        for sizes, pointer, element in _TYPE.findall(text)
    ]


def parameter_types(function: Operation) -> list[Type]:
    declared = [text.partition("{")[0] for text in _VALUE.split(function.text)[1:]]
    if unknown := [text for text in declared if not types_in(text) or "tensordesc" in text]:
        raise CannotRunError(f"a parameter of the type{unknown[0].strip(':,')}")
    return [types_in(text)[0] for text in declared]


def parse(code: str) -> Operation:
    """Return the module, whose one block holds the functions."""
    root = Operation("", "", [], [{"": Block()}])
    unfinished = [root]
    for line in (_without_locations(line).strip() for line in code.splitlines()):
        if not line or line.startswith(("#", "//")):
            continue
        owner = unfinished[-1]
        if line.startswith("}"):
            owner.text += line
            if line.endswith("{"):
                owner.regions.append({"": Block()})
            else:
                unfinished.pop()
        elif line.startswith("^"):
            _begin_block(owner.regions[-1], line.partition("//")[0])
        else:
            operation = _operation(line)
            next(reversed(owner.regions[-1].values())).operations.append(operation)
            if line.endswith("{"):
                operation.regions.append({"": Block()})
                unfinished.append(operation)
    return root.regions[0][""].operations[0]


def _begin_block(region: dict[str, Block], header: str) -> None:
    label = re.split(r"[(:]", header)[0] if region[""].operations else ""
    region[label] = Block(values_in(header))


def _operation(line: str) -> Operation:
    found = _OPERATION.fullmatch(line)
    if not found:
        raise CannotRunError(f"the line {line!r}")
    results: list[str] = []
    for result in (found[1] or "").replace(",", " ").split():
        name, _, count = result.partition(":")
        results += [f"{name}#{number}" for number in range(int(count))] if count else [name]
    return Operation(found[2], found[3], results)


def _without_locations(line: str) -> str:
    kept, start, depth = [], 0, 0
    for part in _LOCATION_PART.finditer(line):
        if not depth and part[0] == " loc(":
            kept.append(line[start : part.start()])
            depth = 1
        elif depth and not part[0].startswith('"'):
            depth += -1 if part[0] == ")" else 1
            start = part.end()
    return "".join([*kept, line[start:]])
