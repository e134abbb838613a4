"""Docker, with BuildKit or the classic builder."""

from __future__ import annotations

import ipaddress
import json
import os
import re
import shutil
import socket
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from builder import process
from builder.engine import failures, stages
from builder.engine.build_log import CACHE_EXPORT, BuildKitLog, BuildLog, SequentialLog
from builder.engine.client import ANSWER_SECONDS, EngineClient
from builder.engine.protocol import STAGE_TAG_PREFIX, Build, Cache, Image
from builder.engine.relabel import relabel
from builder.errors import MissingError
from builder.locations import cache_dir

_OLDEST_WITH_MOUNTS = (20, 10)
_OLDEST_WITH_PULL_FLAG = (20, 10)
_FIRST_TO_NEED_BUILDX = (23, 0)
_METADATA = "metadata.json"
_CONTAINERD_SOCKET = Path("/run/containerd/containerd.sock")


class Docker(EngineClient):
    name = "docker"
    _listing_flags = ("--all",)  # From 29 on, the client hides untagged images without it.
    _copy_flags = ("--follow-link",)

    def __init__(self, client: str, versions: dict[str, Any], *, buildkit: bool) -> None:
        super().__init__([client])
        self.has_mounts = buildkit
        self.platform = f"{versions['Server']['Os']}/{versions['Server']['Arch']}"
        self._client_version = _version(versions["Client"])

    def build(self, build: Build, on_step: Callable[[str], None]) -> Image:
        image = super().build(build, on_step)
        if build.cache.destination and not self._exports_cache():
            on_step(f"{CACHE_EXPORT} to {build.cache.destination}")
            for tag, stage in _cached_stages(build).items():
                self._push_stage(build, stage, build.cache.destination, tag)
        return image

    def push(self, image: Image, reference: str, *, insecure: bool = False) -> str:
        from filelock import FileLock

        # Docker pushes only by name, and another job may move any name but one made of the id.
        # Its daemon alone decides on TLS.
        tag = f"id-{image.short_id}"
        name = f"{reference.rpartition(':')[0]}:{tag}"
        # Removing its only name would remove the image.
        has_other_name = set(self.existing(image.id).tags) - {name}
        remove = [*self.command, "rmi", "--", name] if has_other_name else ["true"]
        with FileLock(cache_dir("pushes") / f"{tag}.lock"), process.cleaning_up(remove):
            self.tag(image.id, name)
            said = self._upload(reference, "--", name)
            if not (digests := re.findall(r"digest: (sha256:[0-9a-f]{64})", said)):
                raise failures.push_failed(reference, failures.last_line(said))
            self.tag(image.id, reference)
            return str(digests[-1])

    def history(self, image: str) -> list[str]:
        try:
            return super().history(image)
        except MissingError as error:
            if "snapshot" not in error.message:
                raise
        # Before 28.4, containerd's store tells none until a container has unpacked the image.
        self.read_file(image, "/absent")
        return super().history(image)

    def step_sizes(self, image: str) -> list[int]:
        flags = ["--human=false", "--format={{.Size}}"]
        said = self._require(f"reading the history of {image}", "history", *flags, "--", image)
        return [int(size) for size in reversed(said.stdout.split())]

    def build_cache(self, sign: str) -> dict[str, int]:
        from pydantic import ByteSize, TypeAdapter

        flags = ["--verbose", "--format={{json .BuildCache}}"]
        said = self._require("listing its build cache", "system", "df", *flags).stdout
        entries = {entry["ID"]: entry for entry in json.loads(said) or ()}

        def has_sign(name: str) -> bool:
            if name not in entries:
                return False
            # A COPY describes nothing, so it goes with the command before it.
            if " from exec " in (description := entries[name]["Description"]):
                return sign in description
            return any(map(has_sign, entries[name]["Parent"].replace(",", " ").split()))

        size = TypeAdapter(ByteSize).validate_python
        return {
            name: 0 if entry["Shared"] == "true" else int(size(entry["Size"]))
            for name, entry in entries.items()
            if has_sign(name)
        }

    def is_insecure(self, registry: str) -> bool:
        settings = self._info.get("RegistryConfig") or {}
        if not (settings.get("IndexConfigs") or {}).get(registry, {}).get("Secure", True):
            return True
        try:
            address = ipaddress.ip_address(registry.partition(":")[0])
        except ValueError:
            return False
        ranges = map(ipaddress.ip_network, settings.get("InsecureRegistryCIDRs") or ())
        # Loopback is on the list of every Docker, and so says nothing of the user's wish.
        return not address.is_loopback and any(address in listed for listed in ranges)

    def loads_onto_own_layers(self) -> bool:
        return "io.containerd.snapshotter" not in str(self._info.get("DriverStatus"))

    @cached_property
    def _info(self) -> dict[str, Any]:
        said = self._require("describing itself", "info", "--format", "{{json .}}").stdout
        return dict(json.loads(said))

    def _store(self) -> Path | None:
        # A local socket proves nothing: it may be forwarded, or lead into a virtual machine.
        if self._info.get("Name") != socket.gethostname():
            return None
        # Before 27, Docker does not say which containerd it uses: the machine's, if one runs.
        address = Path((self._info.get("Containerd") or {}).get("Address", _CONTAINERD_SOCKET))
        is_machines = address.resolve() == _CONTAINERD_SOCKET and os.path.exists(address)
        if self.loads_onto_own_layers() or not is_machines:
            return Path(self._info["DockerRootDir"])
        # That containerd keeps the images below a root of its own, wherever data-root is.
        program = shutil.which("containerd")
        settings = process.run([program, "config", "dump"]).stdout if program else ""
        root = re.search(r"""^root = ["'](.+)["']$""", settings, re.MULTILINE)
        return Path(root[1] if root else "/var/lib/containerd")

    def _has_selinux(self) -> bool:
        return "name=selinux" in (self._info.get("SecurityOptions") or ())

    def _build_flags(self, build: Build, scratch: Path) -> list[str]:
        if self.has_mounts:
            flags = ["--progress=plain", "--platform", build.platform, *self._cache_flags(build)]
            return (
                [*flags, f"--metadata-file={scratch / _METADATA}"] if self._uses_buildx else flags
            )
        # With --platform it would refuse its own stages: see `_on_platform`.
        is_cross = build.platform != self.platform and not _is_from_scratch(build)
        return ["--force-rm", *(["--platform", build.platform] if is_cross else [])]

    @property
    def _uses_buildx(self) -> bool:
        return self.has_mounts and self._client_version >= _FIRST_TO_NEED_BUILDX

    def _built(self, reported_id: str, scratch: Path) -> Image:
        if image := self.inspect(reported_id):
            return image
        # buildx reports the config's digest, where containerd's store goes by the manifest's.
        metadata = json.loads((scratch / _METADATA).read_bytes()) if self._uses_buildx else {}
        return self.existing(metadata.get("containerimage.digest", reported_id))

    def _exports_cache(self) -> bool:
        """Whether BuildKit itself can write a registry cache. It needs containerd's store."""
        return self._uses_buildx and not self.loads_onto_own_layers()

    def _cache_flags(self, build: Build) -> list[str]:
        cache = build.cache
        if not (cache.sources or cache.destination):
            return []
        if not self._exports_cache():
            names = [f"{source}:{tag}" for source in cache.sources for tag in _cached_stages(build)]
            return [f"--cache-from={name}" for name in names]
        kind = "type=registry,registry.insecure=true" if cache.insecure else "type=registry"
        flags = [f"--cache-from={kind},ref={source}:cache" for source in cache.sources]
        if cache.destination:
            # As an image's manifest, which Harbor and ECR demand.
            form = "mode=max,image-manifest=true,oci-mediatypes=true"
            flags.append(f"--cache-to={kind},ref={cache.destination}:cache,{form}")
        return flags

    def _push_stage(self, build: Build, stage: str | None, repository: str, tag: str) -> None:
        """Push one stage with an inline cache. It is built apart, as that changes an image's id."""
        from filelock import FileLock

        again = replace(build, no_cache=False, cache=Cache(build.cache.sources))
        flags = ["--build-arg=BUILDKIT_INLINE_CACHE=1", *([f"--target={stage}"] if stage else [])]
        image = self._build_once(again, lambda step: None, flags)
        # Docker pushes only what it has under the same name. The steps stay in its build cache.
        name = f"{repository}:{tag}"
        remove = [*self.command, "rmi", "--", name]
        with FileLock(cache_dir() / "cache-tags.lock"), process.cleaning_up(remove):
            self.tag(image.id, name)
            # Docker 20.10 forgets steps of a stage that it took from the cache.
            if image.layers == tuple(build.cache.written.get(tag, ())):
                return
            result = self.call("push", "--", name)
        if result.status:
            reason = failures.last_line(result.stderr)
            raise self._lost() or failures.cache_not_written(repository, reason)

    def _on_platform(self, image: Image, build: Build) -> Image:
        # The classic builder gives `FROM scratch` the engine's CPU type, whatever it is asked.
        if not self.has_mounts and image.platform != build.platform and _is_from_scratch(build):
            doing = f"marking the image as {build.platform}"
            with process.scratch_folder() as scratch:
                saved, relabelled = scratch / "saved.tar", scratch / "relabelled.tar"
                self._require(doing, "save", "--output", saved, image.id)
                new_id = relabel(saved, relabelled, build.platform)
                self._require(doing, "load", "--input", relabelled)
            image = self.existing(new_id)
        return super()._on_platform(image, build)

    def _build_environment(self) -> Mapping[str, str]:
        # An attestation holds the time, and would give each cached build a new image id.
        settings = {"BUILDX_NO_DEFAULT_ATTESTATIONS": "1"}
        # A builder named by BUILDX_BUILDER would keep the image to itself.
        return {**settings, "BUILDX_BUILDER": "", "DOCKER_BUILDKIT": str(int(self.has_mounts))}

    def _build_log(self, on_step: Callable[[str], None]) -> BuildLog:
        return BuildKitLog(on_step) if self.has_mounts else SequentialLog(on_step)

    def _create_flags(self) -> list[str]:
        return ["--pull=never"] if self._client_version >= _OLDEST_WITH_PULL_FLAG else []

    @cached_property
    def _default_network(self) -> str:
        return "default" if self.call("network", "inspect", "bridge").status == 0 else "host"


def connect(*, buildkit: bool | None = None) -> Docker:
    """Connect to the engine that DOCKER_HOST or the context names, by the best client on PATH."""
    if buildkit is None:
        buildkit = os.environ.get("DOCKER_BUILDKIT", "").lower() not in ("0", "f", "false")
    classic = None
    for client, versions in answering_clients():
        if not buildkit or _drives_buildkit(client, versions):
            return Docker(client, versions, buildkit=buildkit)
        classic = classic or Docker(client, versions, buildkit=False)
    assert classic
    return classic


def answering_clients() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each client on PATH that reaches the engine. Raises if none does."""
    refusals, answered = [], False
    for client in _clients():
        result = process.run([client, "version", "--format", "{{json .}}"], timeout=ANSWER_SECONDS)
        versions = _versions(result)
        if versions is None:
            refusals.append(failures.last_line(result.stderr))
            if result.status == process.TIMED_OUT:
                break
        else:
            answered = True
            yield client, versions
    if not answered:
        raise _unreachable(refusals[0] if refusals else None)


def has_buildx(client: str) -> bool:
    return process.run([client, "buildx", "version"]).status == 0


def _is_from_scratch(build: Build) -> bool:
    """Whether the last stage descends from `scratch`, and so from no image with a CPU type."""
    return stages.root_of_last(stages.read_stages(build)) == "scratch"


def _cached_stages(build: Build) -> dict[str, str | None]:
    """Return the stages that an inline cache needs, by their tags. None is the last one."""
    names = [stage.name for stage in stages.read_stages(build)[:-1] if stage.runs]
    tags = {f"{STAGE_TAG_PREFIX}stage-{name}": name for name in names}
    return {**tags, f"{STAGE_TAG_PREFIX}image": None}


def _clients() -> list[str]:
    found = (shutil.which("docker", path=folder) for folder in os.get_exec_path() if folder)
    distinct: dict[str, str] = {}
    for client in filter(None, found):
        distinct.setdefault(os.path.realpath(client), client)
    return list(distinct.values())


def _versions(result: process.Result) -> dict[str, Any] | None:
    """Return both versions if a Docker daemon answered, and not Podman's `docker` command."""
    try:
        versions: dict[str, Any] = json.loads(result.stdout)
        return versions if result.status == 0 and versions["Server"]["Arch"] else None
    except (ValueError, KeyError, TypeError):
        return None


def _version(side: dict[str, Any]) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", side["Version"])[:2])


def _drives_buildkit(client: str, versions: dict[str, Any]) -> bool:
    client_version = _version(versions["Client"])
    if min(client_version, _version(versions["Server"])) < _OLDEST_WITH_MOUNTS:
        return False
    return client_version < _FIRST_TO_NEED_BUILDX or has_buildx(client)


def _unreachable(reason: str | None) -> MissingError:
    if reason is None:
        message, remedy = "docker is not installed", "Install Docker."
    elif "permission denied" in reason.lower():
        message = f"you have no permission to use Docker's socket: {reason}"
        remedy = "Run `sudo usermod -aG docker $USER` and log in again."
    else:
        message = f"docker does not answer: {reason}"
        remedy = "Start it (`sudo systemctl start docker`); check DOCKER_HOST and `docker context`."
    return MissingError(message, remedy, fault="no-engine")
