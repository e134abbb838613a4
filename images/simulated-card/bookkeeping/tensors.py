"""The card's tensors as the host sees them."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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


@contextmanager
def on_host() -> Iterator[None]:
    """Keep the server's modes and autograd away from the host's work, and do it in one thread.

    On a busy machine, each small operation would wait milliseconds for OpenMP's other threads.
    """
    guards, threads = torch._C, torch.get_num_threads()
    with guards.DisableTorchFunction(), guards._DisableTorchDispatch(), guards._InferenceMode(True):
        _set_threads(1)
        try:
            yield
        finally:
            _set_threads(threads)


def host_view(value: Any) -> Any:
    """Return a CPU tensor on the same addresses, which does not keep them allocated."""
    if isinstance(value, torch.Tensor) and value.is_cuda:
        own = value.untyped_storage()
        storage = torch._C._construct_storage_from_data_pointer(own.data_ptr(), CPU, own.nbytes())
        view = torch.empty(0, dtype=value.dtype, device=CPU)
        view.set_(storage, value.storage_offset(), value.shape, value.stride())
        torch._C._set_conj(view, value.is_conj())
        torch._C._set_neg(view, value.is_neg())
        return view
    if isinstance(value, (list, tuple)):
        return [host_view(item) for item in value]
    return CPU if isinstance(value, torch.device) else value


def holds_data(tensor: torch.Tensor) -> bool:
    """Whether any byte from its first element to its last is not zero."""
    return bool(library.holds_data(tensor.data_ptr(), _span(tensor)))


def wipe(view: torch.Tensor) -> None:
    """Write zeros, without making the host allocate pages for them."""
    if _span(view) == view.nbytes:
        library.wipe(view.data_ptr(), view.nbytes)
    elif holds_data(view):
        with on_host():
            view.zero_()


def release_zeros(view: torch.Tensor) -> None:
    """Or weights that are copied piece by piece would fill the host's memory."""
    if view.nbytes >= _LEAST_TO_RELEASE and not holds_data(view):
        library.wipe(view.data_ptr(), _span(view))


def _span(tensor: torch.Tensor) -> int:
    if tensor.is_contiguous():
        return int(tensor.nbytes)
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    return int((last + 1) * tensor.element_size())
