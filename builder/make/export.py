"""`make --export`: an image's programs as plain files."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path

from builder.binary import elf
from builder.engine.protocol import Engine
from builder.errors import InputError, raise_if_disk_full
from builder.files import replacing
from builder.recipe.build_sdk import Export
from builder.recipe.targets import Target


def require_exportable(target: Target, folder: Path) -> None:
    """Refuse before the build an export that would fail after it."""
    if target.recipe.export is None:
        message = f"{target.name} has no programs that run without a container"
        raise InputError(
            message, "Drop the flag, or give `export` in the recipe.", where="--export"
        )
    for path in (folder.absolute() / name for name in target.recipe.export.files):
        parent = next(each for each in path.parents if os.path.lexists(each))
        if os.path.isdir(path) or not (os.path.isdir(parent) and os.access(parent, os.W_OK)):
            raise InputError(f"cannot write {path}", "Choose another directory.", where="--export")


def export_files(engine: Engine, image: str, export: Export, folder: Path) -> list[str]:
    """Copy programs out of an image, and return their paths.

    No file is replaced until all are written. The directory's other files stay.
    """
    try:
        with ExitStack() as pending:
            for name, place in export.files.items():
                content = engine.read_file(image, place)
                if content is None:
                    raise InputError("is not in the image", "Correct `export.files`.", where=place)
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                partial = pending.enter_context(replacing(folder / name))
                partial.write_bytes(content)
                partial.chmod(0o755 if content.startswith((elf.MAGIC, b"#!")) else 0o644)
    except OSError as error:
        raise_if_disk_full(error)
        message = f"cannot write to {folder}: {error.strerror}"
        raise InputError(message, "Choose another directory.", where="--export") from error
    return [str(folder / name) for name in export.files]
