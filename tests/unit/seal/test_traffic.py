import base64
import json
import struct

import pytest

from builder.agent.traffic import kinds
from builder.errors import InputError
from builder.serve.user_requests import read_user_requests


def bodies(round_, max_tokens=2048, vision=True):
    features = kinds.Features(max_tokens, takes_pictures=vision)
    batches = kinds.proof_batches(features, round_) if round_ else kinds.warm_up_batches(features)
    return [body for batch in batches for _, body, _ in batch.requests]


def test_no_proof_repeats_a_request_of_the_warm_up_or_of_another_proof():
    sent = [json.dumps(body) for round_ in range(5) for body in bodies(round_)]
    assert len(set(sent)) == len(sent)
    assert bodies(1) == bodies(1)


@pytest.mark.parametrize("round_", [0, 1])
def test_every_round_has_each_kind_of_request_and_fits_the_context(round_):
    keys = {key for body in bodies(round_) for key in body}
    assert keys >= {"top_p", "presence_penalty", "logprobs", "response_format", "tools", "stream"}
    assert "image_url" in str(bodies(round_)) and "image_url" not in str(bodies(round_, 99, False))
    prompts = [body["prompt"] for body in bodies(round_, 100) if "prompt" in body]
    assert max(len(prompt) for prompt in prompts if isinstance(prompt, list)) == 95


@pytest.mark.parametrize("calls", [True, False])
def test_a_tool_call_is_demanded_only_of_a_server_that_parses_one(calls):
    features = kinds.Features(99, parses_tool_calls=calls)
    (tools,) = (b for b in kinds.warm_up_batches(features) if b.name == "tools")
    assert (tools.requests[0][1]["tool_choice"] != "none") == calls


def test_the_picture_is_a_png():
    (body,) = (body for body in bodies(0) if "image_url" in str(body))
    png = base64.b64decode(body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2])
    assert png[1:4] == b"PNG" and min(struct.unpack(">II", png[16:24])) >= 28


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_own_requests_come_as_people_save_them(tmp_path, encoding):
    lines = ['{"messages": "你好"}', "", '{"url": "/v1/score", "body": {"text_1": "a"}}']
    (tmp_path / "请求.jsonl").write_bytes("\r\n".join(lines).encode(encoding))
    chat, score = read_user_requests(tmp_path / "请求.jsonl")
    assert chat.requests == (("/v1/chat/completions", {"messages": "你好"}, None),)
    assert score.requests == (("/v1/score", {"text_1": "a"}, None),) and score.where.endswith(":3")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("{", ":2: is not JSON"),
        ("[]", ":2: is not a JSON object"),
        ('{"text": 1}', ":2: has no `messages`"),
        ('{"url": "v1/completions", "body": {}}', ":2: `url` is not a path"),
        ('{"prompt": ' + "[" * 200 + "]" * 200 + "}", ":2: is nested more than"),
        ("[" * 100_000, ":2: is nested more than"),
        ('{"prompt": "a"}\n' * 1000, "has 1001 requests"),
    ],
    ids=range(7),
)
def test_a_bad_request_is_named_by_its_line(tmp_path, line, words):
    (tmp_path / "r").write_text('{"prompt": "a"}\n' + line)
    with pytest.raises(InputError, match=words):
        read_user_requests(tmp_path / "r")
