"""Traffic that reaches every variant of a GPU kernel, by the ways in which variants arise.

Triton compiles a kernel anew for each integer argument that is 1, a multiple of 16 or neither, for
each pointer that is or is not aligned to 16 bytes, and for each value of a constant. In a server
these follow from the tokens in a step, the sequences in it, the samplers that they use, and the
number of log probabilities that they ask for.
An argument is a linear function of a count, so 16 counts in a row give all its classes.
A constant, such as a tile's size, steps near a power of two or one and a half times that.
"""

from __future__ import annotations

import itertools
import random
import re
from collections.abc import Callable, Iterable, Sequence

from builder.agent.traffic.batches import Batch
from builder.agent.traffic.kinds import (
    DEFAULT_LOGPROBS,
    Settings,
    as_response_format,
    completion_request,
    picture_request,
    random_schema,
    random_tokens,
    repeating_tokens,
    video_request,
)

_DEFAULT_STEP_TOKENS = 8192
_MOST_LOGPROBS = 1024
_CLASSES = 16
_HEADROOM = 8  # A server may keep the last few tokens of its context for itself.
_EVERY_COUNT_UP_TO = 128
# In steps. A wave's last request must arrive before its first one ends.
_WAVE_HEAD_START = 16
_WAVE = _CLASSES + 2
_CROWDS = (33, 65, 129, 257)
_MOST_PROMPTS_IN_A_STEP = 64
_PROOF_PROMPTS = 24
_PROOF_PICTURES = 6
# A step is half a token's width in most vision towers, so no number of tokens a side is passed by.
_PICTURE_SIDES = range(256, 512, 14)
_VIDEO_SIDES = range(64, 320, 14)
_VIDEO_FRAMES = (2, 4, 6)
# Each is named in full, since a model's generation_config.json may turn one on.
_OFF: Settings = {"temperature": 1, "top_k": -1, "top_p": 1}


def parse_step_tokens(values: Sequence[str]) -> int:
    """Return the most tokens in a step, from the value of its flag, such as `16384` or `16k`."""
    number = re.fullmatch(r"(\d+)([kK]?)", "".join(values))
    if number is None:
        return _DEFAULT_STEP_TOKENS
    return int(number[1]) * (1024 if number[2] else 1)


def choose_token_counts(most: int) -> list[int]:
    """Return numbers of tokens up to `most` that reach each class of sizes and each tile size."""
    counts = set(range(1, _EVERY_COUNT_UP_TO + 1))
    power = _EVERY_COUNT_UP_TO
    while power <= most:
        for start in (power, power * 3 // 2):
            counts.update(range(start, start + _CLASSES + 1))
        power *= 2
    counts.update(range(most - _CLASSES, most + 1))
    return sorted(count for count in counts if 0 < count <= most)


def sweep_sizes(context: int, step_tokens: int) -> list[Batch]:
    """Return the warm-up's steps of every class of size, for each sampler."""
    chance = random.Random("sweep")
    longest = context - _HEADROOM
    counts = set(choose_token_counts(step_tokens))
    counts.update(choose_token_counts(min(step_tokens, longest)))
    if step_tokens + _CLASSES < longest:  # This prompt is split, so a step continues a sequence.
        counts.add(step_tokens + _CLASSES + 1)
    # In a short context, a large step would take more sequences than a server runs at once.
    reachable = [count for count in sorted(counts) if count <= longest * _MOST_PROMPTS_IN_A_STEP]
    batches = [_fill_step(chance, count, longest) for count in reachable]

    samplers = _choose_samplers(chance)
    for name, sampler in samplers.items():
        batches.append(_create_wave(chance, _WAVE, context, name, [sampler]))
    batches.append(_create_wave(chance, 2 * _WAVE, context, "mixed", [*samplers.values()]))
    for size in _CROWDS:
        prompts = [random_tokens(chance, chance.randint(1, 6)) for _ in range(size)]
        request = completion_request(prompts, max_tokens=8, **samplers["top-k and top-p"])
        batches.append(Batch(f"{size} prompts at once", (request,)))
    return batches


def random_sizes(seed: object, context: int, step_tokens: int) -> list[Batch]:
    """Return a proof's steps, whose sizes and samplers are chosen with no regard to the sweep."""
    chance = random.Random(f"traffic {seed}")
    longest = context - _HEADROOM
    most = min(2 * step_tokens, longest * _MOST_PROMPTS_IN_A_STEP)
    counts = {round(most ** chance.random()) for _ in range(_PROOF_PROMPTS)}
    batches = [_fill_step(chance, count, longest) for count in sorted(counts)]
    samplers = _choose_samplers(chance)
    # The warm-up's waves sample under a grammar, and so do single requests of a proof. In waves as
    # large as these, a simulated card would draw noise for the whole vocabulary for minutes.
    samplers["JSON schema"] = {**samplers["JSON schema"], "temperature": 0}
    for _ in samplers:
        names = chance.sample(sorted(samplers), chance.randint(1, 3))
        size, chosen = chance.randint(2, 48), [samplers[name] for name in names]
        batches.append(_create_wave(chance, size, context, " and ".join(names), chosen))
    chance.shuffle(batches)
    return batches


def parse_most_logprobs(values: Sequence[str]) -> int:
    """Return how many log probabilities to sweep, from the value of the server's limit."""
    limit = "".join(values)
    if not limit:
        return DEFAULT_LOGPROBS
    return min(int(limit), _MOST_LOGPROBS) if limit.isdecimal() else _MOST_LOGPROBS


def sweep_logprobs(most: int) -> list[Batch]:
    """Return requests for each class of the number of log probabilities, greedy and sampled."""
    chance, batches = random.Random("logprobs"), []
    for count in (0, *choose_token_counts(most)):
        for name, temperature in ("greedy", 0), ("sampled", 0.8):
            settings = {"logprobs": count, "prompt_logprobs": count, "temperature": temperature}
            request = completion_request(random_tokens(chance, 2), max_tokens=1, **settings)
            batches.append(Batch(f"{count} logprobs, {name}", (request,)))
    return batches


def sweep_pictures() -> list[Batch]:
    """Return the warm-up's pictures, which give a vision tower every class of patch count."""
    return _picture_batches((side, side) for side in _PICTURE_SIDES)


def random_pictures(seed: object) -> list[Batch]:
    """Return a proof's pictures, of any width and height."""
    chance = random.Random(f"pictures {seed}")
    sizes = [(chance.randint(64, 900), chance.randint(64, 900)) for _ in range(_PROOF_PICTURES)]
    return _picture_batches(sizes)


def sweep_videos() -> list[Batch]:
    """Return the warm-up's videos, with every class of patch count and several lengths."""
    return _video_batches(zip(_VIDEO_SIDES, _VIDEO_SIDES, itertools.cycle(_VIDEO_FRAMES)))


def random_videos(seed: object) -> list[Batch]:
    """Return a proof's videos, of any width, height and length."""
    draw = random.Random(f"videos {seed}").randint
    return _video_batches(
        (draw(64, 320), draw(64, 320), draw(2, 10)) for _ in range(_PROOF_PICTURES)
    )


def _video_batches(sizes: Iterable[tuple[int, int, int]]) -> list[Batch]:
    """Return one batch for each width, height and number of frames."""
    return [
        Batch(f"a video of {n} frames of {w} by {h}", (video_request(w, h, n),))
        for w, h, n in sizes
    ]


def sweep_drafts(seed: object, context: int) -> list[Batch]:
    """Return waves whose drafts are accepted: greedy, sampled, and both in one batch.

    The other waves have random prompts, for which a real model rejects nearly every draft.
    """
    chance = random.Random(f"drafts {seed}")
    samplers = _choose_samplers(chance)
    choices = (("greedy",), ("top-k and top-p",), ("greedy", "top-p", "logprobs"))
    return [
        _create_wave(
            chance,
            _WAVE,
            context,
            f"repeating, {' and '.join(names)}",
            [samplers[name] for name in names],
            repeating_tokens,
        )
        for names in choices
    ]


def _picture_batches(sizes: Iterable[tuple[int, int]]) -> list[Batch]:
    """Return one batch for each width and height."""
    return [Batch(f"a picture of {w} by {h}", (picture_request(w, h),)) for w, h in sizes]


def _choose_samplers(chance: random.Random) -> dict[str, Settings]:
    """Return the settings of each sampler that has kernels of its own, by name."""
    top_k, top_p = chance.randint(2, 100), round(chance.uniform(0.5, 0.99), 2)
    logprobs = chance.randint(1, 5)
    response_format = as_response_format(random_schema(chance))
    return {
        "greedy": {"temperature": 0},
        "top-k": {**_OFF, "top_k": top_k},
        "top-p": {**_OFF, "top_p": top_p},
        "top-k and top-p": {**_OFF, "top_k": top_k, "top_p": top_p},
        # These two are apart, since a server that drafts tokens may refuse the first.
        "min-p": {**_OFF, "min_p": 0.05},
        "penalties": {**_OFF, "repetition_penalty": 1 + top_p},
        "logprobs": {**_OFF, "logprobs": logprobs, "prompt_logprobs": 1},
        "JSON schema": {**_OFF, "response_format": response_format, "ignore_eos": False},
    }


def split_step(count: int, longest: int) -> list[int]:
    """Return the lengths of prompts, each at most `longest`, that make a step of `count` tokens."""
    if count <= longest:
        return [count]
    # An idle server starts on the first prompt alone. The others queue, and share the next step.
    return [longest, *(min(longest, left) for left in range(count, 0, -longest))]


def _fill_step(chance: random.Random, count: int, longest: int) -> Batch:
    """Return a request that puts `count` tokens into one step, in prompts of at most `longest`."""
    prompts = [random_tokens(chance, length) for length in split_step(count, longest)]
    request = completion_request(
        prompts if prompts[1:] else prompts[0], max_tokens=1, temperature=0
    )
    return Batch(f"a step of {count} tokens", (request,))


def _create_wave(
    chance: random.Random,
    size: int,
    context: int,
    name: str,
    samplers: list[Settings],
    create_prompt: Callable[[random.Random, int], list[int]] = random_tokens,
) -> Batch:
    """Return requests that end one after another, so that the batch has every size up to `size`."""
    requests = []
    for index in range(size):
        prompt = create_prompt(chance, chance.randint(1, max(1, min(80, context // 2))))
        reply = max(1, min(_WAVE_HEAD_START + 2 * index, context - len(prompt)))
        sampler = samplers[index % len(samplers)]
        requests.append(completion_request(prompt, max_tokens=reply, **sampler))
    return Batch(f"a wave of {size} requests, {name}", tuple(requests))
