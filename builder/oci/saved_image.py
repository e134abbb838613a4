"""Copies layers out of the stream that an engine's `save` writes."""

from __future__ import annotations

import hashlib
import json
import tarfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate

from builder.engine.protocol import Engine, Image
from builder.errors import MissingError
from builder.oci import bundle_file
from builder.oci.bundle_file import MANIFEST, MAX_DOCUMENT_BYTES, Writer
from builder.oci.registry import digest_of


def copy_layers(engine: Engine, image: Image, wanted: Mapping[str, str], writer: Writer) -> bytes:
    """Writes the `wanted` layers under their names there, and returns the image's config.

    Engines order and name a saved image's files in their own ways, so each is known by its hash.
    """
    missing = dict(wanted)
    documents: dict[str, bytes] = {}
    is_compressed = any(name.endswith(".gz") for name in wanted.values())
    with engine.save(image.id) as stream:
        try:
            for member in (archive := tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16)):  # noqa: SIM115
                content = archive.extractfile(member) if member.isfile() else None
                announced = _announced_layer(member.name, documents, image.layers)
                if content is None or (announced and announced not in missing):
                    continue
                chunks = bundle_file.chunks_of(content)
                if member.size <= MAX_DOCUMENT_BYTES:
                    whole = content.read()
                    chunks = iter([whole])
                    documents.update({member.name: whole} if whole[:1] in b"[{" else {})
                digest = hashlib.sha256()
                plain = bundle_file.hashing(bundle_file.unpacked(chunks), digest.update)
                writer.stage(bundle_file.compressed(plain) if is_compressed else plain)
                if name := missing.pop(f"sha256:{digest.hexdigest()}", None):
                    writer.keep(name)
        except tarfile.ReadError as error:
            raise EOFError(str(error)) from error
    if missing or MANIFEST not in documents:
        raise MissingError(
            f"{engine.name} saved {image.id} without {min(missing, default=MANIFEST)}",
            "Build or pull the image again. Layers that are stored with zstd cannot be bundled.",
        )
    return documents[json.loads(documents[MANIFEST])[0]["Config"]]


def _announced_layer(
    path: str, documents: Mapping[str, bytes], layers: Sequence[str]
) -> str | None:
    """Return the layer in a file, if its name tells, so an unwanted one takes no disk."""
    folder, _, name = path.rpartition("/")
    if name == "layer.tar":
        return _layer_of_folder(documents.get(f"{folder}/json", b""), layers)
    digest = f"sha256:{name.removesuffix('.tar')}"
    return digest if digest in layers else None


def _layer_of_folder(description: bytes, layers: Sequence[str]) -> str | None:
    """Return the layer in a directory of `docker save`.

    Before release 25, Docker names it by the hash of its description and its chain id.
    """
    chain_ids = accumulate(layers, lambda below, layer: digest_of(f"{below} {layer}".encode()))
    with suppress(ValueError, KeyError):
        fields = json.loads(description)
        folder_id = f"sha256:{fields.pop('id')}"
        if "parent" in fields:
            fields["parent"] = f"sha256:{fields['parent']}"
        if "architecture" not in fields:  # Lower layers get their `os` after they are hashed.
            fields.pop("os", None)
        for layer, chain_id in zip(layers, chain_ids, strict=True):
            hashed = dict(sorted({**fields, "layer_id": chain_id}.items()))
            if digest_of(json.dumps(hashed, separators=(",", ":")).encode()) == folder_id:
                return layer
    return None
