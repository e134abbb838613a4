"""Gets a recipe's base ready, and looks at what it holds."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from builder import __version__, memo
from builder.engine.protocol import Container, Engine, Image
from builder.errors import InputError, MissingError, StepFailedError
from builder.image.agent import call_agent
from builder.oci.references import split_tag
from builder.progress import Progress
from builder.recipe.lock import PinnedBase
from builder.recipe.secrets import refuse_secrets
from builder.recipe.targets import Target
from builder.resolve.base_dockerfile import build_dockerfile, dockerfile_inputs
from builder.resolve.sdk import sdk_variables

# Python and glibc by Debian's or Ubuntu's release. Others work once the recipe gives their Python.
_DEBIAN = {"bullseye": ("3.9", "2.31"), "bookworm": ("3.11", "2.36"), "trixie": ("3.13", "2.41")}
_RELEASES = {**_DEBIAN, "jammy": ("3.10", "2.35"), "noble": ("3.12", "2.39")}
_OLDEST_USUAL_GLIBC = "2.31"


@dataclass(frozen=True)
class BaseImage:
    reference: str
    """A name by which the engine finds exactly this image."""
    image: Image
    env: dict[str, str] = field(default_factory=dict)
    """What its toolkit needs beyond the image's own variables."""
    dockerfile_inputs: str | None = None
    """The checksum of the Dockerfile and context that it was built from, if it was."""


@dataclass(frozen=True)
class BasePython:
    """The environment that packages are resolved for."""

    version: str
    glibc: str
    packages: dict[str, Any] = field(default_factory=dict)
    is_installed: bool = False


def pinned_reference(pin: PinnedBase) -> str:
    assert pin.image
    return f"{split_tag(pin.image)[0]}@{pin.digest}" if pin.digest else pin.image


def pin_of(base: BaseImage) -> PinnedBase:
    """Return what a lock says of the base. Each machine's build of a Dockerfile has its own id."""
    if base.dockerfile_inputs:
        return PinnedBase()
    # Engines spell a repository with or without its default registry.
    repository = split_tag(base.reference)[0] or base.reference
    spelt = [entry.partition("@") for entry in base.image.repo_digests]
    digests = [d for name, _, d in spelt if name.endswith(repository) or repository.endswith(name)]
    return PinnedBase(image=base.reference, digest=min(digests, default=None), id=base.image.id)


def obtain_base(
    engine: Engine,
    target: Target,
    pin: PinnedBase | None,
    progress: Progress,
    *,
    refresh: bool = False,
) -> BaseImage | None:
    """Return the base image, pulled or built if it is not here; None for a bootstrapped base.

    `refresh` builds a Dockerfile again, with no cache.
    """
    if target.recipe.base.dockerfile:
        return _build_base(engine, target, progress, no_cache=refresh)
    reference = target.recipe.base.image
    if reference is None:
        return None
    image = engine.inspect(reference)
    # An image that crossed an air gap has lost its digest but kept its id.
    if pin and not (image and image.id == pin.id):
        if not pin.digest:
            raise MissingError(
                f"the lock pins {reference} to image {pin.id}, which is not here",
                "Load that image, run `builder lock` again, or pass `--base`.",
            )
        reference = pinned_reference(pin)
        image = engine.inspect(reference)
    if image is None:
        progress.step(f"Pulling {reference}")
        image = engine.pull(reference, target.recipe.platform)
    return BaseImage(reference, image, sdk_variables(engine, target, image))


def _build_base(engine: Engine, target: Target, progress: Progress, *, no_cache: bool) -> BaseImage:
    refuse_secrets(target)
    inputs = dockerfile_inputs(target)
    tag = build_dockerfile(engine, target, inputs, progress, no_cache=no_cache)
    image = engine.existing(tag)
    return BaseImage(tag, image, sdk_variables(engine, target, image), inputs)


def base_python(engine: Engine | None, target: Target, base: BaseImage | None) -> BasePython:
    recipe = target.recipe
    facts = _facts(engine, base) if engine and base else None
    if facts:
        version = facts["python"].rpartition(".")[0]
        found = BasePython(version, facts["glibc"], facts["packages"], is_installed=True)
    elif (release := recipe.base.debian or _release(engine, base)) in _RELEASES:
        found = BasePython(*_RELEASES[release])
    elif recipe.python != "base":
        found = BasePython(recipe.python, _OLDEST_USUAL_GLIBC)
    else:
        raise InputError(
            "the base has no python3 to look at",
            "Give the version that its system installs, such as `python: 3.12`, or `python: none`.",
            where=target.document.where(("base",)),
        )
    if recipe.python not in ("base", found.version):
        suites = [name for name, (python, _) in _DEBIAN.items() if python == recipe.python]
        other = f"`debian: {suites[0]}`" if suites else f"an image with Python {recipe.python}"
        raise InputError(
            f"the recipe asks for Python {recipe.python}, and its base has {found.version}",
            f"Write `python: base`, or use {other} as the base.",
            where=target.document.where(("python",)),
        )
    return found


def _release(engine: Engine | None, base: BaseImage | None) -> str:
    described = engine.read_file(base.image.id, "/usr/lib/os-release") if engine and base else None
    found = re.search(rb"^VERSION_CODENAME=(\w+)", described or b"", re.MULTILINE)
    return found[1].decode() if found else ""


def _facts(engine: Engine, base: BaseImage) -> dict[str, Any] | None:
    ask = partial(call_agent, engine, base.image.id, "facts", {}, env=base.env)
    try:
        return memo.cached("facts", base.image.id, __version__, repr(base.env), learn=ask)
    except StepFailedError:
        lacks_python = Container(base.image.id, ["sh", "-c", "! command -v python3"])
        if engine.run(lacks_python).status:
            raise
        return None
