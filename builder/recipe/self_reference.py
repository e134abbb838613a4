"""Finds where a variable's value refers to the variable itself, as in `PATH: /opt/bin:$PATH`.

That is the only expansion in a recipe. Every other `$` is text.
"""

from __future__ import annotations

import re


def split_at_self(name: str, value: str) -> list[str]:
    """Return the text around each reference to `name`. With no reference, that is `[value]`."""
    plain = rf"\${name}(?![A-Za-z0-9_])|\$\{{{name}(?::?-)?\}}"
    # Shell scripts write `${NAME:+:$NAME}` to avoid an empty entry, which `extend` drops anyway.
    guarded = rf"\$\{{{name}:\+(:?)(?:{plain})(:?)\}}"
    return re.split(plain, re.sub(guarded, rf"\1${{{name}}}\2", value))


def extend(name: str, value: str, earlier: str) -> str:
    """Return `value` with the `earlier` value in place of each reference to `name`."""
    if earlier:
        return earlier.join(split_at_self(name, value))
    return "".join(text for text, _, _ in split_with_separators(name, value))


def split_with_separators(name: str, value: str) -> list[tuple[str, str, str]]:
    """Return each piece of text, with the `:` before and after the reference that follows it.

    Such a colon goes if the earlier value is empty: an empty entry of a search path would stand
    for the working directory. No reference follows the last piece.
    """
    pieces = split_at_self(name, value)
    parts = []
    for index in range(len(pieces) - 1):
        text = pieces[index]
        if text.endswith(":"):
            parts.append((text[:-1], ":", ""))
        elif not text and pieces[index + 1].startswith(":"):
            pieces[index + 1] = pieces[index + 1][1:]
            parts.append((text, "", ":"))
        else:
            parts.append((text, "", ""))
    return [*parts, (pieces[-1], "", "")]
