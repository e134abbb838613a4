"""Bookkeeping that is captured in a CUDA graph is done at each replay, on the same addresses."""

from __future__ import annotations

from collections.abc import Callable

from . import library

_captured: dict[int, list[Callable[[], object]]] = {}


def do(graph: int | None, work: Callable[[], object]) -> None:
    """Do the work now, or at each replay of the graph that is being captured.

    It must hold no tensor of the card, whose memory torch would then never use again.
    """
    if graph is None:
        work()
    else:
        _captured.setdefault(graph, []).append(work)


def replay(graph: int) -> int:
    def do_all() -> None:
        for work in _captured.get(graph, ()):
            work()

    return library.status_of(do_all)


def forget(graph: int) -> None:
    _captured.pop(graph, None)
