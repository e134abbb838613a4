"""What compiled kernels depend on in a Python environment, and how two of those differ."""

from __future__ import annotations

import hashlib
import json
import os
import platform
from collections.abc import Iterable, Mapping
from pathlib import Path

from builder.agent import facts
from builder.agent.guard.sites import SITES
from builder.agent.patching import records

# Where ROCm, DTK and CUDA state their release.
_VERSION_FILES = (".info/version*", ".dtk_version", "version.json")
_CUDA_HOME = "/usr/local/cuda"
_DIGITS = 12


def describe_dependencies(
    state: Path, server_package: str | None, toolkits: Iterable[str]
) -> dict[str, str]:
    """Return the release of each thing that kernels depend on, by its name in a sentence."""
    found = {
        "the CPU type": platform.machine(),
        "Python": platform.python_version().rpartition(".")[0],
    }
    packages = {server_package, *(name for site in SITES for name in site.packages)}
    found.update((name, version) for name, version in facts.versions().items() if name in packages)
    for patch in records.summary(state):
        if patch["files"]:  # One that was not needed has changed nothing.
            found[f"the patch {patch['id']}"] = _digest(json.dumps(patch["files"], sort_keys=True))
    for toolkit in (*toolkits, _CUDA_HOME):
        if os.path.isdir(toolkit):
            found[f"the SDK in {toolkit}"] = _describe_toolkit(Path(toolkit))
    return found


def list_differences(sealed: Mapping[str, str], here: Mapping[str, str]) -> list[str]:
    """Return a phrase for each dependency that differs."""
    return [
        f"{name} was {sealed.get(name, 'absent')} and is {here.get(name, 'absent')}"
        for name in sorted({*sealed, *here})
        if sealed.get(name) != here.get(name)
    ]


def _describe_toolkit(toolkit: Path) -> str:
    """Return the name that its link leads to, such as `dtk-25.04`, and a digest of its release."""
    files = sorted(file for pattern in _VERSION_FILES for file in toolkit.glob(pattern))
    release = "".join(file.read_text(errors="replace") for file in files if file.is_file())
    return f"{toolkit.resolve().name} ({_digest(release)})"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]
