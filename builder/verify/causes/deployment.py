"""Where a server failed: an image or a container, on the engine's host."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from builder import process
from builder.agent import lookup
from builder.engine.protocol import Container, Engine, Image
from builder.engine.service import Service
from builder.errors import MissingError, StepFailedError
from builder.host.detection import detect_host
from builder.host.facts import HostFacts
from builder.image.agent import answer_of
from builder.locations import SearchPath
from builder.profiles.accelerator import CPU
from builder.verify.causes.container import ContainerDetails

Question = tuple[str, str]

_SECONDS = 120
# Only these are passed on, as a container's other variables may be secrets.
_VARIABLES = re.compile(r"(|LD_LIBRARY_|PYTHON|CUDA_)PATH|(|CUDA_)HOME|USER|LOGNAME")
_INSTALLED = re.compile(r"\.dist-info|\.egg-info|/var/lib/(dpkg|rpm)/")


@dataclass(frozen=True)
class Deployment:
    """The image, and perhaps the container and host, in which a server failed."""

    engine: Engine
    image: Image
    host: HostFacts | None
    """None unless this machine can be taken for the one that ran the server."""
    container: ContainerDetails | None = None

    @property
    def accelerator(self) -> str | None:
        # A host with no card may only have lost its driver, so it rules nothing out.
        return self.host.accelerator if self.host and self.host.accelerator != CPU else None

    def look_up(self, questions: Sequence[Question]) -> dict[Question, str | None]:
        """Answer questions about the image's files. Raises StepFailedError if it cannot."""
        command = ["python3", "-B", "-", json.dumps(questions)]
        script = Path(lookup.__file__).read_bytes()
        if self.container and self.container.state.running:
            result = Service(self.engine, self.container.id).execute(command, script)
        else:
            flags = self._flags_like(self.container) if self.container else []
            result = self.engine.run(
                Container(self.image.id, command, stdin=script, flags=flags, timeout=_SECONDS)
            )
        answers = answer_of(result, "python3", self.image.short_id)["answers"]
        return {(kind, name): found for kind, name, found in answers}

    def _flags_like(self, container: ContainerDetails) -> list[str]:
        """Return the flags that give a new container the stopped one's mounts and settings."""
        if _INSTALLED.search(self.engine.call("diff", container.id).stdout):
            message = "the container is stopped, and has other packages than its image"
            raise StepFailedError(message, "Start it.")
        config = container.config
        flags = [f"--volumes-from={container.id}", f"--workdir={config.working_dir or '/'}"]
        flags += [f"--user={config.user}"] if config.user else []
        flags += ["--read-only"] if container.host_config.readonly_rootfs else []
        flags += [f"--tmpfs={path}" for path in container.host_config.tmpfs or ()]
        kept = (each for each in config.env or () if _VARIABLES.fullmatch(each.split("=")[0]))
        return flags + [f"--env={variable}" for variable in kept]


def inspect_image(engine: Engine, reference: str, search: SearchPath) -> Deployment:
    image, host = engine.existing(reference), _local_host(engine, search)
    # An image is often examined on a desk or in CI, far from the card that it failed on.
    return Deployment(engine, image, host if host and host.accelerator != CPU else None)


def inspect_container(engine: Engine, name: str, search: SearchPath) -> Deployment:
    described = engine.call("container", "inspect", "--", name)
    if described.status:
        remedy = f"`{engine.name} ps --all` lists them; `--engine` names another engine."
        raise MissingError(f"{engine.name} has no such container", remedy, where=name)
    container = ContainerDetails.model_validate(json.loads(described.stdout)[0])
    return Deployment(
        engine, engine.existing(container.image), _local_host(engine, search), container
    )


@contextmanager
def container_log(engine: Engine, container: ContainerDetails) -> Iterator[IO[bytes]]:
    """Yield a container's whole output, followed by why it did not start or how it ended."""
    with tempfile.TemporaryFile() as log:

        def keep(line: str) -> None:
            log.write(line.encode() + b"\n")

        process.stream([*engine.command, "logs", container.id], keep)
        state = container.state
        if state.error:
            keep(f"Error: {state.error}")
        if state.exit_code:
            keep(f"exited with code {state.exit_code}" + " (OOMKilled)" * state.oom_killed)
        log.seek(0)
        yield log


def _local_host(engine: Engine, search: SearchPath) -> HostFacts | None:
    is_local = engine.free_bytes() is not None
    return detect_host(search=search) if is_local else None
