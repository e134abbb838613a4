"""The `cpu` target: real vLLM, built from source, sealed and asked with the `openai` client."""

import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
import requests

from builder.agent.traffic import kinds
from builder.engine.protocol import Build
from builder.engine.service import started
from builder.serve.servable import prepare
from scripts.demo import ask_for_a_person
from tests.support.cli import builder
from tests.support.cpu_servers import DOCKER, built_image, running
from tests.support.engines import engine_of
from tests.support.real_models import SMOL_LM, SMOL_VLM, real_model
from tests.support.sealing import STAND_IN

TAG = "localhost/builder-e2e-cpu:1"
# As the assembler is linked to from several places, the file itself is overwritten.
NO_ASSEMBLER = 'RUN cat /bin/false > /usr/bin/as && ! echo "int a;" | g++ -xc++ -c - -o /tmp/a.o'


@pytest.fixture(scope="module")
def image():
    with built_image(TAG):
        yield TAG


@pytest.fixture(scope="module")
def sealed(image):
    tools = ("--enable-auto-tool-choice", "--tool-call-parser=hermes")
    with sealing(image, f"{TAG}-sealed", *tools) as report:
        yield report


@contextmanager
def sealing(image, tag, *arguments, model=SMOL_LM):
    flags = ["--model", real_model(model), "--tag", tag, "--json", *DOCKER]
    ran = builder("seal", image, *flags, "--", *arguments)
    assert ran.status == 0, ran.stderr + ran.stdout
    try:
        yield ran.json
    finally:
        engine_of("docker").remove(tag)


@contextmanager
def derived(parent, folder, instruction):
    docker, tag = engine_of("docker"), f"{parent}-derived"
    (folder / "Dockerfile").write_text(f"FROM {parent}\n{instruction}\n")
    build = Build(folder, folder / "log", docker.platform, offline=True)
    docker.tag(docker.build(build, lambda step: None).id, tag)
    try:
        yield tag
    finally:
        docker.remove(tag)


def complete(url, **settings):
    body = {"model": "/model", "prompt": "The capital of France is", "max_tokens": 4, **settings}
    key = {"Authorization": "Bearer unused"}
    return requests.post(f"{url}/v1/completions", json=body, headers=key, proxies={"http": ""})


def test_the_seal_is_small_and_names_its_kernels(sealed):
    assert any("the Inductor kernel 'cpp_fused" in kernel for kernel in sealed["kernels"])
    assert sealed["findings"] == []
    assert sealed["layer_bytes"] < 100e6, "the weights alone are 269 MB"


def test_the_sealed_image_serves_with_no_assembler(sealed, tmp_path):
    with (
        derived(sealed["image"], tmp_path, NO_ASSEMBLER) as broken,
        running(broken, real_model(), "--env=VLLM_API_KEY=unused") as (url, server),
    ):
        assert ask_for_a_person(url, stream=False) == ask_for_a_person(url, stream=True)
        assert "Paris" in complete(url, temperature=0).json()["choices"][0]["text"]
        assert complete(url, temperature=0.7).ok and complete(url, logprobs=2).ok
        assert "builder:" not in server.log()
        assert "Directly load AOT compilation" in server.log(), "the model was traced again"


def test_other_arguments_are_reported_before_vllm_is_imported(sealed):
    docker = engine_of("docker")
    servable = prepare(docker, sealed["image"], real_model(), ["--dtype", "bfloat16"])
    flags = ["--network=none", *servable.access.flags("docker")]
    with started(docker, flags, sealed["image"], servable.command.words) as server:
        while not (log := server.log()):
            assert server.is_running()
            time.sleep(0.2)
    assert log.startswith("builder: this image was sealed for other arguments: --dtype was float32")


def test_an_inductor_miss_is_named_and_follows_the_policy(sealed):
    code = "import torch; print(torch.compile(lambda x: x.sin() + 1)(torch.zeros(64)).sum())"

    def start(*flags):
        command = [*engine_of("docker").command, "run", "--rm", "--network=none", *flags]
        command += ["--entrypoint=python3", sealed["image"], "-c", code]
        return subprocess.run(command, capture_output=True, text=True)

    assert "was not prebuilt, and BUILDER_JIT=deny" in start("--env=BUILDER_JIT=deny").stderr
    warned = start()
    assert warned.stdout == "tensor(64.)\n"
    assert "builder: compiling the Inductor kernel 'cpp_fused_add_sin_0'" in warned.stderr


def test_real_triton_kernels_for_sm_80_go_through_a_whole_seal(image, tmp_path):
    """The server is a stand-in here, as vLLM on a CPU uses no Triton."""
    shutil.copytree(STAND_IN, tmp_path / "server")
    with (
        derived(image, tmp_path, "COPY server/ /opt/venv/bin/") as with_triton,
        sealing(with_triton, f"{TAG}-triton", "--triton", "--late") as report,
    ):
        assert set(report["kernels"]) == {"the Triton kernel 'double_in_place'"}
        assert (len(report["kernels"]), report["proofs"]) == (4, 2)
        with running(report["image"], real_model()) as (url, server):
            assert complete(url, seed=1).ok and "builder:" not in server.log()
            assert complete(url, kernel="new").ok
            assert "builder: compiling the Triton kernel 'double_in_place'" in server.log()


def test_a_vision_model_is_sealed_with_a_picture_among_its_requests(image):
    arguments = ("--max-model-len=2048", "--enforce-eager", "--skip-mm-profiling")
    with sealing(image, f"{TAG}-vision", *arguments, model=SMOL_VLM) as report:
        assert "warm-up-refused" not in str(report["findings"])
        text_only = kinds.warm_up_batches(kinds.Features(2048))
        count = sum(len(batch.requests) for batch in text_only) + 1
        assert report["checks"][0]["reason"].startswith(f"{count} requests")
