"""Recognises the folders that `render` and `fetch` write, which may lie inside a user's source."""

from __future__ import annotations

from pathlib import Path

from builder.formats.stored import json_object

RENDER_RECORD = ".rendered"
FETCH_RECORD = ".fetching"
FETCH_LISTING = "fetched.json"
_MAX_BYTES = 64 << 20


def is_output(folder: Path) -> bool:
    """Judge by what the marks hold, since a user's files may have the same names."""
    if fetched_files(folder):
        return True
    if any("written" in json_object(_read(folder / n)) for n in (RENDER_RECORD, FETCH_RECORD)):
        return True
    # Version 0.1.0 listed a render's top-level names, and marked an unfinished fetch by a name.
    if {b"Dockerfile", b"steps"} <= set(_read(folder / RENDER_RECORD).splitlines()):
        return True
    return (folder / FETCH_RECORD).is_file() and (folder / "wheels").is_dir()


def fetched_files(folder: Path) -> list[str]:
    """List what `fetch` wrote into `folder`; nothing, if it is no fetched folder."""
    listing = json_object(_read(folder / FETCH_LISTING))
    if {"schema", "builder", "target", "serves"} <= set(listing):
        kinds = (listing.get("files"), listing.get("links"))
        return [name for kind in kinds if isinstance(kind, dict) for name in kind]
    return []


def _read(file: Path) -> bytes:
    try:
        if not file.is_file():
            return b""
        with file.open("rb") as stream:
            return stream.read(_MAX_BYTES)
    except OSError:
        return b""
