"""Requests of every size for a server that embeds, scores or transcribes."""

from __future__ import annotations

import random

from builder.agent.traffic import sweep
from builder.agent.traffic.batches import Batch
from builder.agent.traffic.tasks import Task

# Room for the special tokens, and for a reranker's query and template.
_HEADROOM = 16
_MOST_TEXTS_IN_A_STEP = 64
_SEQUENCE_COUNTS = (*range(2, 19), 33, 65, 129)
# Whisper takes 30 seconds at a time, so the last is split.
_AUDIO_SECONDS = (1, 7, 29, 35)
_AUDIO_COUNTS = (2, 3, 16, 17)
_PROOF_STEPS = 24
_PROOF_CLIPS = 4


def sweep_task(task: Task, context: int, step_tokens: int) -> list[Batch]:
    """Return the warm-up's requests, with each class of tokens and of sequences in a step."""
    chance = random.Random(f"sweep {task.name}")
    if task.takes_audio:
        lengths = [_send_clips(task, chance, 1, seconds) for seconds in _AUDIO_SECONDS]
        return lengths + [_send_clips(task, chance, count, 1) for count in _AUDIO_COUNTS]
    longest = max(1, context - _HEADROOM)
    counts = sweep.choose_token_counts(min(step_tokens, longest * _MOST_TEXTS_IN_A_STEP))
    steps = [_fill_step(task, chance, count, longest) for count in counts]
    return steps + [_send_texts(task, chance, count) for count in _SEQUENCE_COUNTS]


def random_task_sizes(task: Task, seed: object, context: int, step_tokens: int) -> list[Batch]:
    """Return a proof's requests, whose sizes are chosen with no regard to the sweep."""
    chance = random.Random(f"{task.name} {seed}")
    if task.takes_audio:
        sizes = [(chance.randint(1, 9), chance.randint(2, 40)) for _ in range(_PROOF_CLIPS)]
        return [_send_clips(task, chance, count, seconds) for count, seconds in sizes]
    longest = max(1, context - _HEADROOM)
    most = min(2 * step_tokens, longest * _MOST_TEXTS_IN_A_STEP)
    counts = sorted({round(most ** chance.random()) for _ in range(_PROOF_STEPS)})
    steps = [_fill_step(task, chance, count, longest) for count in counts]
    return steps + [_send_texts(task, chance, count) for count in chance.sample(range(2, 200), 6)]


def _fill_step(task: Task, chance: random.Random, count: int, longest: int) -> Batch:
    """Return a request that puts about `count` tokens into one step."""
    request = task.create_request(chance, sweep.split_step(count, longest))
    return Batch(f"{count} tokens to {task.name}", (request,))


def _send_texts(task: Task, chance: random.Random, count: int) -> Batch:
    """Return one request with `count` short texts."""
    request = task.create_request(chance, [chance.randint(1, 6) for _ in range(count)])
    return Batch(f"{count} texts to {task.name}", (request,))


def _send_clips(task: Task, chance: random.Random, count: int, seconds: int) -> Batch:
    """Return `count` requests at once, each with audio of that length."""
    requests = tuple(task.create_request(chance, [seconds]) for _ in range(count))
    return Batch(f"{count} clips of {seconds} s to {task.name}", requests)
