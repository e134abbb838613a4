"""Follows a build's output, to tell which step runs and which one failed."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

TAIL_LINES = 30
CACHE_EXPORT = "exporting cache"
_CACHE_IMPORT = "importing cache"
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def plain(line: str) -> str:
    """Remove colours from a line, and keep only the last state of a progress bar."""
    return _COLOURS.sub("", line).rstrip("\r").rpartition("\r")[2]


@dataclass
class Step:
    instruction: str
    """Empty for what the engine says outside any step."""
    lines: deque[str] = field(default_factory=lambda: deque(maxlen=TAIL_LINES))

    def add(self, line: str) -> None:
        if line.strip():
            self.lines.append(line)


class BuildLog(Protocol):
    def feed(self, line: str) -> None: ...

    def failed_step(self) -> Step:
        """The step to blame, given that the build failed."""


class SequentialLog:
    """Docker's classic builder and Buildah: one step at a time, each under a numbered heading."""

    _HEADING = re.compile(r"(?:Step \d+/\d+ :|(?:\[\d+/\d+\] )?STEP \d+(?:/\d+)?:) (.*)")
    _CHATTER = re.compile(r" ?---?> |Removing intermediate container |Sending build context ")

    def __init__(self, on_step: Callable[[str], None]) -> None:
        self._on_step = on_step
        self._step = Step("")

    def feed(self, line: str) -> None:
        if heading := self._HEADING.fullmatch(line):
            self._step = Step(heading[1])
            self._on_step(heading[1])
        elif not self._CHATTER.match(line):
            self._step.add(line)

    def failed_step(self) -> Step:
        return self._step


class BuildKitLog:
    """BuildKit's plain progress: stages run side by side, and each line has its step's number."""

    _NUMBERED = re.compile(r"#(\d+) (.*)")
    _INSTRUCTION = re.compile(r"\[(?:[^\]]* )?\d+/\d+\] (.*)")
    _BASE_LOOKUP = re.compile(r"\[(?:\S+ )?internal\] load metadata for (.*)")
    _OUTPUT = re.compile(r"\d+\.\d+(?: |$)(.*)")
    _EXPORTS = ("exporting to ", CACHE_EXPORT)

    def __init__(self, on_step: Callable[[str], None]) -> None:
        self._on_step = on_step
        self._steps: dict[str, Step] = {}
        self._running: list[Step] = []
        self._outside = Step("")
        self._failed: Step | None = None

    def feed(self, line: str) -> None:
        numbered = self._NUMBERED.fullmatch(line)
        if not numbered:
            self._outside.add(line)
            return
        number, text = numbered.groups()
        step = self._steps.get(number)
        if step is None:
            self._steps[number] = self._begin(text)
        elif output := self._OUTPUT.fullmatch(text):
            step.add(output[1])
        elif text.startswith(("DONE ", "CACHED")):
            self._end(step)
        elif text.startswith("ERROR") and "context canceled" not in text:
            step.add(text)
            # The build goes on without a cache that it cannot read.
            if not step.instruction.startswith(_CACHE_IMPORT):
                self._failed = self._failed or step

    def failed_step(self) -> Step:
        return self._failed or self._outside

    def _end(self, step: Step) -> None:
        """End a step, and announce again one that still runs beside it."""
        was_shown = bool(self._running) and self._running[-1] is step
        self._running = [other for other in self._running if other is not step]
        if was_shown and self._running:
            self._on_step(self._running[-1].instruction)

    def _begin(self, heading: str) -> Step:
        if instruction := self._INSTRUCTION.fullmatch(heading):
            self._on_step(instruction[1])
            step = Step(instruction[1])
            self._running += [step] if step.instruction.startswith("RUN ") else []
            return step
        if base := self._BASE_LOOKUP.fullmatch(heading):
            return Step(f"FROM {base[1]}")
        # No instruction, but a large image spends a minute here.
        if heading.startswith(self._EXPORTS):
            self._on_step(heading)
        return Step(heading)
