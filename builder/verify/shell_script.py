"""Finds the programs that a start script runs, as far as its text shows them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from builder.agent.guard.shell import split_commands

# After these, the next command still runs, and is looked for on the same PATH.
_PLAIN_BUILTINS = {":", "cd", "echo", "export", "printf", "set", "trap", "true", "ulimit", "umask"}
_OTHER_BUILTINS = {".", "source", "eval", "unset", "exit", "wait", "command", "test", "[", "time"}
_PLAIN_OPERATORS = ("", ";", "\n", "&&")
_PLAIN_NAME = re.compile(r"[\w+][\w.+-]*|/[\w./+-]+")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")


def list_programs(script: str) -> list[tuple[str, ...]]:
    """Return the commands of a script that are not builtins of the shell."""
    commands = (_strip_prefixes(command.words) for command in split_commands(script))
    builtins = _PLAIN_BUILTINS | _OTHER_BUILTINS
    return [words for words in commands if words and words[0] not in builtins]


def find_final_program(script: str) -> tuple[str, ...] | None:
    """Return the command that a script ends in, if nothing before it could install or move it."""
    commands = split_commands(script)
    for index, command in enumerate(commands):
        changes_path = any(word.startswith(("PATH=", "PATH+=")) for word in command.words)
        if changes_path or command.operator not in _PLAIN_OPERATORS:
            return None
        words = _strip_prefixes(command.words)
        if not words or words[0] in _PLAIN_BUILTINS:
            continue
        is_final = "exec" in command.words[: -len(words)] or index == len(commands) - 1
        is_program = _PLAIN_NAME.fullmatch(words[0]) and words[0] not in _OTHER_BUILTINS
        return words if is_final and is_program else None
    return None


def _strip_prefixes(words: Sequence[str]) -> tuple[str, ...]:
    """Return a command without the assignments and the `exec` before its program."""
    for index, word in enumerate(words):
        if word != "exec" and not _ASSIGNMENT.match(word):
            return tuple(words[index:])
    return ()
