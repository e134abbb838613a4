"""Real vLLM on a simulated A800: the sealed image serves wherever the unsealed one does.

BUILDER_TEST_UNSEALED may name an image of a CUDA target that is built already.
"""

import os
from typing import NamedTuple

import pytest

from builder.agent.traffic.batches import Batch, Request
from builder.locations import SearchPath
from builder.profiles.card import load_card
from tests.support.cli import builder
from tests.support.engines import engine_of
from tests.support.models import edit_json, safetensors_bytes
from tests.support.projects import output_of
from tests.support.published_models import weightless
from tests.support.sealed_start import confined_start

CARD = "a800-sxm4-80gb"
UNSEALED = os.environ.get("BUILDER_TEST_UNSEALED", "localhost/builder-e2e-never-worse:unsealed")
SEALED = "localhost/builder-e2e-never-worse:sealed"
# Small limits keep the sweep and the capture short. From 8 sequences on, a slow kernel compiles.
ARGUMENTS = ["--max-model-len=256", "--max-num-batched-tokens=256", "--max-num-seqs=7"]
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128, "desc_act": False, "sym": True}
ATTENTION = [f"self_attn.{name}_proj" for name in "qkvo"]
MLP = [f"mlp.{name}_proj" for name in ("gate", "up", "down")]
LOADED = "Directly load AOT compilation"
LEFT_OUT = "builder: the sealed graphs are left out"
# torch calls NVML by this name, and vLLM by another.
NO_NVML_COUNT = (
    "import ctypes; ctypes.CDLL.__getitem__ = lambda library, name, find=ctypes.CDLL.__getitem__: "
    "find(library, 'absent' if name == 'nvmlInit' else name)\n"
)
FREE_ARGUMENTS = (
    *("--gpu-memory-utilization=0.5", "--seed=3", "--served-model-name=other", "--root-path=/a"),
    *("--enable-auto-tool-choice", "--tool-call-parser=hermes", "--enable-log-requests"),
    *("--disable-fastapi-docs", "--enable-prompt-tokens-details", "--enable-request-id-headers"),
    *("--enable-force-include-usage", "--enable-server-load-tracking"),
)


class Change(NamedTuple):
    matches: bool = False
    arguments: tuple = ()
    env: tuple = ()
    layers: int = 1
    quantised: tuple = (*ATTENTION, *MLP)
    path: str | None = None
    pth: str | None = None


CHANGES = {
    "free-arguments": Change(matches=True, arguments=FREE_ARGUMENTS),
    "omp-threads": Change(matches=True, env=(("OMP_NUM_THREADS", "2"),)),
    "no-nvml-count": Change(matches=True, pth=NO_NVML_COUNT),
    "gptq-headers": Change(quantised=tuple(ATTENTION)),
    "other-arguments": Change(arguments=("--max-model-len=128",)),
    "no-pictures": Change(arguments=('--limit-mm-per-prompt={"image": 0, "video": 0}',)),
    "other-model": Change(layers=2),
    "other-path": Change(path="/elsewhere"),
}


def write_model(directory, change):
    """Writes a small Qwen2-VL whose GPTQ layers are named only by its weights' headers."""
    weightless("Qwen2-VL-7B", directory, change.layers)
    edit_json(
        directory / "config.json",
        quantization_config=GPTQ,
        hidden_size=512,
        intermediate_size=1024,
        num_attention_heads=4,
        vocab_size=49280,
        vision_config={"depth": 1, "embed_dim": 1280, "hidden_size": 512, "num_heads": 16},
    )
    edit_json(directory / "preprocessor_config.json", max_pixels=28 * 28 * 64)
    header = {}
    for layer in range(change.layers):
        for name in (*ATTENTION, *MLP):
            suffix, dtype = ("qweight", "I32") if name in change.quantised else ("weight", "F32")
            offsets = [4 * len(header), 4 * len(header) + 4]
            tensor = {"dtype": dtype, "shape": [1], "data_offsets": offsets}
            header[f"model.layers.{layer}.{name}.{suffix}"] = tensor
    content = safetensors_bytes(header, bytes(4 * len(header)))
    (directory / "model.safetensors").write_bytes(content)
    return directory


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    docker, is_ours = engine_of("docker"), "BUILDER_TEST_UNSEALED" not in os.environ
    if is_ours:
        flags = ["--target", "cuda-a800", "--locked", "--engine", "docker", "--tag", UNSEALED]
        made = builder("make", *flags)
        assert made.status == 0, made.stderr
    model = write_model(tmp_path_factory.mktemp("models") / "vl", Change())
    flags = ["--model", model, "--simulate", CARD, "--engine", "docker", "--tag", SEALED]
    ran = builder("seal", UNSEALED, *flags, "--", *ARGUMENTS)
    assert ran.status == 0, ran.stderr + ran.stdout
    yield
    docker.remove(SEALED)
    if is_ours:
        docker.remove(UNSEALED)


def serve(docker, image, change, directory):
    """Starts `image` with the change, checks one answer, and returns the server and its log."""
    model = write_model(directory / image.rpartition(":")[2] / "vl", change)
    arguments, mounts = list(change.arguments), []
    if image == UNSEALED:
        arguments = [*ARGUMENTS, *arguments]
    if change.pth:
        code = "import site; print(site.getsitepackages()[0])"
        site = output_of(docker, image, "python3", "-c", code).strip()
        (directory / "change.pth").write_text(change.pth)
        mounts.append((str(directory / "change.pth"), f"{site}/change.pth"))
    card = load_card(CARD, SearchPath.default())
    request = Request("/v1/completions", {"prompt": "Hello there", "max_tokens": 3})
    start = confined_start(docker, image, model, card, arguments, mounts, change.env, change.path)
    with start as server:
        server.send([Batch("a completion", (request,))])
        assert server.answered == 1
        return server, server.service.log()


@pytest.mark.parametrize("name", CHANGES)
def test_the_unsealed_image_serves(docker, images, name, tmp_path):
    serve(docker, UNSEALED, CHANGES[name], tmp_path)


@pytest.mark.parametrize("name", CHANGES)
def test_the_sealed_image_serves_too(docker, images, name, tmp_path):
    change = CHANGES[name]
    server, log = serve(docker, SEALED, change, tmp_path)
    assert (LOADED in log, log.count(LEFT_OUT)) == (change.matches, int(not change.matches)), log
    if change.matches:
        assert server.kernels == []
    assert not [kernel for kernel in server.kernels if "cuda_utils" in kernel]
