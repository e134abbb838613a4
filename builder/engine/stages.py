"""How the stages of a Dockerfile depend on each other."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from builder.engine.protocol import Build

_FROM = re.compile(r"(?im)^[ \t]*FROM +(?:--\S+ +)*(\S+)(?: +AS +(\S+))?[ \t]*$")


@dataclass(frozen=True)
class BuildStage:
    parent: str
    name: str
    """Empty for a last stage that has none."""
    runs: bool
    """Whether it has a RUN step."""


def read_stages(build: Build) -> list[BuildStage]:
    """Return the stages of a build's Dockerfile, up to the one that is built."""
    dockerfile = build.dockerfile or build.context / "Dockerfile"
    parts = _FROM.split(dockerfile.read_text(encoding="utf-8-sig", errors="replace"))[1:]
    stages = [
        BuildStage(parent, name or "", "\nRUN " in body)
        for parent, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    names = [stage.name for stage in stages]
    return stages[: names.index(build.target) + 1] if build.target in names else stages


def root_of_last(stages: Sequence[BuildStage]) -> str:
    """Return the image, or `scratch`, that the last stage descends from."""
    root = stages[-1].parent if stages else ""
    for stage in reversed(stages[:-1]):
        if stage.name == root:
            root = stage.parent
    return root
