"""Which servers a simulated card can take, and the arguments that fit them to one."""

from __future__ import annotations

import re

from builder.errors import InputError
from builder.profiles.server import KvBlocks
from builder.serve.servable import Servable

ACCELERATOR = "cuda"
"""The only kind of card that has a simulation."""
MAX_CARDS = 64
_SMALLEST_SHARE = 0.1


def require_simulation(target: str, accelerator: str) -> None:
    """Raise an error unless cards of the target's kind can be simulated."""
    if accelerator != ACCELERATOR:
        raise InputError(
            f"{target} is for {accelerator}, and only CUDA cards are simulated",
            "Leave it out, and run this on a host with the device.",
            where="--simulate",
        )


def count_cards(servable: Servable) -> int:
    """Return how many cards to simulate for the server's command."""
    count = servable.server.card_count(servable.command)
    if count > MAX_CARDS:
        message = f"the server's arguments ask for {count} cards, and {MAX_CARDS} can be simulated"
        raise InputError(message, "Give the arguments of one machine.")
    return count


def free_kv_blocks(servable: Servable) -> KvBlocks | None:
    """Return the profile's `kv_blocks`, unless the command fixes the size of the KV cache."""
    blocks = servable.server.kv_blocks
    if blocks and {blocks.flag, *blocks.also_fixed_by}.isdisjoint(servable.command.settings):
        return blocks
    return None


def margin_arguments(servable: Servable, margin: float) -> list[str]:
    """Return the arguments that leave a further share of the card's memory free."""
    blocks = free_kv_blocks(servable)
    if blocks is None:
        return []
    share = servable.command.value(blocks.share_flag) or str(blocks.default_share)
    if not (re.fullmatch(r"\d*\.?\d+", share) and _SMALLEST_SHARE <= float(share) <= 1):
        message = f"{share!r} is not a share from {_SMALLEST_SHARE} to 1"
        raise InputError(message, f"Correct it, or give `{blocks.flag}`.", where=blocks.share_flag)
    return [blocks.share_flag, f"{float(share) - margin:.4f}"]
