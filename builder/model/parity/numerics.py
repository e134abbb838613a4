"""Compares logprobs on the same tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from builder.faults.catalogue import finding
from builder.faults.report import Finding
from builder.model.parity.reference import Logprobs, RecordedCase, Reference
from builder.model.parity.server import Scores


@dataclass(frozen=True)
class Tolerance:
    name: str
    largest: float
    mean: float


# From the finest to the coarsest.
TOLERANCES = (
    Tolerance("float32", 0.01, 0.002),
    Tolerance("float16", 0.15, 0.02),
    Tolerance("bfloat16", 1.5, 0.15),
)
_HALF_STEP = 2**-10
_POSITIONS = {"1d": "1-D", "mrope": "M-RoPE"}


@dataclass(frozen=True)
class LogprobDifference:
    tokens: int
    largest: float
    mean: float
    at: int
    """The index of the token that differs most, counting on from the prompt into the answer."""


def difference(case: RecordedCase, expected: Logprobs, scores: Scores) -> LogprobDifference | None:
    gaps = dict(_gaps(case, expected, scores))
    if not gaps:
        return None
    at = max(gaps, key=gaps.__getitem__)
    return LogprobDifference(len(gaps), gaps[at], fmean(gaps.values()), at)


def _gaps(case: RecordedCase, expected: Logprobs, scores: Scores) -> Iterator[tuple[int, float]]:
    for at, (ours, theirs) in enumerate(zip(expected, scores.prompt_logprobs, strict=False)):
        if ours is not None and theirs is not None:
            yield at, abs(ours - theirs)
    steps = zip(case.answer_ids, scores.answer_ids, scores.candidates, strict=False)
    for at, (token, served, candidates) in enumerate(steps, len(case.prompt_ids)):
        if (ours := expected[at]) is not None and candidates:
            if token in candidates:
                yield at, abs(ours - candidates[token])
            elif ours > (ceiling := min(candidates.values())):
                yield at, ours - ceiling
        # After a near tie the answers may part, and later tokens then have other contexts.
        if token != served:
            return


def served_dtype(reference: Reference, scores: Sequence[Scores]) -> str:
    """Logits in half precision lie on a coarse grid, which shows in the gaps between logprobs."""
    ranked = [step for each in scores for step in each.rankings]
    gaps = [(step[0] - value) / _HALF_STEP for step in ranked for value in step[1:]]
    on_grid = sum(abs(gap - round(gap)) < 0.02 for gap in gaps)
    if len(gaps) >= 8 and on_grid * 2 < len(gaps):
        return "float32"
    # What vLLM's `--dtype auto` picks.
    return "float16" if reference.stored_dtype == "float16" else "bfloat16"


def tolerance_for(*dtypes: str) -> Tolerance:
    return [each for each in TOLERANCES if each.name in dtypes][-1]


def judge(
    reference: Reference, case: RecordedCase, scores: Scores, limit: Tolerance
) -> Iterator[Finding]:
    own = difference(case, case.logprobs, scores)
    if own is None:
        return
    other = difference(case, case.other_positions_logprobs or [None] * len(case.logprobs), scores)
    # Rounding moves both alike, so this holds even where the tolerance would hide the fault.
    if reference.positions and other and own.mean > max(3 * other.mean, TOLERANCES[0].mean):
        used = _POSITIONS[reference.positions]
        (served,) = set(_POSITIONS.values()) - {used}
        message = (
            f"the reference gave the picture {used} positions, and the server gives it {served}: "
            f"logprobs differ by {own.mean:.2g} on average, and by {other.mean:.2g} with {served}"
        )
        yield finding("parity-positions", case.name, message)
    elif own.largest > limit.largest or own.mean > limit.mean:
        in_answer = own.at - len(case.prompt_ids)
        place = f"{own.at:,} of the prompt" if in_answer < 0 else f"{in_answer} of the answer"
        message = (
            f"logprobs differ by up to {own.largest:.3g} (token {place}) and by {own.mean:.2g} on "
            f"average; {limit.name} allows {limit.largest:g} and {limit.mean:g}"
        )
        yield finding("parity-numerics", case.name, message)
