"""Finds the IR of each kernel that the library launches, and runs it if it does bookkeeping."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import graphs, library

if TYPE_CHECKING:
    from .ir.kernel import Kernel

_readers: dict[int, Callable[[], str]] = {}
"""By the handle of a kernel that Triton loaded: what gives its IR."""


def attach(compiler: ModuleType) -> None:
    load = compiler.CompiledKernel._init_handles

    @functools.wraps(load)
    def load_and_note(self: Any) -> None:
        load(self)
        _readers.setdefault(self.function, lambda: self.asm["ttir"])

    compiler.CompiledKernel._init_handles = load_and_note


def launch(
    handle: int,
    name: bytes,
    file: bytes | None,
    sizes: Sequence[int],
    parameters: Sequence[int],
    graph: int | None,
) -> int:
    grid = (sizes[0], sizes[1], sizes[2])

    def begin() -> None:
        with _failing_as(name):
            kernel = _kernel(handle, file)
            if kernel is None or not kernel.is_run(grid):
                return
            arguments = kernel.read_arguments(parameters)

        def work() -> None:
            with _failing_as(name):
                kernel.launch(library.block_of, library.holds_data, grid, arguments)

        graphs.do(graph, work)

    return library.status_of(begin)


@functools.cache
def _kernel(handle: int, file: bytes | None) -> Kernel | None:
    """Return None for a kernel that is not Triton's."""
    from .ir.kernel import Kernel

    if handle in _readers:
        return Kernel(_readers[handle]())
    # Inductor loads the cubin from Triton's cache by itself.
    if file and (beside := Path(os.fsdecode(file)).with_suffix(".ttir")).exists():
        return Kernel(beside.read_text(encoding="utf-8"))
    return None


@contextmanager
def _failing_as(name: bytes) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise library.NotModelledError(f"the Triton kernel {name.decode()}", error) from error
