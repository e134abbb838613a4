"""`model skeleton`: what it keeps, which commands take it, and what a server then sees."""

import json
import shutil
from pathlib import Path

import pytest

from builder.agent.guard.weight_headers import headers_digest
from builder.errors import CheckFailedError, InputError
from builder.make.sealing import name_model_for_card
from builder.model.serving import require_servable
from builder.model.skeleton import expand_skeleton, write_skeleton
from builder.model.skeleton_format import MANIFEST
from builder.model.vllm.arguments import parse_arguments
from builder.model.vllm.header_use import require_headers, why_headers_matter
from tests.support.cli import builder
from tests.support.models import (
    POINTER,
    THINKER,
    check_model,
    contents,
    edit_json,
    safetensors_bytes,
    small_gguf,
    small_model,
    write_json,
    write_safetensors,
)

STORED = Path(__file__).parents[2] / "formats" / "skeleton-1"
STORED_DIGEST = "fa75ce34b0cc1a6235253a60728dbe52acda823179aea3ca4dd432f729dc0c8c"
SHARD = "model-00002-of-00002.safetensors"
GPTQ = {"quant_method": "gptq"}


@pytest.fixture
def source(tmp_path):
    """Four gigabytes of weights, which take no room on the disk."""
    return small_model(tmp_path / "source", THINKER, shards=2, tensor_bytes=1 << 30)


@pytest.fixture
def skeleton(source, tmp_path):
    return write_skeleton(source, tmp_path / "skeleton").directory


def test_it_is_small_and_holds_only_what_a_server_reads(source, tmp_path):
    write_json(source / "args.json", {"hub_token": "hf_secret"})
    (source / "hf_token.txt").write_text("hf_secret")
    (source / "1_Pooling").mkdir()
    write_json(source / "1_Pooling/config.json", {})
    (source / "checkpoint-1").mkdir()
    write_safetensors(source / "checkpoint-1/model.safetensors", ["old"])
    out = tmp_path / "models/small"
    ran = builder("model", "skeleton", source, "--out", out, "--json")
    stored = contents(out)
    assert ran.json["size"] == sum(map(len, stored.values())) < 4096
    assert {"config.json", "tokenizer.json", "1_Pooling/config.json"} <= stored.keys()
    assert ran.json["left_out"] == ["args.json", "checkpoint-1/model.safetensors", "hf_token.txt"]
    assert not any(b"hf_secret" in content for content in stored.values())


def test_commands_that_need_no_weights_take_it(skeleton, tmp_path):
    render = ["render", "--target", "cpu", "--model", skeleton, "--out", "out"]
    assert builder(*render, cwd=tmp_path).status == 0
    report = builder("model", "check", skeleton, "--target", "cuda-a800", "--json").json
    assert report["findings"] == []
    reasons = {check["name"]: check["reason"] for check in report["checks"]}
    assert reasons["weights"].startswith("2 of 2 files, 4 tensors, 4.29 GB; only the headers")
    assert builder("model", "template", skeleton, "--thinking", "off", "--in-place").status == 0
    require_servable(skeleton, {}, parse_arguments([]), loads_weights=False)


def test_commands_that_need_weights_say_so(skeleton, tmp_path):
    for command in (
        ["model", "check", skeleton, "--write-sums", tmp_path / "sums"],
        ["model", "record", skeleton, "--out", tmp_path / "reference.json"],
        ["render", "--target", "cpu", "--model", skeleton, "--weights", "copy", "--out", "out"],
    ):
        ran = builder(*command, "--json", cwd=tmp_path)
        assert (ran.status, ran.ids) == (2, ["model-is-skeleton"]), command
    with expand_skeleton(skeleton) as expanded:
        for model in (skeleton, expanded):
            with pytest.raises(InputError, match="is a skeleton"):
                require_servable(model, {}, parse_arguments([]))


def test_a_server_sees_true_names_sizes_and_headers(source, skeleton):
    with expand_skeleton(skeleton) as expanded:
        names = {path.name for path in expanded.iterdir()}
        assert names == {path.name for path in source.iterdir()} | {MANIFEST}
        status = (expanded / SHARD).stat()
        assert status.st_size == (source / SHARD).stat().st_size
        assert status.st_blocks * 512 < 1 << 20 and status.st_mode & 0o004
        assert expanded.name == skeleton.name and check_model(expanded).findings == []
        assert headers_digest(expanded) == headers_digest(skeleton) == headers_digest(source)
    assert not expanded.exists()
    with expand_skeleton(source) as same:
        assert same == source


def test_the_digest_follows_names_and_dtypes_and_not_the_split(tmp_path):
    def digest(name, *files):
        (tmp_path / name).mkdir()
        for number, dtypes in enumerate(files):
            header = {tensor: {"dtype": dtype} for tensor, dtype in dtypes.items()}
            header["__metadata__"] = {"format": name}
            (tmp_path / name / f"{number}.safetensors").write_bytes(safetensors_bytes(header))
        return headers_digest(tmp_path / name)

    whole = digest("whole", {"a": "F16", "b": "I32"})
    assert whole == digest("split", {"b": "I32"}, {"a": "F16"})
    assert whole != digest("dtype", {"a": "F16", "b": "F16"})
    assert whole != digest("name", {"a": "F16", "c": "I32"})
    assert whole and digest("none") is None
    (tmp_path / "whole/1.safetensors").write_text(POINTER)
    assert headers_digest(tmp_path / "whole") is None


def test_gguf_and_pickled_weights(tmp_path):
    gguf = write_skeleton(small_gguf(tmp_path / "m.gguf"), tmp_path / "gguf").directory
    checks = {check.name: check for check in check_model(gguf).checks}
    assert checks["template"].status == checks["weights"].status == "passed"
    pickled = small_model(tmp_path / "pickled")
    (pickled / "model.safetensors").unlink()
    (pickled / "pytorch_model.bin").write_bytes(b"\x80values")
    out = write_skeleton(pickled, tmp_path / "out").directory
    assert check_model(out).findings == [] and b"values" not in b"".join(contents(out).values())


def test_nothing_is_written_for_a_damaged_model_or_over_other_files(source, skeleton, tmp_path):
    before = contents(skeleton)
    for out, problem in ((skeleton, "exists already"), (source / "small", "inside the model")):
        with pytest.raises(InputError, match=problem):
            write_skeleton(source, out)
    assert contents(skeleton) == before
    assert contents(write_skeleton(skeleton, tmp_path / "again").directory) == before
    (source / SHARD).write_text(POINTER)
    with pytest.raises(CheckFailedError, match="LFS pointer"):
        write_skeleton(source, tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("content", [None, b"", POINTER.encode()], ids=["lost", "empty", "pointer"])
def test_a_damaged_skeleton_is_not_served(skeleton, content):
    header = skeleton / f"{SHARD}.header"
    header.unlink()
    if content is not None:
        header.write_bytes(content)
    with pytest.raises(CheckFailedError, match=SHARD):
        require_servable(skeleton, {}, parse_arguments([]), loads_weights=False)
    with pytest.raises(CheckFailedError, match=SHARD), expand_skeleton(skeleton):
        pass


def test_the_stored_sample_opens_and_a_newer_one_is_refused(tmp_path):
    assert check_model(STORED).ok
    with expand_skeleton(STORED) as expanded:
        assert (expanded / "model.safetensors").stat().st_size == 2_097_396
        assert headers_digest(expanded) == STORED_DIGEST
    newer = shutil.copytree(STORED, tmp_path / "newer")
    edit_json(newer / MANIFEST, schema=2)
    with pytest.raises(InputError, match="format 2"):
        check_model(newer)


def quantised(**settings):
    return {"quantization_config": settings}


@pytest.mark.parametrize(
    ("config", "releases"),
    [
        ({}, []),
        (quantised(quant_method="fp8"), []),
        (quantised(**GPTQ), ["0.17.0", "0.19.1", "0.36.0"]),
        ({"text_config": quantised(**GPTQ)}, ["0.17.0", "0.19.1", "0.36.0"]),
        (quantised(**GPTQ, modules_in_block_to_quantize=[["mlp.up_proj"]]), []),
        (quantised(quant_method="awq", modules_to_not_convert=[]), ["0.17.0", "0.19.1", "0.36.0"]),
        (quantised(quant_method="awq", modules_to_not_convert=["visual"]), []),
        ({"torch_dtype": None}, ["0.19.1", "0.36.0"]),
        (quantised(quant_method="auto-round"), ["0.36.0"]),
        (quantised(quant_method="quark", algo_config={"name": "rotation"}), ["0.36.0"]),
        (quantised(quant_method="quark"), []),
        ({"tie_word_embeddings": True}, ["0.36.0"]),
    ],
    ids=json.dumps,
)
def test_which_releases_read_the_headers(tmp_path, config, releases):
    model = small_model(tmp_path / "m", **{"torch_dtype": "float16", **config})
    reading = [each for each in ("0.17.0", "0.19.1", "0.36.0") if why_headers_matter(model, each)]
    assert reading == releases
    assert bool(why_headers_matter(model)) == bool(releases)


def test_such_a_model_needs_all_its_headers(source, tmp_path):
    edit_json(source / "config.json", quantization_config=GPTQ, torch_dtype="float16")
    require_headers(source)
    require_headers(write_skeleton(source, tmp_path / "skeleton").directory)
    (source / SHARD).unlink()
    with pytest.raises(CheckFailedError, match=SHARD):
        require_headers(source)
    (source / "model-00001-of-00002.safetensors").unlink()
    with pytest.raises(InputError, match="GPTQ") as refusal:
        require_headers(source)
    assert "builder model skeleton" in refusal.value.remedy
    edit_json(source / "config.json", quantization_config=None)
    require_headers(source)


def test_make_refuses_missing_headers_before_it_needs_an_engine(source, tmp_path):
    edit_json(source / "config.json", quantization_config=GPTQ, torch_dtype="float16")
    for weights in source.glob("*.safetensors*"):
        weights.unlink()
    flags = ["--target", "cuda-a800", "--model", source, "--seal", "--engine", "docker", "--json"]
    ran = builder("make", *flags, env={"DOCKER_HOST": f"unix://{tmp_path}/absent"})
    assert ran.ids == ["weight-headers-missing"]


def test_only_a_model_with_weights_is_suggested_for_a_real_card(source, tmp_path):
    assert name_model_for_card(source) == str(source)
    write_skeleton(source, tmp_path / "skeleton")
    assert name_model_for_card(tmp_path / "skeleton") == "DIR"
    for shard in source.glob("*.safetensors"):
        shard.unlink()
    assert name_model_for_card(source) == "DIR"
