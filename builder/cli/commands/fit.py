from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from builder.cli.commands._serving import (
    ImageArgument,
    RunTargetOption,
    ServerArguments,
    chosen_target,
)
from builder.cli.options import EngineOption, JsonOption, RecipesOption
from builder.cli.output import finish, progress, say, table
from builder.locations import SearchPath

if TYPE_CHECKING:
    from builder.fit.result import CardFit

_BAR_WIDTH = 40


def command(
    image: ImageArgument,
    model: Annotated[
        Path,
        typer.Option(metavar="DIR", help="A model, its skeleton, or a directory with its config."),
    ],
    simulate: Annotated[
        list[str], typer.Option(metavar="CARD", help="A card's name or file. Repeat it to compare.")
    ],
    arguments: ServerArguments = None,
    compiles: Annotated[
        bool,
        typer.Option("--compile", help="Compile, and capture the CUDA graphs. It takes longer."),
    ] = False,
    timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, help="For each start.")] = 1800,
    target: RunTargetOption = None,
    recipes: RecipesOption = None,
    engine: EngineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether a model starts on a card, and with how much context. No GPU is needed.

    The image's own server profiles its memory on a simulated card, with no weights.

    Examples:
      builder fit builder-cuda-a800 --model ./Qwen3-32B --simulate a800-sxm4-80gb
      builder fit builder-cuda-a800 --model ./Qwen2.5-72B --simulate a800-sxm4-80gb -- -tp 4
      builder fit our/vllm:1 --model ./Qwen3 --simulate h100-sxm5-80gb --simulate h200-sxm5-141gb
    """
    from builder.engine.detect import find_engine
    from builder.fit.steps import FitOptions, fit
    from builder.profiles.card import load_card

    search = SearchPath.default(recipes)
    options = FitOptions(
        model=model,
        cards=[load_card(card, search) for card in dict.fromkeys(simulate)],
        arguments=tuple(arguments or ()),
        compiles=compiles,
        timeout=timeout,
        target=chosen_target(target, recipes),
        search=search,
    )
    with progress() as shown:
        result = fit(find_engine(engine), image, options, shown)
    if not as_json:
        show_cards(result.cards)
    finish(result.as_report(), as_json)


def show_cards(cards: Sequence[CardFit]) -> None:
    """Print each card's memory, and then one row for each card if there are several."""
    for number, card in enumerate(cards):
        if number:
            say()
        _show_memory(card)
        say(_summarise(card))
    if len(cards) > 1:
        say()
        headers = ("card", "fits", "KV tokens", "longest context", "requests at once")
        table(headers, map(_compare, cards))


def _show_memory(card: CardFit) -> None:
    memory = card.memory
    parts = {
        "weights": (memory.weights, False),
        "activations": (memory.activations, False),
        "other": (memory.other, False),
        "CUDA graphs": (memory.cuda_graphs, "cuda_graphs" in card.estimated),
        "KV cache": (memory.kv_cache, card.fits and "kv_cache" in card.estimated),
        "free" if memory.free >= 0 else "missing": (abs(memory.free), False),
    }
    scale = _BAR_WIDTH / (memory.total - min(memory.free, 0))
    rows = []
    for name, (size, is_estimated) in parts.items():
        if size is not None:
            bar = ("." if name == "free" else "#") * round(size * scale)
            rows.append(
                (name, f"{size:7.2f}", f"{bar} (estimated)".strip() if is_estimated else bar)
            )
    say(f"{card.count} x {card.title}, simulated, with {memory.total:.2f} GiB each")
    table(("part", "    GiB", ""), rows)
    if card.overheads_from:
        say(f"The memory outside torch is borrowed from measurements on the {card.overheads_from}.")


def _summarise(card: CardFit) -> str:
    if not card.fits and card.max_model_len:
        return f"Does not fit, with the KV cache for one request of {card.max_model_len:,} tokens."
    if not card.fits:
        return "Does not fit."
    if not (card.kv_cache_tokens and card.longest_context and card.max_model_len):
        return "Fits. The server reports no KV cache."
    about = "about " if "kv_cache_tokens" in card.estimated else ""
    return (
        f"Fits: {about}{card.kv_cache_tokens:,} KV tokens, a context of up to "
        f"{card.longest_context:,}, {card.concurrent_requests:g} requests of "
        f"{card.max_model_len:,} at once."
    )


def _compare(card: CardFit) -> list[str]:
    figures = (card.kv_cache_tokens, card.longest_context, card.concurrent_requests)
    cells = ["-" if figure is None else f"{figure:,}" for figure in figures]
    return [card.card, "yes" if card.fits else "no", *cells]
