"""Rewrites the hunks of a diff that nearly fit, so that the stored patch fits exactly."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from builder.agent.patching.changes import FileContent, Files, changed_files
from builder.agent.patching.diff_text import hunks_between, section
from builder.agent.patching.drift import DriftError
from builder.agent.patching.edits import edited, split_lines
from builder.agent.protocol import Json
from builder.recipe.patch_diff import commit_edits
from builder.recipe.patch_parser import FileChange, parse_commits

Commits = Sequence[Sequence[FileChange]]

# As in GNU patch: so many lines of context may be ignored at each end of a hunk.
_MAX_FUZZ = 2
_BYTE_ORDER_MARK = "\ufeff"
_HEADER_WITH_CARRIAGE_RETURN = re.compile(r"(?m)^(diff .*|\+\+\+ .*(?=\r\n@@ )|@@ -\d.* @@)\r$")


@dataclass(frozen=True)
class NearFit:
    """A hunk whose context differs from the file in more than line ends."""

    file: str
    line: int
    preview: str
    """The change that it would make, as a diff of the installed file."""


@dataclass(frozen=True)
class FittedDiff:
    commits: Commits
    near_fits: list[NearFit]


@dataclass(frozen=True)
class _Placement:
    start: int
    end: int
    lines: list[str]
    """What replaces the file's lines from `start` to `end`."""
    is_near: bool


def repair_line_ends(diff: str) -> str:
    """Undo a conversion to CRLF of all or part of a diff. No tool writes its headers that way."""
    if _HEADER_WITH_CARRIAGE_RETURN.search(diff):
        return diff.replace("\r\n", "\n")
    return diff


def fit_diff(commits: Commits, files: Files) -> FittedDiff | None:
    """Fit each hunk to `files`. Returns None if one has no place there, or several."""
    fitted: list[list[FileChange]] = []
    near_fits: list[NearFit] = []
    try:
        for commit in commits:
            changes = [_fit_change(change, files, near_fits) for change in commit]
            files = {**files, **changed_files(commit_edits(changes), files.get)}
            fitted.append(changes)
    except DriftError:
        return None
    return FittedDiff(fitted, near_fits)


def _fit_change(change: FileChange, files: Files, near_fits: list[NearFit]) -> FileChange:
    before = files.get(change.old or "")
    if before is None or _fits_exactly(change, before):
        return change
    lines = split_lines(before.content.decode("utf-8", "surrogateescape"))
    result: list[str] = []
    done = 0
    for hunk in change.hunks:
        place = _place_hunk(hunk, lines, done)
        if place.is_near:
            alone = [*lines[: place.start], *place.lines, *lines[place.end :]]
            preview = hunks_between(lines, alone).encode(errors="replace").decode()
            near_fits.append(NearFit(change.name, place.start + 1, preview))
        result += [*lines[done : place.start], *place.lines]
        done = place.end
    text = hunks_between(lines, [*result, *lines[done:]])
    if not text:
        raise DriftError(f"the diff changes only the spaces or line ends of {change.name}")
    ((reparsed,),) = parse_commits(section("file", "file", None, None, text), Path(change.name))
    return replace(change, text=text, hunks=reparsed.hunks)


def _fits_exactly(change: FileChange, file: FileContent) -> bool:
    try:
        after = edited(file.content, {"form": "diff", "file": change.name, "hunks": change.hunks})
    except DriftError:
        return False
    # New lines with the wrong ends fit anywhere. Only git's checksum can show that they are meant.
    return bool(change.blobs) or _has_mixed_ends(file.content) or not _has_mixed_ends(after)


def _has_mixed_ends(content: bytes) -> bool:
    return 0 < content.count(b"\r\n") < content.count(b"\n")


def _place_hunk(hunk: Json, lines: list[str], first: int) -> _Placement:
    """Find the one place for a hunk from line `first` on, ignoring as little as possible."""
    old, new = _strip(hunk["old"], "\r\n"), _strip(hunk["new"], "\r\n")
    leading = _count_equal(old, new)
    trailing = _count_equal(old[leading:][::-1], new[leading:][::-1])
    attempts = [("\r\n", 0), *((" \t\r\n", fuzz) for fuzz in range(_MAX_FUZZ + 1))]
    for ignored, fuzz in attempts:
        head, tail = min(fuzz, leading), min(fuzz, trailing)
        wanted = _strip(old[head : len(old) - tail], ignored)
        starts = _find_starts(wanted, _strip(lines, ignored), first, hunk["line"] - 1 + head)
        if len(starts) > 1:
            break
        if starts:
            start = starts[0] + leading - head
            end = start + len(old) - leading - trailing
            added = hunk["new"][leading : len(new) - trailing]
            misses_end = hunk["ends_file"] and end < len(lines)
            is_near = ignored != "\r\n" or misses_end
            return _Placement(start, end, _adopt_form(added, lines, start, end), is_near)
    raise DriftError(f"the hunk at line {hunk['line']} has no single place")


def _count_equal(old: list[str], new: list[str]) -> int:
    """Count the lines with which both lists begin."""
    count = 0
    while count < min(len(old), len(new)) and old[count] == new[count]:
        count += 1
    return count


def _strip(lines: Sequence[str], ignored: str) -> list[str]:
    return [line.removeprefix(_BYTE_ORDER_MARK).rstrip(ignored) for line in lines]


def _find_starts(wanted: list[str], lines: list[str], first: int, own: int) -> list[int]:
    """List where `wanted` occurs. Its own line wins, and blank lines alone identify no place."""
    if not any(line.strip() for line in wanted):
        return []
    starts = [n for n in range(first, len(lines)) if lines[n : n + len(wanted)] == wanted]
    return [own] if own in starts else starts


def _adopt_form(added: list[str], lines: list[str], start: int, end: int) -> list[str]:
    """Give new lines the file's line end at that place. Unchanged lines keep their own bytes."""
    neighbours = [*lines[start:end], *reversed(lines[:start]), *lines[end:]]
    nearest = next((line for line in neighbours if line.endswith("\n")), "\n")
    ending = "\r\n" if nearest.endswith("\r\n") else "\n"
    unchanged = dict(zip(_strip(lines[start:end], "\r\n"), lines[start:end], strict=True))
    result = []
    for line, text in zip(added, _strip(added, "\r\n"), strict=True):
        if not line.endswith("\n"):
            result.append(text)
        elif unchanged.get(text, "").endswith("\n"):
            result.append(unchanged[text])
        else:
            result.append(text + ending)
    _require_whole_lines([*lines[max(start - 1, 0) : start], *result, *lines[end : end + 1]])
    if result and start == 0 < end and lines[0].startswith(_BYTE_ORDER_MARK):
        result[0] = _BYTE_ORDER_MARK + result[0].removeprefix(_BYTE_ORDER_MARK)
    return result


def _require_whole_lines(lines: list[str]) -> None:
    if not all(line.endswith("\n") for line in lines[:-1]):
        raise DriftError("the hunk would join two lines")
