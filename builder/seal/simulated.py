"""What a seal does differently on simulated cards, so that nothing made up reaches the image."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NoReturn

from builder.agent.guard.arguments import options
from builder.engine.protocol import Engine
from builder.errors import InputError, StepFailedError
from builder.profiles.card import Card
from builder.profiles.server import KvBlocks, Server
from builder.progress import Progress
from builder.serve.servable import Servable
from builder.serve.simulation import simulated
from builder.serve.simulation_mount import TIMING_SEED
from builder.serve.trial import Trial

MEMORY_MARGIN = 0.05
"""The share of a card that the warm-up leaves free, for what only a real driver allocates."""
_SHARE_STEP = 0.005


def in_sealing_order(cards: Sequence[Card]) -> list[Card]:
    """Smallest first, since a number of KV blocks that is pinned must fit all."""
    return sorted({card.title: card for card in cards}.values(), key=lambda card: card.memory_mib)


def refuse_measured_settings(servable: Servable, env: Mapping[str, str]) -> None:
    if not servable.server.without_weights:
        message = f"the profile of {servable.server.title} has no `without_weights`"
        raise InputError(message, "Add it, or seal on the card.", where="--simulate")
    words = [*servable.image.entrypoint, *servable.command]
    variables = [f"{name}={value}" for name, value in {**servable.image.env, **env}.items()]
    for pattern in servable.server.measured_settings:
        if found := re.search(pattern, " ".join([*words, *variables]), re.IGNORECASE):
            _refuse(found[0])


def refuse_tuning(warm_up: Trial) -> None:
    """For what the arguments did not show, such as a setting in a file."""
    for setting in sorted(warm_up.noted("tuning")):
        _refuse(setting)


def _refuse(setting: str) -> NoReturn:
    raise InputError(
        f"`{setting}` would bake a timing or a memory estimate into the image, and a simulated "
        "card makes those up",
        "Leave it out, or seal on the real card.",
        where="--simulate",
    )


def on_card(
    engine: Engine,
    servable: Servable,
    card: Card,
    env: Mapping[str, str],
    round_: int,
    progress: Progress,
) -> Servable:
    """Round 0 is the warm-up. Each proof differs from it as a real card would.

    Its timings give other winners, and it has another number of KV blocks unless that is pinned.
    """
    started = simulated(engine, servable, card, progress, env)
    if round_:
        access = replace(started.access, env={**started.access.env, TIMING_SEED: str(round_)})
        started = replace(started, access=access)
    if blocks := _unpinned(servable):
        share = _share(servable, blocks) - (_SHARE_STEP * round_ if round_ else MEMORY_MARGIN)
        started = replace(started, command=(*started.command, blocks.share_flag, f"{share:.4f}"))
    return started


def pin(servable: Servable, warm_up: Trial) -> tuple[str, ...]:
    """The arguments that fix the number of KV blocks, if a kernel holds it as a constant."""
    if not (blocks := _unpinned(servable)):
        return ()
    found = re.search(blocks.pattern, warm_up.page(blocks.path) + warm_up.service.log())
    if not found:
        raise StepFailedError(
            f"{servable.server.title} did not tell its number of KV blocks",
            f"Give it yourself, as `{blocks.flag} N`.",
            fault="server-failed",
        )
    return (blocks.flag, found[1]) if int(found[1]) in warm_up.constants else ()


def _given(servable: Servable) -> dict[str, list[str]]:
    server: Server = servable.server
    return options([*servable.image.entrypoint, *servable.command], server.aliases)


def _unpinned(servable: Servable) -> KvBlocks | None:
    blocks = servable.server.kv_blocks
    is_pinned = blocks and {blocks.flag, *blocks.also_fixed_by} & _given(servable).keys()
    return None if is_pinned else blocks


def _share(servable: Servable, blocks: KvBlocks) -> float:
    (given, *_) = _given(servable).get(blocks.share_flag) or [str(blocks.default_share)]
    if not (re.fullmatch(r"\d*\.?\d+", given) and 2 * MEMORY_MARGIN <= float(given) <= 1):
        message = f"{given!r} is no share from {2 * MEMORY_MARGIN} to 1"
        raise InputError(message, f"Correct it, or give `{blocks.flag}`.", where=blocks.share_flag)
    return float(given)
