"""Sends a sealed server its first requests before it listens, so that no client waits for tuning.

A simulated card's timings are not kept, so each new container times its kernels' candidates. Some
servers do that only when a request needs the kernel.
"""

from __future__ import annotations

import asyncio
import json
import os
import sys
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from . import seal
from .hooking import HookTarget
from .server import StoredProfile

_TIMEOUT_SECONDS = 600


def send_before_listening(target: HookTarget) -> None:
    """Sends the requests at the end of uvicorn's start-up, if the seal saw tuning on a request."""
    if os.environ.get(seal.START_VARIABLE) != seal.MATCHES:
        return
    if not json.loads(Path(target.state, seal.RECORD).read_bytes()).get("tunes_on_request"):
        return
    pending = [StoredProfile.stored(target.state)]

    async def start_up(original: Callable[[Any], Awaitable[None]], lifespan: Any) -> None:
        await original(lifespan)
        if pending and not lifespan.should_exit:
            await _send_all(lifespan, pending.pop())

    target.around(start_up)


async def _send_all(lifespan: Any, server: StoredProfile) -> None:
    """Sends the profile's requests. A failure costs one line, and the server starts anyway."""
    requests = server.profile.get("first_requests")
    if not requests:
        return
    started, failure = time.monotonic(), ""
    try:
        for length in requests["prompt_tokens"]:
            # Each prompt has a token of its own, or the prefix cache would shorten it.
            body = {**requests["body"], "prompt": [length] * length}
            sending = _post(lifespan, requests["path"], body, _find_key(server))
            status = await asyncio.wait_for(sending, _TIMEOUT_SECONDS)
            if status != 200:
                failure = f"status {status}"
    except Exception as error:
        failure = repr(error)
    outcome = f"tuned the kernels with first requests, in {time.monotonic() - started:.0f} s"
    if failure:
        outcome = f"a first request failed ({failure}), so a client's may wait for tuning"
    print(f"builder: {outcome}.", file=sys.stderr, flush=True)


def _find_key(server: StoredProfile) -> str:
    on_command_line = server.parse(sys.argv[1:]).value(server.profile["key_flag"])
    return on_command_line or os.environ.get(server.profile["key_variable"] or "", "none")


async def _post(lifespan: Any, path: str, body: Mapping[str, object], key: str) -> int | None:
    """Calls the ASGI application directly, and returns the status of its answer."""
    content = json.dumps(body).encode()
    incoming: asyncio.Queue[Mapping[str, object]] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": content})
    statuses: list[int] = []

    async def send(message: Mapping[str, Any]) -> None:
        if message["type"] == "http.response.start":
            statuses.append(message["status"])

    scope = {
        "type": "http",
        "asgi": {"version": "3.0"},
        "http_version": "1.1",
        "method": "POST",
        "scheme": "http",
        "path": path,
        "raw_path": path.encode(),
        "root_path": "",
        "query_string": b"",
        "headers": [
            (b"host", b"localhost"),
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(content)),
            (b"authorization", f"Bearer {key}".encode()),
        ],
        "client": ("127.0.0.1", 0),
        "server": ("127.0.0.1", 0),
        "state": dict(getattr(lifespan, "state", {})),
    }
    await lifespan.config.loaded_app(scope, incoming.get, send)
    return statuses[0] if statuses else None
