"""Reads the user's pictures as data URLs, byte for byte."""

from __future__ import annotations

import re
from pathlib import Path

from builder.agent.traffic.pictures import as_data_url
from builder.errors import InputError

MAX_BYTES = 20 << 20

_SIGNATURES = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8",
    "webp": rb"RIFF....WEBP",
    "bmp": rb"BM",
    "tiff": rb"II\*\0|MM\0\*",
}


def embedded(source: str, folder: Path) -> str:
    """`source` is a data URL already, or a path from `folder`."""
    if source.startswith("data:"):
        return source
    if re.match(r"https?://", source):
        remedy = "Download it, and give the file: both sides must see the same bytes."
        raise InputError("is a web address", remedy, where=source)
    path = folder / source.removeprefix("file://")
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        remedy = "Check the path. In a file of prompts, it starts from that file's folder."
        raise InputError(f"cannot be read: {cause}", remedy, where=str(path)) from None
    if len(data) > MAX_BYTES:
        message = f"is larger than the limit of {MAX_BYTES:,} bytes"
        raise InputError(message, "Choose a smaller picture.", where=str(path))
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return as_data_url(kind, data)
    raise InputError("is not a picture", f"Give one of: {', '.join(_SIGNATURES)}.", where=str(path))
