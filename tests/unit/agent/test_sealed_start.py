"""What a sealed image does at each start, tried on the stored seal of format 1."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from builder.agent.guard import device, seal
from builder.agent.guard.comparison import describe_start, find_differences
from builder.agent.guard.server import StoredProfile
from tests.support.sealing import SAMPLE, VLLM, Sealable

RECORD = json.loads(SAMPLE.read_text())
server = StoredProfile(VLLM.model_dump())
SEALED = ["--dtype", "float32", "--max-model-len", "1024"]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def host(tmp_path):
    """The machine and the model of the stored seal."""
    write(tmp_path / "proc/cpuinfo", "model name\t: Other\nflags\t\t: fpu fma avx2 hypervisor\n")
    for slot in ("0000:01:00.0", "0000:02:00.0"):
        card = "Model: \t\t NVIDIA A800-SXM4-80GB\nIRQ: 1\n"
        write(tmp_path / "proc/driver/nvidia/gpus" / slot / "information", card)
    write(tmp_path / "model/config.json", '{\n "layers": 2,\n "hidden_size": 8\n}')
    write(tmp_path / "model/model.safetensors", "weights")
    return tmp_path


def said(host, arguments=SEALED):
    model = str(host / "model")
    record = RECORD | {"arguments": [model, *RECORD["arguments"][1:]]}
    start = describe_start(server, record, [model, *arguments], str(host))
    return "\n".join(map(str, find_differences(server, record, start)))


@pytest.mark.parametrize(
    "arguments",
    [
        SEALED,
        ["--max_model_len=1024", "--dtype", "half", "--dtype=float32"],
        [*SEALED, "--host", "::", "--port=9", "--api-key", "k", "--served-model-name", "a", "b"],
        [*SEALED, "--enable-auto-tool-choice", "--tool-call-parser", "hermes"],
    ],
)
def test_the_same_use_is_no_difference(host, arguments):
    assert said(host, arguments) == ""


def test_other_arguments_are_named(host):
    text = said(host, ["--dtype", "half", "--enforce-eager"])
    assert "--dtype was float32 and is half" in text
    assert "--enforce-eager was not set and is set" in text
    assert "--max-model-len was 1024 and is not set" in text


def test_only_a_variable_that_kernels_depend_on_is_named(host, monkeypatch):
    for name in ("VLLM_API_KEY", "VLLM_LOGGING_LEVEL", "VLLM_PORT_8000_TCP", "TZ"):
        monkeypatch.setenv(name, "hidden")
    assert said(host) == ""
    monkeypatch.setenv("VLLM_USE_AOT_COMPILE", "0")
    assert said(host).startswith("other variables: VLLM_USE_AOT_COMPILE was not set and is 0. ")


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("model/config.json", '{"layers": 3}', "another model: tiny. To serve"),
        ("model/config.json", "{", "another model: tiny. To serve"),
        ("model/model.safetensors", "WEIGHTS", "the kernels should fit"),
        ("proc/driver/nvidia/gpus/0000:02:00.0/information", "Model: NVIDIA L4", "NVIDIA L4"),
        ("proc/cpuinfo", "flags : avx2", "lacks fma"),
        ("proc/cpuinfo", "flags : avx2 fma avx512f", "has more features"),
    ],
)
def test_another_model_or_device_is_named(host, file, content, words):
    write(host / file, content)
    assert words in said(host)


def test_a_dcu_is_known_by_its_architecture(tmp_path):
    nodes = tmp_path / "sys/class/kfd/kfd/topology/nodes"
    write(nodes / "0/properties", "simd_count 0\ngfx_target_version 0\n")
    write(nodes / "1/properties", "simd_count 480\ngfx_target_version 90208\n")
    assert device.cards(str(tmp_path)) == ["gfx_target_version 90208"]


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("python3 /opt/venv/bin/vllm serve /model -tp 2", ["/model", "-tp", "2"]),
        ("python3 -u -m vllm.entrypoints.openai.api_server --model /m", ["--model", "/m"]),
        ("python3 /opt/venv/bin/vllm chat", None),
        ("python3 -c pass", None),
    ],
)
def test_only_a_server_is_compared(line, arguments):
    assert server.arguments_of(line.split()) == arguments


@pytest.fixture
def sealed(tmp_path):
    environment = Sealable(tmp_path, Path(sys.executable))
    write(environment.kernels / "triton/kernel", "code")
    write(environment.kernels / "triton/locks/kernel.lock", "")
    environment.seal()
    return environment


def edit_record(environment, **changes):
    path = environment.state / seal.RECORD
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_caches_are_seeded_once_for_each_seal_by_pythons_that_start_together(sealed):
    read = f"assert open({str(sealed.kernels / 'triton/kernel')!r}).read() == 'code'"
    starts = [subprocess.Popen([sealed.python, "-c", read], env=sealed.variables) for _ in range(4)]
    assert [start.wait() for start in starts] == [0] * 4
    assert not list(sealed.kernels.rglob("*.lock"))

    write(sealed.kernels / "triton/kernel", "newer")
    assert sealed.run(read).returncode == 1
    edit_record(sealed, id="another seal on the same volume")
    assert sealed.run(read).returncode == 0


def test_kernels_for_instructions_that_this_cpu_lacks_are_left_out(sealed):
    edit_record(sealed, device={**RECORD["device"], "cpu_features": ["avx1024"]})
    assert sealed.run("").stderr == ""
    assert not sealed.kernels.exists()


def test_a_newer_seal_or_an_unwritable_folder_costs_one_line(sealed):
    done = sealed.run("print('alive')", BUILDER_KERNELS="/proc/kernels")
    assert done.stdout == "alive\n" and "--tmpfs /tmp:exec" in done.stderr
    assert "Traceback" not in done.stderr
    edit_record(sealed, schema=2)
    assert "the seal has format 2" in sealed.run("").stderr


def test_an_api_key_does_not_change_the_key_of_vllms_cache(sealed):
    sealed.write("vllm/envs.py", "def compile_factors(): return {'VLLM_API_KEY': 1, 'VLLM_X': 2}")
    code = "from vllm import envs; print(*envs.compile_factors())"
    assert sealed.run(code).stdout == "VLLM_X\n"
    assert sealed.run(code, BUILDER_KERNELS="").stdout == "VLLM_API_KEY VLLM_X\n"


def test_a_variable_is_either_out_of_vllms_key_or_named(sealed, host, monkeypatch):
    """vLLM 0.17 hashes these, the second and third by way of HOME and XDG_CACHE_HOME."""
    hashed = ["CUDA_HOME", "VLLM_CONFIG_ROOT", "VLLM_XLA_CACHE_PATH", "K_SCALE_CONSTANT"]
    sealed.write("vllm/envs.py", f"def compile_factors(): return dict.fromkeys({hashed})")
    assert sealed.run("import vllm.envs as e; print(*e.compile_factors())").stdout.split() == [
        "K_SCALE_CONSTANT"
    ]
    for name in (*hashed, "VLLM_WORKER_MULTIPROC_METHOD"):
        monkeypatch.setenv(name, "1")
    assert said(host).startswith("other variables: K_SCALE_CONSTANT was not set and is 1. ")
