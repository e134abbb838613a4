"""Runs a patch's probe in a process of its own, and says what it found."""

from __future__ import annotations

import enum
import pkgutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Optional

from builder.agent.patching.probe_kit import FAULT_STATUS, SKIP_STATUS
from builder.agent.patching.shadow import cast_shadow

Staged = Mapping[tuple[Path, str], Optional[bytes]]
"""By root folder and name. None is a file that goes."""

TIMEOUT_SECONDS = 300
# The working folder leaves the path before anything is imported: it may hold a `types.py`.
_START = "import sys; sys.path[:] = filter(None, sys.path); exec(sys.stdin.buffer.read())"


class ProbeVerdict(enum.Enum):
    PASSES = "passes"
    FINDS_FAULT = "finds the fault"
    SKIPPED = "was skipped"
    CANNOT_RUN = "cannot run"


class ProbeResult(NamedTuple):
    verdict: ProbeVerdict
    reason: str = ""

    def __str__(self) -> str:
        return f"the probe {self.verdict.value}" + (f": {self.reason}" if self.reason else "")


_VERDICTS = {FAULT_STATUS: ProbeVerdict.FINDS_FAULT, SKIP_STATUS: ProbeVerdict.SKIPPED}


def run_probe(source: str, staged: Staged | None = None) -> ProbeResult:
    """The probe sees the `staged` contents in place of the disk's."""
    if not staged:
        return _run(source, {})
    with tempfile.TemporaryDirectory(prefix="builder-probe-") as scratch:
        shadows = {}
        for number, root in enumerate({root for root, _ in staged}):
            changes = {name: content for (of, name), content in staged.items() if of == root}
            cast_shadow(root, Path(scratch, str(number)), changes)
            shadows[str(root)] = str(Path(scratch, str(number)))
        return _run(source, shadows)


def _run(source: str, shadows: dict[str, str]) -> ProbeResult:
    kit = pkgutil.get_data("builder.agent.patching", "probe_kit.py")
    assert kit
    try:
        finished = subprocess.run(
            [sys.executable, "-B", "-c", _START],
            input=kit + f"\n_main({source!a}, {shadows!a})".encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return ProbeResult(ProbeVerdict.CANNOT_RUN, f"no answer in {TIMEOUT_SECONDS} s")
    if finished.returncode == 0:
        return ProbeResult(ProbeVerdict.PASSES)
    last_line = finished.stderr.decode(errors="replace").strip().rpartition("\n")[2][:500]
    verdict = _VERDICTS.get(finished.returncode, ProbeVerdict.CANNOT_RUN)
    return ProbeResult(verdict, last_line or f"exit status {finished.returncode}")
