"""Lets a recipe name another server than the recipe that it extends."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from packaging.utils import canonicalize_name

from builder.formats.document import Location
from builder.profiles.server import Server
from builder.recipe.patches import load_patch

if TYPE_CHECKING:
    from builder.recipe.targets import Target


def changes_for_server(target: Target) -> dict[str, Any]:
    """Return the edits that drop what was inherited for another server, and add this one's checks.

    What the recipe that names the server says itself always stays.
    """
    recipe = target.recipe
    if recipe.server is None or target.generation_of(("server",)) >= len(target.files) - 1:
        return {}
    server = Server.named(recipe.server, target.search)
    others = [other for other in Server.every(target.search) if other.name != server.name]
    packages = {other.package for other in others} - {None, server.package}

    def is_inherited(location: Location) -> bool:
        return target.generation_of(location) > target.generation_of(("server",))

    def select(key: Location, items: tuple[str, ...], owner: Callable[[str], str]) -> list[str]:
        inherited = [item for index, item in enumerate(items) if is_inherited((*key, index))]
        return [item for item in dict.fromkeys(inherited) if owner(item) in packages]

    def patched_package(name: str) -> str:
        return canonicalize_name(load_patch(name, target.search).package)

    changes: dict[str, Any] = {}
    imports = select(("checks", "imports"), recipe.checks.imports, _top_package)
    libraries = select(("checks", "libraries"), recipe.checks.libraries, _top_package)
    if imports or libraries:
        changes["checks"] = {
            "imports": {"remove": imports, "append": list(server.imports)},
            "libraries": {"remove": libraries},
        }
    patches = select(("patches",), recipe.patches, patched_package)
    if patches:
        changes["patches"] = {"remove": patches}
    words = [*(recipe.entrypoint or ()), *(recipe.command or ())]
    starting_keys = [key for key in ("entrypoint", "command") if getattr(recipe, key) is not None]
    starts_another = any(other.parse_command(words).program for other in others)
    if starts_another and all(is_inherited((key,)) for key in starting_keys):
        changes |= dict.fromkeys(starting_keys)
    return changes


def _top_package(module_or_pattern: str) -> str:
    return canonicalize_name(module_or_pattern.lstrip("!").replace("/", ".").partition(".")[0])
