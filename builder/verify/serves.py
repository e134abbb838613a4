"""The `serves` check: the image's own server answers, on a simulated card or the CPU."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from builder import process
from builder.agent.guard.command import MODEL
from builder.agent.guard.shell import find_inline_script
from builder.agent.traffic.batches import Batch, Request
from builder.agent.traffic.kinds import picture_request, video_request
from builder.agent.traffic.tasks import find_offer
from builder.context.model import MODEL_FOLDER
from builder.engine.protocol import Engine, Image
from builder.errors import BuilderError, InputError, MissingError, StepFailedError
from builder.faults.report import Check, Finding, Severity
from builder.image.agent import ARBITRARY_USER
from builder.image.labels import label
from builder.model.config import ModelConfig
from builder.model.folder import Folder
from builder.model.layout import locate
from builder.model.skeleton import expand_skeleton
from builder.profiles.accelerator import CPU
from builder.profiles.card import Card
from builder.progress import Progress
from builder.serve import simulation
from builder.serve.copied_mounts import copy_mounts
from builder.serve.device import (
    Conditions,
    Device,
    SimulatedDevice,
    default_device,
    simulated_card_name,
)
from builder.serve.seal_mismatch import mismatches_in_log
from builder.serve.servable import Servable, prepare
from builder.serve.trial import TrialServer, start_isolated
from builder.serve.unsealed import SealRequirement, find_seal_requirement
from builder.verify.earlier_kernels import EarlierKernels
from builder.verify.expectation import Expectation
from builder.verify.shell_script import list_programs
from builder.verify.tiny_model import write_tiny_model

NAME = "serves"
NOT_TRIED = "server-not-tried"
_TIMEOUT = 1800
# These are the image's own fault, whatever else its start script may need from a deployment.
_ALWAYS_ERRORS = ("entry-point-missing", "missing-python-package")


@dataclass(frozen=True)
class ServeRequest:
    """What the user asked to have served. Without one, the gate chooses."""

    card: Card | None = None
    model: Path | None = None
    arguments: tuple[str, ...] = ()
    batches: tuple[Batch, ...] = ()
    """The user's own requests."""


@dataclass(frozen=True)
class ServesResult:
    """The `serves` check, and what the server still had to compile."""

    check: Check
    kernels: tuple[str, ...] = ()
    card: str | None = None
    """The simulated card that it ran on."""
    is_sealed: bool = False
    seal_requirement: SealRequirement | None = None


@dataclass(frozen=True)
class _Started:
    """A server whose container runs, and which may not be healthy yet."""

    server: TrialServer
    device: Device
    request: ServeRequest
    notes: tuple[str, ...]
    earlier: EarlierKernels | None = None


@contextmanager
def start_server(
    engine: Engine,
    image: Image,
    expectation: Expectation,
    request: ServeRequest | None,
    progress: Progress,
    *,
    reuses_kernels: bool = False,
) -> Iterator[Callable[[], ServesResult]]:
    """Start the image's server, and yield the function that waits for it and sends it requests.

    The caller can run other checks meanwhile. What prevents a start is an error if the user made a
    `request`, and else a reason to skip.
    """

    def excuse(error: BuilderError) -> ServesResult:
        if request:
            raise error
        if isinstance(error, InputError):
            return skip(error.message)
        # Such as no mirror to get a C compiler from.
        finding = Finding(NOT_TRIED, "warning", "server", error.message, error.remedy)
        return ServesResult(Check(NAME, "this machine cannot start it", (finding,), skipped=True))

    def finish() -> ServesResult:
        try:
            return _check(started, progress) if isinstance(started, _Started) else started
        except BuilderError as error:
            return excuse(error)

    with ExitStack() as stack:
        try:
            started = _prepare_and_start(stack, engine, image, expectation, request, progress)
        except BuilderError as error:
            started = excuse(error)
        if reuses_kernels and isinstance(started, _Started):
            earlier = EarlierKernels.find(started.server.servable, started.device)
            earlier.restore(started.server)
            started = replace(started, earlier=earlier)
        yield finish


def skip(reason: str) -> ServesResult:
    """Return the result for a server that was not started."""
    return ServesResult(Check(NAME, reason, skipped=True))


def _prepare_and_start(
    stack: ExitStack,
    engine: Engine,
    image: Image,
    expectation: Expectation,
    request: ServeRequest | None,
    progress: Progress,
) -> _Started | ServesResult:
    """Start the server for as long as `stack` lasts, or return why it is not started."""
    wanted = request or ServeRequest()
    device = _choose_device(expectation, wanted)
    if label(image, "sealed") and not wanted.model:
        message = "the seal proved it for its own model"
        raise InputError(message, "Name that with `--model`.", where=NAME)
    if wanted.model:
        model = stack.enter_context(expand_skeleton(wanted.model))
    else:
        model = write_tiny_model(stack.enter_context(process.scratch_folder()) / "tiny")
    servable = prepare(
        engine,
        image.id,
        model,
        wanted.arguments,
        target=expectation.given_target,
        loads_weights=not device.is_simulated,
        search=expectation.search,
        assumed_kind=simulation.ACCELERATOR,
    )
    requirement = None if request else find_seal_requirement(servable)
    if requirement:
        return replace(skip("it must be sealed first"), seal_requirement=requirement)
    profile, notes = servable.server, []
    if not (profile.starts and servable.recipe.has_python) or profile.gguf_only:
        message = "the image starts no server for which a model can be generated"
        remedy = "Name one of `recipes/servers/` as the recipe's `server`."
        raise InputError(message, remedy, where=NAME)
    if not wanted.model:
        servable, dropped = _fit_to_tiny_model(servable, wanted.arguments)
        if dropped:
            notes.append(f"without {', '.join(dropped)}, as its model is a tiny one")

    progress.step(f"Starting {profile.title} on {device.description}")
    servable = _attach(engine, servable, device, progress)
    # Other images and users' models may be readable by root alone.
    user = ARBITRARY_USER if expectation.receipt and not wanted.model else None
    try:
        service = stack.enter_context(start_isolated(engine, servable, image.id, user=user))
    except MissingError:
        if wanted.model:
            raise
        # An engine that cannot mount our files gets copies, as they are small.
        servable = stack.enter_context(copy_mounts(engine, servable))
        service = stack.enter_context(start_isolated(engine, servable, image.id, user=user))
    return _Started(TrialServer(service, servable, _TIMEOUT), device, wanted, tuple(notes))


def _choose_device(expectation: Expectation, request: ServeRequest) -> Device:
    """Return the card that the user named, a simulation of the recipe's, or the CPU."""
    if request.card:
        return SimulatedDevice(request.card)
    if expectation.recipe is None:
        message = "the image has no receipt to name its card"
        raise InputError(message, "Give `--simulate CARD`.", where=NAME)
    accelerator = expectation.recipe.accelerator
    device = default_device(accelerator, expectation.search)
    if not (device.is_simulated or accelerator.kind == CPU):
        message = f"there is no simulated card for {accelerator.kind}"
        raise InputError(message, "Start it on the card's host with `builder run`.", where=NAME)
    return device


def _check(started: _Started, progress: Progress) -> ServesResult:
    """Send the server its requests, and turn its answers or its failure into the check."""
    server, device, request = started.server, started.device, started.request
    servable, title = server.servable, server.servable.server.title
    progress.step(f"Waiting for {title} to answer on {device.description}")
    try:
        server.wait_until_healthy()
        batches = _choose_batches(server)
        if request.model:
            batches += _create_media_batches(Folder(locate(request.model)).config)
        server.send([*batches, *request.batches])
        mismatches = mismatches_in_log(server.service.log(), "server")
    except (StepFailedError, InputError) as error:
        is_certain = error.fault in _ALWAYS_ERRORS or _is_fair_trial(servable, request)
        severity: Severity = "error" if is_certain else "warning"
        finding = Finding(error.fault, severity, "server", error.message, error.remedy)
        reason = f"{title} fails on {device.description}"
        return ServesResult(Check(NAME, reason, (finding,), skipped=True))

    kernels = server.kernels
    if started.earlier:
        started.earlier.store(server)
        kernels = started.earlier.list_compiles(server)
    compiles = f"{len(kernels)} compiles" if servable.receipt else "compiles not counted"
    if len(kernels) > len(server.kernels):
        compiles += f", of which {len(kernels) - len(server.kernels)} were kept from the last build"
    details = [f"{title} answers {server.answered} requests on {device.description}", compiles]
    if server.kv_tokens:
        details.append(f"{server.kv_tokens:,} KV tokens")
    check = Check(NAME, "; ".join([*details, *started.notes]), (*mismatches, *_refusals(server)))
    return ServesResult(check, tuple(kernels), simulated_card_name(device), servable.is_sealed)


def _attach(engine: Engine, servable: Servable, device: Device, progress: Progress) -> Servable:
    if device.is_simulated:
        servable = device.require(engine, servable, progress)
    try:
        return device.attach(engine, servable, Conditions(), progress)
    except StepFailedError as error:  # Our own library failed to build, which is not the image's.
        raise MissingError(error.message, error.remedy) from error


def _fit_to_tiny_model(servable: Servable, given: Sequence[str]) -> tuple[Servable, list[str]]:
    """Drop the image's own flags for its usual model, and return them too. The user's stay."""
    profile, command = servable.server, servable.command
    asked = profile.parse_command(given).settings
    candidates = [flag for flag in command.written_flags(profile.model_flags) if flag not in asked]
    fitted = command.without(candidates)
    still_there = fitted.written_flags(candidates)
    return replace(servable, command=fitted), [f for f in candidates if f not in still_there]


def _is_fair_trial(servable: Servable, request: ServeRequest) -> bool:
    """Return whether the server had all that it needs, so that a failure is the image's.

    A start script may need a mount or a variable that only a deployment gives it, and a flag that
    could not be dropped may not fit the tiny model.
    """
    if request.model:
        return True
    profile, command = servable.server, servable.command
    if command.program is None or not (command.value(MODEL) or "").startswith(MODEL_FOLDER):
        return False
    asked = profile.parse_command(request.arguments).settings
    if any(flag not in asked for flag in command.written_flags(profile.model_flags)):
        return False
    script = find_inline_script([*command.entrypoint, *command.command])
    if script is None:
        return True
    has_variables = any("$" in word for argument in command.arguments for word in argument.words)
    return len(list_programs(script.text)) == 1 and not has_variables


def _choose_batches(server: TrialServer) -> list[Batch]:
    """Return one request for each thing that the server offers, and for each LoRA adapter."""
    offer = find_offer(server)
    batches = [task.create_first_batch() for task in offer.tasks]
    if offer.generates_text:
        batches += _create_text_batches()
    path, body, audio = batches[0].requests[0]
    for adapter in (model.id for model in server.models if model.parent):
        request = Request(path, {**body, "model": adapter}, audio)
        batches.append(Batch(f"the adapter {adapter}", (request,), is_required=True))
    return batches


def _create_text_batches() -> list[Batch]:
    schema = {"type": "object", "properties": {"a": {"type": "boolean"}}, "required": ["a"]}
    response_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    plain = {"prompt": "A small river", "max_tokens": 4, "temperature": 0}
    bodies = {
        "a plain request": plain,
        "a sampled request": {**plain, "temperature": 0.8, "top_k": 20, "top_p": 0.9},
        "a JSON schema": {**plain, "max_tokens": 1, "response_format": response_format},
    }
    return [Batch(name, (Request("/v1/completions", body),)) for name, body in bodies.items()]


def _create_media_batches(config: ModelConfig) -> list[Batch]:
    """Return a picture and a video if the model takes them, so that a missing codec shows."""
    batches = []
    if config.has_vision:
        batches.append(Batch("an image", (picture_request(128, 96),)))
    if config.has_video:
        batches.append(Batch("a video", (video_request(128, 96, 4),)))
    return batches


def _refusals(server: TrialServer) -> tuple[Finding, ...]:
    fix = "If you serve such requests, choose server arguments that allow them."
    return tuple(
        Finding("warm-up-refused", "warning", name, f"the server said: {reason}", fix)
        for name, reason in server.refused.items()
    )
