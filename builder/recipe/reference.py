"""The JSON Schema for editors and the tables of keys in docs/, all made from the schemas."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from builder.profiles.loading import Profile
from builder.recipe.inheritance import LIST_ACTIONS
from builder.recipe.schema import Recipe


def json_schema() -> dict[str, Any]:
    """Describes one file, which may leave any key to its parent and may edit its lists."""
    schema = Recipe.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        section.pop("required", None)
        for key, field in section["properties"].items():
            section["properties"][key] = {
                "description": _meaning(field),
                "anyOf": [*_as_typed(field), {"type": "null"}],
            }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _meaning(field: dict[str, Any]) -> str:
    return " ".join(field["description"].split())


def _as_typed(field: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The forms in which a value may be typed. An editor reads `3.10` as a number."""
    for form in field.get("anyOf", [field]):
        form = {k: v for k, v in form.items() if k not in ("title", "description", "default")}
        if form.get("type") == "array":
            form["items"] = {"anyOf": list(_as_typed(form["items"]))}
            actions = dict.fromkeys(LIST_ACTIONS, form)
            yield {"type": "object", "properties": actions, "additionalProperties": False}
        elif isinstance(values := form.get("additionalProperties"), dict):
            form["additionalProperties"] = {"anyOf": [*_as_typed(values), {"type": "null"}]}
        elif form.get("const", "").isdecimal():
            yield {"const": int(form["const"])}
        elif form == {"type": "string"}:
            form = {"type": ["string", "number", "boolean"]}
        if form != {"type": "null"}:
            yield form


def key_table() -> str:
    """Return a Markdown table of a recipe's keys."""
    schema = Recipe.model_json_schema()
    rows = ["| key | meaning |", "|---|---|"]
    for key, field, _ in _walk_keys(schema, schema["$defs"]):
        rows.append(f"| `{key}` | {_meaning_with_choices(key, field)} |")
    return "\n".join(rows) + "\n"


def profile_key_table(kind: type[Profile]) -> str:
    """Return a Markdown table of the keys that one kind of profile adds to the common ones."""
    schema = kind.model_json_schema()
    for key in Profile.model_json_schema()["properties"]:
        del schema["properties"][key]
    rows = ["| key | meaning | default |", "|---|---|---|"]
    for key, field, is_required in _walk_keys(schema, schema.get("$defs", {})):
        default = "required" if is_required else _default(field)
        rows.append(f"| `{key}` | {_meaning_with_choices(key, field)} | {default} |")
    return "\n".join(rows) + "\n"


def _meaning_with_choices(key: str, field: dict[str, Any]) -> str:
    if "description" not in field:
        raise ValueError(f"the key `{key}` needs a docstring that says what it does")
    form = field.get("anyOf", [field])[0]
    choices = ", ".join(f"`{choice}`" for choice in form.get("items", form).get("enum", ()))
    if choices:
        return f"{_meaning(field)} Choices: {choices}."
    return _meaning(field)


def _default(field: dict[str, Any]) -> str:
    """Return a key's default as it would be typed, or nothing if the default is empty."""
    value = field.get("default")
    if value in (None, [], {}):
        return ""
    return f"`{value}`" if isinstance(value, str) else f"`{json.dumps(value)}`"


def _walk_keys(
    section: dict[str, Any], sections: dict[str, Any], prefix: str = ""
) -> Iterator[tuple[str, dict[str, Any], bool]]:
    """Yield each key's dotted name, its schema, and whether its section requires it."""
    for key, field in section["properties"].items():
        yield prefix + key, field, key in section.get("required", ())
        form = field.get("anyOf", [field])[0]
        inner, suffix = form, "."
        if "items" in form:
            inner, suffix = form["items"].get("anyOf", [form["items"]])[0], "[]."
        elif isinstance(form.get("additionalProperties"), dict):
            inner, suffix = form["additionalProperties"], ".NAME."
        if reference := inner.get("$ref"):
            yield from _walk_keys(
                sections[reference.rpartition("/")[2]], sections, prefix + key + suffix
            )
