"""Targets as the jobs of a CI system, or as a file for `docker buildx bake`."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml

from builder.recipe.targets import Target


@dataclass(frozen=True)
class MatrixJob:
    """The CI job that builds one target."""

    target: str
    """What `--target` takes."""
    name: str
    """As an image's name holds it."""
    accelerator: str
    platform: str
    disk_gb: float

    @classmethod
    def of(cls, given: str, target: Target) -> MatrixJob:
        recipe = target.recipe
        disk = float(recipe.host.build_disk_gb)
        return cls(given, target.slug, recipe.accelerator.kind, recipe.platform, disk)


def github(jobs: Sequence[MatrixJob]) -> str:
    """Format a value for `strategy.matrix`, on one line as GITHUB_OUTPUT needs it."""
    return json.dumps({"include": [asdict(job) for job in jobs]}, separators=(",", ":"))


def gitlab(jobs: Sequence[MatrixJob], template: str | None, make_flags: Sequence[str] = ()) -> str:
    """Format a child pipeline whose jobs extend `.make`, which `template` may define."""
    # Without a rule, a merge request's child pipeline would have no jobs.
    pipeline: dict[str, Any] = {"workflow": {"rules": [{"when": "always"}]}}
    if template:
        pipeline["include"] = [{"local": template}]
    else:
        script = " ".join(['builder make --target "$TARGET"', *map(shlex.quote, make_flags)])
        pipeline[".make"] = {"script": [script]}
    for job in jobs:
        variables = {
            "TARGET": job.target.replace("$", "$$"),
            "TARGET_NAME": job.name,
            "TARGET_ACCELERATOR": job.accelerator,
            "TARGET_PLATFORM": job.platform,
            "TARGET_DISK_GB": f"{job.disk_gb:g}",
        }
        pipeline[f"make {job.name}"] = {"extends": ".make", "variables": variables}
    if not jobs:  # GitLab fails a pipeline that has none.
        pipeline["nothing to make"] = {"script": ["echo No target has changed."]}
    return yaml.safe_dump(pipeline, sort_keys=False).rstrip("\n")


def bake(jobs: Sequence[MatrixJob], contexts: Path) -> str:
    """Format a bake file for the contexts that `builder render` writes to `contexts/NAME`."""
    targets = {
        job.name: {
            # Bake reads JSON strings as HCL templates.
            "context": re.sub(r"([$%])\{", r"\1\1{", (contexts / job.name).as_posix()),
            "platforms": [job.platform],
            "tags": [f"builder-{job.name}:unverified"],
        }
        for job in jobs
    }
    if "default" in targets:  # The group has that name.
        targets["default_"] = targets.pop("default")
    group = {"default": {"targets": list(targets)}}
    return json.dumps({"group": group, "target": targets}, indent=2)
