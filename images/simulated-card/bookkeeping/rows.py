"""Computes an operation on a batch of long rows, and leaves out their blank parts.

One request's mask or penalties put data into a batch of logits, and nearly all of it stays zero.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .sizes import SMALL
from .tensors import holds_data, wipe

SOFTMAXES = ("_softmax", "_log_softmax")
_SUMS = ("add", "add_", "sub", "sub_")
_KEEPING_ZEROS = ("mul", "mul_", "div_", "copy_")


class _Sampling:
    has_probabilities = False
    """Whether a softmax has met data since the last noise was drawn."""


def draw_noise(noise: torch.Tensor) -> torch.Tensor:
    """Fill the noise that a sampler divides its probabilities by. Ones do, and are quick to draw.

    Even they take long for a batch, so they are left out unless there is something to divide.
    """
    if noise.dim() == 2 and noise.shape[1] > SMALL:
        is_needed, _Sampling.has_probabilities = _Sampling.has_probabilities, False
        if not is_needed:
            wipe(noise)
            return noise
    return noise.fill_(1)


def draw_likeliest(probabilities: torch.Tensor, count: int, *, replacement: bool) -> torch.Tensor:
    """Draw as a sampler does whose noise is all ones. The CPU's kernel refuses a blank row."""
    if count > 1 and not replacement:
        return probabilities.topk(count).indices
    return probabilities.argmax(-1, keepdim=True).expand(*probabilities.shape[:-1], count)


def is_by_row(
    name: str, args: Sequence[Any], deciding: Sequence[torch.Tensor], result: torch.Tensor
) -> bool:
    """Whether each element or row of the result is blank where the `deciding` inputs are."""
    if name == "argmax":
        is_along_rows = args[0].dim() == 2 and args[1:] in ([1], [-1])
        return is_along_rows and args[0].shape[1] > SMALL and args[0].dtype == torch.float32
    if result.dim() != 2 or result.shape[1] <= SMALL:
        return False
    if any(t.shape != result.shape or t.stride(1) != 1 for t in (*deciding, result)):
        return False
    if name in SOFTMAXES:
        return args[1] in (1, -1)
    if name in _SUMS:
        return len(deciding) == 2
    return name in _KEEPING_ZEROS or is_test_for_positive(name, args)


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
    if name == "argmax":  # numpy's is many times quicker.
        for row, values in enumerate(args[0]):
            result[row] = int(values.numpy().argmax()) if holds_data(values) else 0
        return
    rows, width = result.shape
    has_rows = [isinstance(each, torch.Tensor) and each.dim() > 0 for each in args]
    whole = [each.expand(rows, width) if has else each for each, has in zip(args, has_rows)]
    for row in range(rows):
        if any(holds_data(tensor[row, SMALL:]) for tensor in deciding):
            end = width
        elif any(holds_data(tensor[row, :SMALL]) for tensor in deciding):
            end = width if name in SOFTMAXES else SMALL
        else:
            end = 0
        if end and name == "div_" and _is_blank_noise(args[1], result, row):
            continue
        if end:
            _Sampling.has_probabilities |= name == "_softmax"
            part = (slice(row, row + 1), slice(end))
            computed = compute([a[part] if has else a for a, has in zip(whole, has_rows)])
            if not name.endswith("_"):
                result[part] = computed
        if end < width:
            wipe(result[row, end:])


def _is_blank_noise(divisor: object, result: torch.Tensor, row: int) -> bool:
    """Whether a row's noise was left out, as it is if it was drawn before the softmax."""
    if not isinstance(divisor, torch.Tensor) or divisor.shape != result.shape:
        return False
    return not holds_data(divisor[row])
