"""Decides which ATen operations are bookkeeping."""

from __future__ import annotations

import re
from collections.abc import Sequence

import torch

from .sizes import LARGE, SMALL

_HEAVY = re.compile(r"(mm|mv|dot)(_|$)|conv(?!ert)|attention|(^|_)linear|fft|linalg|rnn|cdist")
_INDEXING = re.compile(r"_?(index|gather|take|put_$|scatter\w*_$)")
"""These touch little of their first tensor, however large that is."""
_KEEPS_ZEROS = ("copy_", "zero_")
_SCALING = ("div_", "mul_")
_MOST_FROM_HOST = 16 << 20
"""In bytes. More than that is weights or pixels."""


def is_ever_computed(name: str) -> bool:
    return not (_HEAVY.search(name) or name.startswith("empty"))


def writes_in_part(name: str) -> bool:
    return name.endswith("_") and bool(_INDEXING.match(name))


def deciding_inputs(
    name: str, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]
) -> Sequence[torch.Tensor] | None:
    """Return the inputs of which one must hold data for the operation to be computed.

    None means that it always is. Logits are zero until a request masks or biases them, so only
    such a request pays for the work on a large batch.
    """
    touched = [*inputs, *outputs]
    if writes_in_part(name):
        if inputs[0].is_floating_point() and inputs[0].numel() > LARGE:
            return ()  # A KV cache, whose pages would all be allocated in time.
        return None if _largest(inputs[1:]) <= LARGE else ()
    if _INDEXING.match(name):
        touched = touched[1:]
    if _largest(touched) <= SMALL:
        return None
    if _largest(touched) > LARGE:
        return ()
    if name in _KEEPS_ZEROS:
        return [each for each in inputs[1:] if each.is_cuda or each.nbytes <= _MOST_FROM_HOST]
    if name == "exponential_" or not any(tensor.is_floating_point() for tensor in touched):
        return None
    if name in _SCALING:
        inputs = inputs[:1]
    return [tensor for tensor in inputs if tensor.numel() > SMALL]


def _largest(tensors: Sequence[torch.Tensor]) -> int:
    return max((tensor.numel() for tensor in tensors), default=0)
