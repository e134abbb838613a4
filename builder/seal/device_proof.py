"""`verify --device --model`: proves a seal on this host's card, and compares its answers."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from pydantic import BaseModel, ValidationError

from builder.agent.guard import seal as seal_format
from builder.agent.traffic import kinds
from builder.agent.traffic.batches import Request
from builder.engine.protocol import Engine
from builder.errors import StepFailedError
from builder.faults.report import Check, Finding
from builder.progress import Progress, some_of
from builder.seal.model_facts import ModelFacts, read_model_facts
from builder.seal.request import SealOptions
from builder.seal.workload import read_workload
from builder.serve.device import Conditions, HostDevice
from builder.serve.seal_mismatch import mismatches_in_log
from builder.serve.servable import Servable, prepare
from builder.serve.trial import TrialServer, start_trial
from builder.serve.user_requests import read_user_requests

TOLERANCE = 0.5
"""How far a token's log probability may differ. Differently tuned kernels round differently."""
_UNSEEN_PROOF = 9
"""No proof of a seal has a number as high as this, so its requests are new."""
_PROMPT_TOKENS = (3, 16, 37, 130, 300, 700)
_ANSWER_TOKENS = 16


class _Logprobs(BaseModel):
    tokens: list[str]
    top_logprobs: list[dict[str, float]]


class _Choice(BaseModel):
    logprobs: _Logprobs


class _Completion(BaseModel):
    """As much of an answer as the comparison reads."""

    choices: tuple[_Choice]


def prove_on_device(
    engine: Engine, name: str, options: SealOptions, progress: Progress
) -> tuple[Check, Check]:
    """Return the checks `proof` (nothing compiles) and `answers` (the kernels are right)."""
    servable = prepare(
        engine, name, options.model, options.arguments, target=options.target, search=options.search
    )
    user_batches = read_user_requests(options.requests) if options.requests else []
    device = HostDevice()
    servable = device.require(engine, servable, progress)
    servable = device.attach(engine, servable, Conditions(), progress)
    model = read_model_facts(engine, servable.image, options.model)

    progress.step("Sending new requests to the sealed server, which may compile nothing")
    requests: list[Request] = []
    try:
        with _start(engine, servable, model, options.timeout, {"BUILDER_JIT": "deny"}) as server:
            workload = read_workload(server, model, is_simulated=False)
            server.send([*workload.proof_batches(_UNSEEN_PROOF), *user_batches], progress.detail)
            if workload.offer.generates_text:
                requests = _create_greedy_requests(workload.features.context)
            sealed_answers = server.read_answers(requests)
            proof = _summarise_proof(server, name)
    except StepFailedError as error:
        return _report_failure("proof", error), Check("answers", "the proof failed", skipped=True)
    if not requests:
        return proof, Check("answers", "the model generates no text", skipped=True)

    progress.step("Starting the server with the seal unused, to compare the answers")
    try:
        with _start(engine, servable, model, options.timeout, {seal_format.VARIABLE: ""}) as server:
            fresh_answers = server.read_answers(requests)
    except StepFailedError as error:  # The image may lack a compiler that only the seal had.
        reason = f"with the seal unused, {error.message}"
        return proof, Check("answers", reason, skipped=True)
    return proof, compare_answers(sealed_answers, fresh_answers)


def compare_answers(sealed: Sequence[str], fresh: Sequence[str]) -> Check:
    """Compare the JSON answers of the sealed server with those of newly compiled kernels."""
    try:
        pairs = [
            [_Completion.model_validate_json(text).choices[0].logprobs for text in texts]
            for texts in zip(sealed, fresh, strict=True)
        ]
    except ValidationError:
        return Check("answers", "the server gives no log probabilities to compare", skipped=True)
    fix = "Do not serve this image. Seal the unsealed one again on this card."
    findings = tuple(
        Finding("kernel-mismatch", "error", f"greedy request {number}", difference, fix)
        for number, pair in enumerate(pairs, 1)
        for difference in _find_difference(*pair)
    )
    agreeing = len(pairs) - len(findings)
    reason = f"{agreeing} of {len(pairs)} greedy answers agree with those of the unused seal"
    return Check("answers", reason, findings)


def _find_difference(sealed: _Logprobs, fresh: _Logprobs) -> Iterator[str]:
    """Yield the first place where two answers differ by more than rounding can explain."""
    steps = zip(sealed.tokens, sealed.top_logprobs, fresh.tokens, fresh.top_logprobs, strict=False)
    for place, (token, scores, fresh_token, fresh_scores) in enumerate(steps, 1):
        best, fresh_best = max(scores.values()), max(fresh_scores.values())
        # A NaN is never close, and a token that the other side does not list is far from its best.
        is_close = abs(best - fresh_best) <= TOLERANCE
        if token != fresh_token:
            is_close = is_close and fresh_best - fresh_scores.get(token, -1e9) <= TOLERANCE
        if not is_close:
            yield (
                f"token {place} is {token!r} (log probability {best:.2f}) with the seal, "
                f"and {fresh_token!r} ({fresh_best:.2f}) without it"
            )
        if token != fresh_token or not is_close:  # After a near tie, the texts go their own ways.
            return


def _start(
    engine: Engine, servable: Servable, model: ModelFacts, timeout: int, env: Mapping[str, str]
) -> AbstractContextManager[TrialServer]:
    """Start the image as a cluster would, with further variables."""
    access = replace(servable.access, env={**servable.access.env, **env})
    servable = replace(servable, access=access)
    return start_trial(engine, servable, servable.image.id, timeout, user=model.reader)


def _create_greedy_requests(context: int) -> list[Request]:
    """Return prompts of several lengths, whose answers depend on nothing but the kernels."""
    chance, longest = random.Random("answers"), max(1, context - 2 * _ANSWER_TOKENS)
    prompts = [kinds.random_tokens(chance, min(length, longest)) for length in _PROMPT_TOKENS]
    settings = {"temperature": 0, "max_tokens": _ANSWER_TOKENS, "logprobs": 5}
    return [kinds.completion_request(prompt, **settings) for prompt in prompts]


def _summarise_proof(server: TrialServer, name: str) -> Check:
    """Return the `proof` check of a server that has answered."""
    fix = "Seal the unsealed image again on this card, with these arguments."
    findings = mismatches_in_log(server.service.log(), name)
    for batch, kernels in server.compiled.items():
        message = f"it compiled {some_of(kernels)}"
        findings.append(Finding("seal-incomplete", "error", batch, message, fix))
    reason = (
        f"{server.answered} new requests, {len(server.kernels)} compiles, on this host's device"
    )
    return Check("proof", reason, tuple(findings))


def _report_failure(name: str, error: StepFailedError) -> Check:
    """Return a failed check for a server that did not serve."""
    finding = Finding(error.fault, "error", "server", error.message, error.remedy)
    return Check(name, "the sealed server fails under BUILDER_JIT=deny", (finding,))
