"""Runs Triton and `torch.compile` kernels under the guard, and prints how they compare with eager.

Usage: python -m scripts.on_card.workloads FOLDER
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from builder.agent import guard
from builder.agent.guard import seal
from builder.agent.guard.sites import watched_modules

# Before torch and Triton are imported, as in an image.
guard.activate(sys.argv[1], watched_modules())
# As in a sealed image, this takes the host's paths out of the cache keys.
os.environ[seal.VARIABLE] = sys.argv[1]

import torch  # noqa: E402
import triton  # noqa: E402
import triton.language as tl  # noqa: E402

_SIZE = 256


@triton.jit  # type: ignore[untyped-decorator]
def _running_sums(values, out, SIZE: tl.constexpr):  # type: ignore[no-untyped-def]
    places = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    tl.store(out + places, tl.cumsum(tl.load(values + places), 0))


@triton.autotune(  # type: ignore[untyped-decorator]
    [triton.Config({"BLOCK": block}, num_stages=3) for block in (32, 128)], key=[]
)
@triton.jit  # type: ignore[untyped-decorator]
def _product(a, b, out, SIZE: tl.constexpr, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    """The larger block needs more shared memory than a kernel gets without an opt-in."""
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, SIZE, 64):
        inner = start + tl.arange(0, 64)
        left = tl.load(a + rows * SIZE + inner[None, :])
        total += tl.dot(left, tl.load(b + inner[:, None] * SIZE + columns))
    tl.store(out + rows * SIZE + columns, total)


def triton_integers() -> tuple[Any, Any]:
    values = torch.randint(0, 99, (8, _SIZE))
    out = torch.empty_like(values, device="cuda")
    _running_sums[(len(values),)](values.cuda(), out, _SIZE)
    return out, values.cumsum(1)


def triton_product() -> tuple[Any, Any]:
    a, b = torch.randn(2, _SIZE, _SIZE).half().cuda()
    out = torch.empty_like(a)
    _product[lambda meta: (_SIZE // meta["BLOCK"],) * 2](a, b, out, _SIZE)
    return out, a @ b


def compiled_integers() -> tuple[Any, Any]:
    def slots(table: Any, positions: Any) -> Any:
        return table[positions // 16] * 16 + positions % 16

    table, positions = torch.randperm(64), torch.randint(0, 1024, (300,))
    return torch.compile(slots)(table.cuda(), positions.cuda()), slots(table, positions)


def compiled_layer() -> tuple[Any, Any]:
    def layer(states: Any, up: Any, down: Any) -> Any:
        normal = states * torch.rsqrt(states.pow(2).mean(-1, keepdim=True) + 1e-6)
        return torch.nn.functional.silu(normal @ up) @ down

    given = [torch.randn(rows, _SIZE).cuda() for rows in (40, _SIZE, _SIZE)]
    return torch.compile(layer, dynamic=True)(*given), layer(*given)


WORKLOADS: dict[str, Callable[[], tuple[Any, Any]]] = {
    "Triton, integers": triton_integers,
    "Triton, an autotuned matrix product": triton_product,
    "torch.compile, integers": compiled_integers,
    "torch.compile, a norm and two matrix products": compiled_layer,
}


def fault_of(workload: Callable[[], tuple[Any, Any]]) -> str | None:
    try:
        result, expected = workload()
        margin = 0.05 if result.is_floating_point() else 0
        torch.testing.assert_close(result.cpu(), expected.cpu(), rtol=margin, atol=margin)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # The guard's refusal is no Exception, so that none swallows it.
        return " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return None


if __name__ == "__main__":
    torch.manual_seed(0)
    print(json.dumps({name: fault_of(workload) for name, workload in WORKLOADS.items()}))
