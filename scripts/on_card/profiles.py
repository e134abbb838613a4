"""Reads `recipes/cards/` with no YAML library. The files hold only `key: value` lines."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from builder.profiles.card_attributes import ATTRIBUTES

SHIPPED = Path(__file__).parents[2] / "recipes" / "cards"


class Profile(NamedTuple):
    title: str
    memory_mib: int
    attributes: dict[str, int]


def read_profile(file: Path) -> Profile:
    text = re.sub(r"\s*#.*", "", file.read_text(encoding="utf-8-sig"))
    fields = {key: value.strip("'\" ") for key, value in re.findall(r"(?m)^(\w+): +(.+)$", text)}
    pairs = re.findall(r"(?m)^ +(\w+): +(\d+) *$", text)
    attributes = {key: int(value) for key, value in pairs if key in ATTRIBUTES}
    if "like" in fields:
        attributes = read_profile(SHIPPED / f"{fields['like']}.yaml").attributes | attributes
    return Profile(fields["title"], int(fields["memory_mib"]), attributes)


def shipped_profile(title: str) -> Profile | None:
    profiles = map(read_profile, sorted(SHIPPED.glob("*.yaml")))
    return next((profile for profile in profiles if profile.title == title), None)
