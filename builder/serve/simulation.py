"""Gives a container a simulated card: a mounted library that answers like one and runs nothing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from builder.engine.protocol import Engine
from builder.errors import InputError
from builder.profiles.card import Card
from builder.progress import Progress
from builder.serve.servable import Servable
from builder.serve.simulation_mount import mount_simulation

ACCELERATOR = "cuda"
"""The only kind of card that has a simulation."""
MAX_CARDS = 64


def simulated(
    engine: Engine,
    servable: Servable,
    card: Card,
    progress: Progress,
    env: Mapping[str, str] | None = None,
) -> Servable:
    """Its access has as many such cards as its arguments ask for, and it loads no weights.

    `env` is what the container gets besides the image's own variables.
    """
    require_simulation(servable.target, servable.accelerator)
    count = servable.server.card_count(
        servable.server.parse_command(servable.image.entrypoint, servable.command)
    )
    if count > MAX_CARDS:
        message = f"the server's arguments ask for {count} cards, and {MAX_CARDS} can be simulated"
        raise InputError(message, "Give the arguments of one machine.")
    image = replace(servable.image, env={**servable.image.env, **(env or {})})
    cards, own = mount_simulation(engine, image, card, count, progress), servable.access
    mounts = (*own.without_missing().mounts, *cards.mounts)
    access = replace(cards, mounts=mounts, shared_memory=own.shared_memory)
    command = (*servable.command, *servable.server.without_weights)
    return replace(servable, access=access, command=command)


def require_simulation(target: str, accelerator: str) -> None:
    if accelerator != ACCELERATOR:
        raise InputError(
            f"{target} is for {accelerator}, and only CUDA cards are simulated",
            "Leave it out, and run this on a host with the device.",
            where="--simulate",
        )
