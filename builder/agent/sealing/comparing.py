"""Compares a sealed image with the way in which it would be started, without starting it."""

from __future__ import annotations

import json
from pathlib import Path

from builder.agent.guard import seal
from builder.agent.guard.comparison import describe_start, find_differences
from builder.agent.guard.server import StoredProfile
from builder.agent.protocol import Json


def compare_with_seal(state: Path, arguments: list[str], added: list[str]) -> Json:
    """Return the lines that the guard would log at the start, apart from those on the device.

    Where a script starts the server, its `arguments` are not known. They are then taken to be those
    of the seal, followed by the ones that the user `added`.
    """
    record = json.loads((state / seal.RECORD).read_bytes())
    server = StoredProfile.stored(state)
    start = describe_start(server, record, arguments or [*record["arguments"], *added])
    found = find_differences(server, record, start)
    lines = [each for each in found if not each.subject.startswith("another device")]
    return {"log": "".join(f"builder: this image was sealed for {line}\n" for line in lines)}
