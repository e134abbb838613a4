"""Adds flags to each RUN instruction of a user's Dockerfile, and changes nothing else in it."""

from __future__ import annotations

import re

_DIRECTIVES = re.compile(r"(?:[ \t]*#[ \t]*\w+[ \t]*=.*\n)*")
_ESCAPE = re.compile(r"#[ \t]*escape[ \t]*=[ \t]*(\S)", re.IGNORECASE)
_RUN = re.compile(r"[ \t]*RUN(?=[ \t])", re.IGNORECASE)
_TAKES_HEREDOCS = re.compile(r"\s*(ONBUILD\s+)?(RUN|COPY|ADD)\s", re.IGNORECASE)
_HEREDOC = re.compile(r"""(?<!\S)\d*<<(-?)\s*["']?([^\s"'<]+)""")


def add_run_flags(dockerfile: str, flags: str) -> str:
    """Return the Dockerfile with `flags` after each RUN. Every line keeps its number."""
    directives = _DIRECTIVES.match(dockerfile)
    chosen = _ESCAPE.search(directives[0]) if directives else None
    escape = chosen[1] if chosen else "\\"
    lines = dockerfile.split("\n")
    start = 0
    while start < len(lines):
        end = _skip_instruction(lines, start, escape)
        run = _RUN.match(lines[start])
        if run:
            lines[start] = f"{run[0]} {flags}{lines[start][run.end() :]}"
        start = end
    return "\n".join(lines)


def _skip_instruction(lines: list[str], start: int, escape: str) -> int:
    """Return the index of the line after the instruction, comment or empty line at `start`."""
    if _is_ignored(lines[start]):
        return start + 1
    instruction, end = "", start
    while end < len(lines):
        line = lines[end].rstrip(" \t")
        end += 1
        if not _is_ignored(line):
            instruction += line.removesuffix(escape)
            if not line.endswith(escape):
                break
    if _TAKES_HEREDOCS.match(instruction):
        for strips_tabs, name in _HEREDOC.findall(instruction):
            rest = [line.lstrip("\t") if strips_tabs else line for line in lines[end:]]
            # With no such line, the `<<` was inside quotes.
            if name in rest:
                end += rest.index(name) + 1
    return end


def _is_ignored(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")
