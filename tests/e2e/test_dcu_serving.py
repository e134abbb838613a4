"""From the vendor's image to no compile at all, on the stand-in that serves.

tests/standins/dtk/README.md says what is faked. No kernel runs, so the answers mean nothing.
"""

import pytest

from builder.verify.tiny_model import write_tiny_model
from tests.standins.dtk import symptoms
from tests.standins.dtk.build import standin
from tests.support import round_trip
from tests.support.cli import builder
from tests.support.engines import engine_of
from tests.support.sealed_start import broken_compilers, confined_start, unseen_traffic

MADE, REBUILT, SEALED = (f"localhost/builder-e2e-dcu-serving:{n}" for n in ("1", "2", "sealed"))
# Triton 3.0 knows no Hygon card, so the stand-in's is the nearest one that it knows.
ARCHITECTURE = ("--arch", "gfx90a")
ARGUMENTS = (
    *("--max-model-len=512", "--max-num-seqs=32"),
    *("--swap-space=0", "--num-gpu-blocks-override=2048"),
)
WITH_A_CARD = {"STANDIN_CARD": "1"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="module")
def base():
    docker = engine_of("docker")
    with standin(docker, "serving") as tag:
        yield tag
        for image in filter(docker.inspect, (SEALED, REBUILT, MADE)):
            docker.remove(image)


@pytest.fixture(scope="module")
def made(base):
    flags = ["--base", base, "--tag", MADE, "--engine", "docker", *ARCHITECTURE]
    ran = builder("make", "--target", "dcu", *flags)
    assert ran.status == 0, ran.stdout + ran.stderr
    return MADE


def test_the_untouched_base_fails_a_json_schema_request(docker, base, model):
    served = symptoms.serve_json_schema(docker, base, model, ARGUMENTS)
    assert served.statuses == [200, 500], served.log
    assert symptoms.THREADS_ERROR in served.log


def test_the_built_image_answers_it_with_the_prebuilt_kernel(docker, made, model):
    served = symptoms.serve_json_schema(docker, made, model, ARGUMENTS)
    assert served.statuses == [200, 200], served.log
    assert "LogitsBitmaskKernel" in served.launches and "attn_fwd" in served.launches


def test_the_agents_seal_serves_in_a_rebuilt_image(docker, base, made, model, tmp_path):
    file = round_trip.seal_with_agent(docker, made, "dcu", model, tmp_path, ARGUMENTS, WITH_A_CARD)
    round_trip.rebuild("dcu", tmp_path, REBUILT, "--base", base, *ARCHITECTURE)
    round_trip.add_seal(REBUILT, file, SEALED)

    mounts = broken_compilers(docker, SEALED, tmp_path)
    assert any("hipcc" in path for _, path in mounts) and any("lld" in path for _, path in mounts)
    env = {**WITH_A_CARD, "BUILDER_JIT": "deny", "STANDIN_LAUNCHES": "/tmp/launches"}
    with confined_start(docker, SEALED, model, None, mounts=mounts, env=env) as server:
        server.send(unseen_traffic(docker, server, model, seed=1))
        launches = server.service.execute(["sort", "-u", "/tmp/launches"]).stdout
    assert server.answered > 100 and not (server.compiled or server.refused)
    assert "LogitsBitmaskKernel" in launches and "attn_fwd" in launches
