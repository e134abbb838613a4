"""Requests of every kind that a server which generates text takes."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from builder.agent.traffic.batches import Batch, Request
from builder.agent.traffic.pictures import bar_chart, fading_video

Settings = Mapping[str, object]
"""Fields of a request's JSON body."""

DEFAULT_LOGPROBS = 20
"""The limit of OpenAI's API, and vLLM's default."""
_WORDS = "the a river city old small light winter bridge market song garden runs finds keeps near"
# Kernels are specialised on sizes of 1, on multiples of 16, and on powers of two.
_BATCH_SIZES = (2, 5, 16, 33)
_PROMPT_TOKENS = (1, 2, 16, 35, 64, 130, 256, 515, 1024)
_REPLY_TOKENS = 4


@dataclass(frozen=True)
class Features:
    """What one server can be asked for."""

    context: int
    """The most tokens in a sequence."""
    most_logprobs: int = DEFAULT_LOGPROBS
    takes_pictures: bool = False
    takes_videos: bool = False
    parses_tool_calls: bool = False
    """Without a parser, vLLM refuses a request that demands a tool call."""
    drafts_tokens: bool = False
    """Whether it uses speculative decoding."""
    is_simulated: bool = False


def warm_up_batches(features: Features) -> list[Batch]:
    """Return requests of each kind, with prompts and batches of sizes that kernels tell apart."""
    chance = random.Random(0)
    return [
        *_each_kind(chance, features, variant=0),
        *_batches_of_sizes(chance, _BATCH_SIZES),
        *_prompts_of_lengths(chance, _PROMPT_TOKENS, features.context),
    ]


def proof_batches(features: Features, number: int) -> list[Batch]:
    """Return the warm-up's kinds of request with other texts, sizes and settings, shuffled."""
    chance = random.Random(number)
    batches = list(_each_kind(chance, features, variant=number))
    batches += _batches_of_sizes(chance, [size + number for size in _BATCH_SIZES[:-1]])
    lengths = [chance.randint(least + 1, 2 * least) for least in (3, 40, 300)]
    batches += _prompts_of_lengths(chance, lengths, features.context)
    chance.shuffle(batches)
    return batches


def _batches_of_sizes(chance: random.Random, sizes: Iterable[int]) -> Iterator[Batch]:
    """Yield a greedy and a sampled request with each number of prompts."""
    for size in sizes:
        prompts = [random_tokens(chance, chance.randint(2, 6)) for _ in range(size)]
        samplers = {"greedy": {"temperature": 0}, "sampled": _random_sampler(chance)}
        for name, sampler in samplers.items():
            request = completion_request(prompts, logprobs=2, **sampler)
            yield Batch(f"{size} prompts, {name}", (request,))


def _prompts_of_lengths(
    chance: random.Random, lengths: Iterable[int], context: int
) -> Iterator[Batch]:
    """Yield one prompt of each length, shortened where the context has no room for its reply."""
    longest = context - _REPLY_TOKENS - 1
    for length in sorted({max(1, min(length, longest)) for length in lengths}):
        request = completion_request(random_tokens(chance, length), temperature=0)
        yield Batch(f"a prompt of {length} tokens", (request,))


def _each_kind(chance: random.Random, features: Features, variant: int) -> Iterator[Batch]:
    """Yield a request for each sampler and each feature. `variant` changes their settings."""
    penalty = round(chance.uniform(0.1, 0.6), 2)
    schema = random_schema(chance)
    response_format = as_response_format(schema)
    # An echo looks each token up among the card's answers, and a simulated card answers zeros.
    of_prompt: Settings = {"prompt_logprobs": 1} if features.is_simulated else {"echo": True}
    settings: dict[str, Settings] = {
        "greedy": {"temperature": 0},
        "sampled": {"temperature": round(chance.uniform(0.5, 1.2), 2)},
        "top-k": {"temperature": 1, "top_k": chance.randint(5, 50)},
        "top-p": {"temperature": 1, "top_p": round(chance.uniform(0.7, 0.95), 2)},
        "min-p": {**_random_sampler(chance), "min_p": penalty / 10},
        "seeded": {**_random_sampler(chance), "seed": variant, "n": 2},
        "penalties": {
            "presence_penalty": penalty,
            "frequency_penalty": penalty,
            "repetition_penalty": 1 + penalty,
        },
        "logit bias": {"logit_bias": {str(chance.randint(10, 99)): 2}, "min_tokens": 2},
        "logprobs": {"temperature": 0, "logprobs": min(3 + variant, features.most_logprobs)},
        "prompt logprobs": {"temperature": 0, "logprobs": 1, **of_prompt},
        "JSON schema": {"response_format": response_format, "ignore_eos": False},
    }
    for name, setting in settings.items():
        yield Batch(name, (completion_request(random_text(chance), **setting),))
    mixed = ("greedy", "sampled", "top-p", "penalties", "logprobs", "JSON schema", "JSON schema")
    requests = (completion_request(random_text(chance), **settings[name]) for name in mixed)
    yield Batch("mixed", tuple(requests))

    yield Batch("chat, streamed", (_chat_request(random_text(chance), stream=True),))
    # With a reasoning parser, a grammar applies only once the reasoning has ended or is turned off.
    request = _chat_request(
        random_text(chance), response_format=response_format, include_reasoning=False
    )
    yield Batch("chat with a JSON schema", (request,))
    function = {"name": f"tool_{variant}", "description": "A tool.", "parameters": schema}
    tool = {"type": "function", "function": function}
    demand = {"type": "function", "function": {"name": f"tool_{variant}"}}
    choice = demand if features.parses_tool_calls else "none"
    yield Batch("tools", (_chat_request(random_text(chance), tools=[tool], tool_choice=choice),))
    if features.takes_pictures:
        yield Batch(
            "an image", (picture_request(chance.randint(300, 500), chance.randint(60, 120)),)
        )
    if features.takes_videos:
        yield Batch("a video", (video_request(chance.randint(100, 200), 96, 4),))
    if features.drafts_tokens:
        for name in ("greedy", "sampled"):
            prompt = repeating_tokens(chance, chance.randint(16, 32))
            request = completion_request(prompt, max_tokens=16, **settings[name])
            yield Batch(f"a repeating prompt, {name}", (request,))


def completion_request(prompt: object, **settings: object) -> Request:
    """Return a request that completes `prompt` with a few tokens, unless `settings` differ."""
    body = {"prompt": prompt, "max_tokens": _REPLY_TOKENS, "ignore_eos": True, **settings}
    return Request("/v1/completions", body)


def picture_request(width: int, height: int) -> Request:
    """Return a chat request about a generated picture of that size."""
    picture = {"type": "image_url", "image_url": {"url": bar_chart(width, height)}}
    return _chat_request([picture, {"type": "text", "text": "What is this?"}])


def video_request(width: int, height: int, frames: int) -> Request:
    """Return a chat request about a generated video of that size."""
    video = {"type": "video_url", "video_url": {"url": fading_video(width, height, frames)}}
    return _chat_request([video, {"type": "text", "text": "What is this?"}])


def _chat_request(content: object, **settings: object) -> Request:
    """Return a chat request with one message of the user's."""
    messages = [{"role": "user", "content": content}]
    body = {"messages": messages, "max_tokens": _REPLY_TOKENS, **settings}
    return Request("/v1/chat/completions", body)


def random_schema(chance: random.Random) -> Settings:
    """Return a JSON schema for an object with two fields."""
    fields = {word: {"type": "boolean"} for word in chance.sample(_WORDS.split(), 2)}
    return {"type": "object", "properties": fields, "required": list(fields)}


def as_response_format(schema: Settings) -> Settings:
    """Return the `response_format` that demands an answer of that JSON schema."""
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


def _random_sampler(chance: random.Random) -> Settings:
    """Return settings that use temperature, top-k and top-p together."""
    return {"temperature": 0.8, "top_k": chance.randint(5, 50), "top_p": 0.9}


def random_text(chance: random.Random) -> str:
    """Return a few English words."""
    return " ".join(chance.choices(_WORDS.split(), k=chance.randint(4, 12)))


def random_tokens(chance: random.Random, count: int) -> list[int]:
    """Return a prompt of exactly `count` token ids, which every vocabulary has and few reserve."""
    return [chance.randint(110, 250) for _ in range(count)]


def repeating_tokens(chance: random.Random, count: int) -> list[int]:
    """Return a prompt that a model goes on repeating, so that drafts are made and accepted."""
    return (random_tokens(chance, 3) * count)[:count]
