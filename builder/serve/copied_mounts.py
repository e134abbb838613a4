"""Copies a server's small mounts into volumes, for an engine on another machine."""

from __future__ import annotations

import io
import os
import tarfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from builder.engine.protocol import Container, Engine
from builder.errors import MissingError
from builder.serve.servable import Servable

_UNPACK = (
    "import sys, tarfile as t; t.open(fileobj=sys.stdin.buffer, mode='r|').extractall('/copy')"
)


@contextmanager
def copy_mounts(engine: Engine, servable: Servable) -> Iterator[Servable]:
    """Yield `servable` with a volume in the place of the model and of the simulated card.

    A volume cannot take the place of a single file, so the card's programs are put on the PATH.
    """
    own = [(source, place) for source, place in servable.access.mounts if source != place]
    directories = {source: place for source, place in own if os.path.isdir(source)}
    with_programs = [directories[os.path.dirname(s)] for s, _ in own if s not in directories]
    path = ":".join([servable.image.env.get("PATH", os.defpath), *with_programs])
    with ExitStack() as cleanup:
        volumes = []
        for source, place in directories.items():
            name = f"builder-{uuid.uuid4().hex[:16]}"
            cleanup.callback(engine.call, "volume", "rm", "--force", name)
            _fill_volume(engine, servable.image.id, name, source)
            volumes.append((name, place))
        env = {**servable.access.env, "PATH": path}
        access = replace(servable.access, mounts=(), volumes=(), engine_volumes=volumes, env=env)
        yield replace(servable, access=access)


def _fill_volume(engine: Engine, image: str, name: str, directory: str) -> None:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as packed:
        packed.add(directory, ".")
    flags = [f"--volume={name}:/copy"]
    command = ["python3", "-c", _UNPACK]
    result = engine.run(Container(image, command, archive.getvalue(), user="0", flags=flags))
    if result.status:
        message = f"{directory} could not be copied to the engine: {result.stderr.strip()[-200:]}"
        raise MissingError(message, "Run the gate on the engine's own machine.")
