"""Goes through a log once, and keeps the best match of each sign."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import IO

from builder.faults.aftermath import Aftermath
from builder.faults.catalogue import Sign, catalogue, read_data
from builder.faults.log_reader import PIECE_BYTES, read_runs
from builder.faults.passage import Passage
from builder.faults.phrases import AnchorIndex, Phrase, Phrases, any_in, parse_phrases
from builder.faults.root_error import (
    RootError,
    Strength,
    error_lines,
    is_crash,
    is_exception,
    root_error,
)

_Action = Callable[["Scan", Passage, range, int], None]


@dataclass(frozen=True)
class SignMatch:
    """A place in the log that shows a sign."""

    sign: Sign
    line: int
    last_line: int
    evidence: str
    surroundings: bytes
    context: str
    quiet: bool
    shows_cause: bool
    outcome: Aftermath

    @property
    def survivable(self) -> bool:
        """Healthy servers print this too, on their way up."""
        return self.quiet or self.sign.generic or self.sign.passing


@dataclass
class Scan:
    """What the log has shown so far."""

    matches: dict[Sign, SignMatch] = field(default_factory=dict)
    accelerators: set[str] = field(default_factory=set)
    """The kinds of card that the log has clues to."""
    failed_otherwise: bool = False
    """The log holds a failure that is known to be no fault of the image or the model."""
    request_line: int = 0
    """The last line that quotes a client's request, which may quote any error."""
    root_error: RootError | None = None
    root_strength: Strength | None = None
    """What a later error must exceed to be the root. None again once the server is up."""
    root_outcome: Aftermath | None = None
    in_exception: bool = False
    """An exception was printed, and no progress since, so a line may be part of its message."""
    in_chain: bool = False
    """Python has said that the next exception arose from the last one."""

    @property
    def outcomes(self) -> list[Aftermath]:
        """Those of all the lines that may be the cause."""
        outcomes = [match.outcome for match in self.matches.values()]
        if self.root_outcome:
            outcomes.append(self.root_outcome)
        return outcomes


def scan_log(stream: IO[bytes], name: str) -> Scan:
    rules, scan = _rules(), Scan()
    for run in read_runs(stream, name):
        passage = Passage(run, rules.translations)
        events = sorted(rules.events(passage), key=lambda event: (event[0].start, event[1]))
        position = passage.own.start
        for lines, offset, action in events:
            _note_progress(scan, passage, range(position, lines.start))
            position = max(position, lines.start)
            action(scan, passage, lines, offset)
        _note_progress(scan, passage, range(position, passage.own.stop))
    return scan


class _Rules:
    """What to do on each phrase: the catalogue's signs, and the phrases of reading.yaml."""

    def __init__(self) -> None:
        reading = read_data(Path(__file__).with_name("reading.yaml"))
        self.translations: dict[str, str] = reading["translations"]
        self._harmless = parse_phrases(reading["harmless"])
        self._worked_around = parse_phrases(reading["worked_around"])
        self._wrappers = parse_phrases(reading["wrappers"])
        self._actions: dict[bytes, list[tuple[Phrase, _Action]]] = {}
        for entry in catalogue().values():
            for sign in entry.signs:
                self._on(sign.text, partial(self._record_match, sign))
                self._on(sign.cleared_by, partial(_clear, sign))
                self._on(sign.confirmed_by, partial(_confirm, sign))
        for kind, clues in reading["accelerators"].items():
            self._on(parse_phrases(clues), partial(_note_accelerator, kind))
        self._on(parse_phrases(reading["requests"]), _note_request)
        self._on(parse_phrases(reading["ready"]), _note_ready)
        self._on(parse_phrases(reading["chains"]), _note_chain)
        self._on(parse_phrases(reading["other_failures"]), _note_other_failure)
        self._anchors = AnchorIndex(self._actions)

    def events(self, passage: Passage) -> Iterator[tuple[range, int, _Action]]:
        for anchor in sorted(self._anchors.found_in(passage.text)):
            for phrase, action in self._actions[anchor]:
                for lines, offset in passage.matches(phrase):
                    yield lines, offset, action
        for index, strength in error_lines(passage):
            # Last on its line, so that a quoted request is known as one by then.
            yield range(index, index + 1), PIECE_BYTES, partial(self._note_error, strength)

    def _on(self, phrases: Phrases, action: _Action) -> None:
        for phrase in phrases:
            self._actions.setdefault(phrase.anchor, []).append((phrase, action))

    def _record_match(
        self, sign: Sign, scan: Scan, passage: Passage, lines: range, offset: int
    ) -> None:
        earlier = scan.matches.get(sign)
        if passage.numbers[lines.start] == scan.request_line:
            return
        quiet = passage.is_quiet(lines.start)
        if quiet and (earlier or sign.generic):
            return
        said, surroundings = passage.on(lines), passage.near(lines)
        if (
            (sign.also and not any_in(sign.also, said))
            or (sign.near and not any_in(sign.near, surroundings))
            or (quiet and any_in(self._worked_around, said))
            or any_in(sign.unless, said)
            or any_in(sign.unless_near, surroundings)
            or any_in(self._harmless, said)
            or passage.is_source(lines.start)
            or passage.is_inside_word(lines.start, offset)
        ):
            return
        outcome = _start_outcome(scan, passage, lines)
        if earlier and not earlier.quiet and not earlier.outcome.survived:
            # The first line stays the evidence, but the last one tells what became of the process.
            scan.matches[sign] = replace(earlier, outcome=outcome)
            return
        first, last = passage.numbers[lines[0]], passage.numbers[lines[-1]]
        evidence, context = passage.evidence(lines, offset), passage.context(lines)
        shows_cause = sign.certain and not any_in(sign.doubted_by, said)
        scan.matches[sign] = SignMatch(
            sign, first, last, evidence, surroundings, context, quiet, shows_cause, outcome
        )

    def _note_error(
        self, strength: Strength, scan: Scan, passage: Passage, lines: range, _: int
    ) -> None:
        index = lines.start
        number, said = passage.numbers[index], passage.on(lines)
        is_quoted = number == scan.request_line or passage.is_source(index)
        if is_quoted or passage.is_quiet(index) or any_in(self._harmless, said):
            return
        is_wrapper = any_in(self._wrappers, said)
        if strength == Strength.EXCEPTION:
            if not is_wrapper:
                _note_failure(scan, number, may_follow=scan.in_chain)
            scan.in_exception, scan.in_chain = True, False
        elif is_crash(passage, index):
            _note_failure(scan, number, may_follow=True)

        if is_wrapper:
            strength = Strength.WRAPPER
        was_survived = scan.root_outcome and scan.root_outcome.survived
        if scan.root_strength is None or strength > scan.root_strength or was_survived:
            scan.root_error, scan.root_strength = root_error(passage, index), strength
            scan.root_outcome = _start_outcome(scan, passage, lines)


@cache
def _rules() -> _Rules:
    return _Rules()


def _clear(sign: Sign, scan: Scan, *_: object) -> None:
    scan.matches.pop(sign, None)


def _confirm(sign: Sign, scan: Scan, passage: Passage, lines: range, _: int) -> None:
    if sign in scan.matches and not passage.is_quiet(lines.start):
        outcome = _start_outcome(scan, passage, lines)
        scan.matches[sign] = replace(scan.matches[sign], quiet=False, outcome=outcome)


def _start_outcome(scan: Scan, passage: Passage, lines: range) -> Aftermath:
    index = lines.start
    is_raised = scan.in_exception or is_exception(passage, index)
    only_logged = passage.is_logged(index) and not is_raised
    return Aftermath(passage.numbers[lines[-1]], passage.process(index), only_logged)


def _note_progress(scan: Scan, passage: Passage, lines: range) -> None:
    """Mark the errors whose process reports ordinary work on one of `lines`."""
    if not lines:
        return
    pending = [outcome for outcome in scan.outcomes if not outcome.continued]
    for index in lines:
        if not (pending or scan.in_exception):
            return
        if not passage.is_progress(index):
            continue
        scan.in_exception = False
        number, process = passage.numbers[index], passage.process(index)
        for outcome in pending:
            if outcome.line < number and outcome.process == process:
                outcome.continued = True
        pending = [outcome for outcome in pending if not outcome.continued]


def _note_failure(scan: Scan, line: int, *, may_follow: bool) -> None:
    """Tell the earlier errors of a failure on `line`, unless it shows their own fault again."""
    shown = {sign.fault for sign, match in scan.matches.items() if match.outcome.line >= line}
    for sign, match in scan.matches.items():
        if sign.fault not in shown:
            match.outcome.note_failure(line, may_follow=may_follow)
    if scan.root_outcome:
        scan.root_outcome.note_failure(line, may_follow=may_follow)


def _note_chain(scan: Scan, *_: object) -> None:
    scan.in_chain = True


def _note_ready(scan: Scan, *_: object) -> None:
    """Drop what healthy servers print too, and mark the rest as not fatal."""
    for outcome in scan.outcomes:
        outcome.served = True
    scan.matches = {sign: seen for sign, seen in scan.matches.items() if not seen.survivable}
    scan.root_strength = None


def _note_accelerator(kind: str, scan: Scan, *_: object) -> None:
    scan.accelerators.add(kind)


def _note_request(scan: Scan, passage: Passage, lines: range, _: int) -> None:
    scan.request_line = passage.numbers[lines.start]


def _note_other_failure(scan: Scan, passage: Passage, lines: range, _: int) -> None:
    if not passage.is_quiet(lines.start):
        scan.failed_otherwise = True
