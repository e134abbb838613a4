"""Finds and reads profiles. A user's file takes the place of a shipped one of the same name."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Literal, TypeVar, cast

from pydantic import Field

from builder.errors import InputError
from builder.files import read_bytes
from builder.formats.document import MAX_BYTES, Section, read_document, suggest
from builder.formats.values import Line
from builder.locations import SearchPath

_Kind = TypeVar("_Kind", bound="Profile")


class Profile(Section):
    """One file in `recipes/FOLDER/`."""

    folder: ClassVar[str]

    format: Literal["1"] = Field("1", alias="schema")
    name: Line = ""
    """The file's name, without its ending."""

    @classmethod
    def read(cls: type[_Kind], path: Path) -> _Kind:
        return cast(_Kind, _parse_once(cls, path, read_bytes(path, limit=MAX_BYTES)))

    @classmethod
    def files(cls, search: SearchPath) -> dict[str, Path]:
        folders = (folder / cls.folder for folder in reversed(search.recipes))
        found = (file for folder in folders for file in sorted(folder.glob("[!.]*")))
        return {file.stem: file for file in found if file.suffix in (".yaml", ".yml")}

    @classmethod
    def every(cls: type[_Kind], search: SearchPath) -> list[_Kind]:
        return [cls.read(file) for file in cls.files(search).values()]

    @classmethod
    def find(cls: type[_Kind], name: str, search: SearchPath) -> _Kind | None:
        file = cls.files(search).get(name)
        return cls.read(file) if file else None

    @classmethod
    def named(cls: type[_Kind], name: str, search: SearchPath, where: str = "") -> _Kind:
        if profile := cls.find(name, search):
            return profile
        own = f"To define your own, add recipes/{cls.folder}/{name}.yaml."
        message = f"unknown {cls.folder.removesuffix('s')} `{name}`"
        raise InputError(message, f"{suggest(name, cls.files(search))} {own}", where=where)


@lru_cache(maxsize=256)
def _parse_once(kind: type[Profile], path: Path, content: bytes) -> Profile:
    """Parse a profile, which one command asks for many times. `content` is only the cache's key."""
    return read_document(path).validate(kind).model_copy(update={"name": path.stem})
