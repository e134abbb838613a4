"""What sets Hygon's toolkit apart from AMD's."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from builder.agent.checks.plan import CheckPlan, Fault


def unfit_torch(version: str) -> str | None:
    """It runs only Hygon's builds of torch."""
    if "+rocm" in version and os.path.isdir("/opt/dtk/lib"):
        return f"{version} is AMD's build, and the image has Hygon's toolkit"
    return None


def fallbacks_first(plan: CheckPlan) -> Iterator[Fault]:
    """It has a fallback copy of the host's folder, under that name with a dot."""
    folders = plan.library_path
    for mount in plan.host_mounts:
        copies = [f for f in folders if f".{os.path.basename(mount)}" in Path(f).parts]
        of_host = [f for f in folders if Path(f).is_relative_to(mount)]
        if copies and (not of_host or folders.index(copies[0]) < folders.index(of_host[0])):
            message = f"{copies[0]} wins over the libraries that the host mounts at {mount}"
            fix = f"Put the library folders of {mount} first in LD_LIBRARY_PATH."
            yield Fault("dtk-wrong-env", "LD_LIBRARY_PATH", message, fix, "warning")
