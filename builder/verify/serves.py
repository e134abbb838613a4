"""The `serves` check: the image's own server answers, on a simulated card or the CPU."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
from builder.serve.trial import TrialServer, start_trial
from builder.serve.unsealed import SealRequirement, find_seal_requirement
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


def check_serving(
    engine: Engine,
    image: Image,
    expectation: Expectation,
    request: ServeRequest | None,
    progress: Progress,
) -> ServesResult:
    """Start the image's server and send it requests.

    What prevents a start is an error if the user made a `request`, and else a reason to skip.
    """
    try:
        return _prepare_and_serve(engine, image, expectation, request, progress)
    except BuilderError as error:
        if request:
            raise
        if isinstance(error, InputError):
            return skip(error.message)
        # Such as no mirror to get a C compiler from.
        finding = Finding(NOT_TRIED, "warning", "server", error.message, error.remedy)
        return ServesResult(Check(NAME, "this machine cannot start it", (finding,), skipped=True))


def skip(reason: str) -> ServesResult:
    """Return the result for a server that was not started."""
    return ServesResult(Check(NAME, reason, skipped=True))


def _prepare_and_serve(
    engine: Engine,
    image: Image,
    expectation: Expectation,
    request: ServeRequest | None,
    progress: Progress,
) -> ServesResult:
    wanted = request or ServeRequest()
    device = _choose_device(expectation, wanted)
    if label(image, "sealed") and not wanted.model:
        message = "the seal proved it for its own model"
        raise InputError(message, "Name that with `--model`.", where=NAME)
    with ExitStack() as stack:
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
        # Other images and users' models may be readable by root alone.
        user = ARBITRARY_USER if expectation.receipt and not wanted.model else None
        return _serve(engine, servable, device, wanted, user, progress)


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


def _serve(
    engine: Engine,
    servable: Servable,
    device: Device,
    request: ServeRequest,
    user: str | None,
    progress: Progress,
) -> ServesResult:
    """Start the server on `device`, and turn its answers or its failure into the check."""
    profile, notes = servable.server, []
    if not (profile.starts and servable.recipe.has_python) or profile.gguf_only:
        message = "the image starts no server for which a model can be generated"
        remedy = "Name one of `recipes/servers/` as the recipe's `server`."
        raise InputError(message, remedy, where=NAME)
    if not request.model:
        servable, dropped = _fit_to_tiny_model(servable, request.arguments)
        if dropped:
            notes.append(f"without {', '.join(dropped)}, as its model is a tiny one")
    progress.step(f"Starting {profile.title} on {device.description}")
    servable = _attach(engine, servable, device, progress)
    try:
        with _start(engine, servable, user, may_copy=not request.model) as server:
            batches = _choose_batches(server)
            if request.model:
                batches += _create_media_batches(Folder(locate(request.model)).config)
            server.send([*batches, *request.batches])
            mismatches = mismatches_in_log(server.service.log(), "server")
    except (StepFailedError, InputError) as error:
        is_certain = error.fault in _ALWAYS_ERRORS or _is_fair_trial(servable, request)
        severity: Severity = "error" if is_certain else "warning"
        finding = Finding(error.fault, severity, "server", error.message, error.remedy)
        reason = f"{profile.title} fails on {device.description}"
        return ServesResult(Check(NAME, reason, (finding,), skipped=True))

    compiles = f"{len(server.kernels)} compiles" if servable.receipt else "compiles not counted"
    answers = f"{profile.title} answers {server.answered} requests on {device.description}"
    if server.kv_tokens:
        notes.insert(0, f"{server.kv_tokens:,} KV tokens")
    check = Check(NAME, "; ".join([answers, compiles, *notes]), (*mismatches, *_refusals(server)))
    card = simulated_card_name(device)
    return ServesResult(check, tuple(server.kernels), card, servable.is_sealed)


@contextmanager
def _start(
    engine: Engine, servable: Servable, user: str | None, *, may_copy: bool
) -> Iterator[TrialServer]:
    """Start the server. An engine that cannot mount our files gets copies, if they are small."""
    image = servable.image.id
    with ExitStack() as stack:
        try:
            server = stack.enter_context(start_trial(engine, servable, image, _TIMEOUT, user=user))
        except MissingError:
            if not may_copy:
                raise
            copied = stack.enter_context(copy_mounts(engine, servable))
            server = stack.enter_context(start_trial(engine, copied, image, _TIMEOUT, user=user))
        yield server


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
