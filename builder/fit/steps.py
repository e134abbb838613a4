"""The steps of `builder fit`: check the input, measure on each card, and report."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from builder import process
from builder.engine.protocol import Engine
from builder.errors import InputError
from builder.faults.report import Finding
from builder.fit.assessment import Assessor
from builder.fit.probe import Probe
from builder.fit.result import CardFit, FitResult
from builder.fit.shapes import Shapes
from builder.locations import SearchPath
from builder.model.folder import Folder
from builder.model.layout import locate
from builder.model.skeleton import expand_skeleton
from builder.model.vllm.header_use import require_headers
from builder.profiles.card import Card
from builder.profiles.server_memory import MemoryLog
from builder.progress import Progress
from builder.recipe.targets import Target
from builder.serve import simulation
from builder.serve.memory_log import MemoryFigures
from builder.serve.servable import Servable, prepare
from builder.verify.tiny_model import write_tiny_model

_LARGE_CARD_MIB = 4 << 20
"""The memory of the card on which a model is measured that does not load on the real one."""


@dataclass(frozen=True)
class FitOptions:
    """What the user asked `builder fit`."""

    model: Path
    cards: Sequence[Card]
    arguments: tuple[str, ...] = ()
    compiles: bool = False
    """Whether the server compiles and captures, so that its CUDA graphs are not estimated."""
    timeout: int = 1800
    target: Target | None = None
    search: SearchPath | None = None


def fit(engine: Engine, image: str, options: FitOptions, progress: Progress) -> FitResult:
    """Run the memory profile of the image's server for the model, on each simulated card."""
    with ExitStack() as stack:
        model = stack.enter_context(expand_skeleton(options.model))
        model = stack.enter_context(_add_tokenizer(model))
        servable = prepare(
            engine,
            image,
            model,
            options.arguments,
            target=options.target,
            loads_weights=False,
            search=options.search,
            assumed_kind=simulation.ACCELERATOR,
        )
        memory = _require_measurable(servable, options.model)
        shapes = Shapes.of(Folder(locate(model)).config)
        probe = Probe(engine, servable, memory, options.compiles, options.timeout, progress)
        assessor = Assessor(servable.server, memory, servable.command, shapes, options.compiles)
        answers = [fit_on_card(card, probe, assessor) for card in options.cards]
    findings = tuple(finding for _, finding in answers if finding)
    return FitResult(other_findings=findings, image=image, cards=tuple(c for c, _ in answers))


def fit_on_card(card: Card, probe: Probe, assessor: Assessor) -> tuple[CardFit, Finding | None]:
    """Return the answer for one card, and the finding if its memory is short."""
    title = assessor.server.title
    probe.progress.step(f"Profiling {title}'s memory on a simulated {card.title}")
    figures = probe.measure(card)
    answer = assessor.assess(card, figures)
    if figures.shortage and figures.request is None:
        probe.progress.step("It does not fit. Measuring what it needs, on a card with more memory")
        large = card.model_copy(update={"memory_mib": _LARGE_CARD_MIB})
        needs = probe.measure(large)
        if not needs.shortage:
            answer = assessor.assess_oversized(card, large, needs)
    return answer, _report_shortage(answer, figures, assessor)


def _report_shortage(answer: CardFit, figures: MemoryFigures, assessor: Assessor) -> Finding | None:
    blocks = assessor.server.kv_blocks
    share_flag = blocks.share_flag if blocks else "the server's share of the card"
    if answer.fits and answer.memory.free >= 0:
        return None
    if answer.fits:
        message = (
            f"the parts need {-answer.memory.free:.2f} GiB more than the card has, so the server "
            "may run out of memory as it captures its CUDA graphs, or in its largest step"
        )
        return Finding("out-of-memory", "warning", answer.card, message, f"Lower `{share_flag}`.")

    message = figures.shortage or "the CUDA graphs leave too little KV cache for one request"
    flags = " or ".join(f"`{each.flag} {each.value}`" for each in answer.suggestions)
    fix = "Use a quantised model or a larger card, or divide the layers among more cards."
    if flags:
        fix = f"It should fit with {flags}. That is an estimate: add it after `--` to try it."
    return Finding("out-of-memory", "error", answer.card, message, fix)


def _require_measurable(servable: Servable, model: Path) -> MemoryLog:
    """Raise an error unless a simulated start gives true figures, and return how to read them."""
    if servable.accelerator != simulation.ACCELERATOR:
        raise InputError(
            f"{servable.target} is for {servable.accelerator}, and only CUDA cards are simulated",
            "Start it on the device with `builder run`, and read the figures in the server's log.",
            where="--simulate",
        )
    simulation.count_cards(servable)
    server = servable.server
    if not (server.memory and server.without_weights):
        raise InputError(
            f"builder cannot read the memory figures of {server.title}",
            "Use a vLLM or SGLang image, or add `memory` and `without_weights` to its profile.",
        )
    if not servable.command.takes_arguments:
        raise InputError(
            "the image starts its server in a shell script, which would drop the arguments that "
            "a simulated card needs",
            'Write the recipe\'s `entrypoint` and `command` as lists of words, or pass `"$@"` on.',
        )
    if server.package == "vllm":
        require_headers(model, servable.receipt.packages.get("vllm") if servable.receipt else None)
    return server.memory


@contextmanager
def _add_tokenizer(model: Path) -> Iterator[Path]:
    """Yield `model`, or a copy with a generated tokenizer if it is only a config."""
    folder = Folder(locate(model))
    names = {name for name in folder.files if not name.startswith(".")}
    if names - {"generation_config.json"} != {"config.json"}:
        yield model
        return
    with process.scratch_folder() as scratch:
        copy = write_tiny_model(scratch / folder.location.folder.name)
        (copy / "model.safetensors").unlink()
        shutil.copyfile(folder.files["config.json"], copy / "config.json")
        yield copy
