"""Lays a recipe over the one it extends, keeping the file and line of every value."""

from __future__ import annotations

import re
from typing import Any

from builder.errors import InputError
from builder.formats.document import Document, Location, suggest
from builder.recipe import source_package
from builder.recipe.self_reference import extend

LIST_ACTIONS = ("replace", "remove", "append")
# Lists that are one value, so that a plain list takes the place of the inherited one.
WHOLE_LISTS = ("architectures", "entrypoint", "command", "script")
_NOT_INHERITED = ("schema", "extends", "description", "tried")
_PACKAGE_LISTS = ("packages", "no_deps", "system_packages", "build_packages", "toolchain")
# Users choose the keys of these, so `append` there is a name and not an action.
_FREE_MAPPINGS = ("env", "outputs", "components", "files", "labels", "args")
_SDK_FILES = ("build_sdk", "files")  # A list, unlike the other keys of that name.

NOTHING = Document({}, {})


def inherit(parent: Document, child: Document) -> Document:
    inherited = {key: value for key, value in parent.data.items() if key not in _NOT_INHERITED}
    if "base" in child.data:
        inherited.pop("base", None)
    merge = _Merge(parent, child)
    return Document(merge.value(inherited, child.data, ()), merge.places)


def _identity(item: Any, location: Location) -> str:
    """Two entries are the same if they name the same package, whatever its version."""
    if location == ("source_packages",):
        return source_package.identity(item)
    if location[-1] in _PACKAGE_LISTS and isinstance(item, str):
        name = re.split(r"[\s\[<>=!~;@(]", item.strip())[0].lower()
        return re.sub(r"[-_.]+", "-", name)
    return str(item)


class _Merge:
    def __init__(self, parent: Document, child: Document) -> None:
        self.parent = parent
        self.child = child
        self.places = {**parent.places, **child.places}

    def value(self, old: Any, new: Any, location: Location) -> Any:
        if isinstance(new, list):
            action = "replace" if location[-1] in WHOLE_LISTS else "append"
            return self.edited_list(old, {action: (new, location)}, location)
        if location[-2:-1] == ("env",) and isinstance(new, str) and isinstance(old, str):
            return extend(str(location[-1]), new, earlier=old)
        if not isinstance(new, dict):
            return new
        if self.holds_actions(old, new, location):
            return self.edited_list(old, self.actions(new, location), location)
        merged = dict(old) if isinstance(old, dict) else {}
        for key, value in new.items():
            if value is not None:
                merged[key] = self.value(merged.get(key), value, (*location, key))
            elif key in merged:
                del merged[key]
            else:
                # Kept, so that validation reports a misspelt or forgotten value.
                merged[key] = None
        return merged

    def holds_actions(self, old: Any, new: dict[str, Any], location: Location) -> bool:
        if not location or (location[-1] in _FREE_MAPPINGS and location != _SDK_FILES):
            return False
        return isinstance(old, list) or any(key in LIST_ACTIONS for key in new)

    def actions(
        self, new: dict[str, Any], location: Location
    ) -> dict[str, tuple[list[Any], Location]]:
        for action, items in new.items():
            where = self.child.where((*location, action))
            if action not in LIST_ACTIONS:
                raise InputError(
                    f"`{location[-1]}` is a list, and `{action}` is not a list operation",
                    f"{suggest(action, LIST_ACTIONS)} A plain list, such as [a, b], works too.",
                    where=where,
                )
            if not isinstance(items, list):
                raise InputError(f"`{action}` needs a list", "Write [a, b].", where=where)
        return {action: (items, (*location, action)) for action, items in new.items()}

    def edited_list(
        self, old: Any, actions: dict[str, tuple[list[Any], Location]], location: Location
    ) -> list[Any]:
        def given(action: str) -> list[tuple[Any, str]]:
            items, origin = actions.get(action, ([], ()))
            return [(item, self.child.where((*origin, n))) for n, item in enumerate(items)]

        if location == ("sdk", "script") and isinstance(old, str):
            old = [old]
        if "replace" in actions or not isinstance(old, list):
            entries = given("replace")
        else:
            entries = [(item, self.parent.where((*location, n))) for n, item in enumerate(old)]

        for item, where in given("remove"):
            names = [_identity(entry, location) for entry, _ in entries]
            if (name := _identity(item, location)) not in names:
                message = f"`{location[-1]}` has no `{item}` to remove"
                raise InputError(message, suggest(name, names), where=where)
            entries = [entry for entry, known in zip(entries, names, strict=True) if known != name]

        is_set = location[-1] not in ("entrypoint", "command", "steps")
        inherited = {_identity(item, location): n for n, (item, _) in enumerate(entries) if is_set}
        for item, where in given("append"):
            if (index := inherited.pop(_identity(item, location), None)) is not None:
                entries[index] = (item, where)
            else:
                entries.append((item, where))

        if old and any(isinstance(item, dict) for item, _ in entries):
            # Entries have moved, so the lines of their keys would be those of other entries.
            depth = len(location)
            for place in [p for p in self.places if p[:depth] == location and p[depth + 1 :]]:
                del self.places[place]
        for index, (_, where) in enumerate(entries):
            self.places[(*location, index)] = where
        return [item for item, _ in entries]
