"""Drives one start of a server, and keeps count of what it answered and compiled."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from builder.agent.protocol import AgentError, Json
from builder.agent.sealing.client import NO_ANSWER, STALLED
from builder.agent.sealing.endpoint import Endpoint
from builder.agent.sealing.events import Event, compiled_kernels, find_missing_hooks, subjects
from builder.agent.traffic.batches import Batch, Request, ServedModel
from builder.agent.traffic.progress import TrafficProgress

START_UP = "start-up"
"""Takes the place of a batch's name for what was compiled before the first request."""
STALL_SECONDS = 110
"""How long a healthy server may take for its first answer, unless it is compiling."""
_BATCHES_PER_CALL = 100


class _BatchResult(NamedTuple):
    status: int
    error: str
    tokens: int


class ServerSession(ABC):
    """A running server. A subclass says how to reach the agent beside it, and how to fail."""

    def __init__(self, endpoint: Endpoint, timeout: int) -> None:
        self.endpoint = endpoint
        self.timeout = timeout
        """Seconds for the start, and then for each request."""
        self.models: list[ServedModel] = []
        self.compiled: dict[str, list[str]] = {}
        """Kernels, by the name of the batch that needed them."""
        self.refused: dict[str, str] = {}
        """The server's messages, by the name of the batch that it refused."""
        self.answered = 0
        self.generated: Counter[str] = Counter()
        """How many tokens it generated, by the name of the batch."""
        self.events: list[Event] = []
        self._events_at_start = 0

    @abstractmethod
    def ask(self, action: str, when: str = "after the requests", **details: object) -> Json:
        """Do an action of the agent's `seal` command. `when` is for the error of a dead server."""

    @abstractmethod
    def explain_failure(self, what: str) -> Exception:
        """Return the error for a server that did `what`, with the cause from its log."""

    def convert_error(self, error: AgentError) -> Exception:
        """Return the exception to raise for an error that needs no log."""
        return error

    @property
    def kernels(self) -> list[str]:
        """All that it has compiled."""
        return [kernel for kernels in self.compiled.values() for kernel in kernels]

    @property
    def start_event(self) -> Event | None:
        """The guard's record of the server's start. Only a seal's guard writes one."""
        return next((event for event in self.events if event.kind == "server"), None)

    @property
    def tunes_on_request(self) -> bool:
        """Whether it has autotuned a kernel during a request, and not only as it started."""
        return any(event.kind == "autotune" for event in self.events[self._events_at_start :])

    def wait_until_healthy(self) -> None:
        """Wait for the server to start, and read its models."""
        answer = self.ask("wait", when="as it started")
        if "failure" in answer:
            raise self.explain_failure(answer["failure"])
        if not answer["models"]:
            raise self.explain_failure("is healthy, and lists no model at /v1/models")
        self.endpoint = Endpoint(*answer["endpoint"])
        self.models = [
            ServedModel(model["id"], model.get("max_model_len"), model.get("parent"))
            for model in answer["models"]
        ]
        self._record(START_UP, answer["events"])
        self._events_at_start = len(self.events)

    def send(self, batches: Sequence[Batch], show: Callable[[str], None] | None = None) -> None:
        """Send the batches in order. `show` is told how far that has come."""
        progress = TrafficProgress(sum(len(batch.requests) for batch in batches), len(self.kernels))
        remaining = list(batches)
        while remaining:
            results = self._exchange(remaining[: _BATCHES_PER_CALL if self.answered else 1])
            group, remaining = remaining[: len(results)], remaining[len(results) :]
            for batch, result in zip(group, results):
                self._check(batch, result)
            line = progress.advance(sum(len(batch.requests) for batch in group), len(self.kernels))
            if show:
                show(line)
        if not self.answered:
            message = f"the server refused every request: {next(iter(self.refused.values()))}"
            remedy = "Give requests that it accepts with `--requests FILE`."
            raise self.convert_error(AgentError("bad-input", message, remedy))

    def accepts(self, request: Request) -> bool:
        """Return whether the server answers a request. A refusal is not recorded."""
        batch = Batch(f"a first request to {request.path}", (request,))
        (result,) = self._exchange([batch])
        if result.status in (STALLED, NO_ANSWER):
            self._check(batch, result)
        return result.status == 200

    def find_routes(self, paths: Sequence[str]) -> set[str]:
        """Return those of `paths` that the server has."""
        return set(self.ask("routes", when="as it started", paths=paths)["routes"])

    def read_page(self, path: str) -> str:
        """Return the text of one of the server's pages, or nothing if it has no such page."""
        return str(self.ask("page", path=path)["text"])

    def read_answers(self, requests: Sequence[Request]) -> list[str]:
        """Send the requests one at a time, and return the text of each answer."""
        served = [model.id for model in self.models]
        answer = self.ask("post", requests=[request.as_json(served) for request in requests])
        for status, text in answer["answers"]:
            if status != 200:
                raise self.explain_failure(f"failed a plain request ({text[:300]})")
        return [text for _, text in answer["answers"]]

    def require_watched(self) -> Event:
        """Return the record of the start, or raise an error if a compile could go unseen."""
        if self.start_event is None:
            message = "the JIT guard did not see the server start, so it would count no compile"
            remedy = (
                "Start a server of `recipes/servers/` on the `python3` of the PATH. "
                "The recipe's `server` can name it."
            )
            raise self.convert_error(AgentError("bad-input", message, remedy))
        missing = find_missing_hooks(self.events)
        if missing:
            missing[0].where = ", ".join(error.where for error in missing)
            raise self.convert_error(missing[0])
        return self.start_event

    def require_sealed_graphs(self) -> None:
        """Raise an error if a proof's start did not match the seal, as no later start would."""
        for difference in subjects(self.events, "graphs-left-out"):
            message = f"a second start does not match the seal, which was made for {difference}"
            remedy = "Make the start script give the server the same settings at each start."
            raise self.convert_error(AgentError("seal-mismatch", message, remedy))

    def _exchange(self, batches: Sequence[Batch]) -> list[_BatchResult]:
        """Send the first batches, record what they compiled, and return their results."""
        served = [model.id for model in self.models]
        # The first answer shows that the server produces tokens. Later ones may take long.
        stall_seconds = self.timeout if self.answered else min(self.timeout, STALL_SECONDS)
        answer = self.ask(
            "send",
            when="under the requests",
            batches=[[request.as_json(served) for request in each.requests] for each in batches],
            events_seen=len(self.events),
            stall_seconds=stall_seconds,
        )
        for batch, result in zip(batches, answer["results"]):
            self._record(batch.name, result["events"])
        return [_BatchResult(r["status"], r["error"], r["tokens"]) for r in answer["results"]]

    def _record(self, name: str, lines: Sequence[Json]) -> None:
        events = [Event.from_json(line) for line in lines]
        kernels = compiled_kernels(events)
        if kernels:
            self.compiled.setdefault(name, []).extend(kernels)
        self.events += events

    def _check(self, batch: Batch, result: _BatchResult) -> None:
        """Count an answer or a refusal, and raise an error for anything worse."""
        if result.status == 200:
            self.answered += len(batch.requests)
            self.generated[batch.name] += result.tokens
        elif result.status == STALLED:
            message = (
                f"the server is healthy, and produced no token for {batch.name!r} "
                "while it compiled nothing"
            )
            remedy = (
                "Start it with `builder run` and read its log. On a simulated card, it may depend "
                "on a result that the card does not compute."
            )
            raise self.convert_error(AgentError("server-stalled", message, remedy))
        elif result.status >= 500 or batch.is_required:
            raise self.explain_failure(f"failed at {batch.name!r} ({result.error})")
        elif batch.where:
            message = f"the server refused it: {result.error}"
            remedy = "Correct the request, or the server's arguments."
            raise self.convert_error(AgentError("bad-input", message, remedy, batch.where))
        else:
            self.refused[batch.name] = result.error
