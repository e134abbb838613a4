"""Copies a seal's files to the writable kernels directory, where the libraries look for them.

They are copied, not linked, since the libraries write locks and new kernels beside what they read.
"""

from __future__ import annotations

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path


def list_files(directory: Path) -> Iterator[str]:
    """Yields the path of each file below `directory`, relative to it."""
    for parent, _, names in os.walk(directory):
        prefix = parent[len(str(directory)) + 1 :]
        yield from (os.path.join(prefix, name) for name in names)


def copy_once(stored: Path, kernels: Path, label: str, is_wanted: Callable[[str], bool]) -> None:
    """Copies the wanted files, unless a process has done so before under the same `label`."""
    done = kernels / f".seeded-{label}"
    if done.exists():
        return
    kernels.mkdir(parents=True, exist_ok=True)
    with (kernels / ".seeding").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if done.exists():
            return
        for name in filter(is_wanted, list_files(stored)):
            (kernels / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(stored / name, kernels / name)
        done.touch()
