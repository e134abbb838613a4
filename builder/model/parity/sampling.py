"""Finds out what a server does when a request leaves the sampling to it.

No endpoint tells the defaults. But with one seed, a request that omits a value gets the same
answer as one that states it only if that value is the default.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from builder.faults.catalogue import finding
from builder.faults.report import Check, Finding
from builder.model.parity.reference import Reference
from builder.model.parity.server import RefusedError, Sample, ServerClient

STAGE = "sampling defaults"

# An open question, as values show only where many tokens are likely.
_QUESTION = "Invent a list of strange words, and go on without explaining them."
_SEEDS = (1, 2)
_TOKENS = 32
_FILE = "generation_config.json"


class _UnsteadyError(Exception):
    """One request got two different answers."""


def check_sampling(reference: Reference, server: ServerClient) -> Check:
    findings = list(_stop_tokens(reference, server))
    values = reference.sampling.model_dump()
    try:
        findings += _defaults(values, reference.greedy, _Sampler(server))
    except _UnsteadyError:
        reason = "the server's answers vary with one seed; try when it has no other requests"
        return Check(STAGE, reason, tuple(findings), skipped=True)
    except RefusedError as error:
        return Check(STAGE, f"the server answers {error}", tuple(findings), skipped=True)
    listed = ", ".join(f"{key} {value:g}" for key, value in values.items())
    return Check(STAGE, f"held to {listed}", tuple(findings))


class _Sampler:
    def __init__(self, server: ServerClient) -> None:
        self._server = server
        self._seen: dict[str, Sample] = {}

    def same(self, one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
        return all(self._same_with(seed, one, other) for seed in _SEEDS)

    def _same_with(self, seed: int, one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
        first = self._ask(seed, one), self._ask(seed, other)
        if first[0] == first[1]:
            return True
        # A cold prefix cache or a neighbour in the batch can tip one draw.
        second = self._ask(seed, one, again=True), self._ask(seed, other, again=True)
        if second[0] != second[1] and second != first:
            first, second = second, (self._ask(seed, one, True), self._ask(seed, other, True))
            if second != first:
                raise _UnsteadyError
        return second[0] == second[1]

    def _ask(self, seed: int, values: Mapping[str, Any], again: bool = False) -> Sample:
        key = repr((seed, sorted(values.items())))
        if again or key not in self._seen:
            settings = {"seed": seed, "max_tokens": _TOKENS, "ignore_eos": True, **values}
            self._seen[key] = self._server.sample(_QUESTION, **settings)
        return self._seen[key]


def _defaults(values: dict[str, Any], greedy: bool, sampler: _Sampler) -> Iterator[Finding]:
    if sampler.same(values, {}):
        if greedy and values["temperature"] and values["top_k"] != 1:
            message = (
                "has no `do_sample`, so transformers takes the likeliest token, while the server "
                f"samples at temperature {values['temperature']:g}"
            )
            yield finding("parity-greedy-reference", _FILE, message, "warning")
        return
    if greedy and sampler.same({**values, "temperature": 0}, {}):
        return
    wrong = [
        f"{key} {value:g}"
        for key, value in values.items()
        if not sampler.same(values, {other: values[other] for other in values if other != key})
    ]
    named = ", ".join(wrong) or "these values together"
    yield finding("parity-sampling", _FILE, f"the server does not default to {named}")


def _stop_tokens(reference: Reference, server: ServerClient) -> Iterator[Finding]:
    for token in reference.stop_ids:
        try:
            forced = server.sample(_QUESTION, temperature=0, max_tokens=2, logit_bias={token: 100})
        except RefusedError as error:
            message = f"stop token {token} was not tried: the server answers {error}"
            yield finding("parity-stop-token", _FILE, message, "info")
            continue
        if not forced.stopped and forced.ids and forced.ids[0] == token:
            message = f"token {token} ends the reference's answer, and the server goes on after it"
            yield finding("parity-stop-token", _FILE, message)
