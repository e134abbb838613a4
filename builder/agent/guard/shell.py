"""Splits a shell script into its simple commands, without running or expanding anything."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

SHELLS = ("sh", "bash", "dash", "zsh", "ash")
ALL_ARGUMENTS = ("$@", "${@}", "$*")

_TOKEN = re.compile(
    r"""
    (?P<ignored>\#[^\n]*|\\\n)
    |(?P<redirection>(?:\d*|&)[<>]+&?)
    |(?P<operator>&&|\|\||[;|&\n()])
    |(?P<word>(?:[^\s;|&()<>'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+)
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)


class SimpleCommand(NamedTuple):
    """A program and its arguments, with the quotes and redirections removed."""

    words: tuple[str, ...]
    operator: str
    """What ends the command, such as `&&`. The last command has none."""


class InlineScript(NamedTuple):
    """The script of `sh -c SCRIPT NAME ARGUMENTS`."""

    text: str
    arguments: tuple[str, ...]
    reads_profile: bool
    """The shell is a login or interactive one, whose start-up files may change PATH."""


def find_inline_script(words: Sequence[str]) -> InlineScript | None:
    """Return the script that a command line gives to a shell with `-c`, if there is one."""
    shells = [index for index, word in enumerate(words) if os.path.basename(word) in SHELLS]
    if not shells:
        return None
    rest = list(words[shells[0] + 1 :])
    letters = ""
    while rest and rest[0].startswith(("-", "+")):
        option = rest.pop(0)
        if option == "--login":
            letters += "l"
        elif not option.startswith("--"):
            letters += option[1:]
            if option.endswith("o"):  # As in `-o pipefail`.
                del rest[:1]
    if "c" not in letters or not rest:
        return None
    return InlineScript(rest[0], tuple(rest[2:]), reads_profile="l" in letters or "i" in letters)


def split_commands(script: str) -> list[SimpleCommand]:
    """Return the simple commands of a script, in the order in which they are written."""
    commands = []
    words: list[str] = []
    is_redirection_target = False
    for token in _TOKEN.finditer(script):
        if token.lastgroup == "redirection":
            is_redirection_target = True
        elif token.lastgroup == "word":
            if not is_redirection_target:
                words += shlex.split(_QUOTED.sub(_join_continued_lines, token[0]))
            is_redirection_target = False
        elif token.lastgroup == "operator" and (words or token[0] != "\n"):
            commands.append(SimpleCommand(tuple(words), token[0]))
            words = []
    if words:
        commands.append(SimpleCommand(tuple(words), ""))
    return commands


def _join_continued_lines(quoted: re.Match[str]) -> str:
    """Remove each backslash and line break, which only single quotes preserve."""
    return quoted[0] if quoted[0].startswith("'") else quoted[0].replace("\\\n", "")
