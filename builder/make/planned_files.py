"""Reads a file of an image that is not built yet."""

from __future__ import annotations

import posixpath

from builder.context.plan import Plan
from builder.context.user_folder import UserFile
from builder.engine.protocol import Engine, Image


def read_planned_file(
    plan: Plan, engine: Engine | None, base: Image | None, path: str
) -> bytes | None:
    """Return a file from the recipe's `files`, or else from the base. None if neither has it."""
    base_workdir = base.other_settings.get("workdir") if base else None
    workdir = posixpath.join(str(base_workdir or "/"), plan.recipe.workdir or "")

    def resolve(*parts: str) -> str:
        return posixpath.normpath(posixpath.join(workdir, *parts))

    wanted = resolve(path)
    for copy in reversed(plan.copies):
        for name, entry in copy.image_tree.items():
            places = [resolve(copy.destination, name)]
            if not copy.is_directory:
                places.append(resolve(copy.destination))
            if wanted in places and isinstance(entry, UserFile):
                return entry.read()
    if engine and base:
        return engine.read_file(base.id, wanted)
    return None
