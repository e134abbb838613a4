"""Which targets a command that takes several works on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from builder.errors import InputError
from builder.locations import SHIPPED, SearchPath
from builder.recipe.targets import Target, load_target, target_names

if TYPE_CHECKING:
    from builder.resolve.fetched import Fetched


def all_targets(search: SearchPath) -> list[str]:
    """List the user's own targets or, if there are none, the shipped ones."""
    own = tuple(folder for folder in search.recipes if folder != SHIPPED / "recipes")
    return target_names(replace(search, recipes=own)) or target_names(search)


def load_targets(
    names: Sequence[str], search: SearchPath, fetched: Fetched | None = None
) -> dict[str, Target]:
    """Load every target, by the name or path given, so that a typo costs no build."""
    load: Callable[[str, SearchPath], Target] = load_target
    if fetched:
        from builder.make.project_copy import load_with_copies

        load = partial(load_with_copies, fetched=fetched)
    by_slug: dict[str, tuple[str, Target]] = {}
    for name in names:
        target = load(name, search)
        _, earlier = by_slug.setdefault(target.slug, (name, target))
        if earlier.files != target.files:
            raise InputError(
                f"its image would be called `{target.slug}`, like that of {earlier.files[0]}",
                "Rename one of them. Only Latin letters and digits go into an image's name.",
                where=str(target.files[0]),
            )
    return dict(by_slug.values())
