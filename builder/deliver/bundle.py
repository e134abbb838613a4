"""`builder bundle`: an image in one file, without the layers that a site has already."""

from __future__ import annotations

import errno
import hashlib
import json
import operator
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import BaseModel, Field

from builder import __version__
from builder.engine.protocol import Engine, Image
from builder.errors import InputError, MissingError
from builder.faults.report import Finding, Report
from builder.files import replacing
from builder.formats.stored import Stored
from builder.formats.values import Digest, ImageReference
from builder.oci.bundle_file import DESCRIPTION, MANIFEST, Reader, Writer
from builder.oci.references import split_tag
from builder.oci.saved_image import copy_layers
from builder.progress import Progress


class OmittedImage(BaseModel):
    """The image whose layers a bundle omits."""

    name: str
    id: Digest
    layers: Annotated[int, Field(ge=1)]
    """How many of the lowest layers are that image's."""


class BundleDescription(Stored):
    """The `bundle.json` of a bundle."""

    what = "a bundle"
    remedy = "Copy the file again, or create it again with `builder bundle`."

    builder: str
    id: Digest
    tag: ImageReference | None
    platform: str
    layers: tuple[Digest, ...]
    """The checksums of the plain layers, lowest first."""
    without: OmittedImage | None = None

    @property
    def absent(self) -> tuple[str, ...]:
        return self.layers[: self.without.layers] if self.without else ()

    @property
    def carried(self) -> set[str]:
        return set(self.layers[len(self.absent) :])


def bundle(
    engine: Engine, name: str, out: Path, progress: Progress, *, without: str | None, compress: bool
) -> Report:
    """Write an image to `out`, omitting the layers that it shares with `without`."""
    image = engine.existing(name)
    if (out.exists() and not out.is_file()) or not out.parent.is_dir():
        remedy = "Name a regular file in an existing directory."
        raise InputError("a bundle cannot be written there", remedy, where=str(out))
    if without and out.exists() and os.path.isfile(without) and out.samefile(without):
        message = "the update would replace the bundle that it builds on"
        raise InputError(message, "Give `--out` and `--without` different files.", where=str(out))
    left_out = _find_omitted(engine, image, without) if without else None
    description = BundleDescription(
        builder=__version__,
        id=image.id,
        tag=_tag_among(image.tags, name),
        platform=image.platform,
        layers=image.layers,
        without=left_out,
    )
    suffix = ".tar.gz" if compress else ".tar"
    files = {
        layer: _hex(layer) + (suffix if layer in description.carried else ".tar")
        for layer in image.layers
    }
    progress.step(f"Saving {name} ({image.size / 1e9:.2f} GB) to {out}")
    with _create_bundle(out, progress) as writer:
        writer.add(DESCRIPTION, [description.model_dump_json(indent=1).encode()])
        carried = {layer: files[layer] for layer in description.carried}
        config = copy_layers(engine, image, carried, writer)
        # Podman wants a file for each layer, even for one that it has and never reads.
        for layer in sorted(set(files) - description.carried):
            writer.add(files[layer], [])
        config_name = f"{hashlib.sha256(config).hexdigest()}.json"
        writer.add(config_name, [config])
        entry = manifest_entry(description, config_name, [files[layer] for layer in image.layers])
        writer.add(MANIFEST, [json.dumps([entry]).encode()])
    fields = {
        "image": description.tag or image.id,
        "id": image.id,
        "file": str(out),
        "bytes": out.stat().st_size,
        "layers": len(image.layers),
        "without": left_out.model_dump() if left_out else None,
    }
    findings = []
    if without and left_out is None:
        message = f"it shares no layer with {name}, so the bundle holds the whole image"
        fix = "Name the image's base, or an earlier build that was made from the same build cache."
        findings.append(Finding("nothing-left-out", "warning", without, message, fix))
    return Report((), tuple(findings), fields)


def shared_layers(ours: Sequence[str], theirs: Sequence[str]) -> int:
    """Count the layers that two images start with.

    An engine can reuse a layer only together with all those below it.
    """
    return sum(takewhile(bool, map(operator.eq, ours, theirs)))


def manifest_entry(
    description: BundleDescription, config: str, layers: Sequence[str]
) -> dict[str, object]:
    """Return the entry of `manifest.json` that `docker load` reads."""
    tags = [description.tag] if description.tag else None
    return {"Config": config, "RepoTags": tags, "Layers": list(layers)}


@contextmanager
def open_bundle(path: Path) -> Iterator[tuple[Reader, BundleDescription]]:
    """Open a bundle and parse its description. Nothing in the file is checked yet."""
    if not path.is_file():
        message = "is not a regular file" if path.exists() else "there is no such file"
        raise InputError(message, "Name the file that `builder bundle` wrote.", where=str(path))
    with path.open("rb") as file:
        reader = Reader(path, file)
        yield reader, BundleDescription.parse(reader.first_document(), str(path))


@contextmanager
def _create_bundle(out: Path, progress: Progress) -> Iterator[Writer]:
    file: BinaryIO
    try:
        with (
            replacing(out) as partial,
            partial.open("wb") as file,
        ):
            writer = Writer(file, progress)
            yield writer
            writer.finish()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise MissingError(
            f"the bundle does not fit: {error.strerror}",
            "Free some space, or pass `--compress` or `--without`. FAT32 holds 4 GB at most.",
            where=str(out),
            fault="disk-full",
        ) from error


def _find_omitted(engine: Engine, image: Image, without: str) -> OmittedImage | None:
    if os.path.isfile(without):
        with open_bundle(Path(without)) as (_, earlier):
            name, other_id, layers = earlier.tag or earlier.id, earlier.id, earlier.layers
    else:
        other = engine.existing(without)
        name, other_id, layers = without, other.id, other.layers
    shared = shared_layers(image.layers, layers)
    return OmittedImage(name=name, id=other_id, layers=shared) if shared else None


def _tag_among(tags: Sequence[str], name: str) -> str | None:
    """Return the image's name as it was given, or None if that is an id or a digest."""
    repository, tag = split_tag(name)
    given = f"{repository}:{tag or 'latest'}"
    is_tag = any(known.endswith(given) or given.endswith(known) for known in tags)
    return given if repository and is_tag else None


def _hex(digest: str) -> str:
    return digest.removeprefix("sha256:")
