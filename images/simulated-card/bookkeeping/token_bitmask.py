"""The CPU's version of xgrammar's token mask, the C++ kernel that builder's recipes prebuild.

It has neither a CPU kernel nor any IR, and without it a request with a grammar could not go on.
"""

from __future__ import annotations

from types import ModuleType

import numpy as np
import torch

from . import IS_ON, aten, dispatch

_OPERATION = "xgrammar::apply_token_bitmask_inplace_cuda"
_BITS = 32


def attach(module: ModuleType) -> None:
    if IS_ON and dispatch.IS_POSSIBLE:
        aten.follow(dispatch.operation_named(_OPERATION), _mask)


def _mask(logits: torch.Tensor, bitmask: torch.Tensor, indices: torch.Tensor | None = None) -> None:
    logits, bitmask = torch.atleast_2d(logits, bitmask)
    size = min(logits.shape[1], _BITS * bitmask.shape[1])
    # numpy has no 16-bit brain floats, and selects among integers many times quicker than torch.
    bits = {2: torch.int16, 4: torch.int32}[logits.element_size()]
    banned = logits.new_tensor(float("-inf")).view(bits).numpy()
    for row in range(len(logits)) if indices is None else indices.tolist():
        allowed = np.unpackbits(bitmask[row].numpy().view(np.uint8), count=size, bitorder="little")
        values = logits[row, :size].view(bits).numpy()
        values[:] = (values - banned) * allowed + banned
