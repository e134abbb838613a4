"""A server that the agent starts beside itself, in a container that has the card and no engine."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from builder.agent.guard import compile_log
from builder.agent.guard.command import CommandSyntax, ServerCommand, read_local_config
from builder.agent.protocol import AgentError, Json
from builder.agent.sealing import command as actions
from builder.agent.sealing.client import Client
from builder.agent.sealing.endpoint import Endpoint
from builder.agent.sealing.session import ServerSession

_TAIL_LINES = 15
_STOP_SECONDS = 30


class _ChildClient(Client):
    """Talks to our own child alone, whatever other server runs in the container."""

    def __init__(self, request: Json, state: Path, child: subprocess.Popen[bytes]) -> None:
        super().__init__(request, state)
        self.child = child

    def locate_server(self) -> bool:
        return self.child.poll() is None


class LocalServer(ServerSession):
    """A server that is a child of this process."""

    def __init__(
        self,
        child: subprocess.Popen[bytes],
        command: ServerCommand,
        profile: Json,
        state: Path,
        log: Path,
        timeout: int,
    ) -> None:
        super().__init__(Endpoint.of_command(command, profile), timeout)
        self.command = command
        self._child, self._profile, self._state, self._log = child, profile, state, log

    def ask(self, action: str, when: str = "after the requests", **details: object) -> Json:
        request = {"server": self._profile, "endpoint": self.endpoint, "timeout": self.timeout}
        client = _ChildClient(request, self._state, self._child)
        answer = actions.run({"action": action, **details}, self._state, client)
        if self._child.poll() is not None:
            raise self.explain_failure(f"exited with status {self._child.returncode} {when}")
        return answer

    def explain_failure(self, what: str) -> AgentError:
        tail = self._log.read_text(errors="replace").splitlines()[-_TAIL_LINES:]
        message = "\n  | ".join([f"the server {what}", *tail])
        return AgentError("server-failed", message, f"Run `builder diagnose` on {self._log}.")


@contextmanager
def start_local_server(
    words: Sequence[str],
    profile: Json,
    env: Mapping[str, str],
    state: Path,
    log: Path,
    timeout: int,
) -> Iterator[LocalServer]:
    """Start a server on a free port of loopback, yield it once it is healthy, and then stop it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    words = [*words, profile["host_flag"], "127.0.0.1", profile["port_flag"], port]
    command = ServerCommand(
        CommandSyntax.from_profile(profile), words, read_config=read_local_config
    )
    Path(env[compile_log.VARIABLE]).write_bytes(b"")
    with log.open("wb") as output:
        child = subprocess.Popen(
            words,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        server = LocalServer(child, command, profile, state, log, timeout)
        server.wait_until_healthy()
        yield server
    finally:
        _stop(child)


def _stop(child: subprocess.Popen[bytes]) -> None:
    """End the server and its workers, which would otherwise keep the card's memory."""
    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        child.wait(_STOP_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
