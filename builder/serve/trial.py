"""A trial start of a server with no network, which the agent drives from inside its container."""

from __future__ import annotations

import base64
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict

from builder.agent.guard import compile_log
from builder.agent.sealing.client import NO_ANSWER, STALLED
from builder.agent.sealing.endpoint import Endpoint
from builder.engine.protocol import Engine
from builder.engine.service import Service, started
from builder.errors import InputError, StepFailedError
from builder.image.agent import answer_of, invocation
from builder.progress import Progress
from builder.serve.compile_events import Event, compiled_kernels
from builder.serve.failure import server_failed
from builder.serve.servable import Servable
from builder.serve.traffic_progress import TrafficProgress

START_UP = "start-up"
"""Takes the place of a batch's name for what was compiled before the first request."""
STALL_SECONDS = 110
"""How long a healthy server may take for its first answer, unless it is compiling."""
_BATCHES_PER_CALL = 40
# A shell's exit statuses for a program that it cannot run, or cannot find.
_CANNOT_EXECUTE = ("126", "127")
# None of these is in a cache's key, so the kernels also fit a server that is started without them.
_ENV = {
    "BUILDER_JIT": "allow",
    compile_log.VARIABLE: "/tmp/builder-compiles.jsonl",
    "PYTHONDONTWRITEBYTECODE": "",
}


class Request(NamedTuple):
    """One POST request."""

    path: str
    body: Mapping[str, object]
    audio: bytes | None = None
    """A WAV file. With one, the request is a form whose other fields are the body's."""


@dataclass(frozen=True)
class Batch:
    """Requests that are sent at the same moment."""

    name: str
    requests: tuple[Request, ...]
    where: str = ""
    """The file and line of a user's request."""
    is_required: bool = False
    """The server says that it takes this kind of request, so a refusal is its failure."""


class AgentAnswer(BaseModel):
    """Base of what the agent answers to an action."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class ServedModel(AgentAnswer):
    """An entry of `/v1/models`."""

    id: str
    max_model_len: int | None = None
    parent: str | None = None
    """Set for a LoRA adapter."""


class _Healthy(AgentAnswer):
    models: tuple[ServedModel, ...] | None
    endpoint: Endpoint
    events: tuple[Event, ...]


class _BatchResult(AgentAnswer):
    status: int
    error: str
    events: tuple[Event, ...]


class _Sent(AgentAnswer):
    results: tuple[_BatchResult, ...]


class _Page(AgentAnswer):
    text: str


class _Routes(AgentAnswer):
    routes: set[str]


_Answer = TypeVar("_Answer", bound=AgentAnswer)


@dataclass
class TrialServer:
    """A running server, with what it has answered and compiled so far."""

    service: Service
    servable: Servable
    timeout: int
    """Seconds for the start, and then for each request."""
    endpoint: Endpoint
    models: tuple[ServedModel, ...] = ()
    compiled: dict[str, list[str]] = field(default_factory=dict)
    """Kernels, by the name of the batch that needed them."""
    refused: dict[str, str] = field(default_factory=dict)
    """The server's messages, by the name of the batch that it refused."""
    answered: int = 0
    events: list[Event] = field(default_factory=list)

    @property
    def kernels(self) -> list[str]:
        """All that it has compiled."""
        return [kernel for kernels in self.compiled.values() for kernel in kernels]

    @property
    def start_event(self) -> Event | None:
        """The guard's record of the server's start. Only a seal's layer writes one."""
        return next((event for event in self.events if event.kind == "server"), None)

    def wait_until_healthy(self) -> None:
        """Wait for the server to start, and read its models."""
        answer = self.ask(_Healthy, "wait", when="as it started")
        if answer.models is None:
            raise self._failure(f"was not healthy after {self.timeout} s (see `--timeout`)")
        if not answer.models:
            raise self._failure("is healthy, and lists no model at /v1/models")
        self.models, self.endpoint = answer.models, answer.endpoint
        self._record(START_UP, answer.events)

    def send(self, batches: Sequence[Batch], progress: Progress | None = None) -> None:
        """Send the batches in order, and record what each was answered and what it compiled."""
        shown = TrafficProgress(progress or Progress(), sum(len(b.requests) for b in batches))
        remaining = list(batches)
        while remaining:
            count = _BATCHES_PER_CALL if self.answered else 1
            group, remaining = remaining[:count], remaining[count:]
            for batch, result in zip(group, self._exchange(group), strict=False):
                self._check(batch, result)
            shown.advance(sum(len(batch.requests) for batch in group), len(self.kernels))
        if not self.answered:
            raise InputError(
                f"the server refused every request: {next(iter(self.refused.values()))}",
                "Give requests that it accepts with `--requests FILE`.",
            )

    def accepts(self, request: Request) -> bool:
        """Return whether the server answers a request. A refusal is not recorded."""
        batch = Batch(f"a first request to {request.path}", (request,))
        (result,) = self._exchange([batch])
        if result.status in (STALLED, NO_ANSWER):
            self._check(batch, result)
        return result.status == 200

    def find_routes(self, paths: Sequence[str]) -> set[str]:
        """Return those of `paths` that the server has."""
        return self.ask(_Routes, "routes", when="as it started", paths=paths).routes

    def read_page(self, path: str) -> str:
        """Return the text of one of the server's pages, or nothing if it has no such page."""
        return self.ask(_Page, "page", path=path).text

    def save_kernels(self, destination: Path) -> None:
        """Save the kernel caches of the container as an archive."""
        self._save(destination, bytecode=False)

    def save_bytecode(self, destination: Path) -> None:
        """Save the bytecode that Python wrote as the server imported, as an archive."""
        self._save(destination, bytecode=True)

    def ask(
        self, answer: type[_Answer], action: str, when: str = "after the requests", **more: object
    ) -> _Answer:
        """Have the agent do an action in the container. `when` is for the error if it has died."""
        profile = self.servable.server.model_dump()
        request = {"server": profile, "endpoint": self.endpoint, "timeout": self.timeout, **more}
        outcome = self.service.execute(*invocation("seal", {"action": action, **request}))
        try:
            return answer.model_validate(answer_of(outcome, "seal", self.service.name))
        except StepFailedError:
            time.sleep(1)  # The engine may not know yet that the container has ended.
            if self.service.is_running():
                raise
        if self.service.describe("{{.State.ExitCode}}") in _CANNOT_EXECUTE:
            last_line = self.service.log().rpartition("\n")[2]
            raise StepFailedError(
                f"the image's command cannot run a program: {last_line}",
                "Install the program, or correct the recipe's `entrypoint` and `command`.",
                fault="entry-point-missing",
            )
        raise self._failure(f"{self.service.ending()} {when}")

    def _exchange(self, batches: Sequence[Batch]) -> tuple[_BatchResult, ...]:
        """Send batches until one fails, record what they compiled, and return their results."""
        # The first answer shows that the server produces tokens. Later ones may take long.
        stall_seconds = self.timeout if self.answered else min(self.timeout, STALL_SECONDS)
        answer = self.ask(
            _Sent,
            "send",
            when="under the requests",
            batches=[[self._address(request) for request in b.requests] for b in batches],
            events_seen=len(self.events),
            stall_seconds=stall_seconds,
        )
        for batch, result in zip(batches, answer.results, strict=False):
            self._record(batch.name, result.events)
        return answer.results

    def _save(self, destination: Path, *, bytecode: bool) -> None:
        archive = "/tmp/builder-gathered.tar"
        self.ask(AgentAnswer, "gather", archive=archive, bytecode=bytecode)
        self.service.fetch(archive, destination)

    def _address(self, request: Request) -> Mapping[str, object]:
        """Name a served model in the request. A user's own stays if served, as an adapter is."""
        names = [model.id for model in self.models]
        model = request.body.get("model")
        body = {**request.body, "model": model if model in names else names[0]}
        audio = request.audio and base64.b64encode(request.audio).decode()
        return {"path": request.path, "body": body, "audio": audio}

    def _record(self, name: str, events: Sequence[Event]) -> None:
        kernels = compiled_kernels(events)
        if kernels:
            self.compiled.setdefault(name, []).extend(kernels)
        self.events += events

    def _check(self, batch: Batch, result: _BatchResult) -> None:
        """Count an answer or a refusal, and raise an error for anything worse."""
        if result.status == 200:
            self.answered += len(batch.requests)
        elif result.status == STALLED:
            raise StepFailedError(
                f"the server is healthy, and produced no token for {batch.name!r} "
                "while it compiled nothing",
                "Start it with `builder run` and read its log. On a simulated card, it may depend "
                "on a result that the card does not compute.",
                fault="server-stalled",
                log_tail="\n".join(self.service.log().splitlines()[-15:]),
            )
        elif result.status >= 500 or batch.is_required:
            raise self._failure(f"failed at {batch.name!r} ({result.error})")
        elif batch.where:
            remedy = "Correct the request, or the server's arguments."
            raise InputError(f"the server refused it: {result.error}", remedy, where=batch.where)
        else:
            self.refused[batch.name] = result.error

    def _failure(self, what: str) -> StepFailedError:
        return server_failed(self.service, what, self.servable.accelerator)


@contextmanager
def start_trial(
    engine: Engine, servable: Servable, image: str, timeout: int, *, user: str | None = None
) -> Iterator[TrialServer]:
    """Start the server of `servable` in `image`, and yield it once it is healthy.

    With a `user`, the root is read-only. Without one it runs as root, so that it writes bytecode.
    """
    # A trial must not write to a deployment's data, so it gets an empty directory in its place.
    volumes = servable.access.volumes
    access = replace(servable.access, volumes=tuple(v for v in volumes if v.read_only))
    flags = ["--network=none", *access.flags(engine.name)]
    flags += [f"--tmpfs={v.target}:exec,mode=1777" for v in volumes if not v.read_only]
    flags += [f"--env={name}={value}" for name, value in (servable.server.loopback | _ENV).items()]
    if user:
        flags += ["--read-only", "--tmpfs=/tmp:exec,mode=1777", f"--user={user}"]
        flags += engine.unknown_user_flags()
    else:
        flags.append("--user=0")
    with started(engine, flags, image, servable.command.words) as service:
        server = TrialServer(service, servable, timeout, servable.endpoint)
        server.wait_until_healthy()
        yield server
