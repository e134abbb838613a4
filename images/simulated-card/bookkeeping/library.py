"""The calls into the simulation's library, and those that it makes back."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint, c_void_p
from typing import Any

_SUCCESS = 0
# These calls are short, so they keep the interpreter's lock.
_library = ctypes.PyDLL("libcuda.so.1")


def _function(name: str, result: Any, *parameters: Any) -> Any:
    function = _library[name]
    function.restype, function.argtypes = result, parameters
    return function


holds_data = _function("card_holds_data", c_bool, c_void_p, c_size_t)
wipe = _function("card_wipe", None, c_void_p, c_size_t)
pause = _function("card_pause", None, c_bool)
graph_of = _function("card_graph_of", c_void_p, c_void_p)
_block = _function("card_block", None, c_void_p, c_void_p)
_unmodelled = _function("card_unmodelled", c_int, c_char_p)


class NotModelledError(RuntimeError):
    """Bookkeeping that cannot be done. It is logged, as a server may swallow the exception."""

    def __init__(self, what: str, cause: Exception) -> None:
        reason = next(iter(str(cause).splitlines()), type(cause).__name__)
        described = f"{what} ({reason[:200]})"
        self.status = int(_unmodelled(described.encode()))
        super().__init__(f"simulated card: {described} is not modelled")


def block_of(address: int) -> tuple[int, int]:
    bounds = (c_size_t * 2)()
    _block(address, bounds)
    return bounds[0], bounds[1]


_Launch = CFUNCTYPE(
    c_int, c_void_p, c_char_p, c_char_p, POINTER(c_uint), POINTER(c_void_p), c_void_p
)
_Replay = CFUNCTYPE(c_int, c_void_p)
_Destruction = CFUNCTYPE(None, c_void_p)


class _Observer(ctypes.Structure):
    _fields_ = (("launch", _Launch), ("replay", _Replay), ("destruction", _Destruction))


_observers: list[_Observer] = []
"""Keeps the callbacks alive."""


def observe(
    launch: Callable[[int, bytes, bytes | None, Sequence[int], Sequence[int], int | None], int],
    replay: Callable[[int], int],
    destruction: Callable[[int], None],
) -> None:
    _observers.append(_Observer(_Launch(launch), _Replay(replay), _Destruction(destruction)))
    _library.card_observe(ctypes.byref(_observers[-1]))


def status_of(work: Callable[[], None]) -> int:
    """Do the work for a callback, through which no exception can pass."""
    try:
        work()
    except NotModelledError as error:
        return error.status
    return _SUCCESS
