"""Decides which ATen operations are bookkeeping."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

import torch

from .rows import is_test_for_positive
from .sizes import LARGE, ROW, SMALL
from .tensors import tensors_in

_HEAVY = re.compile(r"(mm|mv|dot)(_|$)|conv(?!ert)|attention|(^|_)linear|fft|linalg|rnn|cdist")
_INDEXING = re.compile(r"_?(index|gather|take|put_$|scatter\w*_$)")
"""These touch little of their first tensor, however large that is."""
_LOOKUPS = ("index", "index_select", "gather")
_COPYING = ("copy_", "zero_")
_LEAST_TO_INSPECT = 1 << 12
"""From this size on, it is quicker to see that a copy's source is zero than to copy it."""
_ZERO_IF_FIRST_IS = re.compile(r"(div_|mul_|index|bitwise_and_?|__[lr]shift__)$")
_ZERO_IF_ALL_ARE = re.compile(r"bitwise_x?or_?$")
_MOST_FROM_HOST = 16 << 20
"""In bytes. More than that is weights or pixels."""


def is_ever_computed(name: str) -> bool:
    return not (_HEAVY.search(name) or name.startswith("empty"))


@functools.cache
def writes_in_part(name: str) -> bool:
    return name.endswith("_") and bool(_INDEXING.match(name))


def deciding_inputs(
    name: str, args: Sequence[Any], outputs: Sequence[torch.Tensor]
) -> Sequence[torch.Tensor] | None:
    """Return the inputs of which one must hold data for the operation to be computed.

    None means that it always is. Logits are zero until a request masks or biases them, so only
    such a request pays for the work on a large batch.
    """
    inputs = tensors_in(args)
    touched = [*inputs, *outputs]
    if writes_in_part(name):
        if inputs[0].is_floating_point() and inputs[0].numel() > LARGE:
            return ()  # A KV cache, whose pages would all be allocated in time.
        return None if _largest(inputs[1:]) <= LARGE else ()
    if name in _LOOKUPS and inputs[0].is_floating_point() and inputs[0].numel() > SMALL:
        # The indexes may be placeholders, which a kernel that is not run would have replaced.
        return inputs[:1] if _largest(touched) <= LARGE else ()
    if _INDEXING.match(name):
        touched = touched[1:]
    largest = _largest(touched)
    if largest > LARGE:
        return ()
    if name in _COPYING and largest >= _LEAST_TO_INSPECT:
        return [each for each in inputs[1:] if each.is_cuda or each.nbytes <= _MOST_FROM_HOST]
    if largest <= (ROW if name == "fill_" else SMALL):
        return None
    # Quantised weights are integers, which a server unpacks and packs with these.
    if _ZERO_IF_FIRST_IS.match(name) or is_test_for_positive(name, args):
        return inputs[:1]
    if _ZERO_IF_ALL_ARE.match(name):
        return inputs
    if name == "exponential_" or not any(tensor.is_floating_point() for tensor in touched):
        return None
    return [tensor for tensor in inputs if tensor.numel() > SMALL]


def _largest(tensors: Sequence[torch.Tensor]) -> int:
    return max(map(torch.Tensor.numel, tensors), default=0)
