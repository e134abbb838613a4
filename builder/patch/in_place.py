"""Patches and prebuilds in an existing environment, by running the one-file agent on its Python."""

from __future__ import annotations

import json
import os
import shutil
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from builder import process
from builder.context.portable_agent import portable_agent
from builder.errors import CheckFailedError, InputError, MissingError, StepFailedError
from builder.faults.report import Finding, Report
from builder.files import write_atomically
from builder.locations import SearchPath
from builder.progress import Progress
from builder.recipe.patches import Patch, load_patch, patch_folders, patch_names
from builder.recipe.targets import Target, load_target, target_names

_ERRORS = {error.exit_status: error for error in (CheckFailedError, InputError, MissingError)}


@dataclass(frozen=True)
class Place:
    python: str
    """An interpreter's path or name, or the folder of an environment."""
    state: Path | None = None


def patch_in_place(
    action: str,
    ids: Sequence[str],
    target: Target | None,
    search: SearchPath,
    place: Place,
    progress: Progress,
    *,
    dry_run: bool = False,
) -> Report:
    """Only the patches that the action needs are read: a broken one never blocks a revert."""
    search = target.search if target else search
    if action == "revert":
        needed: Sequence[str] = ()
    else:
        needed = ids or (target.recipe.patches if target else ())
        if action == "status" and not (ids or target):
            needed = list(patch_folders(search, "source"))
    agent = _agent(needed, target, search)
    return _run(agent, ["patch", action], ids, place, progress, dry_run=dry_run)


def prebuild_in_place(
    target: Target | None,
    place: Place,
    progress: Progress,
    *,
    toolchain: Path | None = None,
    remove: bool = False,
    dry_run: bool = False,
) -> Report:
    if target is None or remove:
        agent = portable_agent([], [], default=None)
    else:
        agent = _agent(target.recipe.patches, target, target.search)
    flags = ["--remove"] * remove + [f"--toolchain={toolchain}"] * bool(toolchain)
    return _run(agent, ["prebuild", *flags], (), place, progress, dry_run=dry_run)


def write_agent(out: Path, target: Target | None, search: SearchPath) -> Report:
    """With no target, the file holds every patch, and each target that has a Python."""
    targets = [target] if target else [load_target(name, search) for name in target_names(search)]
    targets = [t for t in targets if t is target or t.recipe.has_python]
    patches: dict[str, Patch] = {
        name: load_patch(name, each.search) for each in targets for name in each.recipe.patches
    }
    if target is None:
        patches |= {name: load_patch(name, search) for name in patch_folders(search, "source")}
    elif not target.recipe.has_python:
        message = f"{target.name} has no Python, and so nothing to patch, prebuild or seal"
        raise InputError(message, "Choose another target.")
    if out.is_dir() or not out.absolute().parent.is_dir():
        remedy = "Give `--out` a file's name in a folder that exists."
        raise InputError("cannot be written", remedy, where=str(out))
    agent = portable_agent(list(patches.values()), targets, default=target)
    write_atomically(out, agent, mode=0o755)
    contents = {"patches": list(patches), "targets": [each.name for each in targets]}
    return Report(fields={"file": str(out), "bytes": out.stat().st_size, **contents})


def _agent(ids: Sequence[str], target: Target | None, search: SearchPath) -> bytes:
    patches = [load_patch(name, search) for name in ids]
    targets = [target] if target else []
    return portable_agent(patches, targets, default=target, other_ids=patch_names(search))


def interpreter(python: str) -> str:
    """Links are not followed: a virtual environment's Python is a link to one outside it."""
    inside = (os.path.join(python, "bin", name) for name in ("python3", "python"))
    for candidate in (python, *inside):
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise InputError(
        f"there is no Python at {python}",
        "Give `--python` an interpreter, or the folder of a virtual environment.",
    )


def _run(
    agent: bytes,
    words: Sequence[str],
    ids: Sequence[str],
    place: Place,
    progress: Progress,
    *,
    dry_run: bool,
) -> Report:
    python = interpreter(place.python)
    flags = ["--dry-run"] * dry_run + [f"--state={place.state}"] * bool(place.state)
    tail: deque[str] = deque(maxlen=20)

    def on_line(line: str) -> None:
        tail.append(line)
        if line.startswith("prebuild: "):
            progress.step(line.removeprefix("prebuild: ").strip())

    with process.scratch_folder() as scratch:
        program, answer = scratch / "agent.pyz", scratch / "report.json"
        program.write_bytes(agent)
        command = [python, str(program), *words, *flags, f"--report={answer}"]
        status = process.stream([*command, "--", *ids] if ids else command, on_line)
        if not answer.exists():
            raise InputError(
                f"could not run the agent (exit status {status}): {tail[-1] if tail else ''}",
                "Give `--python` the interpreter that the server runs on, 3.9 or later.",
                where=python,
                fault="agent-failed",
            )
        document = json.loads(answer.read_text())

    findings = tuple(Finding(**finding) for finding in document.pop("findings"))
    fields = {key: value for key, value in document.items() if key not in ("schema", "ok")}
    if fields:
        return Report(other_findings=findings, fields=fields)
    (error,) = findings
    if status in _ERRORS:
        raise _ERRORS[status](error.message, error.fix, where=error.where, fault=error.id)
    raise StepFailedError(
        error.message, error.fix, where=error.where, fault=error.id, log_tail="\n".join(tail)
    )
