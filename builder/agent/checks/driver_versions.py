"""Which NVIDIA driver each CUDA release needs on Linux."""

from __future__ import annotations

import re

from builder.agent.facts import version_numbers
from builder.agent.protocol import Json

# The first driver branch that knows each release.
_BRANCHES = {
    (11, 0): 450,
    (11, 1): 455,
    (11, 2): 460,
    (11, 3): 465,
    (11, 4): 470,
    (11, 5): 495,
    (11, 6): 510,
    (11, 7): 515,
    (11, 8): 520,
    (12, 0): 525,
    (12, 1): 530,
    (12, 2): 535,
    (12, 3): 545,
    (12, 4): 550,
    (12, 5): 555,
    (12, 6): 560,
    (12, 8): 570,
    (12, 9): 575,
    (13, 0): 580,
    (13, 1): 590,
}


def oldest_for(cuda: str, profile: Json) -> str | None:
    """Return the oldest driver that runs a release's machine code, by the accelerator's profile.

    Within a major version, an older driver runs a later release's machine code, but not its PTX.
    """
    releases = (profile["runtime"] or {}).get("releases", {})
    release = releases.get(cuda.partition(".")[0])
    return str(release["driver"]) if release else None


def shipped_with(cuda: str) -> str | None:
    """The oldest driver that also compiles this release's PTX; None for an unknown release."""
    major, minor, *_ = (*version_numbers(cuda), 0, 0)
    branch = _BRANCHES.get((major, minor))
    return str(branch) if branch else None


def admitted_by(requirement: str) -> str | None:
    """The oldest driver that a value of NVIDIA_REQUIRE_CUDA lets a container start on."""
    floors = []
    # Spaces mean "or", and commas "and".
    for alternative in requirement.split():
        bounds = re.findall(r"(cuda|driver)>=([\d.]+)", alternative)
        needed = [shipped_with(value) if name == "cuda" else value for name, value in bounds]
        if known := [driver for driver in needed if driver]:
            floors.append(max(known, key=version_numbers))
    return min(floors, key=version_numbers, default=None)
