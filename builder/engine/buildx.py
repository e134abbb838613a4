"""Docker with a buildx builder beside it: in a container, on another machine or in Kubernetes."""

from __future__ import annotations

import os
import re
from typing import Any

from builder import process
from builder.engine import failures
from builder.engine.client import ANSWER_SECONDS
from builder.engine.docker import Docker, answering_clients, has_buildx
from builder.errors import InputError, MissingError

# A builder may first have to pull its image, or wait for a pod.
_START_SECONDS = 600


class Buildx(Docker):
    """The builder builds, and hands the image to the engine, where it is verified."""

    def __init__(self, client: str, versions: dict[str, Any], builder: str) -> None:
        super().__init__(client, versions, buildkit=True)
        self.builder = builder

    @property
    def _uses_buildx(self) -> bool:
        return True

    def _build_command(self) -> list[str]:
        return ["buildx", "build", f"--builder={self.builder}", "--load"]

    def _build_network(self) -> str:
        return os.environ.get("BUILDER_NETWORK") or "default"

    def _exports_cache(self) -> bool:
        return True

    def _build_lost(self) -> MissingError | None:
        assert self.builder
        reason = _find_problem(_inspect(self.command[0], self.builder))
        return self._lost() or (_unreachable(self.builder, reason) if reason else None)


def connect(builder: str) -> Docker:
    found = next((each for each in answering_clients() if has_buildx(each[0])), None)
    if found is None:
        raise MissingError(
            "docker has no buildx plugin",
            "Install it (the package docker-buildx-plugin or docker-buildx), or drop the flag.",
            where="--builder",
        )
    client, versions = found
    described = _inspect(client, builder, "--bootstrap", timeout=_START_SECONDS)
    if re.search(r"no builder .* found", described.stderr):
        remedy = "Choose one from `docker buildx ls`, or create it with `docker buildx create`."
        raise InputError(f"there is no builder {builder!r}", remedy, where="--builder")
    if reason := _find_problem(described):
        raise _unreachable(builder, reason)
    if re.search(r"^Driver:\s+docker$", described.stdout, re.MULTILINE):
        if builder != process.run([client, "context", "show"]).stdout.strip():
            remedy = f"Set DOCKER_CONTEXT={builder} instead."
            raise InputError(f"{builder} is another Docker engine", remedy, where="--builder")
        return Docker(client, versions, buildkit=True)
    return Buildx(client, versions, builder)


def _inspect(
    client: str, builder: str, *flags: str, timeout: float = ANSWER_SECONDS
) -> process.Result:
    return process.run([client, "buildx", "inspect", *flags, "--", builder], timeout=timeout)


def _find_problem(described: process.Result) -> str | None:
    if described.status:
        return failures.last_line(described.stderr)
    if re.search(r"^Status:\s+running$", described.stdout, re.MULTILINE):
        return None
    said = re.search(r"^Error:\s+(.*)", described.stdout, re.MULTILINE)
    return said[1] if said else "none of its nodes is running"


def _unreachable(builder: str, reason: str) -> MissingError:
    return MissingError(
        f"the builder {builder} does not answer: {reason}",
        f"Fix the error that `docker buildx inspect --bootstrap {builder}` reports, and try again.",
        fault="no-engine",
    )
