"""This machine's apt settings, which a bootstrap and a build both carry over."""

from __future__ import annotations

import shutil
from collections.abc import Sequence

from builder import process


def apt_settings(names: Sequence[str]) -> str:
    """Return this machine's settings for these names below `Acquire`, in apt.conf's syntax."""
    if not shutil.which("apt-config"):
        return ""
    keys = [f"Acquire::{name}" for name in names]
    return process.run(["apt-config", "dump", "--no-empty", *keys]).stdout
