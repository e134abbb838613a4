"""Packs what a run of the server left behind, under the names that it gets in the layer."""

from __future__ import annotations

import os
import sys
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from builder.agent.guard import caches, seal
from builder.agent.guard.device import SIMULATED_CARD
from builder.agent.protocol import Json


def gather(archive: Path, state: Path, *, bytecode: bool) -> Json:
    """Packs either the kernel caches, or the bytecode that Python wrote as the server imported."""
    if bytecode:
        files = {file: file for file in _new_bytecode()}
    else:
        folder = Path(os.environ[seal.VARIABLE])
        stored = state / seal.STORED_KERNELS
        kept = caches.files_to_keep(folder, simulated=SIMULATED_CARD in os.environ)
        files = {file: stored / file.relative_to(folder) for file in kept}
    with tarfile.open(archive, "w", dereference=True) as packed:
        for file, place in sorted(files.items()):
            packed.add(file, place.as_posix().lstrip("/"), recursive=False)
    return {"files": len(files)}


def _new_bytecode() -> Iterator[Path]:
    started = _container_start()
    for root in {os.path.realpath(entry) for entry in sys.path if os.path.isdir(entry)}:
        if root == "/" or root.startswith(("/tmp", "/model")):
            continue
        for folder, _, names in os.walk(root):
            if os.path.basename(folder) == "__pycache__" and os.stat(folder).st_mtime >= started:
                files = (Path(folder, name) for name in names if name.endswith(".pyc"))
                yield from (file for file in files if file.stat().st_mtime >= started)


def _container_start() -> float:
    ticks = int(Path("/proc/1/stat").read_text().rpartition(")")[2].split()[19])
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
    return time.time() - age - 0.1
