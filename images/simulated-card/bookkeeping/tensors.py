"""The card's tensors as the host sees them."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from typing import Any

import torch

from . import library

CPU = torch.device("cpu")
_LEAST_TO_RELEASE = 1 << 16
"""In bytes."""
# Unlike `torch.set_num_threads`, this is quick and affects only the calling thread.
_set_threads = ctypes.PyDLL(torch._C.__file__).omp_set_num_threads


def tensors_in(values: Iterable[Any]) -> list[torch.Tensor]:
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            found += tensors_in(value)
    return found


class OnHost:
    """Keeps the server's modes and autograd away from the host's work, and does it in one thread.

    On a busy machine, each small operation would wait milliseconds for OpenMP's other threads.
    """

    def __enter__(self) -> None:
        guards, self._threads = torch._C, torch.get_num_threads()
        self._guards = (
            guards.DisableTorchFunction(),
            guards._DisableTorchDispatch(),
            guards._InferenceMode(True),
        )
        for guard in self._guards:
            guard.__enter__()
        _set_threads(1)

    def __exit__(self, *error: object) -> None:
        _set_threads(self._threads)
        for guard in reversed(self._guards):
            guard.__exit__(None, None, None)


class Place:
    """Where a card's tensor is. It is quicker to make than a view, and keeps nothing allocated."""

    __slots__ = ("_bits", "_dtype", "_layout", "_size", "_start", "_view")

    def __init__(self, tensor: torch.Tensor) -> None:
        storage = tensor.untyped_storage()
        self._start, self._size, self._dtype = storage.data_ptr(), storage.nbytes(), tensor.dtype
        self._layout = tensor.storage_offset(), tensor.shape, tensor.stride()
        self._bits = tensor.is_conj(), tensor.is_neg()
        self._view: torch.Tensor | None = None

    def view(self) -> torch.Tensor:
        """Return a CPU tensor on the same addresses."""
        if self._view is None:
            storage = torch._C._construct_storage_from_data_pointer(self._start, CPU, self._size)
            self._view = torch.empty(0, dtype=self._dtype, device=CPU).set_(storage, *self._layout)
            if any(self._bits):
                torch._C._set_conj(self._view, self._bits[0])
                torch._C._set_neg(self._view, self._bits[1])
        return self._view


def places_of(value: Any, known: dict[int, Place]) -> Any:
    """Return the value with a place for each of the card's tensors. `known` has them by id."""
    if isinstance(value, torch.Tensor):
        if not value.is_cuda:
            return value
        if id(value) not in known:
            known[id(value)] = Place(value)
        return known[id(value)]
    if isinstance(value, (list, tuple)):
        return [places_of(item, known) for item in value]
    return CPU if isinstance(value, torch.device) else value


def views_of(value: Any) -> Any:
    """Return the value with a CPU tensor for each place."""
    if type(value) is list:
        return [views_of(item) for item in value]
    return value.view() if type(value) is Place else value


def host_view(value: Any) -> Any:
    """Return the value with CPU tensors on the addresses of the card's."""
    return views_of(places_of(value, {}))


def span_of(tensor: torch.Tensor) -> tuple[int, int]:
    """Return the address of the first element, and the bytes from there to the last one's end."""
    if tensor.is_contiguous():
        return tensor.data_ptr(), tensor.nbytes
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    return tensor.data_ptr(), (last + 1) * tensor.element_size()


def holds_data(tensor: torch.Tensor) -> bool:
    """Whether any byte from its first element to its last is not zero."""
    return bool(library.holds_data(*span_of(tensor)))


def wipe(view: torch.Tensor) -> None:
    """Write zeros, without making the host allocate pages for them."""
    start, size = span_of(view)
    if size == view.nbytes:
        library.wipe(start, size)
    elif library.holds_data(start, size):
        view.zero_()


def release_zeros(view: torch.Tensor) -> None:
    """Or weights that are copied piece by piece would fill the host's memory."""
    if view.nbytes >= _LEAST_TO_RELEASE and not holds_data(view):
        library.wipe(*span_of(view))
