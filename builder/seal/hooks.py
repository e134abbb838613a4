"""Checks that the JIT guard attached every hook that a seal's proof depends on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from builder.faults.report import Finding


def find_missing_hooks(events: Iterable[Mapping[str, object]]) -> list[Finding]:
    """Returns an error for each required hook that the compile log reports as not attached."""
    missing = {
        (str(event["hook"]), str(event["library"]))
        for event in events
        if event["event"] == "hook" and event["required"] and not event["attached"]
    }
    return [
        Finding(
            "jit-hook-missing",
            "error",
            hook,
            f"{library} does not have this function, so the JIT guard cannot hook it and a "
            "proof could miss a compile",
            "Update builder, or pin a release of that package that this builder supports.",
        )
        for hook, library in sorted(missing)
    ]
