"""What a recipe can say. The docstrings become the JSON Schema and the reference in docs/."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from builder.addresses import secrets_in
from builder.formats.document import Section
from builder.formats.values import (
    Architecture,
    CondaPackage,
    Filled,
    Glob,
    ImagePath,
    ImageReference,
    Line,
    Module,
    Name,
    PythonChoice,
    PythonRequirement,
    RelativePath,
    Sha256,
    Stage,
    SystemPackage,
    User,
    Variable,
    Version,
    Workdir,
)
from builder.profiles.vendor import Run
from builder.recipe.build_sdk import BuildSdk, Export
from builder.recipe.model_schema import ModelSection
from builder.recipe.requirement_files import RequirementFiles
from builder.recipe.sdk import Sdk
from builder.recipe.source_package import ListedPackage

MACHINES = {"linux/amd64": "x86_64", "linux/arm64": "aarch64"}
MAX_STEPS_BYTES = 60_000


def _slim(value: object) -> object:
    choices = {"true": True, "false": False, "all": "all"}
    if (word := str(value).lower()) not in choices:
        raise ValueError(f"{value!r} is not a valid choice\nWrite `true`, `false` or `all`.")
    return choices[word]


def _index(address: str) -> str:
    # No message repeats the address, which may hold a password.
    if secrets_in(address) or "@" in address:
        raise ValueError(
            "this address holds credentials, a query or what looks like a token\n"
            "Put credentials in ~/.netrc. An address with a token belongs in PIP_EXTRA_INDEX_URL."
        )
    if not re.fullmatch(
        r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./+~%-]*)?", address, re.A
    ):
        raise ValueError(
            "this is not an index's address\nWrite one such as `https://pypi.example.com/simple`."
        )
    return address


def _check_steps(steps: tuple[str, ...]) -> tuple[str, ...]:
    if not all(step.strip() for step in steps):
        raise ValueError("a step is empty\nRemove it.")
    # A Dockerfile's line holds 64 KB, and the classic builder gets all steps in one.
    if len(json.dumps(steps)) > MAX_STEPS_BYTES:
        raise ValueError(
            f"the steps are longer than {MAX_STEPS_BYTES:,} bytes\n"
            "Move them into a script, copy that with `files`, and run it."
        )
    if any("\0" in step for step in steps):
        raise ValueError("a step has a zero byte\nRemove it.")
    return steps


def _check_label_name(name: str) -> str:
    if name.startswith("accel-builder."):
        raise ValueError("names that start with `accel-builder.` are reserved\nChoose another.")
    if not re.fullmatch(r"[\w./:@+-]+", name):
        raise ValueError(f"{name!r} is not a label's name\nWrite one such as `com.example.team`.")
    return name


Steps = Annotated[tuple[str, ...], AfterValidator(_check_steps)]
LabelName = Annotated[str, AfterValidator(_check_label_name)]
Index = Annotated[str, AfterValidator(_index)]
Slim = Annotated[bool | Literal["all"], BeforeValidator(_slim)]


class Base(Section):
    """Where the image starts: give one of `image`, `debian` and `dockerfile`."""

    image: ImageReference | None = None
    """An image to build on. `--base` overrides it."""
    debian: Name | None = None
    """A Debian suite, bootstrapped from the package mirror, so that no registry is needed."""
    dockerfile: Filled | None = None
    """A Dockerfile of your own, relative to this recipe. Its image becomes the base."""
    context: Filled | None = None
    """Its build context, relative to this recipe. Unset, the Dockerfile's directory."""
    args: dict[Variable, str] = Field(default_factory=dict)
    """Its build arguments."""
    target: Stage | None = None
    """The stage of it to build. Unset, the last one."""

    @model_validator(mode="after")
    def _one_kind(self) -> Base:
        if [self.image, self.debian, self.dockerfile].count(None) != 2:
            raise ValueError("needs one kind of base\nGive `image:`, `debian:` or `dockerfile:`.")
        if not self.dockerfile and (self.context or self.args or self.target):
            raise ValueError("`context`, `args` and `target` need a `dockerfile`\nRemove them.")
        if any("\0" in value for value in self.args.values()):
            raise ValueError("an argument has a zero byte\nRemove it.")
        return self


class Accelerator(Section):
    """The card that the image is for."""

    kind: Name
    """The programming model: `cuda`, `hip`, `bpu`, `cpu`, or yours in `recipes/accelerators/`."""
    vendor: Name | None = None
    """The card's maker, from `recipes/vendors/`. Its `run` keys are inherited."""
    card: Name | None = None
    """From `recipes/cards/`: what the gate simulates. Unset, one of these `architectures`."""
    architectures: tuple[Architecture, ...] = ()
    """What kernels are compiled for, such as `sm_80` or `gfx928`."""
    omit_refused: bool = False
    """Leave out, with a warning, architectures that the compiler refuses or a library lacks."""


class Prebuild(Section):
    """Extensions that are compiled at build time, so that the server never compiles them."""

    modules: tuple[Module, ...] = ()
    """Importing each must reach torch's `load` or `load_inline`; every such call is compiled."""
    only_with: dict[Module, PythonRequirement] = Field(default_factory=dict)
    """Modules that are left out, with a note, unless the environment meets this requirement."""
    toolchain: tuple[CondaPackage, ...] = ()
    """Compilers from conda-forge, for a base that has none. They serve every step that compiles."""
    system_packages: tuple[SystemPackage, ...] = ()
    """Debian packages that only compiling needs. Like `toolchain`, they stay in build stages."""


class Source(Section):
    """A pinned archive, unpacked for a component's script: give `pypi` or `url`."""

    pypi: PythonRequirement | None = None
    """A source distribution on the user's package index, as `name==version`."""
    url: Line | None = None
    """The address of a tar archive."""
    sha256: Sha256
    """The archive's checksum."""

    @model_validator(mode="after")
    def _one_origin(self) -> Source:
        if (self.pypi is None) == (self.url is None):
            raise ValueError("needs one origin\nGive either `pypi:` or `url:`.")
        return self


class Component(Section):
    """Something compiled from source in a cached stage of its own."""

    script: RelativePath
    """A bash script under `images/`. Its whole folder goes into the stage."""
    source: Source | None = None
    """What the script finds unpacked in `$SOURCE`."""
    build_packages: tuple[SystemPackage, ...] = ()
    """Debian packages that the script needs. They stay in the stage."""
    build_on: Name = "image"
    """`image` builds on the image's own packages; a Debian suite, on this host's CPU type."""
    needs: tuple[Name, ...] = ()
    """Earlier components, whose `$OUT` the script finds in `$NEEDS/NAME`."""
    uses_sdk: bool = False
    """The script finds the files of `build_sdk` in `$SDK`."""
    cache: bool = False
    """Where the engine can, it keeps `/var/cache/builder` between builds, as for ccache."""
    env: dict[Variable, Line] = Field(default_factory=dict)
    """Variables for the script."""
    outputs: dict[RelativePath, ImagePath] = Field(default_factory=dict)
    """What goes into the image: a path below the script's `$OUT`, and its place."""


class Waiver(Section):
    """A finding that is accepted. Reports still show it, with the reason."""

    id: Name
    """The fault's id."""
    where: Line = "*"
    """A pattern for the finding's place, such as `vllm/_moe_C*`."""
    reason: Annotated[Line, Field(pattern=r"\S")]
    """Why it does no harm here."""


class Checks(Section):
    """What must load in the finished image."""

    imports: tuple[Module, ...] = ()
    """Modules that the server imports at start. They also get their bytecode at build time."""
    libraries: tuple[Glob, ...] = ()
    """Native libraries that the server loads on this target, as patterns below site-packages."""
    commands: tuple[Annotated[Line, Field(pattern=r"\S")], ...] = ()
    """In an image with no Python: programs and their arguments, each of which must exit with 0."""
    emulated_cpu: Name | None = None
    """qemu's name for the CPU that `commands` run on, on a host of another CPU type."""
    waive: tuple[Waiver, ...] = ()
    """Findings that must not fail the image."""


class Host(Section):
    """What the machines that build and run the image must have."""

    driver: Version | None = None
    """The oldest driver that can run the image."""
    cpu_features: tuple[Name, ...] = ()
    """Flags from `/proc/cpuinfo` that the image's code needs."""
    build_disk_gb: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1
    """Free disk that a cold build needs, checked before it starts."""


class Recipe(Section):
    """One target."""

    format: Literal["1"] = Field("1", alias="schema")
    """The version of this format."""
    extends: Line | None = None
    """The recipe that this one builds on: a target's name or a file's path."""
    description: Line = ""
    """One line for `builder list`. Not inherited."""
    tried: Literal["hardware", "cpu", "simulated", "inspected", "stand-in", "no"] = "no"
    """How far this target was tried. Not inherited."""
    base: Base
    """Where the image starts."""
    platform: Literal["linux/amd64", "linux/arm64"] = "linux/amd64"
    """The image's CPU type."""
    accelerator: Accelerator
    """The card that the image is for."""
    sdk: Sdk | None = None
    """A vendor's toolkit in the base, which a script puts on the paths."""
    build_sdk: BuildSdk | None = None
    """A vendor's package that components compile against. `--sdk` gives a local copy."""
    python: PythonChoice = "base"
    """The Python version that the base must have, `base` for whichever it has, or `none`."""
    system_packages: tuple[SystemPackage, ...] = ()
    """Debian or Ubuntu packages."""
    packages: tuple[PythonRequirement, ...] = ()
    """Python requirements. One that names an inherited package takes its place."""
    requirements: tuple[Filled, ...] = ()
    """pip's requirements files, relative to this recipe. Their packages join `packages`."""
    no_deps: tuple[PythonRequirement, ...] = ()
    """Python requirements that are installed without their dependencies, over `packages`."""
    index: Index | None = None
    """The package index, in place of pip's. Credentials come from `~/.netrc` or pip's settings."""
    extra_indexes: tuple[Index, ...] = ()
    """Package indexes that are searched as well."""
    source_packages: tuple[ListedPackage, ...] = ()
    """Packages that are compiled for the target. Each is its `source` alone, or these keys."""
    may_replace: tuple[Literal["torch", "triton", "numpy"], ...] = ()
    """Which of the base image's own torch, triton and numpy the packages and steps may replace."""
    prune: tuple[Glob, ...] = ()
    """Installed files to leave out, as patterns below site-packages; `"!pattern"` keeps files."""
    slim: Slim = False
    """Blank the packages' CUDA code for other cards: `true` where licences allow it, or `all`."""
    components: dict[Name, Component] = Field(default_factory=dict)
    """Things compiled from source, in order."""
    workdir: Workdir | None = None
    """The working directory of `files`, `steps` and the server. Unset, the base's stays."""
    files: dict[Filled, Filled] = Field(default_factory=dict)
    """Files and directories to copy in: a path relative to this recipe, and its place."""
    steps: Steps = ()
    """Shell commands that run in the image as root, after `files` and before `patches`."""
    patches: tuple[Name, ...] = ()
    """Folders under `patches/`, applied in order."""
    prebuild: Prebuild = Field(default_factory=Prebuild)
    """Extensions to compile at build time."""
    jit: Literal["deny", "warn", "allow"] | None = None
    """The image's `BUILDER_JIT`. Unset, it is `warn` where there is a compiler, else `deny`."""
    env: dict[Variable, Line] = Field(default_factory=dict)
    """Environment variables. `${NAME}` in the value of NAME extends it; any other `$` is text."""
    user: User | None = None
    """Who runs the server: a name or number, and `:GROUP` if you like. Unset, the base's stays."""
    labels: dict[LabelName, Line] = Field(default_factory=dict)
    """Labels for the image."""
    server: Name | None = None
    """From `recipes/servers/`. Unset, it is the one that the image starts, or else holds."""
    entrypoint: tuple[Line, ...] | None = None
    """The image's entry point. Unset, the base's stays."""
    command: tuple[Line, ...] | None = None
    """The entry point's default arguments."""
    model: ModelSection | None = None
    """A model to check, whose fixed template and server arguments go into the image."""
    checks: Checks = Field(default_factory=Checks)
    """What must load in the finished image."""
    export: Export | None = None
    """Programs that `make --export DIR` copies out, to run with no container."""
    run: Run = Field(default_factory=Run)
    """The flags that a container needs."""
    host: Host = Field(default_factory=Host)
    """What the host must have."""

    _requirement_files: RequirementFiles = PrivateAttr(default_factory=RequirementFiles)

    @model_validator(mode="after")
    def _sdk_is_described(self) -> Recipe:
        users = [name for name, component in self.components.items() if component.uses_sdk]
        if users and self.build_sdk is None:
            raise ValueError(f"`{users[0]}` has `uses_sdk`, and there is none\nGive `build_sdk:`.")
        return self

    def with_requirements(self, packages: Iterable[str], files: RequirementFiles) -> Recipe:
        """Return the recipe with what its requirements files say."""
        recipe = self.model_copy(update={"packages": tuple(packages)})
        recipe._requirement_files = files
        return recipe

    @property
    def requirement_files(self) -> RequirementFiles:
        """Empty for the recipe in a receipt, which stores only their packages."""
        return self._requirement_files

    @property
    def further_pins(self) -> list[str]:
        """What decides the lock beside `packages`. Stored locks hold a checksum of this text."""
        files = self.requirement_files
        pins = [f"no-deps {text}" for text in self.no_deps]
        pins += [f"constraint {text}" for text in files.constraints]
        pins += [f"hash {name} {each}" for name, sums in files.hashes.items() for each in sums]
        return sorted([*pins, "pre"] if files.prereleases else pins)

    @property
    def has_python(self) -> bool:
        return self.python != "none"

    @property
    def names_a_user(self) -> bool:
        """Whether `user` has a name, which the image must know, and not only numbers."""
        return bool(self.user and not self.user.replace(":", "").isdecimal())

    @property
    def protected_packages(self) -> list[str]:
        """What must stay as the base has it."""
        return [name for name in ("numpy", "torch", "triton") if name not in self.may_replace]
