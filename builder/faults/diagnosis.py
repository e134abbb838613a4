"""Ranks the causes that a log shows."""

from __future__ import annotations

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from builder.errors import InputError
from builder.faults.bpu_sizes import explain_input_size
from builder.faults.cases import Advice, narrowed
from builder.faults.catalogue import catalogue
from builder.faults.report import Finding, Severity
from builder.faults.root_error import RootError
from builder.faults.scanner import Scan, SignMatch, scan_log

MAX_CAUSES = 5
ARITHMETIC = {"bpu-input-size": explain_input_size}

_QUIET_PENALTY = 25
# From this score a sign points to one fault. Below it, it is a symptom or one guess of several.
_STRONG = 70
_SYMPTOM = 40


@dataclass(frozen=True)
class CauseFinding(Finding):
    certain: bool = False
    check: str = ""


@dataclass(frozen=True)
class Cause:
    id: str
    line: int
    evidence: str
    explanation: str
    fix: str
    check: str
    names: Mapping[str, str]
    """What the log names: the module, the library, the path."""
    likely: bool
    """False for another reading of the same lines, or for a weaker sign."""
    only_warned: bool
    """The program logged this and went on: it is a warning, or a later error was the fatal one."""
    strong: bool
    """The line points to this fault more than to any other."""
    certain: bool
    """The cause itself was seen, and not just a symptom of it."""
    ended_process: bool
    """Nothing later in the log speaks against this being the fatal error."""
    proof: str = ""
    """What a look at the image or the host showed."""

    def finding(self, log_name: str) -> CauseFinding:
        lead = "" if self.certain else "Possible cause: " if self.likely else "Also possible: "
        check = "" if self.certain else self.check
        details = {"log": self.evidence, "seen": self.proof, "to tell": check}
        message = lead + self.explanation
        message += "".join(f"\n  {label}: {text}" for label, text in details.items() if text)
        severity: Severity = "error" if self.likely else "warning"
        where = f"{log_name}:{self.line}"
        return CauseFinding(
            self.id, severity, where, message, self.fix, certain=self.certain, check=check
        )


@dataclass(frozen=True)
class Diagnosis:
    causes: list[Cause]
    """Most likely first."""
    root_error: RootError | None


def diagnose(stream: IO[bytes], name: str, accelerator: str | None = None) -> Diagnosis:
    """Rank the causes in a log. Without `accelerator`, clues in the log tell the kind of card."""
    scan = scan_log(stream, name)
    ranked = _ranked(scan, accelerator)
    causes: dict[str, Cause] = {}
    for place, (score, seen) in enumerate(ranked):
        explained = any(_overlap(seen, better) for _, better in ranked[:place])
        if seen.sign.fault in causes or (explained and seen.sign.generic):
            continue
        if score < _SYMPTOM and ranked[0][0] >= _STRONG and not explained:
            continue
        strong = score >= _STRONG and not explained
        causes[seen.sign.fault] = _cause(seen, score, first=not causes, strong=strong)
    ordered = sorted(causes.values(), key=lambda cause: not cause.likely)
    return Diagnosis(ordered[:MAX_CAUSES], scan.root_error)


def diagnose_file(path: Path, accelerator: str | None = None) -> Diagnosis:
    try:
        with path.open("rb") as stream:
            return diagnose(stream, str(path), accelerator)
    except OSError as error:
        remedy = "Give a log file's path, or `-` for standard input."
        raise InputError(f"cannot be read: {error.strerror}", remedy, where=str(path)) from error


def text_causes(text: str, accelerator: str | None = None) -> list[Cause]:
    return diagnose(io.BytesIO(text.encode(errors="replace")), "log", accelerator).causes


def _ranked(scan: Scan, accelerator: str | None) -> list[tuple[int, SignMatch]]:
    scored = [(_score(seen, scan, accelerator), seen) for seen in scan.matches.values()]
    # Of two equal signs the earlier wins, as later errors tend to follow from it.
    return sorted(
        (pair for pair in scored if pair[0] > 0),
        key=lambda pair: (pair[1].outcome.survived, -pair[0], pair[1].line, pair[1].sign.fault),
    )


def _score(seen: SignMatch, scan: Scan, accelerator: str | None) -> int:
    sign = seen.sign
    if accelerator:
        weight = sign.weight_on.get(accelerator, sign.weight)
    elif len(scan.accelerators) == 1:
        # A clue can mislead, so it reorders causes but rules none out.
        weight = sign.weight_on.get(next(iter(scan.accelerators))) or sign.weight
    else:
        weight = sign.weight
    survived = seen.outcome.survived
    if scan.failed_otherwise and (seen.survivable or survived or weight < _SYMPTOM):
        return 0
    if seen.quiet or survived:
        return max(weight - _QUIET_PENALTY, min(weight, 1))
    return weight


def _overlap(one: SignMatch, other: SignMatch) -> bool:
    return one.line <= other.last_line and other.line <= one.last_line


def _cause(seen: SignMatch, score: int, *, first: bool, strong: bool) -> Cause:
    entry = catalogue()[seen.sign.fault]
    general = Advice(entry.meaning, entry.fix, entry.check)
    advice = narrowed(general, entry.cases, seen.evidence, seen.context)
    explanation = advice.meaning
    if entry.arithmetic:
        explanation += " " + ARITHMETIC[entry.arithmetic](seen.surroundings.decode(errors="ignore"))
    # A warning may have done no harm, and on another card the line may mean something else.
    at_full_weight = score >= max([seen.sign.weight, *seen.sign.weight_on.values()])
    return Cause(
        entry.id,
        seen.line,
        seen.evidence,
        explanation.strip(),
        advice.fix,
        advice.check,
        advice.names,
        likely=first or strong,
        only_warned=seen.quiet or seen.outcome.survived,
        strong=strong,
        # A later error may only follow from the first.
        certain=first and seen.shows_cause and at_full_weight and seen.outcome.ended_process,
        ended_process=seen.outcome.ended_process and not seen.quiet,
    )
