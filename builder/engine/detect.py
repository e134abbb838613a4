"""Finds the engine to use."""

from __future__ import annotations

import os
from collections.abc import Callable

from builder.engine import buildx, docker, podman
from builder.engine.protocol import Engine
from builder.errors import InputError, MissingError

_ENGINES: dict[str, Callable[[], Engine]] = {"docker": docker.connect, "podman": podman.connect}


def find_engine(name: str | None = None, *, builder: str | None = None) -> Engine:
    """Connect to the named engine, else that of BUILDER_ENGINE, else the first that answers.

    `builder` names a buildx builder, which then does the engine's builds.
    """
    name = name or os.environ.get("BUILDER_ENGINE")
    if builder:
        if name not in (None, "", "docker"):
            message = f"a buildx builder works with Docker, and the engine is {name}"
            raise InputError(message, "Drop it, or pass `--engine docker`.", where="--builder")
        return buildx.connect(builder)
    # Whoever points at a Docker engine does not want the image to turn up in Podman.
    if not name and (os.environ.get("DOCKER_HOST") or os.environ.get("DOCKER_CONTEXT")):
        name = "docker"
    if not name and (os.environ.get("CONTAINER_HOST") or os.environ.get("CONTAINER_CONNECTION")):
        name = "podman"
    if name:
        if name not in _ENGINES:
            raise InputError(f"unknown engine {name!r}", f"Choose {' or '.join(_ENGINES)}.")
        return _ENGINES[name]()
    refusals = []
    for connect in _ENGINES.values():
        try:
            return connect()
        except MissingError as refusal:
            refusals.append(refusal)
    raise MissingError(
        "no container engine answers: " + "; ".join(refusal.message for refusal in refusals),
        " Or: ".join(refusal.remedy for refusal in refusals)
        + " In a checkout of builder, `make engine` sets one up.",
        fault="no-engine",
    )
