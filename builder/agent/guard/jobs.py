"""Counts how many compilers fit in memory. Left alone, ninja starts one for each core."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

_BYTES_FOR_ONE = 4 << 30  # nvcc's peak on an attention kernel.
# Each is a limit and what counts against it, in cgroups 2 and 1.
_CGROUP_FILES = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


def compile_jobs(root: Path = Path("/")) -> int:
    """Returns the number of compiles that the cores and the free memory allow at once."""
    free = [_figure(root / "proc/meminfo", "MemAvailable:") << 10]
    groups = root / "sys/fs/cgroup"
    for limit, statistics, used in _CGROUP_FILES:
        with suppress(OSError, ValueError):  # No such file, or the limit is `max`.
            free.append(int((groups / limit).read_text()) - _figure(groups / statistics, used))
    return max(1, min(len(os.sched_getaffinity(0)), min(free) // _BYTES_FOR_ONE))


def _figure(file: Path, name: str) -> int:
    words = file.read_text().split()
    return int(words[words.index(name) + 1])
