"""Recognises a compiler among the programs that Python starts, logs it and applies `deny`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any

from . import compile_log, policy
from .shell import ALL_ARGUMENTS, SHELLS, find_inline_script, split_commands

# A name may carry a target and a version, as in x86_64-linux-gnu-gcc-12.
_COMPILER = re.compile(
    r"(.*-)?(cc|c\+\+|gcc|g\+\+|(amd)?clang(\+\+)?|nvcc|nvc\+\+|ptxas|tileiras"
    r"|hipcc(\.bin|\.pl)?|dcc|aicc|icx|icpx)(-[\d.]+|-blackwell|-posix)?"
)
_BUILD_TOOLS = ("ninja", "ninja-build", "make", "gmake")
# These run the command that follows their own options. So do the shell's keywords.
_WRAPPERS = {
    *("ccache", "sccache", "distcc", "icecc", "env", "exec", "command", "eval", "time", "timeout"),
    *("nice", "ionice", "nohup", "setsid", "stdbuf", "taskset", "numactl", "flock", "xargs"),
    *("sudo", "if", "then", "elif", "else", "while", "until", "do", "!", "{"),
}
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_COMPILER_QUERY = re.compile(
    r"--version|--help(=.*)?|-E|-###|--?dryrun|-dump(version|fullversion|machine|specs)"
    r"|--?print-.*|--list-gpu-.*"
    r"|-Wl,-t"  # How ctypes.util.find_library asks the linker where a library is.
)
_BUILD_TOOL_QUERIES = {"--version", "--help", "-h", "-n", "--dry-run", "-t"}
_LOGGED_CHARACTERS = 300


def check_start(event: str, arguments: tuple[Any, ...], caller: FrameType | None) -> None:
    """Handles the audit event of a new program. Raises JitError for a compile under `deny`."""
    if event == "os.posix_spawn" and caller and caller.f_globals.get("__name__") == "subprocess":
        return  # Popen has announced this program already.
    if event == "os.system":
        commands = list(find_compiles(["sh", "-c", os.fsdecode(arguments[0])]))
    else:
        program, given = arguments[:2]
        if isinstance(given, (str, bytes, os.PathLike)):
            given = [given]
        words = [os.fsdecode(word) for word in given]
        commands = list(find_compiles(words))
        # The first word need not be the program's name. `os.execve` also takes a descriptor.
        if not commands and not isinstance(program, int):
            commands = list(find_compiles([os.fsdecode(program), *words[1:]]))
    for command in commands:
        line = " ".join(command)[:_LOGGED_CHARACTERS]
        compile_log.record("program", command=line)
        policy.check_program(line)


def is_compile(words: Sequence[str]) -> bool:
    """Tells whether a command line compiles anything. A version query does not."""
    return any(find_compiles(words))


def find_compiles(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yields the commands in `words` that compile, looking into wrappers and shell scripts."""
    if not words:
        return
    program, arguments = os.path.basename(words[0]), words[1:]
    if _ASSIGNMENT.fullmatch(words[0]):
        yield from find_compiles(arguments)
    elif program in SHELLS:
        for command in _split_inline_script(words):
            yield from find_compiles(command)
    elif program in _WRAPPERS:
        yield from find_compiles(_unwrap(program, arguments))
    elif _is_compiler_at_work(program, arguments):
        yield words


def _split_inline_script(words: Sequence[str]) -> Iterator[list[str]]:
    """Yields the commands of `sh -c SCRIPT`, with this process's variables filled in."""
    script = find_inline_script(words)
    if script is None:
        return
    for command in split_commands(os.path.expandvars(script.text).replace("`", ";")):
        expanded: list[str] = []
        for word in command.words:
            expanded += script.arguments if word in ALL_ARGUMENTS else [word]
        yield expanded


def _is_compiler_at_work(program: str, arguments: Sequence[str]) -> bool:
    if program == "cmake":
        return "--build" in arguments
    if program in _BUILD_TOOLS:
        return not _BUILD_TOOL_QUERIES.intersection(arguments)
    if not _COMPILER.fullmatch(program):
        return False
    has_work = any(word not in ("-v", "-V") for word in arguments)
    return has_work and not any(_COMPILER_QUERY.fullmatch(word) for word in arguments)


def _unwrap(wrapper: str, arguments: Sequence[str]) -> Sequence[str]:
    """Returns the command that `wrapper` runs, or nothing if it runs none of interest."""
    if wrapper == "command" and {"-v", "-V"}.intersection(arguments[:1]):
        return ()
    if wrapper == "eval":
        return ["sh", "-c", " ".join(arguments)]
    for index, word in enumerate(arguments):
        name = os.path.basename(word)
        if _ASSIGNMENT.fullmatch(word):
            continue
        if name in (*SHELLS, *_WRAPPERS, *_BUILD_TOOLS, "cmake") or _COMPILER.fullmatch(name):
            return arguments[index:]
        follows_option = index > 0 and arguments[index - 1].startswith("-")
        is_lock_file = wrapper == "flock" and index == 0
        if not (word.startswith("-") or word[:1].isdigit() or follows_option or is_lock_file):
            break  # Another program, whose own arguments follow.
    return ()
