"""An entry of a recipe's `source_packages`, and the three places that one can come from."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Annotated, Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pydantic import BeforeValidator, Field, field_validator

from builder.addresses import without_secrets
from builder.formats.document import Section
from builder.formats.values import Line, PythonRequirement, Variable

FORMS = "Write `name==version`, `git+https://host/repository.git@COMMIT`, or a folder's path."
_GIT = re.compile(
    r"(?:git\+)?(?P<url>(?:https?|ssh|git|file)://(?!-)\S*/[^/@\s]+/?)"
    r"@(?P<revision>\w[\w./+-]*)(?:#subdirectory=(?P<subdirectory>\w[\w./+-]*))?",
    re.ASCII,
)
_SDIST = re.compile(r"([a-z0-9][\w.-]*) *== *(\S+)", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Sdist:
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


@dataclass(frozen=True)
class Git:
    url: str
    revision: str
    subdirectory: str = ""

    def __str__(self) -> str:
        """With no secrets, as locks, receipts and messages hold it."""
        inside = f"#subdirectory={self.subdirectory}" if self.subdirectory else ""
        return f"git+{without_secrets(self.url)}@{self.revision}{inside}"


@dataclass(frozen=True)
class SourceFolder:
    path: str

    def __str__(self) -> str:
        return self.path


Origin = Sdist | Git | SourceFolder


def origin_of(text: str) -> Origin:
    if "://" in text or re.match(r"git\+|git@", text):
        found = _GIT.fullmatch(text)
        if not found or ".." in (found["subdirectory"] or "").split("/"):
            # The text may hold a password, so the line's number must do.
            raise ValueError(f"this address is not a git repository with a commit\n{FORMS}")
        return Git(found["url"], found["revision"], (found["subdirectory"] or "").rstrip("/"))
    if found := _SDIST.fullmatch(text):
        try:
            return Sdist(canonicalize_name(found[1]), str(Version(found[2])))
        except InvalidVersion:
            raise ValueError(f"{found[2]!r} is not one version\n{FORMS}") from None
    if not text.strip() or ("/" not in text and re.search(r"[<>=]", text)):
        raise ValueError(f"{text!r} names no single release\n{FORMS}")
    return SourceFolder(text)


def identity(entry: Any) -> str:
    """What stays when an entry, as it was typed, moves to another version or commit."""
    text = str(entry.get("source") if isinstance(entry, dict) else entry)
    if found := _GIT.fullmatch(text):
        return f"{without_secrets(found['url'])}#{found['subdirectory'] or ''}"
    return text.rstrip("/") if "/" in text else canonicalize_name(text.partition("==")[0].strip())


class SourcePackage(Section):
    """A Python package that is built into a wheel for this image, and then installed."""

    source: Line
    """An sdist as `name==version`, `git+URL@COMMIT`, or a folder relative to this recipe."""
    env: dict[Variable, Line] = Field(default_factory=dict)
    """Variables for its build. They win over the toolchain's."""
    build_requires: tuple[PythonRequirement, ...] = ()
    """Added to its `build-system.requires`, in place of any of the same name."""
    patches: tuple[Line, ...] = ()
    """Unified diffs, relative to this recipe, that are applied before it is built."""

    @field_validator("source")
    @classmethod
    def _has_an_origin(cls, text: str) -> str:
        origin_of(text)
        return text

    @property
    def origin(self) -> Origin:
        return origin_of(self.source)


def _long_form(entry: Any) -> Any:
    return {"source": entry} if isinstance(entry, str) else entry


ListedPackage = Annotated[
    SourcePackage, BeforeValidator(_long_form, json_schema_input_type=SourcePackage | str)
]
