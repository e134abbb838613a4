"""Says why an edit does not fit: what it looks for, beside the nearest text in the file."""

from __future__ import annotations

import difflib
from collections import Counter, defaultdict

_SHOWN_LINES = 16
_SHOWN_WIDTH = 160


class DriftError(Exception):
    """The package is not what the patch was written for. The first line is the summary."""


def shown_hunk(old: list[str], new: list[str], lines: list[str], near: int) -> str:
    body = list(difflib.unified_diff(old, new, n=len(old)))[3:] or [f" {line}" for line in old]
    return "\n".join(["", "  the hunk:", *_block(body), *_nearest(old, lines, near)])


def shown_anchor(anchor: list[str], lines: list[str]) -> str:
    return "\n".join(["", *_nearest(anchor, lines, 0)])


def _nearest(wanted: list[str], lines: list[str], near: int) -> list[str]:
    start = _likeliest_start(wanted, lines, near)
    if start is None:
        return ["  nothing in the file resembles it"]
    found = lines[start : start + len(wanted)]
    differing = [n for n, line in enumerate(found) if line != wanted[n]]
    skipped = max(0, differing[0] - _SHOWN_LINES // 2) if differing else 0
    numbered = [
        f"{'!' if n in differing else ' '}{start + n + 1:>5} | {line}"
        for n, line in enumerate(found)
    ]
    title = f"  the nearest text, at line {start + 1}{_unseen_difference(wanted, found)}:"
    return [title, *_block(numbered[skipped:])]


def _likeliest_start(wanted: list[str], lines: list[str], near: int) -> int | None:
    """Each line that is in both votes for the start that lines the two up."""
    places = defaultdict(list)
    for number, line in enumerate(lines):
        if line.strip():
            places[line.strip()[:_SHOWN_WIDTH]].append(number)
    votes: Counter[int] = Counter()
    keys = [line.strip()[:_SHOWN_WIDTH] for line in wanted[:200]]
    for offset, key in enumerate(keys):
        votes.update(max(0, number - offset) for number in places.get(key, ()))
    if not votes and keys:
        longest = max(keys, key=len)
        for key in difflib.get_close_matches(longest, places, n=1, cutoff=0.5):
            votes.update(max(0, number - keys.index(longest)) for number in places[key])
    return max(votes, key=lambda start: (votes[start], -abs(start - near)), default=None)


def _unseen_difference(wanted: list[str], found: list[str]) -> str:
    if wanted == found:
        return ""
    for name, blanks in ("line ends", "\r\n"), ("trailing spaces", " \t\r\n"):
        if [line.rstrip(blanks) for line in wanted] == [line.rstrip(blanks) for line in found]:
            return f", differs only in {name}"
    return ""


def _block(lines: list[str]) -> list[str]:
    texts = (line.rstrip("\r\n")[:_SHOWN_WIDTH] for line in lines[:_SHOWN_LINES])
    shown = [f"    {text.encode(errors='replace').decode()}" for text in texts]
    return shown + [f"    ... and {len(lines) - _SHOWN_LINES} more"] * (len(lines) > _SHOWN_LINES)
