"""A host's path in a container, as both engines take it on their command line."""

from __future__ import annotations

import csv
import io
from pathlib import Path


def bind_mount(source: str | Path, target: str, *, read_only: bool = True) -> str:
    """Return the value of `--mount` for a path of this machine.

    `--volume` would split a path at a colon, and create a missing one as an empty directory.
    """
    line = io.StringIO()
    mode = ["readonly"] if read_only else []
    csv.writer(line).writerow(["type=bind", f"source={source}", f"target={target}", *mode])
    return line.getvalue().removesuffix("\r\n")
