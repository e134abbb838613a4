"""The requests that parity makes of an OpenAI-compatible vLLM server."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests

from builder.addresses import is_loopback
from builder.errors import InputError, MissingError, root_cause
from builder.formats.stored import json_object
from builder.process import mask

KEY_VARIABLE = "VLLM_API_KEY"
MAX_REPLY_BYTES = 64 << 20

_CONNECT_SECONDS = 10
_TOP = 5
_GREEDY = {"temperature": 0, "repetition_penalty": 1.0, "prompt_logprobs": 1}
_WITH_IDS = {"return_token_ids": True, "return_tokens_as_token_ids": True}


class RefusedError(Exception):
    """The server works, and will not do this request."""


@dataclass(frozen=True)
class Scores:
    """A server's reading of a prompt, and its greedy answer."""

    prompt_ids: list[int]
    prompt_logprobs: list[float | None]
    """Empty if the server gave none."""
    answer_ids: list[int]
    """Empty if the server does not tell them."""
    candidates: list[dict[int, float]]
    """The likeliest tokens at each step of the answer."""
    rankings: list[list[float]]
    """Their logprobs alone, highest first, which a server gives even without ids."""


@dataclass(frozen=True)
class Sample:
    message: Any
    ids: list[int] | None
    stopped: bool


class ServerClient:
    def __init__(
        self, url: str, name: str | None, extra_body: Mapping[str, Any], timeout: float
    ) -> None:
        self._root, host = _root_of(url)
        self.url = mask(self._root)
        self._extra_body, self._timeout = extra_body, timeout
        self._session = requests.Session()
        # A proxy cannot reach our loopback.
        self._session.trust_env = not (is_loopback(host) or host in ("0.0.0.0", "::"))
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("is not printable ASCII", "Copy the key again.", where=KEY_VARIABLE)
        if self._key:
            self._session.headers["Authorization"] = f"Bearer {self._key}"
        self.name = self._choose(name)

    def chat_scores(self, request: Mapping[str, Any], tokens: int) -> Scores:
        body = {**request, **_GREEDY, "max_tokens": tokens, "logprobs": True, "top_logprobs": _TOP}
        with self._reading("/v1/chat/completions", self._chat_body(body)) as reply:
            choice, scored = reply["choices"][0], reply.get("prompt_logprobs") or []
            ids = reply.get("prompt_token_ids") or self._prompt_ids(request, reply)
            steps = [
                {each["token"]: each["logprob"] for each in (*step["top_logprobs"], step)}
                for step in (choice.get("logprobs") or {}).get("content") or ()
            ]
            return _scores(ids, scored, choice.get("token_ids"), steps)

    def token_scores(self, ids: Sequence[int], tokens: int) -> Scores:
        """With no template and no tokenizer in the way."""
        body = {"prompt": ids, **_GREEDY, **_WITH_IDS, "max_tokens": tokens, "logprobs": _TOP}
        with self._reading("/v1/completions", body) as reply:
            choice = reply["choices"][0]
            steps = (choice.get("logprobs") or {}).get("top_logprobs") or []
            return _scores(ids, choice.get("prompt_logprobs") or [], choice.get("token_ids"), steps)

    def sample(self, question: str, **settings: Any) -> Sample:
        body = {"messages": [{"role": "user", "content": question}], **settings}
        with self._reading("/v1/chat/completions", self._chat_body(body)) as reply:
            choice = reply["choices"][0]
            stopped = choice["finish_reason"] == "stop"
            return Sample(choice["message"], choice.get("token_ids"), stopped)

    def tokenize(self, text: str, *, special: bool = False) -> list[int]:
        with self._reading("/tokenize", {"prompt": text, "add_special_tokens": special}) as reply:
            return [int(each) for each in reply["tokens"]]

    def detokenize(self, ids: Sequence[int]) -> str:
        with self._reading("/detokenize", {"tokens": ids}) as reply:
            return str(reply["prompt"])

    def _chat_body(self, body: Mapping[str, Any]) -> dict[str, Any]:
        return {**self._extra_body, **body, **_WITH_IDS, "stream": False}

    def _prompt_ids(self, request: Mapping[str, Any], reply: Mapping[str, Any]) -> list[int]:
        """For a vLLM with no `return_token_ids`. Its /tokenize need not expand pictures."""
        scored = reply.get("prompt_logprobs") or []
        if len(scored) != reply["usage"]["prompt_tokens"]:
            raise RefusedError("it returns neither the prompt's token ids nor all their logprobs")
        body = {**self._extra_body, **request}
        body.pop("tool_choice", None)
        with self._reading("/tokenize", body) as tokenized:
            # The first token has no logprob. Elsewhere the prompt's own token is listed first.
            return [tokenized["tokens"][0], *(int(next(iter(each))) for each in scored[1:])]

    def _choose(self, name: str | None) -> str:
        try:
            with self._reading("/v1/models", None) as reply:
                roots = {str(each["id"]): each.get("root") or each["id"] for each in reply["data"]}
                first, is_one = next(iter(roots)), len(set(roots.values())) == 1
        except RefusedError as error:
            raise self._unfit(f"/v1/models answers {error}") from None
        if name in roots or (name is None and is_one):
            return name or first
        problem = "several models" if name is None else f"no model {name!r}"
        remedy = f"Pass `--served-name` with one of: {', '.join(roots)}."
        raise InputError(f"serves {problem}", remedy, where=self.url)

    @contextmanager
    def _reading(self, path: str, body: Mapping[str, Any] | None) -> Iterator[Any]:
        """Yields the reply. One that lacks what the block looks for is an error with a remedy."""
        status, content = self._send(path, body and {**body, "model": self.name})
        if status in (401, 403):
            problem = "refuses the key" if self._key else "asks for a key"
            remedy = f"Put the server's `--api-key` in the variable {KEY_VARIABLE}."
            raise MissingError(problem, remedy, where=self.url, fault="parity-server-unusable")
        if status != 200:
            raise RefusedError(mask(f"{status}: {_error_text(content)}", [self._key]))
        try:
            yield json.loads(content)
        except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
            raise self._unfit(f"the reply to {path} is not in vLLM's format") from None

    def _send(self, path: str, body: Mapping[str, Any] | None) -> tuple[int, bytes]:
        try:
            with self._session.request(
                "GET" if body is None else "POST",
                self._root + path,
                json=body,
                timeout=(_CONNECT_SECONDS, self._timeout),
                allow_redirects=False,
                stream=True,
            ) as response:
                content = bytearray()
                for block in response.iter_content(1 << 20):
                    content += block
                    if len(content) > MAX_REPLY_BYTES:
                        raise self._unfit(f"a reply is over the limit of {MAX_REPLY_BYTES:,} bytes")
                return response.status_code, bytes(content)
        except requests.RequestException as error:
            remedy = "Check the address, and the server's log. `builder run` starts a server."
            if isinstance(error, requests.ReadTimeout):
                remedy = "Allow it more time with `--timeout`."
            elif isinstance(error, requests.exceptions.SSLError):
                remedy = (
                    "Name its CA's file in REQUESTS_CA_BUNDLE, or use http:// if it has no TLS."
                )
            message = mask(f"does not answer {path}: {root_cause(error)}")
            raise MissingError(
                message, remedy, where=self.url, fault="parity-server-unusable"
            ) from error

    def _unfit(self, message: str) -> MissingError:
        remedy = "Give the address of vLLM itself, such as http://127.0.0.1:8000."
        return MissingError(message, remedy, where=self.url, fault="parity-server-unusable")


def _scores(ids: Sequence[Any], scored: Sequence[Any], answer: Any, steps: Sequence[Any]) -> Scores:
    prompt_ids = [int(each) for each in ids]
    logprobs: list[float | None] = []
    if len(scored) == len(prompt_ids):
        entries = (
            each and each.get(str(id_)) for id_, each in zip(prompt_ids, scored, strict=True)
        )
        logprobs = [_number(entry["logprob"]) if entry else None for entry in entries]
    candidates = [
        {int(token.removeprefix("token_id:")): _number(value) for token, value in step.items()}
        for step in (steps if answer else ())
    ]
    rankings = [sorted(set(map(_number, step.values())), reverse=True) for step in steps]
    return Scores(prompt_ids, logprobs, [int(each) for each in answer or ()], candidates, rankings)


def _number(logprob: Any) -> float:
    """NaN would pass every comparison, so it counts as vLLM's lowest value."""
    return -9999.0 if logprob is None or not float(logprob) > -9999.0 else min(float(logprob), 9999)


def _root_of(url: str) -> tuple[str, str]:
    address = url.strip() if "://" in url else f"http://{url.strip()}"
    try:
        parts = urlsplit(address)
        is_good = parts.scheme in ("http", "https") and parts.port != 0 and not parts.query
    except ValueError:
        is_good = False
    if not is_good or not parts.hostname:
        remedy = "Write it as http://HOST:PORT."
        raise InputError(f"{mask(address)!r} is not a server's address", remedy, where="--url")
    path = re.sub(r"/v1(/(chat/)?completions|/models)?$", "", parts.path.rstrip("/"))
    return f"{parts.scheme}://{parts.netloc}{path}", parts.hostname


def _error_text(content: bytes) -> str:
    text = content[:4096].decode(errors="replace")
    document = json_object(text)
    inner = document["error"] if isinstance(document.get("error"), dict) else document
    text = str(inner.get("message") or inner.get("detail") or text)
    return " ".join(text.split())[:300]
