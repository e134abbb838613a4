"""A seal that the agent made for a real model on the CPU, in an image that was built later."""

import shutil
import struct

import pytest

from builder.agent.sealing import seal_file
from tests.support import round_trip
from tests.support.audits import statuses
from tests.support.cli import builder
from tests.support.cpu_servers import DOCKER, given_or_built_image
from tests.support.engines import engine_of
from tests.support.real_models import real_model
from tests.support.sealed_start import broken_compilers, confined_start, unseen_traffic

MADE, REBUILT, SEALED = (f"localhost/builder-e2e-round-trip:{n}" for n in ("1", "2", "sealed"))
EPSILON, WRONG_EPSILON = struct.pack("<f", 1e-5), struct.pack("<f", 1e3)
"""The constant of SmolLM2's RMS norm, as it stands in a compiled kernel."""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return shutil.copytree(real_model(), tmp_path_factory.mktemp("models") / "smol")


@pytest.fixture(scope="module")
def file(model, tmp_path_factory):
    docker, directory = engine_of("docker"), tmp_path_factory.mktemp("seal")
    with given_or_built_image(MADE) as image:
        round_trip.rebuild("cpu", directory, REBUILT)
        yield round_trip.seal_with_agent(docker, image, "cpu", model, directory)
        for tag in filter(docker.inspect, (SEALED, REBUILT)):
            docker.remove(tag)


def verify_on_device(model):
    return builder("verify", SEALED, "--device", "--model", model, "--json", *DOCKER)


def test_it_serves_unseen_traffic_with_broken_compilers(docker, file, model, tmp_path):
    round_trip.add_seal(REBUILT, file, SEALED)
    # Inductor asks g++ for its version and its flags at every start, so g++ fails by its assembler.
    mounts = [m for m in broken_compilers(docker, SEALED, tmp_path) if "g++" not in m[1]]
    env = {"BUILDER_JIT": "deny"}
    with confined_start(docker, SEALED, model, None, mounts=mounts, env=env) as server:
        server.send(unseen_traffic(docker, server, model, seed=1))
    assert server.answered > 20 and not (server.compiled or server.refused)


def test_verify_passes_the_right_kernels(file, model):
    round_trip.add_seal(REBUILT, file, SEALED)
    ran = verify_on_device(model)
    assert ran.status == 0, ran.stdout + ran.stderr
    assert (statuses(ran)["proof"], statuses(ran)["answers"]) == ("passed", "passed")


def test_verify_catches_a_wrong_kernel(file, model, tmp_path):
    seal_file.extract_kernels(file, tmp_path / "kernels")
    norms = [kernel for kernel in tmp_path.rglob("*.so") if EPSILON in kernel.read_bytes()]
    assert norms
    for kernel in norms:
        kernel.write_bytes(kernel.read_bytes().replace(EPSILON, WRONG_EPSILON))
    wrong = tmp_path / "wrong.seal"
    seal_file.write_seal_file(wrong, seal_file.read_manifest(file), tmp_path / "kernels")
    round_trip.add_seal(REBUILT, wrong, SEALED)

    ran = verify_on_device(model)
    assert ran.status == 1 and "kernel-mismatch" in ran.ids, ran.stdout + ran.stderr
    assert (statuses(ran)["proof"], statuses(ran)["answers"]) == ("passed", "failed")
