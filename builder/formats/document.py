"""Reads a YAML file into plain values that remember their lines, and validates them."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from builder.errors import InputError
from builder.files import read_text
from builder.formats.field_docs import describe_fields

MAX_BYTES = 1 << 20
MAX_VALUES = 50_000
MAX_DEPTH = 32

Location = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

_EXPECTED = {
    "tuple_type": "a list, such as [a, b]",
    "list_type": "a list, such as [a, b]",
    "dict_type": "a mapping of `key: value` lines",
    "model_type": "a mapping of `key: value` lines",
    "string_type": "one piece of text (quote it if it holds `: ` or starts with `[` or `{`)",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
}
_BAD_ESCAPE = ("has a `\\u` escape for half of a character", "Type the character itself.")
_PASTING_MISTAKES = {
    r"^```": ("this is a Markdown fence", "Remove the lines that start with ```."),
    r"^ *(\w+:|-)?[\xa0\u3000]": (
        "this line has a non-breaking or full-width space",
        "Type a plain space.",
    ),
    r"^ *\w+：": ("this line has a full-width colon", "Type a plain `:` and a space."),
}


class Section(BaseModel):
    """Base of all that users write: frozen, with no unknown keys; docstrings are the reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        json_schema_extra=describe_fields,
        serialize_by_alias=True,
        defer_build=True,
    )


@dataclass(frozen=True)
class Document:
    """Every scalar in `data` is text or None, so `3.10` and `no` stay as they were typed."""

    data: dict[str, Any]
    places: Mapping[Location, str]

    def where(self, location: Location) -> str:
        """`file:line` of a value, or of the nearest thing around it."""
        while location not in self.places:
            location = location[:-1]
        return self.places[location]

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            # A misspelt key also shows as a missing one; the misspelling is the cause.
            first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
            raise self._explain(first, model) from None

    def _explain(self, error: ErrorDetails, model: type[BaseModel]) -> InputError:
        location = tuple(part for part in error["loc"] if part != "[key]")
        name = ".".join(part for part in location if isinstance(part, str))
        where = self.where(location)
        if error["type"] == "extra_forbidden":
            remedy = suggest(str(location[-1]), _keys_at(model, location[:-1]))
            return InputError(f"unknown key `{name}`", remedy, where=where)
        if error["type"] == "missing":
            return InputError(f"`{name}` is missing", f"Add `{location[-1]}:`.", where=where)
        if expected := _EXPECTED.get(error["type"]):
            if error["input"] is None:
                return InputError(f"`{name}` has no value", f"Write {expected}.", where=where)
            return InputError(f"`{name}` has the wrong type", f"Write {expected}.", where=where)
        if error["type"] == "literal_error":
            choices = [word.strip("',") for word in error["ctx"]["expected"].split()]
            remedy = suggest(str(error["input"]), (word for word in choices if word != "or"))
            return InputError(f"`{name}` cannot be {error['input']!r}", remedy, where=where)
        # Validators raise ValueError("what is wrong\nwhat to do").
        cause, _, remedy = error["msg"].removeprefix("Value error, ").rpartition("\n")
        if not cause:
            cause, remedy = remedy, "Correct the value."
        return InputError(f"`{name}`: {cause}" if name else cause, remedy, where=where)


def suggest(word: str, choices: Iterable[str]) -> str:
    known = sorted(set(choices))
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Perhaps you meant `{close[0]}`."
    return f"Choose from: {', '.join(known)}." if known else "Remove it."


def _keys_at(annotation: Any, location: Location) -> list[str]:
    """The keys allowed in the mapping at `location`."""
    if get_origin(annotation) is None and isinstance(annotation, type):
        if not issubclass(annotation, BaseModel):
            return []
        fields = {f.alias or name: f.annotation for name, f in annotation.model_fields.items()}
        return _keys_at(fields.get(str(location[0])), location[1:]) if location else list(fields)
    inner = location[1:] if get_origin(annotation) in (dict, tuple, list) else location
    return [key for argument in get_args(annotation) for key in _keys_at(argument, inner)]


def read_document(path: Path) -> Document:
    reader = _Reader(path)
    text = read_text(path, limit=MAX_BYTES)
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        remedy = "Check the indentation, and quote values that hold `: ` or ` #`."
        if "\\t" in str(error.problem):
            remedy = "Replace the tab with spaces."
        where = f"{path}:{mark.line + 1 if mark else 1}"
        problem = InputError(f"not valid YAML: {error.problem}", remedy, where=where)
        raise _pasting_mistake(path, text) or problem from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        where = f"{path}:{line}"
        raise InputError("holds a control character", "Remove it.", where=where) from None
    except (ValueError, OverflowError):
        raise InputError(*_BAD_ESCAPE, where=str(path)) from None
    except RecursionError:
        raise reader.too_complex(f"{path}:1") from None
    if not isinstance(root, yaml.MappingNode):
        raise _pasting_mistake(path, text) or InputError(
            "holds no `key: value` lines",
            "Write a mapping, with a space after each colon.",
            where=f"{path}:1",
        )
    return Document(reader.value(root, ()), reader.places)


def _pasting_mistake(path: Path, text: str) -> InputError | None:
    """What is hard to see in a file that does not parse."""
    for pattern, (cause, remedy) in _PASTING_MISTAKES.items():
        if found := re.search(pattern, text, re.MULTILINE):
            line = text.count("\n", 0, found.start()) + 1
            return InputError(f"not valid YAML: {cause}", remedy, where=f"{path}:{line}")
    return None


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.places: dict[Location, str] = {}

    def too_complex(self, where: str) -> InputError:
        return InputError(
            f"expands to more than {MAX_VALUES:,} values or {MAX_DEPTH} levels",
            "Remove aliases that refer to themselves or multiply.",
            where=where,
        )

    def place(self, node: yaml.Node) -> str:
        return f"{self.path}:{node.start_mark.line + 1}"

    def value(self, node: yaml.Node, location: Location) -> Any:
        self.places.setdefault(location, self.place(node))
        if len(self.places) > MAX_VALUES or len(location) > MAX_DEPTH:
            raise self.too_complex(self.place(node))
        if not node.tag.startswith("tag:yaml.org,2002:"):
            raise InputError(
                f"YAML reads `{node.tag}` as a tag", "Quote the value.", where=self.place(node)
            )
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*location, n)) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, location)
        is_plain = isinstance(node, yaml.ScalarNode) and not node.style
        return None if is_plain and node.value in ("", "~", "null") else self.text(node)

    def text(self, node: yaml.Node) -> str:
        """JSON writes an emoji as two escapes, which YAML leaves apart."""
        try:
            return str(node.value.encode("utf-16", "surrogatepass"), "utf-16")
        except UnicodeDecodeError:
            raise InputError(*_BAD_ESCAPE, where=self.place(node)) from None

    def mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InputError("a key must be a name", "Quote it.", where=self.place(key))
            key.value = self.text(key)
            if key.value in result:
                raise InputError(
                    f"`{key.value}` is given twice",
                    f"Merge it with the one at {self.places[(*location, key.value)]}.",
                    where=self.place(key),
                )
            self.places[(*location, key.value)] = self.place(key)
            result[key.value] = self.value(value, (*location, key.value))
        return result
