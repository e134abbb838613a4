"""A seal file is read whole or refused, and never writes outside its directory."""

import gzip
import io
import json
import random
import tarfile
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

from builder.agent.protocol import AgentError
from builder.agent.sealing import seal_file
from builder.agent.sealing.dependencies import describe_dependencies
from builder.seal.device_proof import compare_answers
from builder.seal.portable import read_seal_manifest

SAMPLE = Path(__file__).parents[2] / "formats/seal-file-1/tiny.seal"


def repacked(tmp_path, *members, **changes):
    """The sample's manifest, followed by other members."""
    with tarfile.open(SAMPLE) as sample:
        manifest = json.dumps(json.load(sample.extractfile("seal.json")) | changes).encode()
    first = tarfile.TarInfo("seal.json")
    first.size = len(manifest)
    content = first.tobuf() + manifest.ljust(-(-len(manifest) // 512) * 512, b"\0")
    content += b"".join(member.tobuf() for member in members) + bytes(1024)
    (tmp_path / "other.seal").write_bytes(gzip.compress(content))
    return tmp_path / "other.seal"


def member(name, **fields):
    made = tarfile.TarInfo(name)
    for key, value in fields.items():
        setattr(made, key, value)
    return made


def test_the_frozen_sample_of_format_1_opens_whole(tmp_path):
    manifest, record = read_seal_manifest(SAMPLE)
    assert (record.model.name, manifest.arguments) == ("tiny", ["--max-model-len", "1024"])
    assert manifest.dependencies["torch"] == "2.10.0" and manifest.env == {"VLLM_X": "1"}
    seal_file.extract_kernels(SAMPLE, tmp_path / "kernels")
    assert (tmp_path / "kernels/triton/AB/kernel.cubin").read_bytes() == bytes(range(256))
    assert (tmp_path / "kernels/triton/AB/launcher.so").stat().st_mode & 0o777 == 0o755


def test_a_cut_or_damaged_file_is_refused(tmp_path):
    whole, chance = SAMPLE.read_bytes(), random.Random(0)
    broken = [whole[:size] for size in (0, len(whole) - 1, *chance.sample(range(len(whole)), 60))]
    for place in chance.sample(range(40, len(whole)), 60):
        broken.append(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
    for number, content in enumerate(broken):
        with suppress(OSError, EOFError, zlib.error):
            if gzip.decompress(content) == gzip.decompress(whole):
                continue  # A changed back reference into a run of zeros changes nothing.
        (tmp_path / "a.seal").write_bytes(content)
        with pytest.raises(AgentError) as raised:
            seal_file.extract_kernels(tmp_path / "a.seal", tmp_path / str(number))
        assert raised.value.fault == "bad-input"


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (member("kernels/../outside"), "is not a seal"),
        (member("/outside"), "is not a seal"),
        (member("outside"), "is not a seal"),
        (member("kernels/link", type=tarfile.SYMTYPE, linkname=".."), "is not a seal"),
        (member("kernels/link", type=tarfile.LNKTYPE, linkname="seal.json"), "is not a seal"),
        (member("kernels/huge", size=17 << 30), "more than the limit"),
    ],
    ids=range(6),
)
def test_a_foreign_member_is_refused_and_not_written(tmp_path, bad, words):
    with pytest.raises(AgentError, match=words):
        seal_file.extract_kernels(repacked(tmp_path, bad), tmp_path / "kernels")
    assert {path.name for path in tmp_path.rglob("*")} == {"other.seal", "kernels"}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"schema": 2}, "has format 2"),
        ({"env": {"A\nRUN b": "c"}}, "damaged seal.json"),
        ({"record": {"id": "../a"}}, "damaged seal.json"),
        ({"dependencies": 1}, "damaged seal.json"),
    ],
)
def test_a_newer_or_wrong_manifest_is_refused(tmp_path, changes, words):
    with pytest.raises(AgentError, match=words):
        seal_file.read_manifest(repacked(tmp_path, **changes))


def test_another_kind_of_file_is_named_as_such(tmp_path):
    with tarfile.open(tmp_path / "other.tgz", "w:gz") as archive:
        archive.addfile(member("README"), io.BytesIO())
    for path, words in (tmp_path / "other.tgz", "not begin with"), (tmp_path / "no", "No such"):
        with pytest.raises(AgentError, match=words):
            seal_file.read_manifest(path)


def test_each_dependency_that_differs_is_named(tmp_path):
    (tmp_path / "dtk-25.04/.info").mkdir(parents=True)
    (tmp_path / "dtk").symlink_to("dtk-25.04")

    def describe():
        return describe_dependencies(tmp_path, "pytest", [str(tmp_path / "dtk")])

    manifest = seal_file.SealManifest({}, [], {}, describe(), "")
    seal_file.require_same_dependencies(SAMPLE, manifest, describe())
    (tmp_path / "dtk/.info/version").write_text("25.04.1")
    with pytest.raises(AgentError, match=r"pytest was .* and is 0; the SDK in .* was dtk-25\.04"):
        seal_file.require_same_dependencies(SAMPLE, manifest, describe() | {"pytest": "0"})


def answer(*steps):
    tokens = [max(scores, key=scores.get) for scores in steps]
    return json.dumps({"choices": [{"logprobs": {"tokens": tokens, "top_logprobs": steps}}]})


@pytest.mark.parametrize(
    ("sealed", "status"),
    [
        (answer({"a": -1.02, "b": -1.1}, {"c": -0.2}), "passed"),
        (answer({"b": -1.0, "a": -1.1}, {"x": -5.0}), "passed"),  # A near tie went the other way.
        (answer({"z": -1.0}, {"c": -0.2}), "failed"),
        (answer({"a": -1.0}, {"c": -3.0}), "failed"),
        (answer({"a": float("nan")}), "failed"),
    ],
    ids=range(5),
)
def test_answers_may_differ_only_by_rounding(sealed, status):
    fresh = answer({"a": -1.0, "b": -1.1}, {"c": -0.2})
    assert compare_answers([sealed], [fresh]).status == status
