"""Tells an entry point that starts a server by itself from one that runs its arguments."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence

from builder.agent.guard.shell import (
    ALL_ARGUMENTS,
    SHELLS,
    find_inline_script,
    split_commands,
)
from builder.binary import elf

# Programs that run the command which follows them, perhaps after arguments of their own.
_WRAPPERS = {"exec", "eval", "env", "tini", "dumb-init", "gosu", "su-exec", "setpriv", "numactl"}
_WRAPPERS |= {"nice", "nohup", "taskset", "timeout", "conda", "micromamba", "uv", *SHELLS}
_PYTHON = re.compile(r"python[\d.]*")


def is_launcher(entrypoint: Sequence[str], read_file: Callable[[str], bytes | None]) -> bool:
    """Return whether the entry point is a script that does not run its arguments as a command."""
    inline = find_inline_script(entrypoint)
    if inline:
        return not _runs_its_arguments(inline.text)
    words = [word for word in entrypoint if not word.startswith("-")]
    names = [posixpath.basename(word) for word in words]
    if any(_PYTHON.fullmatch(name) for name in names[:-1]):
        return True
    if not words or names[-1] in _WRAPPERS or _PYTHON.fullmatch(names[-1]):
        return False
    place = words[-1] if "/" in words[-1] else f"/usr/local/bin/{words[-1]}"
    content = read_file(place)
    if content is None or content.startswith(elf.MAGIC):
        return False
    text = content.decode(errors="replace")
    if "python" in text.partition("\n")[0]:
        return "execv" not in text
    return not _runs_its_arguments(text)


def _runs_its_arguments(script: str) -> bool:
    """Return whether a shell script has a command such as `exec "$@"`."""
    for command in split_commands(script):
        words = [word for word in command.words if word not in ("then", "else", "do")]
        if any(word in ALL_ARGUMENTS for word in words):
            program = posixpath.basename(words[0])
            if program in ALL_ARGUMENTS or (program != "exec" and program in _WRAPPERS - {*SHELLS}):
                return True
            if program == "exec" and posixpath.basename(words[1]) in {*ALL_ARGUMENTS, *_WRAPPERS}:
                return True
    return False
