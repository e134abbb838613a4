"""Runs this program's own agent in any image that has Python, and changes nothing in it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from builder.agent.protocol import Json
from builder.context.zipapp import agent_with_bytecode
from builder.engine.protocol import Container, Engine
from builder.errors import StepFailedError
from builder.process import Result

ARBITRARY_USER = "12345:12345"
TIMEOUT_SECONDS = 3600

# The dynamic loader ends with this status too, when the interpreter lacks a library.
_NOT_FOUND_STATUS = 127
_NOT_FOUND = re.compile(r"executable file .*not found|stat .*: no such file", re.IGNORECASE)

# Standard input is the request on one line, then the agent. A bind mount would not reach an
# engine on another machine.
_RECEIVE = (
    "import os, sys, tempfile; folder = tempfile.mkdtemp(); "
    "request, agent = folder + '/request.json', folder + '/agent.pyz'; "
    "print(sys.stdin.buffer.readline().decode(), file=open(request, 'w'), flush=True); "
    "file = open(agent, 'wb'); file.write(sys.stdin.buffer.read()); file.close(); "
    "os.execv(sys.executable, [sys.executable, agent, sys.argv[1], '--request', request])"
)


class NoPythonError(StepFailedError):
    """The image has no program of the interpreter's name."""


def call_agent(
    engine: Engine,
    image: str,
    command: str,
    request: Json,
    *,
    as_arbitrary_user: bool = False,
    env: Mapping[str, str] | None = None,
    python: str = "python3",
    flags: Sequence[str] = (),
) -> Json:
    """Run an agent command in an image with no network, and return its answer.

    An arbitrary user also gets a read-only root.
    """
    own_flags = engine.unknown_user_flags() if as_arbitrary_user else []
    program, stdin = invocation(command, request, python)
    result = engine.run(
        Container(
            image,
            program,
            stdin=stdin,
            user=ARBITRARY_USER if as_arbitrary_user else None,
            env=env or {},
            read_only=as_arbitrary_user,
            flags=[*own_flags, *flags],
            timeout=TIMEOUT_SECONDS,
        )
    )
    return answer_of(result, command, image)


def invocation(command: str, request: Json, python: str = "python3") -> tuple[list[str], bytes]:
    """Return the program that runs the agent in a container, and its standard input."""
    stdin = json.dumps(request).encode() + b"\n" + agent_with_bytecode()
    return [python, "-c", _RECEIVE, command], stdin


def answer_of(result: Result, command: str, image: str) -> Json:
    """Return the agent's JSON answer, or raise the error that it reported."""
    answer = _last_document(result.stdout)
    if answer is not None and result.status == 0:
        return answer
    if answer is not None and (error := answer.get("error")):
        raise StepFailedError(
            error["message"],
            error["fix"],
            where=error["where"],
            fault=error["id"],
            log_tail=_tail(result),
        )
    is_absent = result.status == _NOT_FOUND_STATUS and _NOT_FOUND.search(result.stderr)
    raise (NoPythonError if is_absent else StepFailedError)(
        f"`{command}` could not run in the image (exit status {result.status})",
        "The image needs `python3`, 3.9 or later, on its PATH, and a CPU type that this host can "
        "run. For an image with no Python, set `python: none` in the recipe.",
        where=image,
        fault="wrong-cpu-arch" if "exec format error" in result.stderr.lower() else "agent-failed",
        log_tail=_tail(result),
    )


def _last_document(output: str) -> Json | None:
    # A vendor's sitecustomize may print a banner before the agent starts, or after it ends.
    for line in reversed(output.splitlines()):
        try:
            document = json.loads(line)
        except ValueError:
            continue
        if isinstance(document, dict):
            return document
    return None


def _tail(result: Result) -> str:
    return "\n".join(result.stderr.splitlines()[-20:])
