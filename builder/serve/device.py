"""What a server runs on: this host's own device, or a simulated card. Also chooses between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from builder.engine.protocol import Container, Engine, Image
from builder.errors import InputError, MissingError
from builder.locations import SearchPath
from builder.profiles.accelerator import CPU
from builder.profiles.card import Card, card_for
from builder.progress import Progress
from builder.recipe.schema import Accelerator
from builder.serve import simulation
from builder.serve.access import ulimit_flag
from builder.serve.servable import Servable
from builder.serve.simulation_mount import DRIVER_DIRECTORY, TIMING_SEED, mount_simulation


@dataclass(frozen=True)
class Conditions:
    """How one start differs from another. Only a simulated card can be made to differ."""

    env: Mapping[str, str] = field(default_factory=dict)
    """The variables that the container gets besides those of the image."""
    memory_margin: float = 0
    """The share of the card's memory that the server leaves free, beyond its own setting."""
    timing_seed: int | None = None
    """Makes the timings of kernels vary, so that autotuning picks other winners."""
    driver_directory: str = DRIVER_DIRECTORY
    """Where the container finds libcuda. Each kind of host has a directory of its own."""


class Device(Protocol):
    """Something that a server can be started on."""

    @property
    def description(self) -> str:
        """Its name in a sentence, such as "a simulated NVIDIA H200"."""

    @property
    def is_simulated(self) -> bool:
        """Whether it only pretends to compute. It then loads no weights, and measures nothing."""

    def require(self, engine: Engine, servable: Servable, progress: Progress) -> Servable:
        """Raise an error unless it can serve, and return `servable` without what is not granted."""

    def attach(
        self, engine: Engine, servable: Servable, conditions: Conditions, progress: Progress
    ) -> Servable:
        """Return `servable` with the access and the arguments for one start on this device."""


@dataclass(frozen=True)
class HostDevice:
    """The card of this host, or its CPU."""

    description: str = "this host's device"
    is_simulated = False

    def require(self, engine: Engine, servable: Servable, progress: Progress) -> Servable:
        access = servable.access
        if access.missing and not servable.stand_in:  # A stand-in has no use for a card.
            raise MissingError(
                f"this host lacks {', '.join(access.missing)}, which {servable.target} needs",
                "Run it on the card's host, with the driver loaded; `builder detect` shows what is "
                "there. If that host needs less, change `run` in a recipe and pass it with "
                "`--target`.",
                fault="device-not-accessible",
            )
        granted = {}
        for name, limit in access.ulimits.items():
            if _may_set_limit(engine, servable.image, ulimit_flag(name, limit)):
                granted[name] = limit
            else:
                progress.note(
                    f"{engine.name} may not set the {name} limit to {limit}, so it stays."
                )
        return replace(servable, access=replace(access.on_engine(engine), ulimits=granted))

    def attach(
        self, engine: Engine, servable: Servable, conditions: Conditions, progress: Progress
    ) -> Servable:
        return replace(servable, access=servable.access.without_missing())


@dataclass(frozen=True)
class SimulatedDevice:
    """As many simulated cards of one kind as the server's arguments ask for."""

    card: Card
    is_simulated = True

    @property
    def description(self) -> str:
        return f"a simulated {self.card.title}"

    def require(self, engine: Engine, servable: Servable, progress: Progress) -> Servable:
        simulation.require_simulation(servable.target, servable.accelerator)
        simulation.count_cards(servable)
        return servable

    def attach(
        self, engine: Engine, servable: Servable, conditions: Conditions, progress: Progress
    ) -> Servable:
        image = replace(servable.image, env={**servable.image.env, **conditions.env})
        count = simulation.count_cards(servable)
        directory = conditions.driver_directory
        cards = mount_simulation(engine, image, self.card, count, progress, directory)
        env = dict(cards.env)
        if conditions.timing_seed is not None:
            env[TIMING_SEED] = str(conditions.timing_seed)
        files, shared_memory = servable.access.only_files(), servable.access.shared_memory
        mounts = (*files.mounts, *cards.mounts)
        access = replace(files, env=env, mounts=mounts, shared_memory=shared_memory)

        command = servable.command.with_simulation(servable.server.without_weights)
        if conditions.memory_margin:
            margin = simulation.margin_arguments(servable, conditions.memory_margin)
            command = command.with_simulation(margin)
        return replace(servable, access=access, command=command)


def devices_for(cards: Sequence[Card]) -> list[Device]:
    """Return a simulated device for each of `cards`, or this host's device if there are none.

    The smallest card comes first, since a number of KV blocks that a seal pins must fit them all.
    """
    if not cards:
        return [HostDevice()]
    distinct = {card.title: card for card in cards}.values()
    return [SimulatedDevice(card) for card in sorted(distinct, key=lambda card: card.memory_mib)]


def default_device(accelerator: Accelerator, search: SearchPath) -> Device:
    """Return a simulation of a recipe's card if its kind has one, or else the host's device."""
    if accelerator.kind == CPU:
        return HostDevice("this CPU")
    if accelerator.kind != simulation.ACCELERATOR:
        return HostDevice()
    card = card_for(accelerator.card, accelerator.architectures, search)
    if card is None:
        raise InputError(
            f"no card of `recipes/cards/` is {' or '.join(accelerator.architectures)}",
            "Capture one with `builder detect --save-card FILE`, and give `--simulate FILE`.",
        )
    return SimulatedDevice(card)


def simulated_card_name(device: Device) -> str | None:
    """Return what `--simulate` takes to choose `device`, or None for a real one."""
    return device.card.name if isinstance(device, SimulatedDevice) else None


def _may_set_limit(engine: Engine, image: Image, flag: str) -> bool:
    """Try a limit, since a rootless engine cannot raise a hard one and would refuse to start."""
    try:
        engine.run(Container(image.id, ["true"], flags=[flag]))
    except MissingError:
        return False
    return True
