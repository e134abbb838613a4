"""Real vLLM, sealed in one command on a simulated A800, with no GPU and no weights."""

import json

import jsonschema
import pytest

from builder.agent.sealing.events import subjects
from builder.locations import SearchPath
from builder.profiles.card import load_card
from tests.support.cli import builder
from tests.support.engines import engine_of
from tests.support.projects import output_of
from tests.support.published_models import weightless
from tests.support.sealed_start import broken_compilers, confined_start, unseen_traffic
from tests.support.simulated_card import SCHEMA, greedy_json

TAG = "localhost/builder-e2e-simulated:1"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return weightless("Qwen3-30B-A3B", tmp_path_factory.mktemp("models") / "moe", layers=2)


@pytest.fixture(scope="module", params=["cuda-a800", "cuda-a800-cu13"])
def sealed(request, model):
    flags = ["--locked", "--engine", "docker", "--tag", TAG, "--model", model, "--seal", "--json"]
    ran = builder("make", "--target", request.param, *flags)
    assert ran.status == 0, ran.stderr + ran.stdout
    yield TAG
    for tag in (TAG, ran.json["unsealed"]):
        engine_of("docker").remove(tag)


def test_nothing_of_the_simulation_is_in_the_image(docker, sealed):
    record = json.loads(docker.read_file(sealed, "/opt/builder/seal/seal.json"))
    assert record["device"]["simulated"] and "dummy" not in docker.inspect(sealed).command
    kept = output_of(docker, sealed, "find", "/opt/builder", "-type", "f")
    assert "fused_moe_kernel.cubin" in kept
    assert not [word for word in (".best_config", ".autotune.json", "libcuda.so") if word in kept]


def test_unseen_traffic_needs_no_compiler(docker, sealed, model, tmp_path):
    card = load_card("a800-sxm4-80gb", SearchPath.default())
    mounts = broken_compilers(docker, sealed, tmp_path)
    with confined_start(docker, sealed, model, card, mounts=mounts) as server:
        server.send(unseen_traffic(docker, server, model, seed=1))
        for among in (0, 64):
            jsonschema.validate(greedy_json(server, among), SCHEMA)
    assert server.answered > 100 and not (server.compiled or server.refused)
    assert subjects(server.events, "unmodelled") == []


def test_another_cards_name_is_a_logged_miss(docker, sealed, model):
    card = load_card("a800-pcie-80gb", SearchPath.default())
    with confined_start(docker, sealed, model, card) as server:
        assert "sealed for another device" in server.service.log()
    assert any("the Inductor graph" in kernel for kernel in server.kernels)
