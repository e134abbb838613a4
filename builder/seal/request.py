"""What the user asks of a seal, and the checks of that which come before any work."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from builder.agent.guard.secrets import is_secret
from builder.engine.protocol import Engine
from builder.errors import InputError
from builder.formats.values import checked_tag
from builder.locations import SearchPath
from builder.oci.references import split_tag
from builder.profiles.server import Server
from builder.recipe.targets import Target
from builder.seal.layer import cache_env
from builder.serve.device import Device, HostDevice
from builder.serve.image_source import ImageSource, read_local
from builder.serve.servable import Servable


@dataclass(frozen=True)
class SealOptions:
    """What the user asks of a seal."""

    model: Path | None
    arguments: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    tag: str | None = None
    requests: Path | None = None
    gpus: str = "all"
    target: Target | None = None
    timeout: int = 3600
    search: SearchPath = field(default_factory=SearchPath.default)
    devices: Sequence[Device] = (HostDevice(),)
    out: Path | None = None
    """The file to write the seal to."""
    from_file: Path | None = None
    """A seal file to add, in the place of a warm-up and a proof."""
    no_cache: bool = False
    """Leaves the kernels of an earlier seal unused."""
    temporary_tag: str | None = None
    """The engine's name for an image that does not yet have the name that messages show."""

    @property
    def loads_weights(self) -> bool:
        """Whether the server reads the model's weights, as it does on a real card."""
        return not (self.from_file or any(device.is_simulated for device in self.devices))


def refuse_unstorable_settings(
    arguments: Sequence[str], env: Mapping[str, str], server: Server
) -> None:
    """Raise an error for an argument or a variable that must not be stored in an image."""
    given = server.parse_command(arguments)
    flags = given.written_flags((*server.secret_flags, *server.deployment_flags))
    for name in (*flags, *filter(is_secret, env)):
        raise InputError(
            f"{name} would be stored in the image, and belongs to one deployment",
            "Leave it out, and give it to `builder run`. No kernel depends on it.",
        )
    for name, value in env.items():
        if name in cache_env(server):
            raise InputError(f"the seal sets {name} itself", "Leave it out.", where="--env")
        if not value.isprintable():
            message = f"{name} holds a line break or another character that an image cannot store"
            raise InputError(message, "Write it as one line of UTF-8.", where="--env")


def read_unsealed_image(engine: Engine, name: str, options: SealOptions) -> ImageSource:
    """Read the image that is to be sealed."""
    return read_local(engine, options.temporary_tag or name, lenient=options.target is not None)


def choose_reference(name: str, servable: Servable, options: SealOptions) -> str:
    """Return the name to build the layer on, or raise an error if the image cannot be sealed."""
    image = servable.image
    if not servable.recipe.has_python:
        raise InputError(f"{name} has no Python, and compiles nothing", "Run it as it is.")
    if servable.is_sealed:
        raise InputError(f"{name} is sealed already", "Seal the image that it was made from.")
    if options.temporary_tag:
        return options.temporary_tag
    names = [*image.tags, *image.repo_digests]
    if not names:
        raise InputError(f"{name} has no tag", "Seal an image that `builder make` has tagged.")
    return next((known for known in names if known in (name, f"{name}:latest")), names[0])


def choose_tag(
    engine: Engine, servable: Servable, wanted: str | None, reference: str, model: str
) -> str:
    """Return the checked tag of the sealed image, which must not be taken from the unsealed one."""
    tag = checked_tag(wanted or _default_tag(reference, model))
    current = engine.inspect(tag)
    if current and current.id == servable.image.id:
        remedy = "Choose another: the unsealed image is needed to seal for another model."
        raise InputError(f"{tag} names the image that is being sealed", remedy, where="--tag")
    return tag


def _default_tag(reference: str, model: str) -> str:
    """Return `REPOSITORY:sealed-MODEL`, with a digest for a model whose name has no ASCII."""
    repository = split_tag(reference)[0]
    plain = re.sub(r"[^a-z0-9_.]+", "-", model.lower()).strip("-")[:100]
    return f"{repository}:sealed-{plain or hashlib.sha256(ascii(model).encode()).hexdigest()[:8]}"
