"""Reads and loads a prebuilt extension: a folder with one binary and its entry.json."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
from contextlib import suppress
from typing import Any

from .policy import JitError

SCHEMA = 1
ENTRY_FILE = "entry.json"


def read_entry(folder: str) -> dict[str, Any] | None:
    """Reads the entry in `folder` and makes its `file` absolute. Returns None if there is none."""
    path = os.path.join(folder, ENTRY_FILE)
    try:
        with open(path, encoding="utf-8") as file:
            entry: dict[str, Any] = json.load(file)
        schema = entry.pop("schema")
        if schema > SCHEMA:
            raise JitError(f"{path} has schema {schema}; this builder reads up to {SCHEMA}.")
        entry["file"] = os.path.abspath(os.path.join(folder, entry["file"]))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise JitError(f"{path} cannot be read: {error!r}.") from error
    return entry


def keep(folder: str, binary: str) -> None:
    """Stores what was just compiled for a seal: torch's own cache needs ninja and exact times."""
    draft = f"{folder}.{os.getpid()}"
    with suppress(OSError):  # Another worker of the same server was first.
        os.makedirs(draft)
        shutil.copy(binary, draft)
        with open(os.path.join(draft, ENTRY_FILE), "w", encoding="utf-8") as file:
            json.dump({"schema": SCHEMA, "file": os.path.basename(binary)}, file)
        os.rename(draft, folder)
    shutil.rmtree(draft, ignore_errors=True)


def load(path: str, kind: str) -> Any:
    """Loads a binary as torch does after a compile, and returns the same result."""
    if kind == "module":
        # The file's name, not the call's: torch numbers the variants of one name.
        spec = importlib.util.spec_from_file_location(os.path.basename(path).split(".")[0], path)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    if kind == "library":
        import torch

        torch.ops.load_library(path)
    return path
