"""The CPU's version of xgrammar's token mask, the C++ kernel that builder's recipes prebuild.

It has neither a CPU kernel nor any IR, and without it a request with a grammar could not go on.
"""

from __future__ import annotations

from types import ModuleType

import torch

from . import IS_ON, aten, dispatch

_OPERATION = "xgrammar::apply_token_bitmask_inplace_cuda"
_BITS = 32


def attach(module: ModuleType) -> None:
    if IS_ON and dispatch.IS_POSSIBLE:
        aten.follow(dispatch.operation_named(_OPERATION), _mask)


def _mask(logits: torch.Tensor, bitmask: torch.Tensor, indices: torch.Tensor | None = None) -> None:
    logits, bitmask = torch.atleast_2d(logits, bitmask)
    shifts = torch.arange(_BITS, dtype=torch.int32, device=bitmask.device)
    size = min(logits.shape[1], _BITS * bitmask.shape[1])
    for row in range(len(logits)) if indices is None else indices.tolist():
        banned = (bitmask[row, :, None] >> shifts) & 1 == 0
        logits[row, :size].masked_fill_(banned.flatten()[:size], float("-inf"))
