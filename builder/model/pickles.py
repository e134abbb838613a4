"""Checks a weight file that torch saved. A pickle is a program, so it is never opened."""

from __future__ import annotations

import zipfile
from pathlib import Path

from builder.model.damage import DOWNLOAD_AGAIN, DamageError, read_head
from builder.model.header import Header, cut_short


def read_pickle(path: Path) -> Header:
    """Check the file's first bytes and, since torch 1.6, the end of its zip archive."""
    head = read_head(path)
    if not head or (head.startswith(b"PK") and not zipfile.is_zipfile(path)):
        raise cut_short("its archive has no end")
    if not head.startswith((b"PK", b"\x80")):
        message = "is not a file that torch saved"
        raise DamageError(message, DOWNLOAD_AGAIN, fault="truncated-weights")
    return Header()
