"""What the rest of the program may ask of a container engine."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Protocol

from builder.process import Result

STAGE_TAG_PREFIX = "cache-"


@dataclass(frozen=True)
class Image:
    """A local image, as the engine describes it."""

    id: str
    platform: str
    size: int
    repo_digests: tuple[str, ...]
    layers: tuple[str, ...]
    labels: Mapping[str, str]
    env: Mapping[str, str]
    entrypoint: tuple[str, ...]
    command: tuple[str, ...]
    user: str
    tags: tuple[str, ...] = ()
    created: str = ""
    """An RFC 3339 time."""
    other_settings: Mapping[str, object] = field(default_factory=dict)
    """What else a container inherits, such as `workdir` and `ports`, as JSON values."""

    @property
    def short_id(self) -> str:
        return self.id.removeprefix("sha256:")[:16]


@dataclass(frozen=True)
class Cache:
    """Repositories in a registry that hold the steps of earlier builds."""

    sources: Sequence[str] = ()
    destination: str | None = None
    insecure: bool = False
    written: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The layers of each stage's image that the destination has already, by tag."""


@dataclass(frozen=True)
class Build:
    """A build of a Dockerfile. The result gets no tag."""

    context: Path
    log: Path
    """Receives the engine's whole output, with `hidden` masked."""
    platform: str
    labels: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, Path] = field(default_factory=dict)
    hidden: Sequence[str] = ()
    """Credentials that must reach no log or message."""
    no_cache: bool = False
    offline: bool = False
    cache: Cache = field(default_factory=Cache)
    on_line: Callable[[str], None] | None = None
    """Receives each line of the log."""
    dockerfile: Path | None = None
    """The default is `Dockerfile` in the context."""
    target: str | None = None
    """The stage to build. The default is the last one."""
    args: Mapping[str, str] = field(default_factory=dict)
    proxies: Mapping[str, str] = field(default_factory=dict)
    """Build arguments that may hold a password, and so stay off the command line."""


@dataclass(frozen=True)
class Container:
    """One run of a command, which takes the place of the image's entry point."""

    image: str
    command: Sequence[str]
    stdin: bytes | None = None
    user: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    network: bool = False
    read_only: bool = False
    """A read-only root, with an executable tmpfs on /tmp."""
    flags: Sequence[str] = ()
    timeout: float | None = None


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int
    owner: int


class Engine(Protocol):
    """A container engine: Docker or Podman."""

    @property
    def name(self) -> str:
        """`docker` or `podman`."""

    @property
    def has_mounts(self) -> bool:
        """Whether builds accept `RUN --mount`; Docker's classic builder does not."""

    @property
    def builder(self) -> str | None:
        """The buildx builder that builds in the engine's place, and sees none of its images."""

    @property
    def platform(self) -> str:
        """The CPU type of the engine's machine, such as `linux/amd64`."""

    @property
    def command(self) -> tuple[str, ...]:
        """The client and its global flags."""

    def call(self, *arguments: str, stdin: bytes | None = None) -> Result:
        """Run the client and return its result, whatever its status."""

    def network(self) -> str:
        """Return the network that reaches the outside: `host` if the engine has no bridge."""

    def container_flags(self) -> list[str]:
        """Return the flags for a container that uses this machine's files or cards."""

    def unknown_user_flags(self) -> list[str]:
        """Return the flags that keep a container's user out of /etc/passwd, as on Kubernetes."""

    def free_bytes(self) -> int | None:
        """Return the free space in the engine's store, or None if that is on another machine."""

    def inspect(self, reference: str) -> Image | None:
        """Describe a local image, if it exists. This never pulls."""

    def existing(self, reference: str) -> Image:
        """Describe a local image. Raises `MissingError` if there is none."""

    def images(self) -> list[Image]:
        """List all local images, without the intermediate ones of builds."""

    def history(self, image: str) -> list[str]:
        """List the instructions that made an image, oldest first."""

    def step_sizes(self, image: str) -> list[int]:
        """List the bytes that each instruction of the history added."""

    def images_in_use(self) -> set[str]:
        """Return the ids of the images of all containers, running or not."""

    def build_cache(self, sign: str) -> dict[str, int]:
        """Return the unshared bytes of each cache entry whose command contains `sign`."""

    def prune_build_cache(self, entries: Collection[str]) -> None:
        """Remove those of the cache entries that no image or build needs."""

    def pull(
        self, reference: str, platform: str | None = None, *, insecure: bool = False
    ) -> Image: ...

    def push(self, image: Image, reference: str, *, insecure: bool = False) -> str:
        """Uploads this very image, whatever `reference` names meanwhile, and returns its digest.

        The caller sets the tag in the registry. A failure leaves the local tags as they were.
        """

    def is_insecure(self, registry: str) -> bool:
        """Whether the engine's settings name this registry as one with no trusted TLS."""

    def save(self, image: str) -> AbstractContextManager[IO[bytes]]:
        """Stream the image in the format of `docker save`."""

    def export(self, image: str) -> AbstractContextManager[IO[bytes]]:
        """Stream the image's file system as one tar archive."""

    def load(self, archive: Path) -> None: ...

    def loads_onto_own_layers(self) -> bool:
        """Whether `load` ignores the archive's copy of a layer that the engine has."""

    def build(self, build: Build, on_step: Callable[[str], None]) -> Image:
        """Build an image, calling `on_step` with each instruction. Raises `StepFailedError`."""

    def run(self, container: Container) -> Result:
        """Run a container to its end and remove it, even when interrupted."""

    def container(self, verb: str, *arguments: str) -> AbstractContextManager[tuple[str, Result]]:
        """Call `run` or `create` under a fresh name, and remove the container afterwards."""

    def file(self, image: str, path: str) -> File | None:
        """Read a file, with its mode and owner, from an image of any CPU type."""

    def copy_out(self, image: str, folder: str, destination: Path) -> None:
        """Copy the contents of an image's directory into one on this machine."""

    def read_file(self, image: str, path: str) -> bytes | None:
        """Read a file's content from an image, or return None if it has no such file."""

    def tag(self, image: str, reference: str) -> None: ...

    def remove(self, reference: str) -> None: ...
