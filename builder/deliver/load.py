"""`builder load`: checks all of a bundle, and only then gives it to the engine."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from builder import process
from builder.deliver.bundle import BundleDescription, manifest_entry, open_bundle, shared_layers
from builder.engine.detect import find_engine
from builder.engine.protocol import Engine, Image
from builder.errors import MissingError
from builder.faults.report import Report
from builder.locations import cache_dir
from builder.oci.bundle_file import CHECKSUMS, MANIFEST, Reader, Writer
from builder.oci.saved_image import copy_layers


@dataclass(frozen=True)
class LoadResult:
    """The image that a bundle holds."""

    id: str
    description: BundleDescription

    @property
    def image(self) -> str:
        return self.description.tag or self.id

    def as_report(self) -> Report:
        without = self.description.without
        return Report().with_fields(
            image=self.image,
            id=self.id,
            platform=self.description.platform,
            without=without.model_dump() if without else None,
        )


def check(path: Path, on_step: Callable[[str], None]) -> LoadResult:
    """Check a bundle without an engine."""
    with open_bundle(path) as (reader, description):
        config_id = _check_contents(reader, description, on_step)
    return LoadResult(config_id, description)


def load(path: Path, engine_name: str | None, on_step: Callable[[str], None]) -> LoadResult:
    """Check a bundle, load its image unless the engine has it, and tag it."""
    with open_bundle(path) as (reader, description):
        engine = find_engine(engine_name)
        config_id = _check_contents(reader, description, on_step)
        image = engine.inspect(config_id)
        if image is None:
            base = _find_base(engine, description, path)
            _require_room(engine, reader, description, path)
            on_step(f"Loading into {engine.name}")
            if base and not engine.loads_onto_own_layers():
                _load_completed(engine, reader, description, base)
            else:
                engine.load(path)
            image = _find_loaded(engine, description, config_id)
    if description.tag:
        engine.tag(image.id, description.tag)
    return LoadResult(image.id, description)


def _check_contents(
    reader: Reader, description: BundleDescription, on_step: Callable[[str], None]
) -> str:
    """Check that the engine will see exactly the image that is described. Returns its id."""
    on_step("Checking the bundle")
    reader.check()
    try:
        (entry,) = json.loads(reader.document(MANIFEST))
        config, files = entry["Config"], entry["Layers"]
        agrees = (
            entry == manifest_entry(description, config, files)
            and config == f"{reader.members[config].sha256}.json"
            and json.loads(reader.document(config))["rootfs"]["diff_ids"] == [*description.layers]
            and all(
                layer not in description.carried or layer == f"sha256:{member.plain_sha256}"
                for layer, member in zip(
                    description.layers, (reader.members[file] for file in files), strict=True
                )
            )
        )
    except (ValueError, TypeError, KeyError, RecursionError):
        agrees = False
    if not agrees:
        raise reader.damaged("its manifest, config and layers do not describe one image")
    return f"sha256:{reader.members[config].sha256}"


def _find_base(engine: Engine, description: BundleDescription, path: Path) -> Image | None:
    """Find a local image, of any name, that starts with the omitted layers."""
    if (without := description.without) is None:
        return None
    absent = description.absent
    for image in _images(engine, without.id):
        if image.layers[: len(absent)] == absent:
            return image
    raise MissingError(
        f"it leaves out the layers of {without.name} (id {without.id[7:19]}), "
        f"and {engine.name} has no image with them",
        "Load or pull that exact image first, or make the bundle again without `--without`.",
        where=str(path),
        fault="base-missing",
    )


def _images(engine: Engine, *likely: str | None) -> Iterator[Image]:
    """Yield the engine's images, the likely ones first, since listing all takes seconds."""
    yield from filter(None, map(engine.inspect, filter(None, likely)))
    yield from engine.images()


def _require_room(
    engine: Engine, reader: Reader, description: BundleDescription, path: Path
) -> None:
    # The engine unpacks the archive in its store, and then each new layer from that copy.
    members = reader.members.values()
    needed = sum(member.size + member.plain_size for member in members)
    free = engine.free_bytes()
    if free is None or free >= needed:
        return
    counts = (shared_layers(description.layers, image.layers) for image in engine.images())
    held = description.layers[: max(counts, default=0)]
    needed -= sum(each.plain_size for each in members if f"sha256:{each.plain_sha256}" in held)
    if free < needed:
        raise MissingError(
            f"it needs {needed / 1e6:,.0f} MB, and {engine.name} has {free / 1e6:,.0f} MB free",
            f"Nothing was changed. Free some space (see `{engine.name} system df`), and try again.",
            where=str(path),
            fault="disk-full",
        )


def _load_completed(
    engine: Engine, reader: Reader, description: BundleDescription, base: Image
) -> None:
    """Load an update with its omitted layers filled in from the base."""
    absent = set(description.absent) - description.carried
    names = {layer: f"{layer.removeprefix('sha256:')}.tar" for layer in absent}
    with process.scratch_folder(cache_dir("bundles")) as scratch:
        whole = scratch / "whole.tar"
        with whole.open("wb") as file:
            writer = Writer(file)
            copy_layers(engine, base, names, writer)
            for name in sorted(reader.members.keys() - {CHECKSUMS, *names.values()}):
                writer.add(name, reader.content(name))
            writer.finish()
        engine.load(whole)


def _find_loaded(engine: Engine, description: BundleDescription, config_id: str) -> Image:
    # With containerd's image store, Docker has ids of its own.
    for image in _images(engine, config_id, description.tag):
        if image.layers == description.layers:
            return image
    raise MissingError(
        f"{engine.name} reported success, but does not have the image",
        "See the engine's log, and try again.",
    )
