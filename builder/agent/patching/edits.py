"""Makes one edit to a file's bytes, exactly or not at all."""

from __future__ import annotations

import re
import warnings

from builder.agent.patching.drift import DriftError as DriftError
from builder.agent.patching.drift import shown_anchor, shown_hunk
from builder.agent.protocol import Json

_MARK = "\ufeff"


def edited(content: bytes | None, edit: Json) -> bytes:
    """`content` is None for a file that does not exist."""
    if edit["form"] == "create":
        if content is not None:
            raise DriftError(f"{edit['file']} exists already")
        return str(edit["text"]).encode("utf-8", "surrogateescape")
    if content is None:
        raise DriftError(f"{edit['file']} does not exist")
    text = content.decode("utf-8", "surrogateescape")
    # A file keeps its mark and its line ends, unless the hunks spell them out.
    spelled = [line for hunk in edit.get("hunks", ()) for line in hunk["old"] + hunk["new"]]
    mark = _MARK * (text.startswith(_MARK) and not any(line[:1] == _MARK for line in spelled))
    is_crlf = 0 < text.count("\n") == text.count("\r\n")
    ending = "\r\n" if is_crlf and not any(line.endswith("\r\n") for line in spelled) else "\n"
    text = _FORMS[edit["form"]](text.removeprefix(mark).replace(ending, "\n"), edit)
    return (mark + text.replace("\n", ending)).encode("utf-8", "surrogateescape")


def check_syntax(content: bytes, name: str) -> None:
    if not name.endswith(".py"):
        return
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(content, name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise DriftError(f"the edited {name} would not be valid Python: {error}") from None


def split_lines(text: str) -> list[str]:
    """Unlike str.splitlines, and like diff, breaks at line feeds only."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _expect_count(found: int, edit: Json, text: str) -> None:
    if found != edit["count"]:
        raise DriftError(
            f"{edit['file']} has {found} of the anchor {edit['anchor']!r}, not {edit['count']}"
            + ("" if found else shown_anchor(split_lines(edit["anchor"]), split_lines(text)))
        )


def _replace(text: str, edit: Json) -> str:
    _expect_count(text.count(edit["anchor"]), edit, text)
    return text.replace(edit["anchor"], edit["text"])


def _regex(text: str, edit: Json) -> str:
    result, found = re.subn(str(edit["anchor"]), edit["text"], text, flags=re.MULTILINE)
    _expect_count(found, edit, text)
    return result


def _append(text: str, edit: Json) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    return text + ("\n\n" if text else "") + str(edit["text"]).removesuffix("\n") + "\n"


def _diff(text: str, edit: Json) -> str:
    lines = split_lines(text)
    result: list[str] = []
    done = 0
    for hunk in edit["hunks"]:
        starts = _places(hunk, lines, done)
        if len(starts) != 1:
            raise DriftError(_misfit(edit["file"], hunk, lines, starts))
        result += lines[done : starts[0]] + hunk["new"]
        done = starts[0] + len(hunk["old"])
    return "".join(result + lines[done:])


def _places(hunk: Json, lines: list[str], first: int) -> list[int]:
    """A hunk goes at its own line or, failing that, wherever all of it matches."""
    old, own = hunk["old"], hunk["line"] - 1
    if not old:
        return [] if lines else [0]
    last = len(lines) - len(old)
    if hunk.get("ends_file"):
        first = max(first, last)
    if own >= first and lines[own : own + len(old)] == old:
        return [own]
    starts = (n for n in range(first, last + 1) if lines[n] == old[0])
    return [n for n in starts if lines[n : n + len(old)] == old]


def _misfit(name: str, hunk: Json, lines: list[str], starts: list[int]) -> str:
    if not hunk["old"]:
        return f"{name} is not empty, and a hunk for it has no context to check"
    summary = f"{name} has {len(starts)} places for the hunk at line {hunk['line']}"
    if starts:
        summary += f": lines {', '.join(str(start + 1) for start in starts[:10])}"
    elif hunk.get("ends_file"):
        summary += ", which must end the file"
    return summary + shown_hunk(hunk["old"], hunk["new"], lines, hunk["line"] - 1)


_FORMS = {"replace": _replace, "regex": _regex, "append": _append, "diff": _diff}
