"""What a server does besides generating text, how to find that out, and a request for each task."""

from __future__ import annotations

import io
import random
import wave
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from builder.agent.traffic.batches import Batch, HealthyServer, Request

_COMPLETIONS = "/v1/completions"
_WORDS = ("a", "the", "in", "of", "on", "to")
"""Each is one token in any common vocabulary."""
_SAMPLES_PER_SECOND = 16_000


@dataclass(frozen=True)
class Task:
    """A kind of work that a server offers under its own path."""

    name: str
    path: str
    create_body: Callable[[list[str]], dict[str, object]] | None = None
    """Takes the texts to work on. Unset, the task takes audio."""

    @property
    def takes_audio(self) -> bool:
        return self.create_body is None

    def create_request(self, chance: random.Random, sizes: Sequence[int]) -> Request:
        """Return a request for texts of about `sizes` tokens, or for audio of so many seconds."""
        if self.create_body is None:
            body = {"language": "en", "max_completion_tokens": 4}
            return Request(self.path, body, _create_noise(chance, sum(sizes)))
        texts = [" ".join(chance.choices(_WORDS, k=size)) for size in sizes]
        return Request(self.path, self.create_body(texts))

    def create_first_batch(self) -> Batch:
        """Return one small request, which a server that offers the task must answer."""
        request = self.create_request(random.Random(0), [2])
        return Batch(f"a request to {self.name}", (request,), is_required=True)


_EMBED = Task("embed", "/v1/embeddings", lambda texts: {"input": texts})
_TASKS = (
    _EMBED,
    Task("rerank", "/v1/rerank", lambda texts: {"query": "a", "documents": texts}),
    Task("classify", "/classify", lambda texts: {"input": texts}),
    Task("transcribe", "/v1/audio/transcriptions"),
)
_POOL = Task("pool", "/pooling", lambda texts: {"input": texts})


@dataclass(frozen=True)
class Offer:
    """What one running server takes."""

    generates_text: bool
    tasks: tuple[Task, ...]


def find_offer(server: HealthyServer) -> Offer:
    """Ask a healthy server which tasks its model does."""
    routes = server.find_routes([_COMPLETIONS, *(task.path for task in (*_TASKS, _POOL))])
    tasks = [task for task in _TASKS if task.path in routes]
    if _COMPLETIONS not in routes:
        # Only a model with no task of its own, such as a reward model, needs the generic one.
        fallback = [_POOL] if _POOL.path in routes else []
        return Offer(generates_text=not (tasks or fallback), tasks=tuple(tasks or fallback))
    if _EMBED.path not in routes:
        return Offer(generates_text=True, tasks=tuple(tasks))

    # SGLang and older vLLM have every route for every model, so only an answer tells.
    if server.accepts(Request(_COMPLETIONS, {"prompt": "a", "max_tokens": 1})):
        return Offer(generates_text=True, tasks=())
    accepted = [t for t in tasks if server.accepts(t.create_first_batch().requests[0])]
    return Offer(generates_text=not accepted, tasks=tuple(accepted))


def _create_noise(chance: random.Random, seconds: int) -> bytes:
    """Return a WAV file of noise."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, _SAMPLES_PER_SECOND, 0, "NONE", ""))
        sound.writeframes(chance.randbytes(2 * _SAMPLES_PER_SECOND * seconds))
    return file.getvalue()
