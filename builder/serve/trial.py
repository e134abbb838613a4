"""A trial start of a server with no network, which the agent drives from inside its container."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from builder.agent.guard import compile_log
from builder.agent.protocol import AgentError, Json
from builder.agent.sealing.session import ServerSession
from builder.engine.protocol import Engine
from builder.engine.service import Service, started
from builder.errors import CheckFailedError, InputError, StepFailedError
from builder.image.agent import answer_of, invocation
from builder.serve.failure import server_failed
from builder.serve.memory_log import read_memory
from builder.serve.servable import Servable

# A shell's exit statuses for a program that it cannot run, or cannot find.
_CANNOT_EXECUTE = ("126", "127")
_TAIL_LINES = 15
# None of these is in a cache's key, so the kernels also fit a server that is started without them.
_ENV = {
    "BUILDER_JIT": "allow",
    compile_log.VARIABLE: "/tmp/builder-compiles.jsonl",
    "PYTHONDONTWRITEBYTECODE": "",
}


class TrialServer(ServerSession):
    """A server that runs in a container of its own."""

    def __init__(self, service: Service, servable: Servable, timeout: int) -> None:
        super().__init__(servable.endpoint, timeout)
        self.service = service
        self.servable = servable
        self.kv_tokens: int | None = None
        """The size of its KV cache, if its log gives that."""

    def ask(self, action: str, when: str = "after the requests", **details: object) -> Json:
        profile = self.servable.server.model_dump()
        request = {"server": profile, "endpoint": self.endpoint, "timeout": self.timeout, **details}
        outcome = self.service.execute(*invocation("seal", {"action": action, **request}))
        try:
            return answer_of(outcome, "seal", self.service.name)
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
        raise self.explain_failure(f"{self.service.ending()} {when}")

    def wait_until_healthy(self) -> None:
        super().wait_until_healthy()
        self.kv_tokens = read_memory(self.service.log(), self.servable.server).tokens

    def explain_failure(self, what: str) -> StepFailedError:
        return server_failed(self.service, what, self.servable.accelerator, self.servable.server)

    def convert_error(self, error: AgentError) -> Exception:
        if error.fault == "server-stalled":
            tail = "\n".join(self.service.log().splitlines()[-_TAIL_LINES:])
            return StepFailedError(error.message, error.remedy, fault=error.fault, log_tail=tail)
        kind = InputError if error.fault == InputError.fault else CheckFailedError
        return kind(error.message, error.remedy, where=error.where, fault=error.fault)

    def save_kernels(self, destination: Path) -> None:
        """Save the kernel caches of the container as an archive."""
        self._save(destination, bytecode=False)

    def save_bytecode(self, destination: Path) -> None:
        """Save the bytecode that Python wrote as the server imported, as an archive."""
        self._save(destination, bytecode=True)

    def _save(self, destination: Path, *, bytecode: bool) -> None:
        archive = "/tmp/builder-gathered.tar"
        self.ask("gather", archive=archive, bytecode=bytecode)
        self.service.fetch(archive, destination)


@contextmanager
def start_trial(
    engine: Engine, servable: Servable, image: str, timeout: int, *, user: str | None = None
) -> Iterator[TrialServer]:
    """Start the server of `servable` in `image`, and yield it once it is healthy."""
    with start_isolated(engine, servable, image, user=user) as service:
        server = TrialServer(service, servable, timeout)
        server.wait_until_healthy()
        yield server


def start_isolated(
    engine: Engine, servable: Servable, image: str, *, user: str | None = None
) -> AbstractContextManager[Service]:
    """Start the container of a server with no network, and with no deployment's data to write to.

    With a `user`, the root is read-only. Without one it runs as root, so that it writes bytecode.
    """
    # A trial must not write to a deployment's data, so it gets an empty directory in its place.
    volumes = servable.access.volumes
    access = replace(
        servable.access,
        volumes=tuple(volume for volume in volumes if volume.read_only),
        env={**servable.server.loopback, **_ENV, **servable.access.env},
    )
    flags = ["--network=none", *access.flags(engine.name)]
    flags += [f"--tmpfs={v.target}:exec,mode=1777" for v in volumes if not v.read_only]
    if user:
        flags += ["--read-only", "--tmpfs=/tmp:exec,mode=1777", f"--user={user}"]
        flags += engine.unknown_user_flags()
    else:
        flags.append("--user=0")
    return started(engine, flags, image, servable.command.words)
