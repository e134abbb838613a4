"""Reads the file of a user's own requests, for `seal --requests` and `verify --requests`."""

from __future__ import annotations

import json
from pathlib import Path

from builder.agent.traffic.batches import Batch, Request
from builder.errors import InputError
from builder.files import read_text

MAX_FILE_BYTES = 64 << 20
MAX_REQUESTS = 1000
MAX_DEPTH = 100

_PATH_BY_KEY = {
    "messages": "/v1/chat/completions",
    "prompt": "/v1/completions",
    "input": "/v1/embeddings",
}
_REMEDY = 'Write one request a line, such as {"messages": [{"role": "user", "content": "Hi"}]}.'


def read_user_requests(path: Path) -> list[Batch]:
    """Read one request a line: its body, or OpenAI's batch format, which has `url` and `body`."""
    lines = read_text(path, limit=MAX_FILE_BYTES).split("\n")
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not 0 < len(numbered) <= MAX_REQUESTS:
        raise InputError(
            f"has {len(numbered)} requests, and 1 to {MAX_REQUESTS} are allowed",
            "Keep one request of each kind that your clients send.",
            where=str(path),
        )
    return [_parse_line(line, f"{path}:{number}") for number, line in numbered]


def _parse_line(line: str, where: str) -> Batch:
    too_deep = InputError(f"is nested more than {MAX_DEPTH} deep", _REMEDY, where=where)
    try:
        entry = json.loads(line)
    except ValueError as error:
        raise InputError(f"is not JSON: {error}", _REMEDY, where=where) from None
    except RecursionError:
        raise too_deep from None
    if _is_deeper(entry, MAX_DEPTH):
        raise too_deep
    body = entry.get("body", entry) if isinstance(entry, dict) else None
    if not isinstance(body, dict):
        raise InputError("is not a JSON object", _REMEDY, where=where)
    path = entry.get("url") or next((p for key, p in _PATH_BY_KEY.items() if key in body), None)
    if path is None:
        raise InputError("has no `messages`, `prompt`, `input` or `url`", _REMEDY, where=where)
    if not (isinstance(path, str) and path.startswith("/") and path.isascii() and " " not in path):
        raise InputError("`url` is not a path", "Write it as in /v1/completions.", where=where)
    return Batch(f"the request at {where}", (Request(path, body),), where)


def _is_deeper(value: object, allowed: int) -> bool:
    if not isinstance(value, (dict, list)):
        return False
    items = value.values() if isinstance(value, dict) else value
    return allowed == 0 or any(_is_deeper(item, allowed - 1) for item in items)
