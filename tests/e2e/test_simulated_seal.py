"""Real servers, sealed in one command on a simulated A800, with no GPU and no weights."""

import json

import pytest

from builder.locations import SearchPath
from builder.profiles.card import load_card
from tests.support.engines import engine_of
from tests.support.projects import output_of
from tests.support.published_models import weightless
from tests.support.sealed_start import confined_start
from tests.support.whole_seal import make_and_seal, require_unseen_traffic

TAG = "localhost/builder-e2e-simulated:1"
TARGETS = ["cuda-a800", "cuda-a800-cu13", "cuda-a800-sglang"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return weightless("Qwen3-30B-A3B", tmp_path_factory.mktemp("models") / "moe", layers=2)


@pytest.fixture(scope="module", params=TARGETS)
def sealed(request, model):
    report = make_and_seal(request.param, model, TAG)
    yield TAG
    for tag in (TAG, report["unsealed"]):
        engine_of("docker").remove(tag)


def test_nothing_of_the_simulation_is_in_the_image(docker, sealed):
    record = json.loads(docker.read_file(sealed, "/opt/builder/seal/seal.json"))
    assert record["device"]["simulated"] and "dummy" not in docker.inspect(sealed).command
    kept = output_of(docker, sealed, "find", "/opt/builder", "-type", "f")
    assert "fused_moe_kernel.cubin" in kept
    assert not [word for word in (".best_config", ".autotune.json", "libcuda.so") if word in kept]


def test_unseen_traffic_needs_no_compiler(docker, sealed, model, tmp_path):
    require_unseen_traffic(docker, sealed, model, tmp_path)


def test_another_cards_name_is_a_logged_miss(docker, sealed, model):
    card = load_card("a800-pcie-80gb", SearchPath.default())
    with confined_start(docker, sealed, model, card) as server:
        assert "sealed for another device" in server.service.log()
