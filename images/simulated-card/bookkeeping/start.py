"""Starts the bookkeeping when torch starts CUDA, so that no other process pays for it."""

from __future__ import annotations

import sys
from types import ModuleType

from . import IS_ON


def attach(cuda: ModuleType) -> None:
    cuda._lazy_call(_start)


def _start() -> None:
    from . import aten, convolutions, dispatch, graphs, library, triton_kernels

    if not dispatch.IS_POSSIBLE:
        print("simulated card: torch is older than 2.9, so every result is zero", file=sys.stderr)
        return
    convolutions.install()
    if IS_ON:
        aten.install()
        hidden = dispatch.hidden_from_dynamo
        library.observe(hidden(triton_kernels.launch), hidden(graphs.replay), hidden(graphs.forget))
