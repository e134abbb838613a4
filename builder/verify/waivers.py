"""Applies a recipe's waivers. A waived finding stays in the report, with the reason."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TypeVar

from builder.faults.report import Finding, Outcome
from builder.recipe.schema import Waiver

_Outcome = TypeVar("_Outcome", bound=Outcome)


def waived(report: _Outcome, waivers: Sequence[Waiver]) -> _Outcome:
    """Return the outcome with the waivers applied, and a warning for each that is unused."""
    used: set[Waiver] = set()

    def apply(finding: Finding) -> Finding:
        used.update(waiver for waiver in waivers if _covers(waiver, finding))
        return waive(finding, waivers)

    checks = [replace(c, findings=tuple(map(apply, c.findings))) for c in report.checks]
    message = "no finding has this waiver's id and place"
    fix = "Correct it, or take it out of the recipe's `checks.waive`."
    unused = [
        Finding("waiver-unused", "warning", f"{waiver.id} at {waiver.where}", message, fix)
        for waiver in waivers
        if waiver not in used
    ]
    return replace(report, checks=tuple(checks), other_findings=(*report.other_findings, *unused))


def waive(finding: Finding, waivers: Sequence[Waiver]) -> Finding:
    """Return the finding as mere information if a waiver covers it."""
    fitting = [waiver for waiver in waivers if _covers(waiver, finding)]
    return replace(finding, severity="info", waived=fitting[0].reason) if fitting else finding


def _covers(waiver: Waiver, finding: Finding) -> bool:
    is_there = waiver.where == finding.where or fnmatchcase(finding.where, waiver.where)
    return waiver.id == finding.id and is_there
