"""Sends requests to the server in this container, and reads what each made it compile."""

from __future__ import annotations

import base64
import json
import math
import os
import re
import threading
import time
import uuid
from contextlib import closing, suppress
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

from builder.agent import facts
from builder.agent.guard import caches, compile_log
from builder.agent.guard.device import BOOKKEEPING_SWITCH, SIMULATED_CARD
from builder.agent.guard.programs import is_compile
from builder.agent.protocol import Json
from builder.agent.sealing.endpoint import Endpoint, command_lines, find_running_endpoint

NO_ANSWER = 599
"""The status of a request whose connection failed."""
STALLED = 598
"""The status of a request that the server neither answered nor compiled for."""
_POLL_SECONDS = 0.25
_REPORT_SECONDS = 10
_SILENT_SECONDS = 60
_FIRST_TORCH_WITH_BOOKKEEPING = (2, 9)


class _Content(NamedTuple):
    media_type: str
    data: bytes


class Client:
    """An HTTP client for one server, as the host's request describes it."""

    def __init__(self, request: Json, state: Path) -> None:
        self.state = state
        self.profile = request["server"]
        self.endpoint = Endpoint(*request["endpoint"])
        self.timeout = request["timeout"]

    def wait_until_healthy(self) -> Json:
        """Return the server's models, its endpoint and the compile log, or else a `failure`."""
        deadline, last_answer = time.monotonic() + self.timeout, math.inf
        while True:
            if not self.locate_server():
                return {"failure": "ended as it started"}
            if self._call(self.profile["health_path"], timeout=5)[0] == 200:
                break
            # As a container's first process, SGLang cannot kill itself, and hangs after an error.
            if self._call("/v1/models", timeout=5)[0] != NO_ANSWER:
                last_answer = time.monotonic()
            elif time.monotonic() - last_answer > _SILENT_SECONDS:
                return {"failure": "stopped answering before it was healthy"}
            if time.monotonic() > deadline:
                return {"failure": f"was not healthy after {self.timeout} s (see `--timeout`)"}
            time.sleep(_POLL_SECONDS)
        status, text = self._call("/v1/models")
        models = json.loads(text)["data"] if status == 200 else []
        return {"models": models, "endpoint": self.endpoint, "events": _collect_events(self.state)}

    def send(self, batches: list[list[Json]], events_seen: int, stall_seconds: float) -> Json:
        """Send each batch's requests together, until one fails or a progress report is due."""
        results, deadline = [], time.monotonic() + _REPORT_SECONDS
        for batch in batches:
            answers = self._send_together(batch, stall_seconds)
            status, text = max(answers)
            tokens = sum(_count_tokens(answer) for _, answer in answers)
            events = _collect_events(self.state)[events_seen:]
            events_seen += len(events)
            error = _error_in(status, text)
            results.append({"status": status, "error": error, "tokens": tokens, "events": events})
            if status >= 500 or time.monotonic() > deadline:
                break
        return {"results": results}

    def read_page(self, path: str) -> str:
        """Return the text of a page, or nothing if the server does not have it."""
        status, text = self._call(path)
        return text if status == 200 else ""

    def find_routes(self, paths: list[str]) -> list[str]:
        """Return the paths that the server has. It refuses a GET of those with 405, not 404."""
        return [path for path in paths if self._call(path)[0] == 405]

    def post_each(self, requests: list[Json]) -> list[tuple[int, str]]:
        """Send the requests one at a time, and return the status and text of each answer."""
        return [self._post(request) for request in requests]

    def locate_server(self) -> bool:
        """Update the endpoint, and return whether the server may still come up."""
        # Only the running process shows the port that a start script has chosen.
        self.endpoint = find_running_endpoint(self.profile) or self.endpoint
        return True  # When the server ends, so does its container, and this process with it.

    def _send_together(self, batch: list[Json], stall_seconds: float) -> list[tuple[int, str]]:
        """Return the answers, or give up after `stall_seconds` with no sign of work."""
        answers: list[tuple[int, str]] = []

        def send_one(request: Json) -> None:
            answers.append(self._post(request))

        # Daemon threads, so that a request which is never answered does not keep the agent alive.
        threads = [threading.Thread(target=send_one, args=(r,), daemon=True) for r in batch]
        for thread in threads:
            thread.start()
        deadline, progress = time.monotonic() + stall_seconds, (0, _log_size())
        for thread in threads:
            thread.join(1)
            while thread.is_alive():
                current = (len(answers), _log_size())
                if current != progress or _is_compiling():
                    deadline, progress = time.monotonic() + stall_seconds, current
                elif time.monotonic() > deadline:
                    return [(STALLED, "no answer")]
                thread.join(1)
        return answers

    def _post(self, request: Json) -> tuple[int, str]:
        body = request["body"]
        status, text = self._call(request["path"], _encode(body, request["audio"]))
        has_grammar = "response_format" in body or isinstance(body.get("tool_choice"), dict)
        if status == 500 and has_grammar and _card_answers_zeros():
            return self._call(self.profile["health_path"])
        return status, text

    def _call(
        self, path: str, content: _Content | None = None, timeout: float = 0
    ) -> tuple[int, str]:
        key = self.endpoint.key or os.environ.get(self.profile["key_variable"] or "", "none")
        headers = {"Authorization": f"Bearer {key}"}
        try:
            with closing(self.endpoint.connect(timeout or self.timeout)) as connection:
                if content is None:
                    connection.request("GET", path, headers=headers)
                else:
                    headers["Content-Type"] = content.media_type
                    connection.request("POST", path, content.data, headers)
                response = connection.getresponse()
                text = response.read().decode(errors="replace")
        except (OSError, HTTPException) as error:
            return NO_ANSWER, f"no answer ({error})"
        # A stream has sent its status before anything can fail.
        for line in text.splitlines():
            if line.startswith('data: {"error"'):
                return 500, line[len("data: ") :]
        return response.status, text


def _encode(body: Json, audio: str | None) -> _Content:
    """Return a request's body as JSON or, with a WAV file in Base64, as a form that uploads it."""
    if not audio:
        return _Content("application/json", json.dumps(body).encode())
    boundary = uuid.uuid4().hex
    parts = {f'name="{name}"': str(value).encode() for name, value in body.items()}
    parts['name="file"; filename="audio.wav"'] = base64.b64decode(audio)
    data = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; {name}\r\n\r\n".encode() + part + b"\r\n"
        for name, part in parts.items()
    )
    ending = f"--{boundary}--\r\n".encode()
    return _Content(f"multipart/form-data; boundary={boundary}", data + ending)


def _error_in(status: int, text: str) -> str:
    """Return the message of an answer that is not a success."""
    if status == 200:
        return ""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        document = json.loads(text)
        text = str(document.get("error", document)["message"])
    return text[:300]


def _card_answers_zeros() -> bool:
    """Return whether the card does no bookkeeping. It picks token 0, which a grammar rejects."""
    if SIMULATED_CARD not in os.environ:
        return False
    torch = facts.version_numbers(facts.versions().get("torch"))
    return os.environ.get(BOOKKEEPING_SWITCH) == "0" or torch < _FIRST_TORCH_WITH_BOOKKEEPING


def _count_tokens(answer: str) -> int:
    """Return the number of tokens that an answer says were generated for it."""
    return sum(map(int, re.findall(r'"completion_tokens":\s*(\d+)', answer)[-1:]))


def _is_compiling() -> bool:
    return any(is_compile(words) for words in command_lines())


def _log_size() -> int:
    try:
        return os.path.getsize(os.environ[compile_log.VARIABLE])
    except FileNotFoundError:
        return 0


def _collect_events(state: Path) -> list[Json]:
    """Return the compile log, after adding the compiles that only a cache directory shows."""
    logged = {event["name"] for event in _read_events() if event["event"] == "kernel"}
    caches.log_unhooked_compiles(str(state), logged)
    return _read_events()


def _read_events() -> list[Json]:
    try:
        with open(os.environ[compile_log.VARIABLE], encoding="utf-8") as file:
            return [json.loads(line) for line in file if line.endswith("\n")]
    except FileNotFoundError:
        return []
