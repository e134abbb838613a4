"""Follows an image's entry point as the kernel, `env` and a shell would, and runs nothing."""

from __future__ import annotations

import io
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from builder.agent.guard.shell import SHELLS, find_inline_script
from builder.binary import elf
from builder.context.model import MODEL_FOLDER
from builder.engine.protocol import Engine, File, Image
from builder.faults.report import Check, Finding
from builder.recipe.schema import MACHINES
from builder.verify.shell_script import find_final_program

_NAME = "entry-point"
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_SHEBANG_BYTES = 256
_MAX_PROGRAMS = 12
_FIX = "Correct the recipe's `entrypoint`, or install the program."


@dataclass(frozen=True)
class EntryPoint:
    """The `entry-point` check, and the interpreter that it ends in if that is a Python."""

    check: Check
    python: str | None = None


def follow_entry_point(engine: Engine, image: Image) -> EntryPoint:
    """Check that each program from the entry point to the server is there and can be run."""
    words = [*filter(None, image.entrypoint), *image.command]
    if not words:
        return EntryPoint(Check(_NAME, "the image has none", skipped=True))
    path = image.env.get("PATH", _DEFAULT_PATH)
    chain: list[str] = []
    script = ""  # The text of the file that the next program interprets.
    started_by_shell = False
    while words:
        program, *arguments = words
        chain.append(program)
        if "/" in program and not program.startswith("/"):
            reason = f"{program} depends on the working directory"
            return EntryPoint(Check(_NAME, reason, skipped=True))
        if len(chain) > _MAX_PROGRAMS:
            return _fail(chain, _cannot_start(program, "it is its own interpreter"))
        file = _find_program(engine, image, program, path)
        if not file:
            return _fail(chain, _cannot_start(program, "it is not in the image"))
        if started_by_shell and not file.content.startswith((b"#!", elf.MAGIC)):
            break  # A shell runs such a file as a script of its own.
        finding = _check_runnable(engine, image, program, file)
        if finding:
            return _fail(chain, finding)

        name, words, started_by_shell = posixpath.basename(program), [], False
        if file.content.startswith(b"#!"):
            # As the kernel reads it: all that follows the interpreter is one argument.
            line = file.content[2:_SHEBANG_BYTES].partition(b"\n")[0].decode(errors="replace")
            words = re.split(r"[ \t]+", line.strip(" \t"), maxsplit=1)
            script = file.content.decode(errors="replace")
            if line.endswith("\r"):
                message, fix = f"{program} has Windows line ends", "Save it with Unix line ends."
                return _fail(chain, _cannot_start(words[0].rstrip(), message, fix))
        elif name == "env":
            words, path = _started_by_env(arguments, path)
        elif name in SHELLS and not {"BASH_ENV", "ENV"} & image.env.keys():
            words, script, started_by_shell = _started_by_shell(name, arguments, script), "", True
    through = f", through {chain[-1]}" if chain[1:] else ""
    check = Check(_NAME, f"{chain[0]} is in the image, may be run and fits its CPU{through}")
    is_python = re.fullmatch(r"python[\d.]*", posixpath.basename(chain[-1]))
    return EntryPoint(check, chain[-1] if is_python else None)


def _started_by_shell(shell: str, arguments: Sequence[str], script: str) -> list[str]:
    """Return the command that a shell ends in, or nothing if its text does not show that."""
    # A script file is read as if it had been given with `-c`, after the flags of its `#!` line.
    inline = find_inline_script([shell, *arguments, *(["-c", script] if script else [])])
    if inline is None or inline.reads_profile or shell == "zsh":  # zsh always reads .zshenv.
        return []
    command = find_final_program(inline.text)
    if command is None or command[0].startswith(f"{MODEL_FOLDER}/"):  # That is mounted later.
        return []
    return list(command)


def _started_by_env(words: Sequence[str], path: str) -> tuple[list[str], str]:
    """Return the command that `env` runs, and the PATH on which it looks for it."""
    rest = list(words)
    while rest and (rest[0].startswith("-") or "=" in rest[0]):
        word = rest.pop(0)
        split = re.fullmatch(r"(?:-[iv]*S|--split-string=?)(.*)", word, re.DOTALL)
        if split:
            rest[:0] = [part.strip("'\"") for part in (split[1] or " ".join(rest)).split()]
        elif word in ("-u", "--unset", "-C", "--chdir"):
            del rest[:1]
        elif word.startswith("PATH="):
            path = word.removeprefix("PATH=").replace("${PATH}", path)
    return rest, path


def _find_program(engine: Engine, image: Image, program: str, path: str) -> File | None:
    """Look for a program on `path`. A file that nobody may run counts if there is no other."""
    found = None
    for place in dict.fromkeys(posixpath.join("/", folder, program) for folder in path.split(":")):
        found = (program and engine.file(image.id, place)) or found
        if found and found.mode & 0o111:
            break
    return found


def _check_runnable(engine: Engine, image: Image, program: str, file: File) -> Finding | None:
    """Return the reason why the image's user cannot run `file`, if there is one."""
    is_script = file.content.startswith(b"#!")
    if not is_script:
        if not file.content.startswith(elf.MAGIC) or len(file.content) < 20:
            return _cannot_start(program, "it is neither a program nor a script")
        machine, wanted = elf.machine(file.content), MACHINES.get(image.platform)
        if wanted and machine != wanted:
            message = f"it is built for {machine}, and the image is for {wanted}"
            fix = "Build it for the image's CPU."
            return Finding("wrong-cpu-arch", "error", program, message, fix)
        loader = _read_loader(file.content)
        if loader and not engine.file(image.id, loader):
            message = f"its loader {loader} is not in the image"
            return _cannot_start(program, message, "Build it for the image's C library.")
    # Root runs what anyone may, and an owner's name is not known from outside.
    is_root = image.user.partition(":")[0] in ("", "0", "root")
    needed = 0o5 if is_script else 0o1
    as_other = any(file.mode >> shift & needed == needed for shift in (0, 3))
    if not (file.mode & 0o111 and (is_root or file.owner or as_other)):
        message = f"its mode is {file.mode & 0o7777:04o}, so the image's user may not run it"
        return _cannot_start(program, message, "Give it mode 0755.")
    return None


def _read_loader(content: bytes) -> str | None:
    try:
        segments = ELFFile(io.BytesIO(content)).iter_segments("PT_INTERP")
        return next((segment.get_interp_name() for segment in segments), None)
    except (ELFError, ValueError, OverflowError):
        return None


def _cannot_start(program: str, message: str, fix: str = _FIX) -> Finding:
    return Finding("entry-point-missing", "error", program, message, fix)


def _fail(chain: Sequence[str], finding: Finding) -> EntryPoint:
    return EntryPoint(Check(_NAME, f"{chain[0]} cannot start", (finding,), skipped=True))
