"""What a command found: the one shape behind tables, `--json` and the exit status."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

JSON_SCHEMA = 1

Severity = Literal["error", "warning", "info"]
Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Finding:
    id: str
    severity: Severity
    where: str
    message: str
    fix: str
    inherited: bool = False
    """The untouched base has this fault too, so it is only a warning."""
    waived: str = ""
    """The recipe's reason for accepting this fault, which then is only information."""


@dataclass(frozen=True)
class Check:
    name: str
    reason: str
    """What was seen, or why nothing could be."""
    findings: tuple[Finding, ...] = ()
    skipped: bool = False

    @property
    def status(self) -> Status:
        if any(finding.severity == "error" for finding in self.findings):
            return "failed"
        return "skipped" if self.skipped else "passed"


@dataclass(frozen=True)
class Outcome:
    """The checks and findings of a job. Its subclasses add what the job produced."""

    checks: tuple[Check, ...] = ()
    other_findings: tuple[Finding, ...] = ()
    """Findings that belong to no check."""

    @property
    def findings(self) -> list[Finding]:
        found = [*self.other_findings, *(f for check in self.checks for f in check.findings)]
        return sorted(found, key=lambda f: ("error", "warning", "info").index(f.severity))

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


@dataclass(frozen=True)
class Report(Outcome):
    """An outcome in the form in which a command prints it."""

    fields: Mapping[str, Any] = field(default_factory=dict)
    """The command's own additions to the JSON document."""

    def with_fields(self, **fields: Any) -> Report:
        return replace(self, fields={**self.fields, **fields})

    def as_json(self) -> dict[str, Any]:
        document = {"schema": JSON_SCHEMA, "ok": self.ok, **self.fields}
        document["findings"] = [asdict(finding) for finding in self.findings]
        if self.checks:
            document["checks"] = [
                {
                    "name": check.name,
                    "status": check.status,
                    "reason": check.reason,
                    "findings": list(dict.fromkeys(finding.id for finding in check.findings)),
                }
                for check in self.checks
            ]
        return document
