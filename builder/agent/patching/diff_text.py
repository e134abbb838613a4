"""Writes a change as git does."""

from __future__ import annotations

import difflib

from builder.agent.patching.changes import FileContent
from builder.agent.patching.edits import split_lines

MODES = {False: "100644", True: "100755"}


def file_diff(name: str, before: FileContent | None, after: FileContent | None) -> str:
    """Write one file's diff. Bytes that are not UTF-8 become surrogate escapes."""
    if before == after:
        return ""
    old, new = (
        split_lines(side.content.decode("utf-8", "surrogateescape")) if side else []
        for side in (before, after)
    )
    hunks = hunks_between(old, new)
    modes = [MODES[side.executable] if side else None for side in (before, after)]
    return section(name if before else None, name if after else None, modes[0], modes[1], hunks)


def hunks_between(old: list[str], new: list[str]) -> str:
    """Write the hunks that turn one list of lines into the other."""
    unended = "\n\\ No newline at end of file\n"
    lines = list(difflib.unified_diff(old, new))[2:]
    return "".join(line if line.endswith("\n") else line + unended for line in lines)


def section(
    old: str | None,
    new: str | None,
    old_mode: str | None,
    new_mode: str | None,
    hunks: str,
    *,
    is_copy: bool = False,
) -> str:
    lines = [f"diff --git a/{old or new} b/{new or old}"]
    if old is None:
        lines.append(f"new file mode {new_mode or MODES[False]}")
    elif new is None:
        lines.append(f"deleted file mode {old_mode or MODES[False]}")
    else:
        if old_mode != new_mode:
            lines += [f"old mode {old_mode}", f"new mode {new_mode}"]
        if old != new:
            verb = "copy" if is_copy else "rename"
            lines += [f"{verb} from {old}", f"{verb} to {new}"]
    if hunks:
        lines.append(f"--- a/{old}" if old else "--- /dev/null")
        lines.append(f"+++ b/{new}" if new else "+++ /dev/null")
    return "\n".join(lines) + "\n" + hunks
