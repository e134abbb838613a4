"""Podman, which builds with the Buildah inside it."""

from __future__ import annotations

import json
import re
import resource
import shutil
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from builder import process
from builder.engine import failures
from builder.engine.build_log import BuildLog, SequentialLog
from builder.engine.client import ANSWER_SECONDS, EngineClient
from builder.engine.protocol import Build, Image
from builder.errors import MissingError, StepFailedError

_HYBRID_CGROUPS = Path("/sys/fs/cgroup/unified")
_PID_MAX = Path("/proc/sys/kernel/pid_max")
# A build's working containers have no labels, but each records the build's flags.
_REMOVE_WORKING_CONTAINERS = """cd "$1" && mark=$2 && shift 2 &&
grep -l "/$mark/" *-containers/*/userdata/buildah.json | cut -d/ -f2 | xargs -r "$@" rm --force"""


class Podman(EngineClient):
    name = "podman"
    has_mounts = True
    # Podman cannot tell whether its bridge works short of trying it, and this always does.
    _default_network = "host"
    _insecure_flags = ("--tls-verify=false",)
    # On SIGTERM it exits at once, and its step runs on. SIGHUP is passed to the step.
    _stops_a_build = signal.SIGHUP

    def __init__(self, client: str, info: dict[str, Any]) -> None:
        host = info["host"]
        self._is_local = not host.get("serviceIsRemote")
        self._security = host.get("security") or {}
        self._graph_root = Path(info["store"]["graphRoot"])
        self._registries = info.get("registries") or {}
        self.platform = f"{host['os']}/{host['arch']}"
        # crun refuses a machine that mounts both versions of cgroups.
        crun_fails = host["ociRuntime"]["name"] == "crun" and _HYBRID_CGROUPS.is_dir()
        runc = shutil.which("runc") or shutil.which("runc", path="/usr/sbin")
        flags = ["--runtime", runc] if self._is_local and crun_fails and runc else []
        super().__init__([client, *flags])

    def build(self, build: Build, on_step: Callable[[str], None]) -> Image:
        try:
            return super().build(build, on_step)
        except StepFailedError as error:
            # Buildah's search of its cache trips over any image that is being removed meanwhile.
            if not re.search("checking if cached image exists.*not known", error.log_tail):
                raise
        return super().build(build, on_step)

    def push(self, image: Image, reference: str, *, insecure: bool = False) -> str:
        with process.scratch_folder() as scratch:
            digest = scratch / "digest"
            flags = [f"--digestfile={digest}", *(self._insecure_flags if insecure else ())]
            said = self._upload(reference, *flags, "--", image.id, reference)
            if not digest.exists():
                raise failures.push_failed(reference, failures.last_line(said))
            return digest.read_text().strip()

    def step_sizes(self, image: str) -> list[int]:
        doing = f"reading the history of {image}"
        said = self._require(doing, "history", "--format=json", "--", image)
        return [step["size"] for step in reversed(json.loads(said.stdout))]

    def is_insecure(self, registry: str) -> bool:
        settings = self._registries.get(registry)
        return isinstance(settings, dict) and bool(settings.get("Insecure"))

    def unknown_user_flags(self) -> list[str]:
        return ["--passwd=false"]

    def loads_onto_own_layers(self) -> bool:
        return True

    def _tidying(self, scratch: Path) -> AbstractContextManager[None]:
        remove = ["sh", "-c", _REMOVE_WORKING_CONTAINERS, "sh", str(self._graph_root), scratch.name]
        return process.cleaning_up([*remove, *self.command])

    def _store(self) -> Path | None:
        return self._graph_root if self._is_local else None

    def _has_selinux(self) -> bool:
        return bool(self._security.get("selinuxEnabled"))

    def _build_flags(self, build: Build, scratch: Path) -> list[str]:
        # The OCI format would drop SHELL and HEALTHCHECK.
        flags = ["--layers", "--force-rm", "--format=docker", "--pull=missing"]
        flags += ["--platform", build.platform] if build.platform != self.platform else []
        # No step reads this secret. It marks the working containers as those of this build.
        (scratch / "mark").touch()
        flags += [f"--secret=id=builder-mark,src={scratch / 'mark'}"]
        flags += [f"--cache-from={source}" for source in build.cache.sources]
        flags += [f"--cache-to={build.cache.destination}"] if build.cache.destination else []
        flags += self._insecure_flags if build.cache.insecure else ()
        return [*flags, *self._isolation_flags(), *self._mount_flags()]

    def _build_log(self, on_step: Callable[[str], None]) -> BuildLog:
        return SequentialLog(on_step)

    def _create_flags(self) -> list[str]:
        # As on Docker: no wait before removal, and no writable folders that nobody asked for.
        flags = ["--pull=never", "--stop-timeout=0", "--read-only-tmpfs=false"]
        return [*flags, *self._isolation_flags()]

    def _isolation_flags(self) -> list[str]:
        return ["--http-proxy=false", *_limit_flags()] if self._is_local else []


def _limit_flags() -> list[str]:
    """Return ulimits that Podman may set. Its defaults fail where root may not raise them."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    # Podman lowers its own limit on processes to the kernel's highest process id.
    processes = int(_PID_MAX.read_text())
    if (allowed := resource.getrlimit(resource.RLIMIT_NPROC)[1]) != resource.RLIM_INFINITY:
        processes = min(processes, allowed)
    return [f"--ulimit=nofile={files}:{files}", f"--ulimit=nproc={processes}:{processes}"]


def connect() -> Podman:
    client = shutil.which("podman")
    if client is None:
        raise MissingError("podman is not installed", "Install Podman.", fault="no-engine")
    result = process.run([client, "info", "--format", "json"], timeout=ANSWER_SECONDS)
    if result.status:
        raise MissingError(
            f"podman does not answer: {failures.last_line(result.stderr)}",
            "Fix the error that `podman info` reports.",
            fault="no-engine",
        )
    return Podman(client, json.loads(result.stdout))
