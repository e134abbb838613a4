"""Runs a package's build, and finds the first error in what it printed."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

# BuildKit drops a step's output past about this much in a second, and with it the step's verdict.
_SHOWN_BYTES = 60_000
_WIDTH = 400
_PROGRESS = re.compile(r"\[\d+/\d+\] |\[ *\d+%\] ")
_COMPILER_ERROR = re.compile(
    r"^\S.*(?:[:)] (?:fatal |catastrophic )?error(?: #\S+)? ?:|undefined reference to )"
    r"|^\w+ (?:fatal|error) +:|ld\S*: cannot find |^CMake Error|^error\[E\d+\]|^Killed$"
    r"|^\S+\.pyx:\d+:\d+: |: (?:command )?not found$"
)
_PYTHON_ERROR = re.compile(r"[\w.]*(?:Error|Exception)\b|error: ")
_REMEDIES = {
    r"Python\.h(: No such|' file not)": "Add python3-dev to `prebuild.system_packages`.",
    r"(gcc|g\+\+|\bcc|c\+\+)(': No such|' failed: No such|: not found)|execute .cc1plus": (
        "Add g++ to `prebuild.system_packages`."
    ),
    r"CUDA_HOME|nvcc(': No such|' failed: No such|: not found)": (
        "Add cuda-nvcc-impl and cuda-cudart-dev to `prebuild.toolchain`."
    ),
    r"\.h(pp)?(: No such file|' file not found)": (
        "Add the package with that header to `prebuild.toolchain` or `prebuild.system_packages`."
    ),
    r"\bKilled\b": "Give the build more memory, or set MAX_JOBS=1 in its `env`.",
    r"No module named": "Add the package with that module to its `build_requires`.",
    r"setuptools.scm was unable": "Set SETUPTOOLS_SCM_PRETEND_VERSION in its `env`.",
}


def run(command: Sequence[str], folder: Path, env: Mapping[str, str]) -> tuple[int, list[str]]:
    """Shows the output's start, and then its progress. Returns the status and every line."""
    lines, shown = [], 0
    with subprocess.Popen(
        command,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as child:
        for line in child.stdout or ():
            lines.append(line := re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", line).rstrip())
            if shown < _SHOWN_BYTES:
                shown += len(line[:_WIDTH].encode()) + 1
                ending = "\n(Only progress and errors follow.)" * (shown >= _SHOWN_BYTES)
                print(line[:_WIDTH] + ending, flush=True)
            elif _PROGRESS.match(line):
                print(line[:60], flush=True)
    if child.returncode and shown >= _SHOWN_BYTES:
        print(*[line[:_WIDTH] for line in lines if _is_error(line)][:40], sep="\n", flush=True)
    return child.returncode, lines


def _is_error(line: str) -> bool:
    # An echoed command may hold any word.
    return " -o " not in line and bool(_COMPILER_ERROR.search(line[: _WIDTH * 4]))


def first_error(lines: Sequence[str]) -> str:
    """With the source lines that the compiler quotes. If none failed, Python's last error."""
    starts = [n for n, line in enumerate(lines) if _is_error(line)][:1]
    starts = starts or [n for n, line in enumerate(lines) if _PYTHON_ERROR.match(line)][-1:]
    if not starts:
        return "\n".join(line[:_WIDTH] for line in lines[-5:])
    found = [lines[starts[0]]]
    for line in lines[starts[0] + 1 :][:3]:
        if not line.startswith((" ", "\t")):
            break
        found.append(line)
    return "\n".join(line[:_WIDTH] for line in found)


def remedy_for(error: str) -> str:
    known = (remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, error))
    return next(known, "Fix the source. If it is not yours, add a diff to its `patches`.")
