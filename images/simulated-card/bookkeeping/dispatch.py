"""Puts Python functions in the place of CUDA kernels, in the last slot of torch's dispatcher."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from . import library

IS_POSSIBLE = hasattr(torch.library, "get_kernel")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def replace_kernel(name: str, kernel: Callable[..., Any]) -> None:
    """`kernel` takes the dispatch keys, and then the operation's arguments."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        _registry(name.partition("::")[0]).impl(name, "CUDA", hidden_from_dynamo(kernel), True)


@functools.cache
def _registry(namespace: str) -> Any:
    """Not a `torch.library.Library`, which would keep a server from replacing the same kernel."""
    return torch._C._dispatch_library("IMPL", namespace, "")


def operation_named(name: str) -> Any:
    namespace, _, rest = name.partition("::")
    packet, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), packet), overload or "default")


def hidden_from_dynamo(function: _Function) -> _Function:
    """After a graph break, Dynamo would compile the function and all that it calls."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    return function


def current_graph() -> int | None:
    """Return the graph that torch's current stream is captured in."""
    graph: int | None = library.graph_of(
        torch._C._cuda_getCurrentRawStream(torch._C._cuda_getDevice())
    )
    return graph
