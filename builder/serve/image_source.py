"""Reads what is needed to start an image, from the engine or, for printing, from its registry."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel, Field, ValidationError

from builder.engine.protocol import Engine, Image
from builder.errors import InputError, MissingError
from builder.image.receipt import Receipt, read_receipt


@dataclass(frozen=True)
class ImageSource:
    """An image's settings and receipt, and a way to read its files."""

    image: Image
    receipt: Receipt | None
    read_file: Callable[[str], bytes | None]
    """Finds no file in an image that is only in a registry."""
    is_local: bool = True


class _Settings(BaseModel):
    """The `config` object of an OCI image configuration."""

    labels: dict[str, str] | None = Field(None, alias="Labels")
    env: list[str] | None = Field(None, alias="Env")
    entrypoint: list[str] | None = Field(None, alias="Entrypoint")
    command: list[str] | None = Field(None, alias="Cmd")
    user: str = Field("", alias="User")


class _Configuration(BaseModel):
    os: str
    architecture: str
    config: _Settings


def read_local(engine: Engine, name: str, *, lenient: bool = False) -> ImageSource:
    """Read an image that the engine has. With `lenient`, a damaged receipt counts as none."""
    image = engine.existing(name)
    receipt = read_receipt(engine, image, lenient=lenient)
    return ImageSource(image, receipt, partial(engine.read_file, image.id))


def read_anywhere(engine: Engine, name: str, *, lenient: bool, insecure: bool) -> ImageSource:
    """Read an image from the engine, or else from the registry in its name. No layer is pulled."""
    host, slash, _ = name.partition("/")
    names_registry = slash and ("." in host or ":" in host)
    if not names_registry or engine.inspect(name):
        return read_local(engine, name, lenient=lenient)
    return _read_remote(engine, name, insecure=insecure)


def _read_remote(engine: Engine, name: str, *, insecure: bool) -> ImageSource:
    # The HTTP client is slow to import, and few starts need it.
    from builder.deliver import evidence
    from builder.oci.references import parse_image
    from builder.oci.registry import Registry

    repository, reference = parse_image(name)
    registry = Registry(repository, engine, insecure=insecure)
    manifest = registry.manifest(repository, reference)
    if manifest is None:
        message = f"neither {engine.name} nor the registry has this image"
        raise MissingError(message, "Correct the name, or push the image.", where=name)
    try:
        digest = manifest.document["config"]["digest"]
        found = _Configuration.model_validate_json(registry.blob(repository, digest))
    except (KeyError, TypeError, ValidationError):
        message = "this name does not lead to a single image"
        raise InputError(message, "Pull it, or name one platform's digest.", where=name) from None

    settings = found.config
    variables = (variable.partition("=") for variable in settings.env or ())
    image = Image(
        id=digest,
        platform=f"{found.os}/{found.architecture}",
        size=0,
        repo_digests=(f"{repository}@{manifest.digest}",),
        layers=(),
        labels=settings.labels or {},
        env={variable: value for variable, _, value in variables},
        entrypoint=tuple(settings.entrypoint or ()),
        command=tuple(settings.command or ()),
        user=settings.user,
    )
    attachment = evidence.attached(registry, repository, manifest.digest)
    files = evidence.files_of(registry, repository, attachment) if attachment else {}
    receipt = Receipt.parse(files["receipt.json"]) if "receipt.json" in files else None
    return ImageSource(image, receipt, lambda path: None, is_local=False)
