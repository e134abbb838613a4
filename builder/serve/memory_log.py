"""Reads the card's memory figures from a server's log, by the patterns of its profile."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from builder.profiles.server import Server

_COUNTS = ("tokens", "length", "longest")
_ROOM = ("kv_cache", "free_at_start", "budget", "tokens", "concurrency", "longest")


@dataclass(frozen=True)
class MemoryFigures:
    """What a log says of the fullest card. Sizes are in GiB, and None is a figure that it lacks."""

    weights: float | None = None
    activations: float | None = None
    graphs: float | None = None
    kv_cache: float | None = None
    """The room for the KV cache. It is negative if the rest alone is over the budget."""
    free_at_start: float | None = None
    """What was free before the model was loaded."""
    budget: float | None = None
    """What the server allows itself."""
    taken: float | None = None
    """How much of the budget goes to all but the KV cache and the graphs."""
    request: float | None = None
    """The KV cache of one request of `length` tokens."""
    tokens: int | None = None
    length: int | None = None
    """The context that the server was started with."""
    concurrency: float | None = None
    """How many requests of that length the KV cache holds."""
    longest: int | None = None
    """The context that would fit, according to a server that refused to start."""
    release: str | None = None
    shortage: str | None = None
    """The server's own words for running out of memory."""


def read_memory(log: str, server: Server) -> MemoryFigures:
    """Return the figures in `log`. Of several cards' figures, the one with least room counts."""
    if server.memory is None:
        return MemoryFigures()
    found: dict[str, Any] = {}
    for pattern in server.memory.figures:
        found |= _read_groups(pattern, log)
    keys, values = found.pop("keys", None), found.pop("values", None)
    if keys is not None and values is not None:
        found["kv_cache"] = keys + values
    if "budget" in found and "taken" in found:
        # Only the first card logs its room, and the last of a pipeline has less.
        room = found["budget"] - found["taken"]
        found["kv_cache"] = min(room, found.get("kv_cache", room))
    if found.get("length") and "tokens" in found:
        found.setdefault("concurrency", found["tokens"] / found["length"])
    if found.get("concurrency") and "kv_cache" in found:
        found.setdefault("request", found["kv_cache"] / found["concurrency"])
    errors = (re.search(pattern, log) for pattern in server.memory.out_of_memory)
    shortage = next((error[0] for error in errors if error), None)
    return MemoryFigures(**found, shortage=shortage)


def describe_shortage(figures: MemoryFigures) -> str:
    """Return the server's words for running out of memory, and the sizes that it had logged."""
    named = {
        "weights": figures.weights,
        "activations": figures.activations,
        "the server's budget": figures.budget,
        "left for the KV cache": figures.kv_cache,
    }
    sizes = [f"{name} {size:.2f} GiB" for name, size in named.items() if size is not None]
    if not sizes:
        return str(figures.shortage)
    return f"{figures.shortage}\n  on each card: {', '.join(sizes)}"


def _read_groups(pattern: str, log: str) -> dict[str, Any]:
    """Return the value of each named group, over all the lines that match."""
    values: dict[str, list[Any]] = {}
    for match in re.finditer(pattern, log):
        for name, text in match.groupdict("").items():
            with suppress(ValueError):  # Two processes wrote into one line.
                value = _parse(name, text)
                values.setdefault(name, []).append(value)
    return {name: min(each) if name in _ROOM else max(each) for name, each in values.items()}


def _parse(name: str, text: str) -> str | int | float:
    if name == "release":
        return text
    if name in _COUNTS:
        return int(text.replace(",", ""))
    return float(text)
