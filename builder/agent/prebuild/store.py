"""Writes and lists folders of prebuilt extensions: the state folder's and the build cache's.

A folder holds one binary and `entry.json`. That has `schema`; the extension's `name`, the `module`
whose import built it and its lookup `key`; its `kind` (module, library or program); the binary's
`file` and `sha256`; and the `architectures` whose machine code it holds.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from builder.agent.guard.policy import JitError
from builder.agent.guard.prebuilt import ENTRY_FILE, SCHEMA, read_entry
from builder.agent.protocol import AgentError, Json


def entries(state: Path) -> list[Json]:
    """Reads the stored entries, each with an absolute `file`."""
    found = []
    for folder in (state / "prebuilt").glob("[!.]*/"):
        try:
            entry = read_entry(str(folder))
        except JitError as error:
            remedy = "Upgrade builder, or delete that directory and prebuild again."
            raise AgentError("prebuilt-unreadable", str(error), remedy, str(folder)) from error
        if entry:
            found.append(entry)
    return sorted(found, key=lambda entry: (entry["module"], entry["name"], entry["key"]))


def intact_file(folder: Path) -> Path | None:
    """Returns the binary in `folder`, unless it is absent or damaged."""
    with suppress(JitError, OSError, KeyError):
        entry = read_entry(str(folder))
        if entry and sha256(Path(entry["file"])) == entry["sha256"]:
            return Path(entry["file"])
    return None


def put(folder: Path, binary: Path, entry: Json) -> None:
    """Makes `folder` hold `binary` and its entry, readable by any user. It appears whole."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".new-", dir=folder.parent))
    try:
        shutil.copyfile(binary, draft / binary.name)
        stored = {**entry, "schema": SCHEMA, "file": binary.name, "sha256": sha256(binary)}
        (draft / ENTRY_FILE).write_text(json.dumps(stored, indent=2, sort_keys=True) + "\n")
        for path, mode in (draft, 0o755), (draft / binary.name, 0o755), (draft / ENTRY_FILE, 0o644):
            path.chmod(mode)
        shutil.rmtree(folder, ignore_errors=True)
        try:
            os.rename(draft, folder)
        except OSError:
            if not intact_file(folder):  # Otherwise another build that shares the cache was first.
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
