"""Requests, and the server that they are sent to."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol


class Request(NamedTuple):
    """One POST request."""

    path: str
    body: Mapping[str, object]
    audio: bytes | None = None
    """A WAV file. With one, the request is a form whose other fields are the body's."""

    def as_json(self, served: Sequence[str]) -> dict[str, object]:
        """Return the request for the agent's client, addressed to one of the `served` models.

        A model that the request names is kept if it is served, as a LoRA adapter may be.
        """
        model = self.body.get("model")
        body = {**self.body, "model": model if model in served else served[0]}
        audio = self.audio and base64.b64encode(self.audio).decode()
        return {"path": self.path, "body": body, "audio": audio}


@dataclass(frozen=True)
class Batch:
    """Requests that are sent at the same moment."""

    name: str
    requests: tuple[Request, ...]
    where: str = ""
    """The file and line of a user's request."""
    is_required: bool = False
    """The server says that it takes this kind of request, so a refusal is its failure."""


@dataclass(frozen=True)
class ServedModel:
    """An entry of `/v1/models`."""

    id: str
    max_model_len: int | None = None
    parent: str | None = None
    """Set for a LoRA adapter."""


class HealthyServer(Protocol):
    """A server that has started, whether in a container of its own or beside the agent."""

    @property
    def models(self) -> Sequence[ServedModel]:
        """What it serves. The first is the model itself."""

    def find_routes(self, paths: Sequence[str]) -> set[str]:
        """Return those of `paths` that it has."""

    def accepts(self, request: Request) -> bool:
        """Return whether it answers a request."""
