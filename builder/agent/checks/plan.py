"""What a check is given, and what it returns."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from builder.agent.checks.vllm_plugins import Plugin
from builder.agent.facts import TorchBuild
from builder.agent.protocol import Json


@dataclass(frozen=True)
class CheckPlan:
    state: Path
    kind: Json
    """The accelerator's profile."""
    servers: Sequence[Json]
    """The profiles of the servers that are installed."""
    packages: Mapping[str, str]
    """Installed versions, by canonical name."""
    torch: TorchBuild | None
    receipt: Json | None
    libraries: Mapping[str, Path]
    """The files that the server loads, by their names below site-packages."""
    unmatched_patterns: Sequence[str]
    imports: Sequence[str]
    image_env: Mapping[str, str]
    """The environment that an unknown user gets, without what was added for the checks."""
    plugins: Sequence[Plugin] = ()
    """The entry points that vLLM would load from a vendor's platform plugin."""
    architectures: Sequence[str] = ()
    wanted_packages: Sequence[str] = ()
    prebuild_modules: Sequence[str] = ()
    known_patches: Sequence[Json] = ()
    command: Sequence[str] = ()
    host_mounts: Sequence[str] = ()
    promised_driver: str | None = None
    references: Mapping[str, str] = field(default_factory=dict)
    """By prebuilt module, the script that compares its kernel with a CPU reference."""
    timeout: int = 300
    """Seconds for one import or load."""

    @property
    def accelerator(self) -> str:
        return str(self.kind["name"])

    @property
    def is_gpu(self) -> bool:
        """Whether torch itself drives the card, so that its code and its device can be checked."""
        return bool(self.kind["torch_version"])

    @property
    def library_path(self) -> list[str]:
        return list(filter(None, self.image_env.get("LD_LIBRARY_PATH", "").split(":")))

    def is_from_host(self, path: str) -> bool:
        return any(Path(os.path.realpath(path)).is_relative_to(mount) for mount in self.host_mounts)

    def unchecked(self, subject: str) -> CheckResult:
        """Of a check that has no code for this accelerator."""
        if self.accelerator == "cpu":
            return CheckResult("the image is not for a GPU", skipped=True)
        return CheckResult(f"builder cannot check {subject} for {self.kind['title']}", skipped=True)


@dataclass(frozen=True)
class Fault:
    id: str
    where: str
    message: str
    fix: str = ""
    """Empty for the catalogue's."""
    severity: str = "error"
    ours: bool = False
    """The build itself is to blame, whatever the base is like."""
    load: Json | None = None
    """Of a failed load, from which the host names it. `id` holds if only the device is missing."""


@dataclass(frozen=True)
class CheckResult:
    reason: str
    faults: Sequence[Fault] = ()
    skipped: bool = False
    facts: Json = field(default_factory=dict)
    """Fields for the report."""
    total: int | None = None
    """With this, `reason` says what the sound ones do, and the host counts them."""
    untried: Sequence[str] = ()
    why: str = ""
    """Why those were not tried."""
