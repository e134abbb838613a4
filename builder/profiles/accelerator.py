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
    """A regular expression that every architecture's name must match."""
    example: Architecture
    """The name that an error message gives as an example."""


class Driver(Section):
    """What the host supplies, so that `verify` does not miss it in an image."""

    libraries: Pattern
    """A regular expression for the start of the names of the driver's libraries."""
    symbols: Pattern | None = None
    """A regular expression for the start of the names of the driver's functions."""
    mounted: bool = False
    """Excuse a missing library only if a directory from the host is on the image's library path."""


class Compiler(Section):
    """How torch compiles an extension's kernels."""

    program: Name
    """The compiler's command, such as `nvcc`."""
    homes: tuple[Variable, ...]
    """The variables that may name the toolkit's directory, with the compiler in its `bin`."""
    architecture_flag: Line
    """The flag that selects an architecture. The name is appended to it, as in `-arch=sm_80`."""
    architecture_variable: Variable
    """The variable that tells torch which architectures to compile for."""
    source_suffix: Line
    """The file extension of the test kernel that shows which architectures the compiler accepts."""
    header: Line
    """The header that this test kernel includes."""
    env: dict[Variable, Line] = Field(default_factory=dict)
    """Variables to set while compiling, unless the image sets them."""


class Release(Section):
    driver: Version
    """The oldest driver that can run this release."""
    without: tuple[Line, ...] = ()
    """Globs of the architectures that this release no longer supports."""


class Runtime(Section):
    """What `lock` can tell from versions, where wheels bring the runtime."""

    packages: tuple[Line, ...]
    """Globs of the Python distributions whose version is the runtime's version."""
    compilers: tuple[Line, ...] = ()
    """Globs of the entries in `prebuild.toolchain` that must have the runtime's major version."""
    releases: dict[Version, Release] = Field(default_factory=dict)
    """What each major version of the runtime needs."""


class AcceleratorKind(Profile):
    folder = "accelerators"

    title: Line
    """The name that messages use, such as `CUDA`."""
    architectures: ArchitectureNames | None = None
    """How architectures are named. If this is set, a recipe must name at least one."""
    cards_variable: Variable | None = None
    """The variable that selects cards, where a container gets the device files of all of them."""
    torch_version: Literal["cuda", "hip"] | None = None
    """The entry of `torch.version` that a matching torch sets. Omit it if torch needs a plugin."""
    toolkits: tuple[ImagePath, ...] = ()
    """The directories in which an image may have the toolkit."""
    packages: tuple[Name, ...] = ()
    """Python distributions that identify an image with no recipe as one for this accelerator."""
    server_builds: Pattern | None = None
    """A regular expression that identifies such an image by its server's version, after the `+`."""
    driver: Driver | None = None
    """What the host's driver supplies, which `verify` therefore does not expect in an image."""
    compiler: Compiler | None = None
    """How torch compiles the kernels of an extension."""
    runtime: Runtime | None = None
    """The version rules that `lock` checks, where the runtime comes in Python wheels."""
    always_compiles: tuple[Name, ...] = ()
    """The JIT sites that every server uses on this accelerator."""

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
                message = f"`accelerator`: {name} is not a {self.name} architecture"
                raise InputError(message, remedy, where=where)


def list_toolkits(search: SearchPath) -> list[str]:
    """Return the places where an image may have the toolkit of any kind of card."""
    return [toolkit for kind in AcceleratorKind.every(search) for toolkit in kind.toolkits]
