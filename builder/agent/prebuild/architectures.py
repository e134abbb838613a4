"""Finds out which architectures the GPU compiler accepts, by compiling an empty kernel for each."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from builder.agent.guard import policy
from builder.agent.protocol import AgentError, Json


def run(request: Json, state: Path) -> Json:
    """The agent's `architectures` command."""
    environment = {**request["compiler"]["env"], **os.environ}
    return {"refused": refused(request["compiler"], request["architectures"], environment)}


def refused(
    compiler: Json, architectures: Sequence[str], environment: Mapping[str, str]
) -> dict[str, str]:
    """Returns the compiler's reason for each architecture that it refuses, if there is one."""
    homes = [f"{environment[name]}/bin" for name in compiler["homes"] if environment.get(name)]
    folders = os.pathsep.join([*homes, environment.get("PATH", os.defpath)])
    program = shutil.which(compiler["program"], path=folders)
    if program is None:
        return {}
    with policy.compiling_allowed(), ThreadPoolExecutor(os.cpu_count()) as pool:
        reasons = pool.map(lambda name: _try(compiler, program, name, environment), architectures)
        return {name: reason for name, reason in zip(architectures, reasons) if reason}


def accepted(architectures: Sequence[str], refusals: Mapping[str, str]) -> list[str]:
    kept = [name for name in architectures if name not in refusals]
    if refusals and not kept:
        raise AgentError(
            "jit-unsupported-arch",
            f"The compiler accepts none of {', '.join(refusals)}: {next(iter(refusals.values()))}",
            "Name your card's architecture with `--arch`, on a base whose compiler knows it.",
        )
    return kept


def _try(
    compiler: Json, program: str, architecture: str, environment: Mapping[str, str]
) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        source = f"#include <{compiler['header']}>\n__global__ void kernel() {{}}\n"
        file = f"k{compiler['source_suffix']}"
        Path(folder, file).write_text(source)
        done = subprocess.run(
            [program, compiler["architecture_flag"] + architecture, "-c", file, "-o", "k.o"],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    if done.returncode == 0:
        return None
    # A driver may echo its command line, which names the architecture whatever went wrong.
    lines = [line.strip() for line in done.stdout.splitlines() if " -o " not in line]
    errors = [line for line in lines if "error" in line or "fatal" in line]
    for line in errors:
        if architecture.removeprefix("sm") in line:  # nvcc may say compute_80 for sm_80.
            return line.partition(";")[0][:200]
    # A compiler that is broken must not pass for one that lacks a card.
    raise AgentError(
        "prebuild-failed",
        f"{program} cannot compile an empty kernel for {architecture}: "
        + " ".join((errors or lines)[:3])[:600],
        "Use a base whose compiler works once its environment script is sourced.",
    )
