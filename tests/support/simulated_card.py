"""The simulated card's library, compiled on this machine, and NVIDIA's own headers and ptxas."""

import hashlib
import json
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

from builder.engine.protocol import Container
from builder.files import files_below
from builder.locations import SearchPath
from builder.profiles.card import load_card
from builder.progress import Progress
from builder.serve import simulation_library
from builder.serve.simulation_mount import card_variables, mount_simulation
from tests.support.environments import _cached, wheel

_WHEELS = {
    12: ("nvidia-cuda-runtime-cu12==12.8.90", "nvidia-cuda-nvcc-cu12==12.8.93"),
    13: ("nvidia-cuda-runtime==13.0.96", "nvidia-cuda-crt==13.0.88"),
}
SCHEMA = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}, "colour": {"enum": ["red", "blue"]}},
    "required": ["ok", "colour"],
    "additionalProperties": False,
}
JSON_PROMPT = "JSON:"
_ASK_FOR_JSON = """
import json, sys, urllib.request
from concurrent.futures import ThreadPoolExecutor

def complete(settings):
    body = {"model": sys.argv[1], "prompt": sys.argv[4], "max_tokens": 60, "temperature": 0}
    body.update(settings)
    headers, url = {"Content-Type": "application/json"}, "http://127.0.0.1:8000/v1/completions"
    answer = urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
    return json.load(answer)["choices"][0]["text"]

shape = {"type": "json_schema", "json_schema": {"name": "a", "schema": json.loads(sys.argv[2])}}
requests = [{"ignore_eos": True}] * int(sys.argv[3]) + [{"response_format": shape}]
print(list(ThreadPoolExecutor(len(requests)).map(complete, requests))[-1])
"""


def library_folder():
    sources = files_below(simulation_library.SOURCES).values()
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()
    with _cached("simulated-card", digest) as (folder, ready):
        if not ready:
            folder.mkdir(exist_ok=True)
            script = simulation_library.SOURCES / "build.sh"
            subprocess.run(["sh", script, folder / "built"], check=True)
            simulation_library.install((folder / "built").read_bytes(), folder)
    return folder


def card_environment(card="a800-sxm4-80gb", count=1):
    variables = card_variables(load_card(card, SearchPath.default()), count)
    return {**variables, "LD_LIBRARY_PATH": str(library_folder())}


def toolkit(major):
    """The unpacked wheels of a CUDA release."""
    with _cached("cuda-headers", *_WHEELS[major]) as (folder, ready):
        if not ready:
            for requirement in _WHEELS[major]:
                with zipfile.ZipFile(wheel(requirement)) as archive:
                    archive.extractall(folder, [n for n in archive.namelist() if "/nvvm/" not in n])
            for program in folder.glob("nvidia/*/bin/*"):
                program.chmod(0o755)
    return folder


def include_flags(major):
    return [f"-I{folder}" for folder in toolkit(major).glob("nvidia/*/include")]


def run_on_card(engine, image, command, **variables):
    """Run a command in the image, on a simulated A800, with this repository at /repository."""
    card = load_card("a800-sxm4-80gb", SearchPath.default())
    access = mount_simulation(engine, engine.existing(image), card, 1, Progress())
    mounts = (*access.mounts, (str(Path(__file__).parents[2]), "/repository"))
    access = replace(access, mounts=mounts, env=access.env | variables)
    flags = [*access.flags(engine.name), "--workdir=/repository"]
    return engine.run(Container(image, command, user="0", flags=flags, timeout=3600))


def check_bookkeeping(engine, image):
    """Compare the card's bookkeeping with the CPU, for the image's torch and Triton."""
    command = ["python3", "-m", "unittest", "operations", "kernels"]
    variables = {"BUILDER_JIT": "allow", "BUILDER_JIT_LOG": "/tmp/events.jsonl"}
    place = "/repository/tests/standins/on_simulated_card"
    outcome = run_on_card(engine, image, command, PYTHONPATH=place, **variables)
    assert outcome.status == 0, outcome.stderr


def greedy_json(server, among=0, prompt=JSON_PROMPT):
    """Return the answer to a request for SCHEMA, sent together with `among` plain requests."""
    arguments = [server.models[0].id, json.dumps(SCHEMA), str(among), prompt]
    outcome = server.service.execute(["python3", "-c", _ASK_FOR_JSON, *arguments])
    assert outcome.status == 0, outcome.stderr
    return json.loads(outcome.stdout)
