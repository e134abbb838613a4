"""Finds the error that the others of a log follow from, whether or not its cause is known."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from builder.faults.passage import Passage

_WORDS = "error|exception|fatal|failed|panic|segmentation fault|killed|aborted|denied|core dumped"
_HINTS = tuple(word.replace(" ", "").encode() for word in _WORDS.split("|"))
_COMPLAINT = re.compile(rf"\b(?:{_WORDS})\b", re.IGNORECASE)
_EXCEPTION = re.compile(r"(?:[\w.]{0,120}(?:Error|Exception)(?::|\s*$)|what\(\):|Value error,)")
_CRASH = re.compile(
    r"segmentation fault|core dumped|^killed\b|^aborted\b|fatal python error", re.IGNORECASE
)
_FRAME = re.compile(r'File "([^"]{1,300})", line (\d+)(?:, in (\S{1,100}))?')
# A frame is followed by its source, which may take several lines.
_FRAME_DISTANCE = 12


class Strength(IntEnum):
    WRAPPER = 0
    """It only says that something else failed."""
    COMPLAINT = 1
    EXCEPTION = 2


@dataclass(frozen=True)
class RootError:
    line: int
    text: str
    raised_at: str
    """The traceback's last frame, if there is one."""


def error_lines(passage: Passage) -> Iterator[tuple[int, Strength]]:
    if not any(hint in passage.text for hint in _HINTS):
        return
    for index in passage.own:
        head = passage.messages[index][:300]
        if _EXCEPTION.match(head):
            yield index, Strength.EXCEPTION
        elif _COMPLAINT.search(head) and not _is_traceback(passage, index):
            yield index, Strength.COMPLAINT


def is_exception(passage: Passage, index: int) -> bool:
    return bool(_EXCEPTION.match(passage.messages[index][:300]))


def is_crash(passage: Passage, index: int) -> bool:
    return bool(_CRASH.search(passage.messages[index][:300]))


def root_error(passage: Passage, index: int) -> RootError:
    text = passage.evidence(range(index, index + 1), 0)
    return RootError(passage.numbers[index], text, _last_frame(passage, index))


def _is_traceback(passage: Passage, index: int) -> bool:
    return any(map(_FRAME.match, passage.messages[max(index - 1, 0) : index + 1]))


def _last_frame(passage: Passage, index: int) -> str:
    for message in reversed(passage.messages[max(index - _FRAME_DISTANCE, 0) : index]):
        if frame := _FRAME.match(message):
            return f"{frame[1]}:{frame[2]}" + (f", in {frame[3]}" if frame[3] else "")
        if _EXCEPTION.match(message):
            break
    return ""
