"""The `serves` check: the image's own server answers, on a simulated card or the CPU."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from builder import process
from builder.agent.guard.arguments import options, without
from builder.agent.guard.server import matches
from builder.agent.protocol import Json
from builder.engine.protocol import Engine, Image
from builder.errors import BuilderError, InputError, MissingError, StepFailedError
from builder.faults.report import Check, Finding, Report, Severity
from builder.image.agent import ARBITRARY_USER
from builder.image.labels import label
from builder.profiles.accelerator import CPU
from builder.profiles.card import Card, card_for
from builder.progress import Progress
from builder.serve import simulation
from builder.serve.servable import Servable, prepare
from builder.serve.trial import Batch, Trial, trial
from builder.serve.unsealed import MUST_BE_SEALED, must_be_sealed
from builder.verify.expectation import Expectation
from builder.verify.tiny_model import write_tiny_model

NAME = "serves"
NOT_TRIED = "server-not-tried"
KERNELS_LEFT = "kernels-left"
CURED_BY_A_SEAL = (KERNELS_LEFT, MUST_BE_SEALED)
_SECONDS = 1800


@dataclass(frozen=True)
class Start:
    """What the user asked to have served. Without it, the gate chooses."""

    card: Card | None = None
    model: Path | None = None
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Served:
    check: Check
    kernels: Sequence[str] = ()
    card: str | None = None


def serves_check(
    engine: Engine, image: Image, expectation: Expectation, asked: Start | None, progress: Progress
) -> Served:
    """What keeps it from a start is an error if the user `asked` for one, and else a reason."""
    start = asked or Start()
    try:
        card = _card(expectation, start)
        if label(image, "sealed") and not start.model:
            raise _not_here("the seal proved it for its own model", "Name that with `--model`.")
        with process.scratch_folder() as scratch:
            model = start.model or write_tiny_model(scratch / "tiny")
            servable = prepare(
                engine,
                image.id,
                model,
                start.arguments,
                target=expectation.given_target,
                loads_weights=card is None,
                search=expectation.search,
                assumed_kind=simulation.ACCELERATOR,
            )
            if not asked and (found := must_be_sealed(servable, "IMAGE")):
                return Served(Check(NAME, "it must be sealed first", (found,), skipped=True))
            return _serve(engine, servable, expectation, start, card, progress)
    except BuilderError as error:
        if asked:
            raise
        if isinstance(error, InputError):
            return skipped(error.message)
        # Such as no mirror to get a C compiler from, or an engine that cannot see our folders.
        finding = Finding(NOT_TRIED, "warning", "server", error.message, error.remedy)
        return Served(Check(NAME, "this machine cannot start it", (finding,), skipped=True))


def skipped(reason: str) -> Served:
    return Served(Check(NAME, reason, skipped=True))


def _not_here(reason: str, remedy: str) -> InputError:
    return InputError(reason, remedy, where=NAME)


def _card(expectation: Expectation, start: Start) -> Card | None:
    """None is the CPU."""
    recipe = expectation.recipe
    if start.card:
        return start.card
    if recipe is None:
        raise _not_here("the image has no receipt to name its card", "Give `--simulate CARD`.")
    accelerator = recipe.accelerator
    if accelerator.kind == CPU:
        return None
    if accelerator.kind != simulation.ACCELERATOR:
        reason = f"there is no simulated card for {accelerator.kind}"
        raise _not_here(reason, "Start it on the card's host with `builder run`.")
    if card := card_for(accelerator.card, accelerator.architectures, expectation.search):
        return card
    reason = f"no card of `recipes/cards/` is {' or '.join(accelerator.architectures)}"
    raise _not_here(reason, "Capture one with `builder detect --save-card`.")


def _serve(
    engine: Engine,
    servable: Servable,
    expectation: Expectation,
    start: Start,
    card: Card | None,
    progress: Progress,
) -> Served:
    server, notes = servable.server, []
    if not (server.starts and servable.recipe.has_python) or server.gguf_only:
        reason = "the image starts no server for which a model can be generated"
        raise _not_here(reason, "Name one of `recipes/servers/` as the recipe's `server`.")
    if not start.model:
        servable, dropped = _for_the_tiny_model(servable, start.arguments)
        notes += [f"without {', '.join(dropped)}, as its model is a tiny one"] if dropped else []
    place = f"a simulated {card.title}" if card else "this CPU"
    progress.step(f"Starting {server.title} on {place}")
    if card:
        servable = _simulated(engine, servable, card, progress)
    # Other images and users' models may be within the reach of root alone.
    user = ARBITRARY_USER if expectation.receipt and not start.model else None
    access = servable.access.without_missing()
    try:
        with trial(engine, servable, access, _SECONDS, servable.image.id, confined_as=user) as run:
            run.send(_batches())
    except (StepFailedError, InputError) as error:
        # A script of the user's may need what only they give it.
        is_known = server.parse_command(servable.image.entrypoint, servable.command).program
        severity: Severity = "error" if is_known or start.model else "warning"
        finding = Finding(error.fault, severity, "server", error.message, error.remedy)
        return Served(Check(NAME, f"{server.title} fails on {place}", (finding,), skipped=True))
    counted = f"{len(run.kernels)} compiles" if expectation.receipt else "compiles not counted"
    reason = f"{server.title} answers {run.answered} requests on {place}; {counted}"
    check = Check(NAME, "; ".join([reason, *notes]), _refusals(run))
    return Served(check, run.kernels, card.name if card else None)


def _simulated(engine: Engine, servable: Servable, card: Card, progress: Progress) -> Servable:
    try:
        return simulation.simulated(engine, servable, card, progress)
    except StepFailedError as error:  # Our own library failed to build, which is not the image's.
        raise MissingError(error.message, error.remedy) from error


def _for_the_tiny_model(servable: Servable, given: Sequence[str]) -> tuple[Servable, list[str]]:
    """The image's own flags may describe its usual model. The user's all stay."""
    server = servable.server
    asked = options(given, server.aliases)
    flags = options(servable.command, server.aliases)
    dropped = [f for f in flags if matches(f, server.model_flags) and f not in asked]
    command = without(servable.command, dropped, server.aliases)
    return replace(servable, command=tuple(command)), dropped


def _batches() -> list[Batch]:
    schema = {"type": "object", "properties": {"a": {"type": "boolean"}}, "required": ["a"]}
    shaped = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    plain: Json = {"prompt": "A small river", "max_tokens": 4, "temperature": 0}
    bodies = {
        "a plain request": plain,
        "a sampled request": {**plain, "temperature": 0.8, "top_k": 20, "top_p": 0.9},
        "a JSON schema": {**plain, "max_tokens": 1, "response_format": shaped},
    }
    return [Batch(name, (("/v1/completions", body),)) for name, body in bodies.items()]


def _refusals(run: Trial) -> tuple[Finding, ...]:
    fix = "If you serve such requests, choose server arguments that allow them."
    return tuple(
        Finding("warm-up-refused", "warning", name, f"the server said: {said}", fix)
        for name, said in run.refused.items()
    )


def with_kernels_left(jit: Check, served: Served) -> Check:
    """An image that still compiles has not shown that it needs no JIT."""
    if not served.kernels:
        return jit
    counts = Counter(served.kernels)
    names = ", ".join(name if n == 1 else f"{name} ({n} times)" for name, n in counts.items())
    simulate = f" --simulate {served.card}" if served.card else ""
    fix = f"Compile them ahead with `builder seal IMAGE --model DIR{simulate}`."
    finding = Finding(KERNELS_LEFT, "warning", "server", f"it compiled {names}", fix)
    reason = f"not proved: {len(served.kernels)} compiles at start and on the first requests"
    return replace(jit, reason=reason, findings=(*jit.findings, finding), skipped=True)


def with_image_named(report: Report, name: str) -> Report:
    """A remembered verdict knows its image by id alone."""

    def named(finding: Finding) -> Finding:
        is_ours = finding.id in CURED_BY_A_SEAL
        return replace(finding, fix=finding.fix.replace("IMAGE", name)) if is_ours else finding

    checks = (replace(c, findings=tuple(map(named, c.findings))) for c in report.checks)
    return replace(report, checks=tuple(checks))
