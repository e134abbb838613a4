"""Builds an image plus one layer: the guard, and whatever a server has left to keep."""

from __future__ import annotations

import tarfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from builder.agent.guard import caches, installation, seal
from builder.context.quoting import exec_form, word
from builder.engine.protocol import Build, Engine, Image
from builder.errors import BuilderError, InputError
from builder.files import add_to_tar
from builder.image.agent import call_agent
from builder.image.labels import SEALED_LABEL
from builder.locations import IMAGE_STATE, cache_dir
from builder.profiles.server import Server
from builder.seal.record import SealRecord
from builder.serve.servable import Servable


def cache_env(server: Server) -> dict[str, str]:
    """Return the variables that send every cache to the directory which a seal keeps."""
    return caches.seal_environment(server.model_dump())


@dataclass(frozen=True)
class LayerBuilder:
    """Builds images that are one parent plus one layer, and removes those that get no tag."""

    engine: Engine
    parent: Image
    reference: str
    """A name for `parent`: BuildKit takes no id in FROM."""
    site: str
    """The folder whose .pth files the image's Python reads."""
    server: Server
    env: Mapping[str, str]
    folder: Path
    images: list[Image] = field(default_factory=list)

    @classmethod
    def for_image(
        cls,
        engine: Engine,
        servable: Servable,
        reference: str,
        env: Mapping[str, str],
        folder: Path,
    ) -> LayerBuilder:
        """Return a builder of layers on the image of `servable`, which works below `folder`."""
        site = call_agent(engine, servable.image.id, "seal", {"action": "locate"})["site"]
        return cls(
            engine, servable.image, reference, site, servable.server, env, folder / "context"
        )

    @property
    def archive(self) -> Path:
        """The file that holds the layer which was built last."""
        return self.folder / "layer.tar"

    def build(
        self, command: Sequence[str], record: SealRecord | None, parts: Sequence[Path]
    ) -> Image:
        """Build the parent with the guard, the record and the archives in `parts`.

        With no record, the result is the image to warm up.
        """
        self.folder.mkdir(exist_ok=True)
        self._write_layer(record, parts)
        env = {**self.env, **cache_env(self.server)}
        lines = [
            f"FROM {self.reference}",
            f"ADD {self.archive.name} /",
            "ENV " + " ".join(f"{name}={word(value)}" for name, value in env.items()),
            f"LABEL {SEALED_LABEL}={word(record.id if record else '')}",
            f"CMD {exec_form(command)}",
        ]
        (self.folder / "Dockerfile").write_text("\n".join(lines) + "\n", encoding="utf-8")
        log = cache_dir("logs") / "seal.log"
        build = Build(self.folder, log, self.parent.platform, offline=True)
        image = self.engine.build(build, lambda step: None)
        self.images.append(image)
        if image.layers[:-1] != self.parent.layers:
            raise InputError(f"{self.reference} changed while it was sealed", "Seal it again.")
        return image

    def close(self) -> None:
        """Remove every image that was built and has no tag."""
        for image in self.images:
            with suppress(BuilderError):  # Another seal of the same image may be using it.
                current = self.engine.inspect(image.id)
                if current and not current.tags:
                    self.engine.remove(image.id)

    def _write_layer(self, record: SealRecord | None, parts: Sequence[Path]) -> None:
        """Write the layer's archive."""
        package = f"{self.site}/{installation.PACKAGE}"
        files = {f"{package}/{name}": source for name, source in installation.sources().items()}
        files[f"{package}.pth"] = installation.hook_line(Path(IMAGE_STATE)).encode()
        files[f"{IMAGE_STATE}/{seal.SERVER}"] = self.server.model_dump_json().encode()
        if record:
            files[f"{IMAGE_STATE}/{seal.RECORD}"] = (
                record.model_dump_json(indent=2) + "\n"
            ).encode()
        with tarfile.open(self.archive, "w") as layer:
            for path, content in files.items():
                add_to_tar(layer, path.lstrip("/"), content)
            for part in parts:
                with tarfile.open(part) as source:
                    for member in source:
                        layer.addfile(_make_world_readable(member), source.extractfile(member))


def _make_world_readable(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Return the member as root's, with a mode that lets any user read it."""
    plain = tarfile.TarInfo(member.name)
    plain.size, plain.mtime = member.size, int(member.mtime)
    plain.mode = 0o755 if member.mode & 0o100 else 0o644
    return plain
