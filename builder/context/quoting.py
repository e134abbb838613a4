"""Puts text into a Dockerfile so that it stays text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from builder.recipe.self_reference import split_with_separators


def exec_form(arguments: Iterable[str]) -> str:
    """Return a JSON array, in which RUN, ENTRYPOINT and CMD involve no shell and expand nothing."""
    return json.dumps(list(arguments), ensure_ascii=False)


def word(text: str) -> str:
    """Quote a value for ENV, LABEL, USER or WORKDIR."""
    return f'"{_escape(text)}"'


def variable_word(name: str, value: str) -> str:
    """Quote a value for ENV, so that only its references to `name` itself are expanded."""
    *extending, (last, _, _) = split_with_separators(name, value)
    quoted = ""
    for text, before, after in extending:
        quoted += f"{_escape(text)}${{{name}:+{before}${{{name}}}{after}}}"
    return f'"{quoted}{_escape(last)}"'


def _escape(text: str) -> str:
    if "\n" in text or "\r" in text:
        raise ValueError(f"a Dockerfile value cannot hold a line break: {text!r}")
    return re.sub(r'(["\\$])', r"\\\1", text)
