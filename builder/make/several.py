"""`builder make` with several targets."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from builder.errors import (
    BuilderError,
    CheckFailedError,
    InputError,
    StepFailedError,
    from_os_error,
)
from builder.faults.failed_step import findings_of
from builder.faults.report import Report
from builder.make.options import TARGET_MARK, MakeOptions
from builder.make.result import MakeResult
from builder.make.steps import make
from builder.progress import Progress
from builder.recipe.targets import Target


@dataclass(frozen=True)
class TargetResult:
    """How one of several targets ended."""

    target: str
    outcome: MakeResult | BuilderError
    seconds: float

    @property
    def exit_status(self) -> int:
        """What `make` of this target alone would have ended with."""
        if isinstance(self.outcome, BuilderError):
            return self.outcome.exit_status
        return 0 if self.outcome.ok else CheckFailedError.exit_status

    @property
    def state(self) -> str:
        if isinstance(self.outcome, BuilderError):
            return "failed"
        if not self.outcome.ok:
            return "refused"
        if self.outcome.pushed:
            return "pushed" if self.outcome.pushed.uploaded else "in-registry"
        return "built" if self.outcome.built else "unchanged"

    def as_report(self) -> Report:
        """Return what `make` of this target alone would have reported."""
        if isinstance(self.outcome, MakeResult):
            return self.outcome.as_report()
        report = Report(other_findings=findings_of(self.outcome))
        if isinstance(self.outcome, StepFailedError) and self.outcome.log_tail:
            return report.with_fields(log_tail=self.outcome.log_tail)
        return report


def make_each(
    targets: Sequence[Target], options: MakeOptions, progress: Progress
) -> Iterator[TargetResult]:
    """Make the targets in turn, and yield each result. A failure stops no other target."""
    for number, (target, own) in enumerate(_share_options(targets, options), 1):
        progress.step(f"Target {number} of {len(targets)}: {target.name}")
        start = time.monotonic()
        outcome: MakeResult | BuilderError
        try:
            outcome = make(target, own, progress)
        except BuilderError as error:
            outcome = error
        except OSError as error:
            outcome = from_os_error(error)
        yield TargetResult(target.name, outcome, time.monotonic() - start)


def summarise(results: Sequence[TargetResult]) -> Report:
    """Return one report with the findings of all targets, and each one's own document."""
    documents = [
        {
            **result.as_report().as_json(),
            "target": result.target,
            "result": result.state,
            "exit_status": result.exit_status,
            "seconds": round(result.seconds, 1),
        }
        for result in results
    ]
    findings = tuple(
        replace(finding, where=": ".join(filter(None, (result.target, finding.where))))
        for result in results
        for finding in result.as_report().findings
    )
    return Report(other_findings=findings, fields={"targets": documents})


def _share_options(
    targets: Sequence[Target], options: MakeOptions
) -> list[tuple[Target, MakeOptions]]:
    """Give each target its own options: `--sdk` and `--export` only if it can use them."""
    if len(targets) > 1 and options.tag and TARGET_MARK not in options.tag:
        remedy = f"Put {TARGET_MARK} in it, as in `--tag 'serve-{TARGET_MARK}:1'`."
        raise InputError("several targets cannot share one name", remedy, where="--tag")
    if options.sdk and not any(target.recipe.build_sdk for target in targets):
        raise InputError("no target compiles against an SDK", "Drop the flag.", where="--sdk")
    if options.export and not any(target.recipe.export for target in targets):
        raise InputError("no target has programs to export", "Drop the flag.", where="--export")

    def own(target: Target) -> MakeOptions:
        export = options.export / target.slug if options.export and target.recipe.export else None
        sdk = options.sdk if target.recipe.build_sdk else None
        return replace(options, tag=options.tag_for(target), sdk=sdk, export=export)

    return [(target, own(target)) for target in targets]
