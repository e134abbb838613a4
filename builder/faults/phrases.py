"""The phrases that the catalogue looks for, and the squeezed text in which they are found.

Both lose their case, white space and quotes, so a wrapped or escaped message still matches. A
phrase never starts inside a word. `{a|b}` is a choice, `...` a gap of up to 200 characters, `*` a
part of a name, and `#` a number.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

_LOWER_CASE = bytes(range(256)).lower()
_DROPPED = bytes(range(33)) + b"\"'`\\"
_CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")
_WILDCARD = re.compile(rb"(\.\.\.|\*|#)")
_WILDCARDS = {b"...": rb".{0,200}?", b"*": rb"[\w.+-]{0,60}?", b"#": rb"\d{1,20}"}
_WORD_FORMATS: dict[int, Literal["Q", "I"]] = {8: "Q", 4: "I"}


def squeeze(text: str) -> bytes:
    return text.encode(errors="replace").translate(_LOWER_CASE, _DROPPED)


class Phrase:
    """Plain text in which `...` is any gap, `*` is part of a name, and `#` is a number."""

    def __init__(self, text: str) -> None:
        self._parts: list[bytes] = _WILDCARD.split(squeeze(text))
        self.literals = self._parts[::2]
        self.anchor = max(self.literals, key=len)

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        return re.compile(b"".join(_WILDCARDS.get(part) or re.escape(part) for part in self._parts))

    def is_in(self, squeezed: bytes) -> bool:
        return self.anchor in squeezed and bool(self.pattern.search(squeezed))


Phrases = tuple[Phrase, ...]


def parse_phrases(texts: str | Iterable[str]) -> Phrases:
    """One phrase for each text and each choice of its `{this|that}` groups."""
    listed = [texts] if isinstance(texts, str) else texts
    return tuple(Phrase(choice) for text in listed for choice in _choices(text))


def any_in(phrases: Phrases, squeezed: bytes) -> bool:
    return any(phrase.is_in(squeezed) for phrase in phrases)


def _choices(text: str) -> Iterator[str]:
    group = _CHOICE.search(text)
    if not group:
        yield text
        return
    for choice in group[1].split("|"):
        yield from _choices(text[: group.start()] + choice + text[group.end() :])


class AnchorIndex:
    """Tells which of thousands of anchors a text holds, without a search for each.

    An anchor of 15 bytes or more covers whole 8-byte words of the text wherever it lies, and one
    of 7 covers 4-byte words. So the text's words are looked up once, and only anchors whose first,
    middle and last words occur are searched for.
    """

    def __init__(self, anchors: Iterable[bytes]) -> None:
        self._tiny: list[bytes] = []
        self._words: dict[int, set[int]] = {width: set() for width in _WORD_FORMATS}
        self._by_last_word: dict[int, list[tuple[bytes, int, int]]] = {}
        for anchor in set(anchors):
            width = next((width for width in _WORD_FORMATS if len(anchor) >= 2 * width - 1), 0)
            if not width:
                self._tiny.append(anchor)
            for shift in range(width):
                words = _words(anchor[shift:], width)
                first, middle, last = words[0], words[len(words) // 2], words[-1]
                self._by_last_word.setdefault(last, []).append((anchor, first, middle))
                self._words[width].update((first, middle, last))

    def found_in(self, squeezed: bytes) -> set[bytes]:
        likely = set(self._tiny)
        for width, wanted in self._words.items():
            present = wanted.intersection(_words(squeezed, width))
            for word in present:
                for anchor, first, middle in self._by_last_word.get(word, ()):
                    if first in present and middle in present:
                        likely.add(anchor)
        return {anchor for anchor in likely if anchor in squeezed}


def _words(data: bytes, width: int) -> memoryview:
    return memoryview(data)[: len(data) - len(data) % width].cast(_WORD_FORMATS[width])
