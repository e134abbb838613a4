"""What a patch.yaml can say."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidName, canonicalize_name
from pydantic import AfterValidator, Field, model_validator

from builder.formats.document import Section
from builder.formats.values import Name, RelativePath

SCHEMA = 2


def _version_range(value: str) -> str:
    try:
        clauses = SpecifierSet(value)
    except InvalidSpecifier:
        raise ValueError(
            f"{value!r} is not a version range\nWrite one such as `'>=0.1.16,<0.2'`."
        ) from None
    if not all(re.fullmatch(r"[\d.]+\*?", clause.version) for clause in clauses):
        raise ValueError(
            f"{value!r} holds a suffix, but only release numbers are compared\n"
            "Remove it: `==0.1.14` also covers 0.1.14+das.opt1."
        )
    return value


def _distribution(value: str) -> str:
    try:
        return canonicalize_name(value, validate=True)
    except InvalidName:
        raise ValueError(f"{value!r} is not a package's name\nWrite it as pip lists it.") from None


VersionRange = Annotated[str, AfterValidator(_version_range)]


class Edit(Section):
    """One change. Give one of `replace`, `regex`, `append`, `append_file` and `diff`."""

    file: RelativePath | None = None
    """The file to change, below site-packages. A diff names its own files."""
    replace: str | None = Field(None, min_length=1)
    """Text to find."""
    regex: str | None = Field(None, min_length=1)
    """A Python pattern to find; `^` and `$` match at each line."""
    replacement: str | None = Field(None, alias="with")
    """What takes its place. After `regex`, `\\1` stands for a group."""
    count: int = Field(1, ge=1)
    """How often the anchor occurs. Any other number means that the file has drifted."""
    append: str | None = Field(None, min_length=1)
    """A block to add at the end of the file."""
    append_file: RelativePath | None = None
    """The same, read from a file in the patch's folder."""
    diff: RelativePath | None = None
    """A unified diff in the patch's folder."""
    versions: VersionRange = ""
    """Limits this edit to some of the patch's versions."""

    @model_validator(mode="after")
    def _is_one_change(self) -> Edit:
        forms = (self.replace, self.regex, self.append, self.append_file, self.diff)
        if sum(form is not None for form in forms) != 1:
            raise ValueError(
                "an edit makes one change\n"
                "Give one of `replace`, `regex`, `append`, `append_file` and `diff`."
            )
        if self.diff and self.file:
            raise ValueError("a diff names its own files\nRemove `file:`.")
        if not self.diff and not self.file:
            raise ValueError("the edit names no file\nAdd `file:`, a path below site-packages.")
        if self.replace or self.regex:
            self._check_replacement()
        elif self.model_fields_set & {"replacement", "count"}:
            raise ValueError("`with` and `count` belong to `replace` or `regex`\nRemove them.")
        return self

    def _check_replacement(self) -> None:
        if self.replacement is None:
            raise ValueError('`with` is missing\nAdd it; `with: ""` deletes the anchor.')
        if self.regex:
            try:
                re.compile(self.regex).sub(self.replacement, "")
            except (re.error, IndexError) as error:
                raise ValueError(
                    f"bad pattern or replacement: {error}\nEscape it, or use `replace:` for text."
                ) from None


class PatchFile(Section):
    """A patch.yaml. The patch's id is the name of its folder."""

    schema_version: int = Field(1, alias="schema", ge=1)
    """The version of this format. From 2, a diff is read byte for byte."""
    kind: Literal["source"] = "source"
    """What is patched: `source` is the files of an installed Python package."""
    why: str = Field(min_length=1)
    """What goes wrong without the patch."""
    cures: Name | None = None
    """The id of the fault that the patch fixes."""
    package: Annotated[str, AfterValidator(_distribution)]
    """The package, as pip lists it."""
    versions: VersionRange
    """The releases that the patch is for. Suffixes such as `+das.opt1` or `rc1` are ignored."""
    needed_on: dict[Name, VersionRange] = Field(default_factory=dict)
    """The releases that fail without it on each accelerator. `verify` looks for it in those."""
    parameters: tuple[Literal["accelerator"], ...] = ()
    """Values of the recipe. `@accelerator@` in new text and in the probe becomes its kind."""
    optional: bool = False
    """If the patch does not fit, report it and go on."""
    before_prebuild: bool = False
    """The patch changes what a prebuild compiles, so it is applied first."""
    edits: tuple[Edit, ...] = Field(min_length=1)
    """The changes, made in order."""
    probe: RelativePath = "probe.py"
    """A script that runs the patched code. It finds the fault before, and passes after.

    Without the default file, the patch is unprobed.
    """
