"""What the Docker and Podman command lines have in common."""

from __future__ import annotations

import io
import json
import os
import shutil
import signal
import tarfile
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from builder import process
from builder.engine import failures
from builder.engine.build_log import BuildLog, plain
from builder.engine.protocol import Build, Container, File, Image
from builder.errors import BuilderError, InputError, MissingError

ANSWER_SECONDS = 30
"""How long an engine may take to say that it is there."""
_NO_IMAGE = ("no such image", "image not known", "no such object")
_NO_FILE = ("no such file", "could not find the file", "no such container:path", "not a directory")
_ENGINE_FAILED = 125


class EngineClient(ABC):
    """An engine driven through its own client, so that the user's settings for it all apply."""

    name: str
    has_mounts: bool
    platform: str
    builder: str | None = None
    _listing_flags: tuple[str, ...] = ()
    _insecure_flags: tuple[str, ...] = ()
    _copy_flags: tuple[str, ...] = ()
    _stops_a_build = signal.SIGTERM

    def __init__(self, command: Sequence[str]) -> None:
        self.command = tuple(command)

    @abstractmethod
    def _build_flags(self, build: Build, scratch: Path) -> list[str]:
        """Return the engine's own build flags. `scratch` lasts as long as the build."""

    @abstractmethod
    def _build_log(self, on_step: Callable[[str], None]) -> BuildLog: ...

    @abstractmethod
    def _create_flags(self) -> list[str]: ...

    @abstractmethod
    def _store(self) -> Path | None:
        """Return the directory of the engine's images, if it is on this machine."""

    @abstractmethod
    def _has_selinux(self) -> bool: ...

    @property
    @abstractmethod
    def _default_network(self) -> str:
        """The network that reaches the outside."""

    def _build_command(self) -> list[str]:
        return ["build"]

    def _build_network(self) -> str:
        return self.network()

    def _built(self, reported_id: str, scratch: Path) -> Image:
        return self.existing(reported_id)

    def _build_lost(self) -> MissingError | None:
        return self._lost()

    def _build_environment(self) -> Mapping[str, str]:
        return {}

    def _tidying(self, scratch: Path) -> AbstractContextManager[None]:
        """Removes what an interrupted build leaves behind."""
        return nullcontext()

    def free_bytes(self) -> int | None:
        store = self._store()
        try:
            return shutil.disk_usage(store).free if store else None
        except OSError:
            return None

    def inspect(self, reference: str) -> Image | None:
        result = self.call("image", "inspect", "--", reference)
        if result.status == 0:
            return _image(json.loads(result.stdout)[0])
        if _mentions(result, _NO_IMAGE):
            return None
        raise self._error(f"inspecting {reference}", result.stderr)

    def existing(self, reference: str) -> Image:
        if image := self.inspect(reference):
            return image
        remedy = "Build, load or pull it first, or name the engine that has it with `--engine`."
        raise MissingError(f"{self.name} has no such image", remedy, where=reference)

    def images(self) -> list[Image]:
        flags = ["--quiet", "--no-trunc", *self._listing_flags]
        ids = self._require("listing images", "images", *flags).stdout.split()
        # The status is not read, since an image may have been removed in between.
        described = self.call("image", "inspect", *dict.fromkeys(ids)).stdout if ids else ""
        entries = json.loads(described or "[]")
        steps = {entry.get("Parent") for entry in entries}
        images = map(_image, entries)
        return [each for each in images if each.tags or each.repo_digests or each.id not in steps]

    def history(self, image: str) -> list[str]:
        flags = ["--no-trunc", "--format", "{{json .CreatedBy}}"]
        said = self._require(f"reading the history of {image}", "history", *flags, "--", image)
        steps = [json.loads(line) for line in said.stdout.split("\n") if line.strip()]
        return [step.removeprefix("/bin/sh -c #(nop)").strip() for step in reversed(steps)]

    def images_in_use(self) -> set[str]:
        ids = self._require("listing containers", "ps", "--all", "--quiet").stdout.split()
        # The status is not read, since a container may have been removed in between.
        said = self.call("container", "inspect", "--format={{.Image}}", *ids).stdout if ids else ""
        return {"sha256:" + each.removeprefix("sha256:") for each in said.split()}

    def build_cache(self, sign: str) -> dict[str, int]:
        return {}  # Only BuildKit keeps steps apart from the images.

    def prune_build_cache(self, entries: Collection[str]) -> None:
        if entries:
            flags = ["--force", f"--filter=id={'|'.join(entries)}"]
            self._require("pruning its build cache", "builder", "prune", *flags)

    def pull(self, reference: str, platform: str | None = None, *, insecure: bool = False) -> Image:
        flags = ["--platform", platform] if platform else []
        flags += self._insecure_flags if insecure else ()
        result = self.call("pull", "--quiet", *flags, "--", reference)
        if result.status:
            refusal = failures.pull_failed(reference, failures.last_line(result.stderr))
            raise self._error(f"pulling {reference}", result.stderr, refusal)
        return self.existing(reference)

    def save(self, image: str) -> AbstractContextManager[IO[bytes]]:
        command = [*self.command, "save", "--", image]
        return process.reading(command, lambda said: self._error(f"saving {image}", said))

    @contextmanager
    def export(self, image: str) -> Iterator[IO[bytes]]:
        doing = f"reading the files of {image}"
        with self._unstarted(image, doing) as name:
            command = [*self.command, "export", name]
            with process.reading(command, lambda said: self._error(doing, said)) as stream:
                yield stream

    def load(self, archive: Path) -> None:
        result = self.call("load", "--quiet", "--input", archive.resolve())
        if result.status:
            raise self._error(f"loading {archive}", result.stdout + result.stderr)

    def build(self, build: Build, on_step: Callable[[str], None]) -> Image:
        build.log.parent.mkdir(parents=True, exist_ok=True)
        build.log.write_bytes(b"")
        return self._on_platform(self._build_once(build, on_step), build)

    def _build_once(
        self, build: Build, on_step: Callable[[str], None], more_flags: Sequence[str] = ()
    ) -> Image:
        flags = ["--network", "none" if build.offline else self._build_network(), *more_flags]
        flags += [f"--label={name}={value}" for name, value in build.labels.items()]
        flags += ["--no-cache"] if build.no_cache else []
        flags += [f"--file={build.dockerfile.resolve()}"] if build.dockerfile else []
        flags += [f"--target={build.target}"] if build.target else []
        flags += [f"--build-arg={name}={value}" for name, value in build.args.items()]
        flags += [f"--build-arg={name}" for name in build.proxies]
        steps = self._build_log(on_step)
        with (
            process.scratch_folder() as scratch,
            self._tidying(scratch),
            build.log.open("a", encoding="utf-8", buffering=1) as log,
        ):
            flags += self._build_flags(build, scratch)
            for name, source in build.secrets.items():
                # The flag splits at commas, so the user's path cannot go into it.
                link = Path(scratch, f"secret-{name}")
                link.symlink_to(source.resolve())
                flags.append(f"--secret=id={name},src={link}")

            def on_line(line: str) -> None:
                line = plain(line)
                log.write(line + "\n")
                steps.feed(line)
                if build.on_line:
                    build.on_line(line)

            id_file = Path(scratch, "id")
            flags += ["--iidfile", str(id_file)]
            status = process.stream(
                [*self.command, *self._build_command(), *flags, build.context.resolve()],
                on_line,
                env={**build.proxies, **self._build_environment()},
                hidden=build.hidden,
                stop=self._stops_a_build,
            )
            # Podman exits with 0 when something else terminates it.
            if status == 0 and id_file.exists():
                return self._built(id_file.read_text().strip(), scratch)
        raise self._build_lost() or failures.build_failed(self.name, steps.failed_step(), build)

    def run(self, container: Container) -> process.Result:
        program, *arguments = container.command
        flags = ["--network", self.network() if container.network else "none"]
        flags += ["--interactive"] if container.stdin is not None else []
        flags += ["--user", container.user] if container.user else []
        flags += [f"--env={name}={value}" for name, value in container.env.items()]
        if container.read_only:
            flags += ["--read-only", "--tmpfs", "/tmp:exec,mode=1777"]
        mounts = any(flag.startswith("--mount") for flag in container.flags)
        flags += self.container_flags() if mounts else self._create_flags()
        flags += [*container.flags, "--entrypoint", program]
        # A first process ignores a forwarded SIGTERM, and the client would go on waiting.
        start = ["--sig-proxy=false", *flags, "--", container.image, *arguments]
        running = self.container("run", *start, stdin=container.stdin, timeout=container.timeout)
        with running as (name, result):
            # The command itself may exit with the status that the client keeps for itself.
            if result.status == _ENGINE_FAILED and not self._has_started(name):
                raise self._error(f"starting a container of {container.image}", result.stderr)
        if result.status and (lost := self._lost()):
            raise lost
        return result

    def read_file(self, image: str, path: str) -> bytes | None:
        return found.content if (found := self.file(image, path)) else None

    @contextmanager
    def _unstarted(self, image: str, doing: str) -> Iterator[str]:
        flags = ["--network", "none", *self._create_flags(), "--entrypoint", "/never-run"]
        with self.container("create", *flags, "--", image) as (name, created):
            if created.status:
                raise self._error(doing, created.stderr)
            yield name

    def copy_out(self, image: str, folder: str, destination: Path) -> None:
        doing = f"copying {folder} from {image}"
        with self._unstarted(image, doing) as name:
            self._require(doing, "cp", f"{name}:{folder}/.", destination.resolve())

    def file(self, image: str, path: str) -> File | None:
        doing = f"reading {path} from {image}"
        with self._unstarted(image, doing) as name:
            result = self.call("cp", *self._copy_flags, f"{name}:{path}", "-")
        if result.status:
            if _mentions(result, _NO_FILE):
                return None
            raise self._error(doing, result.stderr)
        with tarfile.open(fileobj=io.BytesIO(result.raw_stdout)) as archive:
            member = archive.next()
            content = archive.extractfile(member) if member and member.isfile() else None
            return File(content.read(), member.mode, member.uid) if member and content else None

    def tag(self, image: str, reference: str) -> None:
        self._require(f"tagging {reference}", "tag", "--", image, reference)

    def remove(self, reference: str) -> None:
        result = self.call("rmi", "--", reference)
        if result.status and not _mentions(result, _NO_IMAGE):
            raise self._error(f"removing {reference}", result.stderr)

    def _on_platform(self, image: Image, build: Build) -> Image:
        if image.platform != build.platform:
            raise InputError(
                f"the image came out for {image.platform}, not for {build.platform}",
                f"Use a base for {build.platform}.",
                fault="wrong-cpu-arch",
            )
        return image

    def _upload(self, reference: str, *arguments: str) -> str:
        """Runs the client's `push`, and returns what it said."""
        result = self.call("push", *arguments)
        if result.status:
            raise self._lost() or failures.push_failed(reference, failures.last_line(result.stderr))
        return result.stdout + result.stderr

    def container_flags(self) -> list[str]:
        return [*self._create_flags(), *self._mount_flags()]

    def unknown_user_flags(self) -> list[str]:
        return []

    def _mount_flags(self) -> list[str]:
        # The other way, `:z`, would relabel the user's files for good.
        return ["--security-opt=label=disable"] if self._has_selinux() else []

    def network(self) -> str:
        return os.environ.get("BUILDER_NETWORK") or self._default_network

    def call(
        self, *arguments: str | Path, stdin: bytes | None = None, timeout: float | None = None
    ) -> process.Result:
        return process.run([*self.command, *arguments], stdin=stdin, timeout=timeout)

    def _require(self, doing: str, *arguments: str | Path) -> process.Result:
        result = self.call(*arguments)
        if result.status:
            raise self._error(doing, result.stderr)
        return result

    def _has_started(self, container: str) -> bool:
        state = self.call("container", "inspect", "--format", "{{.State.Status}}", container)
        return state.stdout.strip() in ("exited", "stopped")

    @contextmanager
    def container(
        self, verb: str, *arguments: str, stdin: bytes | None = None, timeout: float | None = None
    ) -> Iterator[tuple[str, process.Result]]:
        name = f"builder-{uuid.uuid4().hex[:16]}"
        with process.cleaning_up([*self.command, "rm", "--force", "--volumes", name]):
            yield name, self.call(verb, "--name", name, *arguments, stdin=stdin, timeout=timeout)

    def _lost(self) -> MissingError | None:
        result = self.call("ps", "--quiet", timeout=ANSWER_SECONDS)
        if result.status == 0:
            return None
        return failures.engine_lost(self.name, failures.last_line(result.stderr))

    def _error(self, doing: str, said: str, otherwise: BuilderError | None = None) -> BuilderError:
        reason = failures.last_line(said)
        if failures.is_disk_full(said):
            return failures.disk_full(self.name, doing)
        if "invalid reference format" in said or "must be lowercase" in said:
            return InputError(
                f"{self.name} refused a name while {doing}: {reason}",
                "Write an image as [HOST/]NAME[:TAG][@DIGEST], with NAME in lower case.",
            )
        absent = any(sign in said.lower() for sign in _NO_IMAGE)
        remedy = "Build, pull or load the image first." if absent else "Fix that, and try again."
        failed = MissingError(f"{self.name} failed while {doing}: {reason}", remedy)
        return self._lost() or otherwise or failed


def _mentions(result: process.Result, signs: Sequence[str]) -> bool:
    return any(sign in result.stderr.lower() for sign in signs)


def _image(described: dict[str, Any]) -> Image:
    config = described.get("Config") or {}
    variables = (variable.partition("=") for variable in config.get("Env") or ())
    return Image(
        id="sha256:" + described["Id"].removeprefix("sha256:"),
        platform=f"{described['Os']}/{described['Architecture']}",
        size=described["Size"],
        repo_digests=tuple(described.get("RepoDigests") or ()),
        layers=tuple(described["RootFS"].get("Layers") or ()),
        labels=config.get("Labels") or {},
        env={name: value for name, _, value in variables},
        entrypoint=tuple(config.get("Entrypoint") or ()),
        command=tuple(config.get("Cmd") or ()),
        user=config.get("User") or "",
        tags=tuple(described.get("RepoTags") or ()),
        created=described.get("Created") or "",
        other_settings={
            "workdir": config.get("WorkingDir") or None,
            "ports": sorted(config.get("ExposedPorts") or ()),
            "volumes": sorted(config.get("Volumes") or ()),
            "stop_signal": config.get("StopSignal") or None,
            "shell": config.get("Shell"),
            "on_build": config.get("OnBuild"),
            # Podman reports it beside the config.
            "health_check": config.get("Healthcheck") or described.get("Healthcheck"),
        },
    )
