"""`model record` up to transformers, which tests/e2e/test_parity.py runs; and the stored format."""

import base64
import io
import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from builder.errors import BuilderError, InputError
from builder.model.parity import pictures
from builder.model.parity.prompts import built_in, own
from builder.model.parity.recording import Training, record
from builder.model.parity.reference import read_reference, require_writable, write_reference
from tests.support.cli import builder
from tests.support.models import POINTER, small_gguf, small_model

FROZEN = Path(__file__).parents[2] / "formats/parity-1/reference.json"


def user(content, **more):
    return {"messages": [{"role": "user", "content": content}], **more}


def prompts_of(path, *entries, encoding="utf-8"):
    lines = (json.dumps(entry, ensure_ascii=False) for entry in entries)
    path.write_bytes("\r\n".join(lines).encode(encoding))
    return own((), (), path)


@pytest.fixture
def photo(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "照片 1.jpg")
    return (
        "data:image/jpeg;base64,"
        + base64.b64encode((tmp_path / "照片 1.jpg").read_bytes()).decode()
    )


def test_the_built_in_pictures_decode():
    urls = [url for prompt in built_in() for url in prompt.pictures]
    small, large = (Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))) for url in urls)
    assert (small.size, large.size) == ((448, 224), (2240, 560))
    assert len(small.getcolors()) == 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_training_sample_becomes_a_request(tmp_path, photo, encoding):
    sample = user("看<image>是什么", images=["照片 1.jpg"], loss_scale=1)
    sample["messages"].append({"role": "assistant", "content": "黑色"})
    (prompt,) = prompts_of(tmp_path / "样本.jsonl", sample, encoding=encoding)
    picture = {"type": "image_url", "image_url": {"url": photo}}
    parts = [{"type": "text", "text": "看"}, picture, {"type": "text", "text": "是什么"}]
    assert prompt.request == user(parts)


def test_each_way_to_give_a_picture_embeds_its_bytes(tmp_path, photo):
    parts = [
        {"type": "image_url", "image_url": {"url": "照片 1.jpg"}},
        {"type": "image_url", "image_url": photo},
        {"type": "image", "image": f"file://{tmp_path}/照片 1.jpg"},
    ]
    assert prompts_of(tmp_path / "p.json", [user(parts)])[0].pictures == [photo] * 3
    asked = own(["One?", "Two?"], [tmp_path / "照片 1.jpg"], None)
    assert [prompt.pictures for prompt in asked] == [[photo]] * 2


def test_a_text_file_has_a_prompt_on_each_line(tmp_path):
    (tmp_path / "p.txt").write_text("{{ one }} <image>\n\ntwo\u2028lines\n", encoding="utf-8")
    requests = [prompt.request for prompt in own(["three"], (), tmp_path / "p.txt")]
    assert requests == [user("{{ one }} <image>"), user("two\u2028lines"), user("three")]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (7, "line 2: is neither text nor"),
        ({"query": "Hi"}, "line 2: messages: Field required"),
        ({"messages": [{"content": "Hi"}]}, "no `role`"),
        ({"messages": [{"role": "assistant", "content": "Hi"}]}, "only the assistant's"),
        (user(None), "must be text or a list"),
        (user([{"type": "audio"}]), "neither `text` nor `image_url`"),
        (user("Hi", images=["a.png"]), "fewer <image> marks"),
        (user("<image><image>", images=["a.png"]), "more <image> marks"),
        (user("<image>", images="a.png"), "list of paths"),
        (user("<image>", images=["a.png"]), "a.png: cannot be read"),
        (user("<image>", images=["p.jsonl"]), "is not a picture"),
        (user("<image>", images=["http://127.0.0.1:9/a.png"]), "is a web address"),
    ],
)
def test_a_bad_prompt_is_named(tmp_path, entry, words):
    with pytest.raises(InputError, match=words):
        prompts_of(tmp_path / "p.jsonl", "Fine.", entry)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n", "holds no prompts"),
        ('"a"\n\n{"b"', "p.jsonl:3: not valid JSON"),
        ("[" * 200_000, "nested too deeply"),
        ('"a"\n' * 201, "limit of 200 prompts"),
    ],
    ids=["empty", "cut", "deep", "long"],
)
def test_a_bad_file_of_prompts_is_named(tmp_path, text, words):
    (tmp_path / "p.jsonl").write_text(text)
    with pytest.raises(InputError, match=words):
        own((), (), tmp_path / "p.jsonl")


def test_a_picture_has_a_size_limit(tmp_path, photo, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="limit of 100 bytes"):
        own((), [tmp_path / "照片 1.jpg"], None)


def test_a_reference_of_format_1_opens_and_is_written_whole(tmp_path):
    reference = read_reference(FROZEN)
    (case,) = reference.cases
    assert (reference.positions, reference.sampling.top_k) == ("mrope", 20)
    assert case.prompt_ids.count(reference.tokenizer.image_id) == case.image_tokens == 8
    write_reference(tmp_path / "again.json", reference)
    assert read_reference(tmp_path / "again.json") == reference


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"schema": 1', '"schema": 2', "has format 2, and this builder reads format 1"),
        ('"parity-reference"', '"other"', "is not a parity reference"),
        ('"cases": [', '"cases": ', "is not valid JSON"),
        ('"logprobs": [null, ', '"logprobs": [', "a logprob for each"),
        ('"logprobs": [null', '"logprobs": [NaN', "finite number"),
        ('"url": "data:', '"url": "file:', "must be in the file"),
        ('"url": ', '"address": ', "malformed part"),
    ],
)
def test_a_damaged_reference_is_named(tmp_path, old, new, words):
    (tmp_path / "r.json").write_text(FROZEN.read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        read_reference(tmp_path / "r.json")


def test_only_an_earlier_reference_is_overwritten(tmp_path):
    (tmp_path / "old.json").write_bytes(FROZEN.read_bytes())
    require_writable(tmp_path / "old.json")
    (tmp_path / "config.json").write_text("{}")
    for path in (tmp_path / "config.json", tmp_path, tmp_path / "no/such.json"):
        with pytest.raises(InputError):
            require_writable(path)


def python_that_runs(folder, line):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").write_text(f"#!/bin/sh\n{line}\n")
    (folder / "bin/python").chmod(0o755)
    return folder


def test_an_environment_without_transformers_gets_the_remedy(tmp_path):
    bare = python_that_runs(tmp_path / "env", f'exec "{sys.executable}" -I -S "$@"')
    ran = builder("model", "record", small_model(tmp_path / "m"), "--python", bare, cwd=tmp_path)
    assert ran.status == 3 and "No module named 'torch'" in ran.stderr
    assert "accel-builder[record]" in ran.stderr and not (tmp_path / "reference.json").exists()


def test_a_killed_recorder_leaves_the_old_reference(tmp_path):
    out, killed = tmp_path / "r.json", python_that_runs(tmp_path / "env", "kill -9 $$")
    out.write_bytes(FROZEN.read_bytes())
    with pytest.raises(BuilderError) as raised:
        record(small_model(tmp_path / "m"), out, (), Training(), str(killed), print)
    assert "memory" in raised.value.remedy and out.read_bytes() == FROZEN.read_bytes()


def test_the_model_is_checked_before_anything_is_loaded(tmp_path):
    model = small_model(tmp_path / "m")
    (model / "tokenizer.json").write_text(POINTER)
    for path, fault in ((model, "lfs-pointer"), (small_gguf(tmp_path / "m.gguf"), "bad-input")):
        with pytest.raises(BuilderError) as raised:
            record(path, tmp_path / "r.json", (), Training(), "no-such-python", print)
        assert raised.value.fault == fault
