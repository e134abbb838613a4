"""What a seal keeps for the next one, and when the next one may use it."""

import json
import tarfile
from dataclasses import replace

import pytest

from builder.files import add_to_tar
from builder.seal.earlier import SealCache
from builder.seal.record import SealRecord
from tests.support.sealing import SAMPLE

RECORD = SealRecord.model_validate(json.loads(SAMPLE.read_text())).model_copy(update={"pinned": ()})
KERNELS = (
    "opt/builder/seal/kernels/triton/KEY/sample.cubin",
    "opt/builder/seal/kernels/vllm/torch_compile_cache/KEY/inductor_cache/fxgraph/KEY",
)
TRACE = "opt/builder/seal/kernels/vllm/torch_compile_cache/KEY/rank_0_0/model"


@pytest.fixture
def cache(tmp_path):
    with tarfile.open(tmp_path / "kernels.tar", "w") as archive:
        for name in (TRACE, *KERNELS):
            add_to_tar(archive, name, bytes(20_000))
    cache = SealCache(tmp_path / "kept.tar", {"vllm": "0.19.1", "torch": "2.10.0"})
    cache.store(RECORD, tmp_path / "kernels.tar")
    return cache


def test_kernels_are_kept_and_traced_graphs_are_not(cache):
    earlier = cache.find()
    with tarfile.open(earlier.archive) as archive:
        assert (earlier.record, tuple(archive.getnames())) == (RECORD, KERNELS)


@pytest.mark.parametrize(
    ("packages", "is_used"),
    [
        ({"vllm": "0.19.1", "torch": "2.10.0", "humanize": "4"}, True),
        ({"vllm": "0.19.1", "torch": "2.10.1"}, False),
        ({"vllm": "0.19.1"}, False),
    ],
)
def test_packages_may_only_have_been_added(cache, packages, is_used):
    assert bool(replace(cache, packages=packages).find()) == is_used


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.7])
def test_a_file_that_was_cut_short_is_not_used(cache, share):
    content = cache.file.read_bytes()
    cache.file.write_bytes(content[: int(len(content) * share)])
    assert cache.find() is None


def test_a_seal_that_pinned_arguments_is_not_kept(cache, tmp_path):
    cache.file.unlink()
    cache.store(RECORD.model_copy(update={"pinned": ("--blocks", "9")}), tmp_path / "kernels.tar")
    assert cache.find() is None


def test_the_sweep_is_repeated_after_a_new_kernel_another_start_or_another_card(cache):
    earlier = cache.find()
    assert earlier.covers(RECORD, ["the Inductor graph 'f0'"])
    assert not earlier.covers(RECORD, ["the Triton kernel 'new'"])
    assert not earlier.covers(RECORD.model_copy(update={"options": {"--dtype": ["half"]}}), [])
    other = RECORD.device.model_copy(update={"cards": ("another card",)})
    assert not earlier.covers(RECORD.model_copy(update={"device": other}), [])
