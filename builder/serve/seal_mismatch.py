"""Reports how a start differs from the one that an image was sealed for."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from builder.engine.protocol import Engine
from builder.faults.report import Finding
from builder.image.agent import call_agent
from builder.serve.servable import Servable

_GUARD_LINE = re.compile(r"^builder: (this image was sealed for .*?)\. (.*)$", re.MULTILINE)


def mismatches_in_log(log: str, name: str) -> list[Finding]:
    """Return a finding for each mismatch that the guard of the image `name` has logged."""
    lines = dict.fromkeys(_GUARD_LINE.findall(log))
    return [Finding("seal-mismatch", "warning", name, message, fix) for message, fix in lines]


def predict_mismatches(
    engine: Engine,
    servable: Servable,
    name: str,
    arguments: Sequence[str],
    env: Mapping[str, str | None],
    *,
    compares_model: bool,
) -> list[Finding]:
    """Return the mismatches of a start with the user's `arguments` and `env`, without making it.

    The device is not compared, since the start may be meant for another host.
    """
    if not servable.is_sealed:
        return []
    command = servable.command
    known = command.redacted_arguments() if command.program else []
    request = {"action": "compare", "arguments": known, "added": list(arguments)}
    mounts = servable.access.only_files().flags(engine.name)
    passed_on = [f"--env={variable}" for variable, value in env.items() if value is None]
    given = {variable: value for variable, value in env.items() if value is not None}
    flags = [*mounts, *passed_on]
    answer = call_agent(engine, servable.image.id, "seal", request, env=given, flags=flags)
    mismatches = mismatches_in_log(answer["log"], name)
    return [found for found in mismatches if compares_model or "another model" not in found.message]
