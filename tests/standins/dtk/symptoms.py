"""Provokes the two DCU failures in the stand-in, or in an image built on it."""

import json
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from builder.engine.mounts import bind_mount
from builder.engine.protocol import Container

THREADS_ERROR = "unsupported option '--threads'"
# The names follow in any order, as vLLM takes them from a set.
PLATFORMS_ERROR = "Only one platform plugin can be activated, but got: "

_WITH_A_CARD = {"STANDIN_CARD": "1", "HF_HUB_OFFLINE": "1", "VLLM_NO_USAGE_STATS": "1"}
_COMPILER = re.compile(r"\b(ninja|hipcc|nvcc|clang|gcc|[cg]\+\+)(\W|$)")


def guided_request(engine, image):
    """What guided_request.py saw, the compilers among its programs, and its log."""
    script = Path(__file__).with_name("guided_request.py").read_bytes()
    outcome = _in_a_shell(engine, image, "python3 -", stdin=script)
    assert outcome.stdout.strip().endswith("}"), outcome.stderr
    seen = json.loads(outcome.stdout.splitlines()[-1])
    compilers = [program for program in seen["programs"] if _COMPILER.search(program)]
    return {**seen, "compilers": compilers, "log": outcome.stderr}


def serve_with_cuda_layer(engine, image):
    """The log of `vllm serve` after the usual advice. With no model, it ends soon in any case."""
    serve = "vllm serve /model --disable-frontend-multiprocessing --host 127.0.0.1"
    outcome = _in_a_shell(engine, image, f"source /opt/dtk/cuda/env.sh; {serve}")
    return outcome.stdout + outcome.stderr


class Served(NamedTuple):
    statuses: list[int]
    launches: str
    """The names of the kernels that reached the HIP runtime."""
    log: str


def serve_json_schema(engine, image, model, arguments):
    """Starts vLLM on the serving stand-in, and sends a plain request and one with a schema."""
    script = Path(__file__).with_name("serve_and_ask.py").read_bytes()
    flags = ["--mount", bind_mount(model, "/model")]
    outcome = _in_a_shell(
        engine, image, f"python3 - {shlex.join(arguments)}", stdin=script, flags=flags
    )
    assert outcome.status == 0, outcome.stderr
    return Served(**json.loads(outcome.stdout), log=outcome.stderr)


def _in_a_shell(engine, image, line, **options):
    command = ["bash", "-c", f"source /opt/dtk/env.sh; {line}"]
    return engine.run(Container(image, command, env=_WITH_A_CARD, timeout=900, **options))
