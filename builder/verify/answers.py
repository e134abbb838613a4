"""What the agent's `check` command answers, as the host reads it."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict

from builder.faults.report import Severity
from builder.profiles.accelerator import Driver


class _Answer(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class FailedLoad(_Answer):
    """An import or a library that failed to load. The host finds out which fault that is."""

    errors: tuple[str, ...]
    """The error, and then its causes."""
    toolkit_folders: dict[str, str]
    """By error, the directory of the toolkit that has the missing library."""
    sees_mounts: bool
    """A directory that the host mounts is on the image's library path."""
    unreadable: bool | None


class ReportedFault(_Answer):
    """One fault that a check found."""

    id: str
    where: str
    message: str
    fix: str = ""
    severity: Severity = "error"
    ours: bool = False
    """The build is to blame, whatever the base is like."""
    load: FailedLoad | None = None
    version: str | None = None
    """Of the package that `where` lies in."""


class CheckAnswer(_Answer):
    """The result of one check."""

    name: str
    reason: str
    faults: tuple[ReportedFault, ...] = ()
    skipped: bool = False
    facts: dict[str, str | None] = {}
    total: int | None = None
    """How many things it tried. `reason` then says what the sound ones do."""
    untried: tuple[str, ...] = ()
    why: str = ""
    """Why those were not tried."""


class AcceleratorAnswer(_Answer):
    """The kind of card that the image was checked for."""

    name: str
    driver: Driver | None


class ChecksAnswer(_Answer):
    """The results of all checks that were asked for."""

    kind: AcceleratorAnswer
    checks: tuple[CheckAnswer, ...]

    @property
    def faults(self) -> list[ReportedFault]:
        return [fault for check in self.checks for fault in check.faults]

    def with_checks(self, *checks: CheckAnswer) -> ChecksAnswer:
        """Return the answer with `checks` added, each in the place of one with its name."""
        by_name = {check.name: check for check in (*self.checks, *checks)}
        return self.model_copy(update={"checks": tuple(by_name.values())})
