"""Keeps the causes that hold where the server failed, and drops the others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import Template

from builder.errors import StepFailedError
from builder.faults.catalogue import catalogue
from builder.faults.diagnosis import Cause
from builder.verify.causes.conditions import Answers, evaluate, question_for
from builder.verify.causes.deployment import Deployment, Question

# Whether it must be true, then its kind and its arguments.
_Condition = tuple[bool, list[str]]


@dataclass(frozen=True)
class CheckedCauses:
    causes: list[Cause]
    dropped: list[Cause] = field(default_factory=list)
    """The `proof` of each says why."""
    unchecked: str = ""
    """Why the files could not be looked at."""


def check_causes(causes: Sequence[Cause], deployment: Deployment) -> CheckedCauses:
    """Confirm or rule out each cause by looking at the image, the container and the host."""
    questions = sorted({asked for cause in causes for asked in _questions(cause)})
    answers: Answers = {}
    unchecked = ""
    try:
        answers = deployment.look_up(questions) if questions else {}
    except StepFailedError as error:
        unchecked = error.message
    kept, dropped = [], []
    for cause in causes:
        entry = catalogue()[cause.id]
        if why := _first_met(entry.ruled_out_by, cause, deployment, answers):
            dropped.append(replace(cause, proof=why))
        elif why := _first_met(entry.proved_by, cause, deployment, answers):
            # What the server got past may be true, and still not be why the server failed.
            proved = cause.ended_process
            kept.append(replace(cause, proof=why, certain=proved, likely=cause.likely or proved))
        else:
            kept.append(cause)
    kept.sort(key=lambda cause: not cause.certain)
    if kept:
        kept[0] = replace(kept[0], likely=True)
    return CheckedCauses(kept, dropped, unchecked)


def _questions(cause: Cause) -> Iterator[Question]:
    entry = catalogue()[cause.id]
    for conditions in parse_rules([*entry.proved_by, *entry.ruled_out_by], cause.names):
        yield from filter(None, (question_for(*words) for _, words in conditions))


def _first_met(rules: Sequence[str], cause: Cause, deployment: Deployment, answers: Answers) -> str:
    for conditions in parse_rules(rules, cause.names):
        facts = [(wanted, evaluate(deployment, answers, *words)) for wanted, words in conditions]
        met = [found.words for wanted, found in facts if found and found.true == wanted]
        if len(met) == len(facts):
            return "; ".join(filter(None, met))
    return ""


def parse_rules(rules: Sequence[str], names: Mapping[str, str]) -> Iterator[list[_Condition]]:
    """Split each rule into its conditions, leaving out those that need a name the log lacks."""
    for rule in rules:
        try:
            parts = Template(rule).substitute(names).split(" and ")
        except KeyError:
            continue
        yield [(not part.startswith("not "), part.removeprefix("not ").split()) for part in parts]
