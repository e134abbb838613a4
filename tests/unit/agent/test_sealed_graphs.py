"""A server gets the sealed graphs only if its start matches the seal, and the kernels always."""

import json
import sys
from pathlib import Path

import pytest
import yaml

from builder.agent.guard import caches, device
from builder.agent.guard.device import SIMULATED_CARD
from builder.agent.guard.model_fingerprint import fingerprint_model
from builder.seal.layer import cache_env
from tests.support.environments import wheel_python
from tests.support.sealing import VLLM, Sealable

TRACE = "torch_compile_cache/torch_aot_compile/key/rank_0_0/model"
INDUCTOR = "torch_compile_cache/torch_aot_compile/key/inductor_cache/graph"
LEFT_OUT = "builder: the sealed graphs are left out"
PINNED = ["--num-gpu-blocks-override", "77"]
# Reports what a vLLM would find in the places that its variables name.
LOOK = f"""
    import json, os, sys
    from pathlib import Path
    vllm, triton = Path(os.environ["VLLM_CACHE_ROOT"]), Path(os.environ["TRITON_CACHE_DIR"])
    files = {{"trace": vllm / {TRACE!r}, "inductor": vllm / {INDUCTOR!r}, "kernel": triton / "k"}}
    files["launcher"] = Path(os.environ["QUACK_CACHE_DIR"], "norm.o")
    print(json.dumps([[name for name, file in files.items() if file.exists()], sys.argv[2:]]))
"""
KERNELS = ["inductor", "kernel", "launcher"]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_weights(model, tensors, data=b"data"):
    header = json.dumps({name: {"dtype": dtype} for name, dtype in tensors.items()}).encode()
    write(model / "model.safetensors", len(header).to_bytes(8, "little") + header + data)


class SealedServer:
    """An environment that is sealed for a GPTQ model, a config file and an A800."""

    def __init__(self, root, python=Path(sys.executable), extra=(), host_features=(), **fields):
        self.python, self.model, self.config = Sealable(root, python), root / "m", root / "c.yaml"
        write(self.model / "config.json", b'{"layers": 2}')
        write_weights(self.model, {"up.qweight": "I32", "down.weight": "F16"})
        for name in (f"vllm/{TRACE}", f"vllm/{INDUCTOR}", "triton/k", "cute-dsl/quack/norm.o"):
            write(self.python.kernels / name, b"")
        self.arguments = [str(self.model), "--max-model-len", "64", *extra]
        sealed_on = {"cards": ["A800"], "cpu": "Xeon", "cpu_features": []}
        self.python.seal(
            model={"name": "tiny", **fingerprint_model(self.model), "weights": None},
            arguments=self.arguments,
            device={**sealed_on, "host_cpu_features": [*device.cpu_features(), *host_features]},
            **fields,
        )
        self.python.variables[SIMULATED_CARD] = "A800"

    def start(self, *more, **variables):
        """Returns the kinds of files that the server finds, and keeps its log and arguments."""
        ran = self.python.serve(LOOK, *self.arguments, *more, **variables)
        self.log = ran.stderr
        found, self.got = json.loads(ran.stdout)
        return found


@pytest.fixture
def server(tmp_path):
    return SealedServer(tmp_path)


def test_a_matching_start_gets_everything_in_silence(server):
    write_weights(server.model, {"down.weight": "F16", "up.qweight": "I32"}, b"fine-tuned")
    harmless = ["--port=9", "--gpu-memory-utilization", "0.5", "--seed", "3", "--api-key", "k"]
    assert server.start(*harmless, OMP_NUM_THREADS=2) == ["trace", *KERNELS]
    assert server.log == ""


def move_model(server):
    server.arguments = [
        str(server.model.rename(server.model.with_name("n"))),
        *server.arguments[1:],
    ]


CHANGES = {
    "another model: tiny. ": lambda s: write(s.model / "config.json", b'{"layers": 3}'),
    "another model: tiny": lambda s: write(s.model / "quantize_config.json", b'{"bits": 8}'),
    "other tensors": lambda s: write_weights(s.model, {"up.qweight": "I32", "down.qweight": "I32"}),
    "other tensors or dtypes": lambda s: (s.model / "model.safetensors").unlink(),
    "another model path": move_model,
    "--limit-mm-per-prompt was not set": lambda s: s.arguments.append("--limit-mm-per-prompt.a=0"),
    "VLLM_X was not set": lambda s: s.python.variables.update(VLLM_X="1"),
    "this host has H100": lambda s: s.python.variables.update({SIMULATED_CARD: "H100"}),
}


@pytest.mark.parametrize("words", CHANGES)
def test_another_start_keeps_the_kernels_and_loses_the_graphs(server, words):
    assert "trace" in server.start(), "an earlier start on the same volume"
    CHANGES[words](server)
    assert server.start() == KERNELS
    assert words in server.log and server.log.count(LEFT_OUT) == 1


def test_two_other_starts_do_not_share_their_graphs(server):
    trace = f"""
        import os, pathlib
        file = pathlib.Path(os.environ["VLLM_CACHE_ROOT"], {TRACE!r})
        file.parent.mkdir(parents=True), file.touch()
    """
    server.python.serve(trace, *server.arguments, "--dtype=half")
    assert "trace" in server.start("--dtype=half")
    assert "trace" not in server.start("--dtype=float")


def test_a_python_that_is_not_the_server_gets_no_graphs(server):
    assert json.loads(server.python.run(LOOK).stdout)[0] == KERNELS


def test_the_warm_up_of_a_further_card_adds_to_the_sealed_graphs(server):
    variables = {SIMULATED_CARD: "H100", "BUILDER_CACHED_MODULES": "/cached"}
    assert server.start(**variables) == ["trace", *KERNELS]


def test_a_changed_config_file_is_another_start(tmp_path):
    extra = ["--config", str(tmp_path / "c.yaml")]
    server = SealedServer(tmp_path, extra=extra, options={"--dtype": ["half"]})
    server.python.variables["PYTHONPATH"] = str(Path(yaml.__file__).parents[1])
    server.config.write_text("dtype: half\napi-key: secret\nport: 9")
    assert "trace" in server.start()
    (event,) = (event for event in server.python.logged() if event["event"] == "server")
    assert event["options"] == {"--dtype": ["half"]}
    server.config.write_text("dtype: float")
    assert "trace" not in server.start()
    assert "--dtype was half and is float" in server.log


def test_a_config_file_that_the_guard_cannot_parse_is_compared_as_a_whole(tmp_path):
    server = SealedServer(tmp_path, extra=["--config", str(tmp_path / "c.yaml")], options={})
    server.config.write_text("{")
    assert "trace" not in server.start()


def test_pinned_blocks_stay_only_in_the_start_that_they_were_measured_for(tmp_path):
    server = SealedServer(tmp_path, extra=PINNED, pinned=PINNED)
    server.start()
    assert server.got == server.arguments
    server.start("--gpu-memory-utilization=0.3")
    assert server.got == [*server.arguments[:-2], "--gpu-memory-utilization=0.3"]
    assert "`--num-gpu-blocks-override 77` is left out" in server.log


def test_host_code_is_left_out_on_a_cpu_that_cannot_run_it(tmp_path):
    server = SealedServer(tmp_path, host_features=["avx1024"])
    assert server.start() == ["trace", "inductor", "kernel"]
    assert "this CPU lacks avx1024, so 1 of its files are left out" in server.log


def test_a_cache_that_was_moved_is_named_and_left_alone(server, tmp_path):
    assert server.start("--dtype=half", VLLM_CACHE_ROOT=tmp_path / "own") == ["kernel", "launcher"]
    assert "VLLM_CACHE_ROOT points away" in server.log


def test_a_seal_does_not_choose_how_vllm_starts_its_processes():
    assert "VLLM_WORKER_MULTIPROC_METHOD" not in VLLM.quick_start | cache_env(VLLM)


@pytest.mark.parametrize(
    ("name", "on_a_real_card", "on_a_simulated_one"),
    [
        ("vllm/startup_plan/startup_plan_0.json", False, False),
        ("other-starts/0/vllm/graph", False, False),
        ("flashinfer/cached_ops/norm/norm.cuda.o", False, False),
        ("flashinfer/cached_ops/norm_sm80_cute_dsl/rmsnorm.o", True, True),
        ("vllm/torch_compile_cache/key/inductor_cache/cache/pad_mm", True, False),
        ("tilelang/0.1.12/autotuner/key/best_config.json", True, False),
        ("tilelang/0.1.12/kernels/key/executable.so", True, True),
        ("aiter/jit/build/module_moe/build/a.cu", False, False),
        ("aiter/jit/module_moe.so", True, True),
    ],
)
def test_which_files_a_seal_keeps(tmp_path, name, on_a_real_card, on_a_simulated_one):
    write(tmp_path / name, b"")
    kept = [any(caches.files_to_keep(tmp_path, simulated=value)) for value in (False, True)]
    assert kept == [on_a_real_card, on_a_simulated_one]


# Real uvicorn, with an application that answers like vLLM and tells whether it is listening yet.
APPLICATION = """
    import asyncio, json, os, socket, uvicorn

    async def application(scope, receive, send):
        if scope["type"] == "lifespan":
            await receive()
            return await send({"type": "lifespan.startup.complete"})
        body = json.loads((await receive())["body"])
        key = dict(scope["headers"])[b"authorization"].decode()
        print(scope["path"], len(body["prompt"]), key, server.started)
        if "BROKEN" in os.environ:
            raise RuntimeError("broken")
        await send({"type": "http.response.start", "status": 200})

    async def main():
        serving = asyncio.create_task(server.serve())
        while not (server.started or serving.done()):
            await asyncio.sleep(0.01)
        print("listening", server.started, flush=True)
        os._exit(0)

    server = uvicorn.Server(uvicorn.Config(application, port=0, log_level="error"))
    asyncio.run(main())
"""


@pytest.mark.slow
def test_a_server_that_tunes_on_a_request_gets_those_before_it_listens(tmp_path):
    server = SealedServer(tmp_path, wheel_python("uvicorn"), tunes_on_request=True)

    def start(*more, **variables):
        return server.python.serve(APPLICATION, *server.arguments, *more, **variables)

    tuned = start("--api-key", "k")
    requests = [f"/v1/completions {length} Bearer k False" for length in (8, 24, 100)]
    assert tuned.stdout.splitlines() == [*requests, "listening True"], tuned.stderr
    broken = start(BROKEN=1)
    assert broken.stdout.endswith("listening True\n") and "first request failed" in broken.stderr
    assert start("--dtype=half").stdout == "listening True\n"
