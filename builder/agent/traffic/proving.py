"""The rounds of a proof: new requests for the sealed server, until it compiles nothing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Generic, Protocol, TypeVar

from builder.agent.traffic.batches import Batch
from builder.agent.traffic.workload import Workload

MAX_ADDITIONS = 3
"""How often the kernels that a proof compiled are added to the seal, before the seal fails."""


class _WatchedServer(Protocol):
    @property
    def compiled(self) -> Mapping[str, Sequence[str]]:
        """Kernels, by the name of the batch that needed them."""


Server = TypeVar("Server", bound=_WatchedServer)


class Proof(Generic[Server]):
    """The last proof on one device."""

    def __init__(self, server: Server, number: int) -> None:
        self.server = server
        self.number = number
        """It counts from 1. Each earlier proof compiled something, which was added to the seal."""


def prove(
    start: Callable[[int], AbstractContextManager[tuple[Server, Workload]]],
    send: Callable[[Server, list[Batch]], None],
    keep: Callable[[Server], None],
    *,
    refused: Collection[str],
    user_batches: Sequence[Batch] = (),
) -> Proof[Server]:
    """Send new requests to the sealed server until it compiles nothing or the rounds run out.

    `start` starts the server for a proof's number, and `keep` adds what it compiled to the seal.
    The batches that the warm-up saw `refused` are left out.
    """
    repeated = user_batches
    for number in range(1, MAX_ADDITIONS + 2):
        with start(number) as (server, workload):
            batches = [*workload.proof_batches(number), *repeated]
            send(server, [batch for batch in batches if batch.name not in refused])
            if not server.compiled or number > MAX_ADDITIONS:
                break
            keep(server)
        repeated = [batch for batch in batches if batch.where or batch.name in server.compiled]
    return Proof(server, number)
