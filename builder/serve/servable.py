"""An image and a model, checked and ready to be started together."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from builder.agent.guard.command import ServerCommand
from builder.agent.sealing.endpoint import Endpoint
from builder.context.model import with_model_file
from builder.engine.protocol import Engine, Image
from builder.errors import InputError
from builder.faults.report import Finding
from builder.image.labels import label
from builder.image.receipt import Receipt, read_receipt
from builder.locations import SearchPath
from builder.model.layout import locate
from builder.model.serving import (
    holds_weights,
    model_mounts,
    require_safe_arguments,
    require_servable,
)
from builder.profiles.accelerator import AcceleratorKind
from builder.profiles.server import UNKNOWN_SERVER, Server, server_of
from builder.profiles.vendor import Run
from builder.recipe.schema import Accelerator, Base, Recipe
from builder.recipe.targets import Target
from builder.serve.access import Access, access_for
from builder.serve.command import is_idle, server_command
from builder.serve.server_config import config_reader


@dataclass(frozen=True)
class Servable:
    """All that is needed to start an image's server."""

    image: Image
    target: str
    recipe: Recipe
    receipt: Receipt | None
    search: SearchPath
    access: Access
    """With the model among its mounts."""
    command: ServerCommand
    warnings: tuple[Finding, ...]
    server: Server

    @property
    def accelerator(self) -> str:
        return self.recipe.accelerator.kind

    @property
    def stand_in(self) -> str | None:
        return label(self.image, "stand-in") or None

    @property
    def is_sealed(self) -> bool:
        return bool(label(self.image, "sealed"))

    @property
    def endpoint(self) -> Endpoint:
        """Where the command makes the server listen, inside its container."""
        return Endpoint.of_command(self.command, self.server.model_dump())


@dataclass(frozen=True)
class _Description:
    """The recipe that describes an image, and where it came from."""

    target: str
    recipe: Recipe
    receipt: Receipt | None = None
    is_own: bool = False
    """The image was built from this recipe."""


def prepare(
    engine: Engine,
    name: str,
    model: Path | None,
    arguments: Sequence[str],
    *,
    target: Target | None = None,
    gpus: str = "all",
    needs_weights: bool = True,
    loads_weights: bool = True,
    search: SearchPath | None = None,
    assumed_kind: str | None = None,
) -> Servable:
    """Check that the image `name` can serve `model` with `arguments`, and return how to start it.

    Without `loads_weights`, as on a simulated card, the model's weight files are not checked. An
    image with neither a receipt nor a `target` is taken to be for `assumed_kind`, if that is given.
    """
    image = engine.existing(name)
    description = _describe(engine, name, image, target, assumed_kind)
    recipe = description.recipe
    search = target.search if target else search or SearchPath.default()

    kind = AcceleratorKind.find(recipe.accelerator.kind, search)
    access = access_for(recipe.run, gpus=gpus, cards_variable=kind.cards_variable if kind else None)
    server, words = _complete_command(image, description, arguments, search)
    if model is not None:
        mounts = [(str(source), place) for source, place in model_mounts(model)]
        access = replace(access, mounts=(*access.mounts, *mounts))
        gguf_file = _find_gguf_file(model)
        if gguf_file:
            words = with_model_file(words, gguf_file)
    read_config = config_reader(engine, image, access.mounts)
    command = server.parse_command(image.entrypoint, words, read_config)
    if arguments and not command.takes_arguments:
        raise InputError(
            "the image starts its server in a shell script, which would drop these arguments",
            'Write the recipe\'s `entrypoint` and `command` as lists of words, or pass `"$@"` on.',
        )

    if model is not None:
        warnings = require_servable(model, image.labels, command, loads_weights=loads_weights)
    else:
        warnings = _check_own_model(name, image, command, needs_weights=needs_weights)
    if gpus != "all" and not (access.gpus or access.env):
        message = f"it has no effect, as {description.target} has no cards to choose among"
        warnings.append(Finding("bad-input", "warning", "--gpus", message, "Leave it out."))
    stand_in = label(image, "stand-in")
    if stand_in:
        message = f"this image is a stand-in ({stand_in}), and cannot serve on a real card"
        remedy = "Build the target on its vendor's base."
        warnings.append(Finding("stand-in-image", "warning", name, message, remedy))
    return Servable(
        image=image,
        target=description.target,
        recipe=recipe,
        receipt=description.receipt,
        search=search,
        access=access,
        command=command,
        warnings=tuple(warnings),
        server=server,
    )


def _check_own_model(
    name: str, image: Image, command: ServerCommand, *, needs_weights: bool
) -> list[Finding]:
    """Return the warnings for a start with no mounted model."""
    if holds_weights(image.labels):
        return require_safe_arguments(image.labels, command)
    if needs_weights:
        raise InputError(f"{name} holds no weights", "Name a model with `--model DIR`.")
    message = "it holds no weights, and none are mounted"
    return [Finding("bad-input", "warning", name, message, "Add `--model DIR`.")]


def _complete_command(
    image: Image, description: _Description, arguments: Sequence[str], search: SearchPath
) -> tuple[Server, list[str]]:
    """Return the image's server, and the command that makes it serve the mounted model."""
    recipe, words = description.recipe, [*image.entrypoint, *image.command, *arguments]
    packages = {name.partition(".")[0] for name in recipe.checks.imports}
    if description.receipt:
        packages.update(description.receipt.packages)
    server = server_of(search, recipe.server, words, packages)
    is_from_recipe = description.is_own and (recipe.entrypoint or recipe.command) is not None
    is_deliberate = is_from_recipe or not is_idle(image.command) or (server is None and bool(words))
    command = server_command(
        server, image.entrypoint, image.command, arguments, is_deliberate=is_deliberate
    )
    return server or UNKNOWN_SERVER, command


def _find_gguf_file(model: Path) -> str | None:
    """Return the name of a GGUF model's file or first part, since no server takes its directory."""
    location = locate(model)
    if location.gguf:
        return location.gguf.name
    if (location.folder / "config.json").exists():
        return None
    names = [file.name for file in sorted(location.folder.glob("[!.]*.gguf"))]
    names = [name for name in names if not re.search(r"mmproj|-(?!00001)\d{5}-of-\d{5}\.", name)]
    if len(names) > 1:
        remedy = f"Name one, as `--model {model / names[0]}`."
        raise InputError(f"holds {len(names)} GGUF models", remedy, where=str(model))
    return names[0] if names else None


def _describe(
    engine: Engine, name: str, image: Image, target: Target | None, assumed_kind: str | None
) -> _Description:
    """Return the given target's recipe, or that of the image's receipt, or an assumed one."""
    receipt = read_receipt(engine, image, lenient=target is not None)
    if target:
        recipe = target.recipe
        is_own = recipe.entrypoint == image.entrypoint and recipe.command == (image.command or None)
        return _Description(target.name, recipe, receipt, is_own)
    if receipt:
        return _Description(receipt.target, receipt.read_recipe(), receipt, is_own=True)
    if assumed_kind is None:
        remedy = "Say which target's devices it needs, with `--target`."
        raise InputError(f"{name} has no receipt, so builder did not make it", remedy)
    card, run = Accelerator(kind=assumed_kind), Run(shared_memory="16g")
    return _Description(name, Recipe(base=Base(image="scratch"), accelerator=card, run=run))
