"""A programming model, which a recipe names as `accelerator.kind`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from builder.errors import InputError
from builder.formats.document import Section
from builder.formats.values import Architecture, ImagePath, Line, Name, Pattern, Variable, Version
from builder.locations import SearchPath
from builder.profiles.loading import Profile

CPU = "cpu"
"""The kind of a recipe or a host with no card."""


class ArchitectureNames(Section):
    pattern: Pattern
    example: Architecture


class Driver(Section):
    """What the host supplies, so that `verify` does not miss it in an image."""

    libraries: Pattern
    """How the names of its libraries start."""
    symbols: Pattern | None = None
    mounted: bool = False
    """The libraries count only if a mounted folder is on the image's library path."""


class Compiler(Section):
    """How torch compiles an extension's kernels."""

    program: Name
    homes: tuple[Variable, ...]
    """The variables that may name its toolkit."""
    architecture_flag: Line
    architecture_variable: Variable
    """Tells torch what to compile for."""
    source_suffix: Line
    header: Line
    env: dict[Variable, Line] = Field(default_factory=dict)
    """Set unless the image does."""


class Release(Section):
    driver: Version
    """The oldest that runs it."""
    without: tuple[Line, ...] = ()
    """Patterns of the architectures that it has dropped."""


class Runtime(Section):
    """What `lock` can tell from versions, where wheels bring the runtime."""

    packages: tuple[Line, ...]
    """Patterns of the distributions whose version is the runtime's."""
    compilers: tuple[Line, ...] = ()
    """Patterns of the entries in `prebuild.toolchain` that must have its major version."""
    releases: dict[Version, Release] = Field(default_factory=dict)
    """By major version."""


class AcceleratorKind(Profile):
    folder = "accelerators"

    title: Line
    architectures: ArchitectureNames | None = None
    """With this, a recipe must name at least one."""
    cards_variable: Variable | None = None
    """Chooses among the host's cards, where a container gets all of their device files."""
    torch_version: Literal["cuda", "hip"] | None = None
    """The entry of `torch.version` that a build for it sets. Unset, torch needs a plugin."""
    toolkits: tuple[ImagePath, ...] = ()
    """Where an image may have its toolkit."""
    packages: tuple[Name, ...] = ()
    """Python distributions that show that an image with no recipe is for it."""
    server_builds: Pattern | None = None
    """What shows the same in a server's version, after the `+`."""
    driver: Driver | None = None
    compiler: Compiler | None = None
    runtime: Runtime | None = None
    always_compiles: tuple[Name, ...] = ()
    """The JIT sites that every server uses on it."""

    def require_architectures(self, names: Sequence[str], where: str) -> None:
        if self.architectures is None:
            return
        remedy = f"Give `architectures` such as [{self.architectures.example}]."
        if not names:
            raise InputError(
                f"`accelerator`: {self.name} needs an architecture", remedy, where=where
            )
        for name in names:
            if not re.fullmatch(self.architectures.pattern, name):
                message = f"`accelerator`: {name} is no {self.name} architecture"
                raise InputError(message, remedy, where=where)


def list_toolkits(search: SearchPath) -> list[str]:
    """Return the places where an image may have the toolkit of any kind of card."""
    return [toolkit for kind in AcceleratorKind.every(search) for toolkit in kind.toolkits]
