"""`builder model parity`: holds a server to a reference, stage by stage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from builder.faults.catalogue import finding
from builder.faults.report import Check, Finding, Report
from builder.model.parity import numerics
from builder.model.parity.prompt_stages import check_plain_text, explain
from builder.model.parity.reference import RecordedCase, Reference
from builder.model.parity.sampling import check_sampling
from builder.model.parity.server import RefusedError, Scores, ServerClient

_STAGE_OF = {
    "parity-request-refused": "requests",
    "parity-template": "template",
    "parity-double-bos": "template",
    "parity-tokenizer": "tokenizer",
    "parity-tokenizer-adds-bos": "tokenizer",
    "parity-image-size": "image size",
}


@dataclass
class _Trial:
    case: RecordedCase
    findings: list[Finding] = field(default_factory=list)
    served_ids: list[int] | None = None
    scores: Scores | None = None
    """On the reference's own tokens, if the server could be made to read them."""

    @property
    def difference(self) -> numerics.LogprobDifference | None:
        if self.scores is None:
            return None
        return numerics.difference(self.case, self.case.logprobs, self.scores)

    def as_json(self) -> dict[str, Any]:
        difference = self.difference
        return {
            "name": self.case.name,
            "same_tokens": self.served_ids == self.case.prompt_ids,
            "logprobs": asdict(difference) if difference else None,
        }


def compare(
    reference: Reference,
    server: ServerClient,
    step: Callable[[str], None],
    *,
    dtype: str | None = None,
    tolerance: float | None = None,
) -> Report:
    trials = []
    for number, case in enumerate(reference.cases, 1):
        step(f"Asking prompt {number} of {len(reference.cases)}")
        trials.append(_try(reference, case, server))
    checks = _prompt_checks(reference, trials, server)
    step("Trying the sampling defaults")
    checks.append(check_sampling(reference, server))

    dtype = dtype or numerics.served_dtype(reference, [t.scores for t in trials if t.scores])
    limit = numerics.tolerance_for(reference.dtype, dtype)
    if tolerance is not None:
        limit = numerics.Tolerance("--tolerance", tolerance, tolerance / 5)
    checks.append(_numerics_check(reference, trials, limit))
    fields = {
        "model": reference.model,
        "url": server.url,
        "served_name": server.name,
        "stage": next((check.name for check in checks if check.status == "failed"), None),
        "server_dtype": dtype,
        "tolerance": {"largest": limit.largest, "mean": limit.mean},
        "prompts": [trial.as_json() for trial in trials],
    }
    return Report(tuple(map(_folded, checks)), fields=fields)


def _try(reference: Reference, case: RecordedCase, server: ServerClient) -> _Trial:
    tokens = max(len(case.answer_ids), 1)
    try:
        scores = server.chat_scores(case.request, tokens)
    except RefusedError as error:
        return _Trial(case, [finding("parity-request-refused", case.name, f"refused, {error}")])
    trial = _Trial(case, explain(reference, case, scores.prompt_ids, server), scores.prompt_ids)
    if scores.prompt_ids == case.prompt_ids:
        trial.scores = scores
    elif not case.pictures:
        with suppress(RefusedError):
            trial.scores = server.token_scores(case.prompt_ids, tokens)
    return trial


def _prompt_checks(
    reference: Reference, trials: Sequence[_Trial], server: ServerClient
) -> list[Check]:
    findings = [found for trial in trials for found in trial.findings]
    try:
        findings += check_plain_text(reference, server)
        plain = ""
    except RefusedError:
        plain = "; plain text was not tried, as the server refuses /tokenize"

    def stage(name: str, tried: Sequence[_Trial], more: str = "", if_none: str = "") -> Check:
        own = tuple(found for found in findings if _STAGE_OF[found.id] == name)
        good = sum(all(found not in own for found in trial.findings) for trial in tried)
        reason = f"{good} of {len(tried)} prompts agree{more}"
        return Check(name, reason if tried else if_none or "no prompt was answered", own, not tried)

    answered = [trial for trial in trials if trial.served_ids is not None]
    pictured = [trial for trial in answered if trial.case.pictures]
    counts = ", ".join(f"{trial.case.image_tokens:,}" for trial in pictured[:8])
    return [
        replace(stage("requests", trials), reason=f"{len(answered)} of {len(trials)} answered"),
        stage("template", answered),
        stage("tokenizer", answered, plain),
        stage("image size", pictured, f"; {counts} image tokens", "no picture was compared"),
    ]


def _numerics_check(
    reference: Reference, trials: Sequence[_Trial], limit: numerics.Tolerance
) -> Check:
    measured = [difference for trial in trials if (difference := trial.difference)]
    findings: list[Finding] = []
    for trial in trials:
        if trial.scores and trial.difference:
            findings += numerics.judge(reference, trial.case, trial.scores, limit)
        elif trial.scores:
            message = "the server returns no logprobs, so nothing was compared"
            findings.append(finding("parity-no-logprobs", trial.case.name, message))
    if not measured:
        return Check("numerics", "no logprobs on the same tokens", tuple(findings), skipped=True)
    reason = (
        f"{sum(each.tokens for each in measured):,} logprobs of {len(measured)} of {len(trials)} "
        f"prompts differ by up to {max(each.largest for each in measured):.2g}; "
        f"{limit.name} allows {limit.largest:g}"
    )
    return Check("numerics", reason, tuple(findings))


def _folded(check: Check) -> Check:
    """One cause shows in many prompts. It is told once, with the others' names."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for found in check.findings:
        groups.setdefault((found.id, found.severity), []).append(found)
    folded = []
    for first, *rest in groups.values():
        if any(found.where == first.where for found in rest):
            folded += [first, *rest]
            continue
        names = [found.where for found in rest[:5]] + ["..."] * (len(rest) > 5)
        also = f". Also in: {', '.join(names)}" if rest else ""
        folded.append(replace(first, message=first.message + also))
    return replace(check, findings=tuple(folded))
