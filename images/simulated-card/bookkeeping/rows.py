"""Computes an operation on a batch of long rows, and leaves out their blank parts.

One request's mask or penalties put data into a batch of logits, and nearly all of it stays zero.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .sizes import SMALL
from .tensors import holds_data, wipe

_SOFTMAXES = ("_softmax", "_log_softmax")
_SUMS = ("add", "add_", "sub", "sub_")
_PRODUCTS = ("mul", "mul_", "div_")


def is_by_row(
    name: str, args: Sequence[Any], deciding: Sequence[torch.Tensor], result: torch.Tensor
) -> bool:
    """Whether each element or row of the result is blank where the `deciding` inputs are."""
    if result.dim() != 2 or result.shape[1] <= SMALL:
        return False
    if any(t.shape != result.shape or t.stride(1) != 1 for t in (*deciding, result)):
        return False
    if name in _SOFTMAXES:
        return args[1] in (1, -1)
    if name in _SUMS:
        return len(deciding) == 2
    return name in _PRODUCTS or is_test_for_positive(name, args)


def is_test_for_positive(name: str, args: Sequence[Any]) -> bool:
    return name == "gt" and not isinstance(args[1], torch.Tensor) and args[1] == 0


def compute_rows(
    name: str,
    compute: Callable[[list[Any]], torch.Tensor],
    args: Sequence[Any],
    deciding: Sequence[torch.Tensor],
    result: torch.Tensor,
) -> None:
    """Compute each row whole, or only its start, or not at all, by where its inputs hold data."""
    rows, width = result.shape
    has_rows = [isinstance(each, torch.Tensor) and each.dim() > 0 for each in args]
    whole = [each.expand(rows, width) if has else each for each, has in zip(args, has_rows)]
    for row in range(rows):
        if any(holds_data(tensor[row, SMALL:]) for tensor in deciding):
            end = width
        elif any(holds_data(tensor[row, :SMALL]) for tensor in deciding):
            end = width if name in _SOFTMAXES else SMALL
        else:
            end = 0
        if end:
            part = (slice(row, row + 1), slice(end))
            result[part] = compute([a[part] if has else a for a, has in zip(whole, has_rows)])
        if end < width:
            wipe(result[row, end:])
