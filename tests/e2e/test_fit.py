"""`builder fit` with real vLLM. benchmarks/fit.py compares its figures with real cards."""

import json

import pytest

from benchmarks.fit_models import CONFIGS
from tests.support.cli import builder
from tests.support.engines import engine_of

TAG = "localhost/builder-e2e-fit:1"


@pytest.fixture(scope="module")
def image():
    ran = builder("make", "--target", "cuda-a800", "--locked", "--engine", "docker", "--tag", TAG)
    assert ran.status == 0, ran.stderr + ran.stdout
    yield TAG
    engine_of("docker").remove(TAG)


@pytest.fixture
def model(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIGS["Qwen/Qwen2.5-72B-Instruct"]))
    return tmp_path


def test_a_model_that_is_too_large_fits_with_the_suggested_cards(image, model):
    start = ["fit", image, "--model", model, "--simulate", "a800-sxm4-80gb", "--json", "--"]
    start += ["--max-model-len", "8192", "--gpu-memory-utilization", "0.95"]
    ran = builder(*start)
    (card,) = ran.json["cards"]
    assert (ran.status, ran.ids) == (1, ["out-of-memory"]), ran.stderr + ran.stdout
    assert card["memory_gib"]["weights"] == pytest.approx(135.4, abs=0.2)
    assert card["suggestions"] == [{"flag": "--tensor-parallel-size", "value": 2, "tried": False}]

    ran = builder(*start, "-tp", "2")
    assert (ran.status, ran.json["fits"]) == (0, True), ran.stderr + ran.stdout
    assert 8192 < ran.json["kv_cache_tokens"] < 24000  # With no overheads it would be over 33,000.
