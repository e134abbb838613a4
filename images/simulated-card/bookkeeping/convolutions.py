"""Gives cuDNN's convolutions results of the right shape and layout, without calling cuDNN.

It has the CUDA runtime linked in, which no preload can replace. torch still chooses cuDNN, so
everything that traces or compiles sees what it would on a real card.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from . import dispatch


def install() -> None:
    dispatch.replace_kernel("aten::cudnn_convolution", _plain)
    dispatch.replace_kernel("aten::cudnn_convolution_transpose", _transposed)


def _plain(
    keys: Any,
    images: torch.Tensor,
    weight: torch.Tensor,
    padding: Sequence[int],
    stride: Sequence[int],
    dilation: Sequence[int],
    *rest: Any,
) -> torch.Tensor:
    axes = zip(images.shape[2:], weight.shape[2:], padding, stride, dilation)
    sizes = [(n + 2 * pad - gap * (k - 1) - 1) // step + 1 for n, k, pad, step, gap in axes]
    return _result(images, weight, (len(images), len(weight), *sizes))


def _transposed(
    keys: Any,
    images: torch.Tensor,
    weight: torch.Tensor,
    padding: Sequence[int],
    added: Sequence[int],
    stride: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    *rest: Any,
) -> torch.Tensor:
    axes = zip(images.shape[2:], weight.shape[2:], padding, added, stride, dilation)
    sizes = [
        (n - 1) * step - 2 * pad + gap * (k - 1) + more + 1 for n, k, pad, more, step, gap in axes
    ]
    return _result(images, weight, (len(images), weight.shape[1] * groups, *sizes))


def _result(images: torch.Tensor, weight: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    cudnn = torch._C._ConvBackend.Cudnn
    layout = torch._C._conv_determine_backend_memory_format(images, weight, cudnn)
    return torch.empty(shape, dtype=images.dtype, device=images.device, memory_format=layout)
