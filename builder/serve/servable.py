"""An image and a model, checked and ready to be started together."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from builder.agent.guard.command import ServerCommand
from builder.agent.sealing.endpoint import Endpoint
from builder.context.model import MODEL_FOLDER, with_model_file
from builder.engine.protocol import Engine, Image
from builder.errors import InputError
from builder.faults.report import Finding
from builder.image.labels import label
from builder.image.receipt import Receipt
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
from builder.serve.access import Access, Volume, access_for
from builder.serve.command import is_idle, server_command
from builder.serve.host_paths import HostPaths
from builder.serve.image_source import ImageSource, read_local
from builder.serve.launcher import is_launcher
from builder.serve.server_config import create_config_reader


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
    """The recipe that describes an image."""

    target: str
    recipe: Recipe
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
    volumes: Sequence[Volume] = (),
    needs_weights: bool = True,
    loads_weights: bool = True,
    search: SearchPath | None = None,
    assumed_kind: str | None = None,
    source: ImageSource | None = None,
) -> Servable:
    """Check that the image `name` can serve `model` with `arguments`, and return how to start it.

    Without `loads_weights`, as on a simulated card, the model's weight files are not checked. An
    image with neither a receipt nor a `target` is taken to be for `assumed_kind`, if that is given.
    """
    source = source or read_local(engine, name, lenient=target is not None)
    image, description = source.image, _describe(name, source, target, assumed_kind)
    recipe = description.recipe
    search = target.search if target else search or SearchPath.default()
    server = _find_server(source, recipe, arguments, search)

    access = _plan_access(recipe, search, gpus, model, volumes)
    mounted = [MODEL_FOLDER, *(mount.target for mount in access.all_mounts)]
    paths = HostPaths(server or UNKNOWN_SERVER, mounted, lambda p: source.read_file(p) is not None)
    arguments = paths.mount_arguments(arguments)
    access = replace(access, argument_mounts=tuple((s, t) for t, s in paths.mounts.items()))

    words = _complete_command(source, description, server, arguments)
    gguf_file = _find_gguf_file(model) if model else None
    if gguf_file:
        words = with_model_file(words, gguf_file)
    read_config = create_config_reader(source.read_file, [mount[:2] for mount in access.all_mounts])
    command = paths.server.parse_command(image.entrypoint, words, read_config)
    if arguments and not command.takes_arguments:
        raise InputError(
            "the image starts its server in a shell script, which would drop these arguments",
            'Write the recipe\'s `entrypoint` and `command` as lists of words, or pass `"$@"` on.',
        )

    warnings: list[Finding] = []
    if model is not None:
        warnings += require_servable(model, image.labels, command, loads_weights=loads_weights)
    elif holds_weights(image.labels):
        warnings += require_safe_arguments(image.labels, command)
    elif needs_weights:
        raise InputError(f"{name} holds no weights", "Name a model with `--model DIR`.")
    if access.cards and not (access.gpus or access.env):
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
        receipt=source.receipt,
        search=search,
        access=access,
        command=command,
        warnings=tuple(warnings),
        server=paths.server,
    )


def _plan_access(
    recipe: Recipe, search: SearchPath, gpus: str, model: Path | None, volumes: Sequence[Volume]
) -> Access:
    """Return what the recipe needs of this host, with the model and the user's volumes."""
    kind = AcceleratorKind.find(recipe.accelerator.kind, search)
    access = access_for(recipe.run, gpus=gpus, cards_variable=kind.cards_variable if kind else None)
    mounts = [(str(source), place) for source, place in model_mounts(model)] if model else []
    absent = [volume.source for volume in volumes if not Path(volume.source).exists()]
    return replace(
        access,
        mounts=(*access.mounts, *mounts),
        volumes=(*access.volumes, *volumes),
        missing=(*access.missing, *absent),
    )


def _find_server(
    source: ImageSource, recipe: Recipe, arguments: Sequence[str], search: SearchPath
) -> Server | None:
    packages = {name.partition(".")[0] for name in recipe.checks.imports}
    if source.receipt:
        packages.update(source.receipt.packages)
    words = [*source.image.entrypoint, *source.image.command, *arguments]
    return server_of(search, recipe.server, words, packages)


def _complete_command(
    source: ImageSource, description: _Description, server: Server | None, arguments: Sequence[str]
) -> list[str]:
    """Return the command that makes the image serve the mounted model."""
    image, recipe = source.image, description.recipe
    is_deliberate = (
        (description.is_own and (recipe.entrypoint or recipe.command) is not None)
        or not is_idle(image.command)
        or (server is None and bool(image.entrypoint or image.command or arguments))
        or is_launcher(image.entrypoint, source.read_file)
    )
    return server_command(
        server, image.entrypoint, image.command, arguments, is_deliberate=is_deliberate
    )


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
    name: str, source: ImageSource, target: Target | None, assumed_kind: str | None
) -> _Description:
    """Return the given target's recipe, or that of the image's receipt, or an assumed one."""
    image, receipt = source.image, source.receipt
    if target:
        recipe = target.recipe
        is_own = recipe.entrypoint == image.entrypoint and recipe.command == (image.command or None)
        return _Description(target.name, recipe, is_own)
    if receipt:
        return _Description(receipt.target, receipt.read_recipe(), is_own=True)
    if assumed_kind is None:
        remedy = "Say which target's devices it needs, with `--target`."
        raise InputError(f"{name} has no receipt, so builder did not make it", remedy)
    card, run = Accelerator(kind=assumed_kind), Run(shared_memory="16g")
    return _Description(name, Recipe(base=Base(image="scratch"), accelerator=card, run=run))
