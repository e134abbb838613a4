"""The gate's guided request on the real vLLM 0.7.2, with real xgrammar releases."""

import subprocess
import sys

import pytest

from tests.standins.dtk.build import HERE
from tests.support.audits import Venv
from tests.support.releases import install_release


def install(env, *arguments):
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*command, "--python", env.python, *arguments], check=True)


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    """Torch is a CPU build, and vLLM has none of its compiled libraries."""
    made = Venv.with_real_torch(tmp_path_factory.mktemp("vllm"))
    lines = (HERE / "packages/requirements.txt").read_text().splitlines()
    install(made, *(line for line in lines if not line.startswith(("#", "vllm=="))))
    install_release("vllm", "0.7.2", made.folder)
    return made


def ask(env, xgrammar):
    install(env, f"xgrammar=={xgrammar}", "triton==3.1.0")
    return env.check("guided-json")["guided-json"]


def test_it_passes_with_the_xgrammar_of_its_time(env):
    check = ask(env, "0.1.11")
    assert (check["faults"], check["skipped"]) == ([], False), check["reason"]


def test_it_fails_with_an_xgrammar_that_dropped_its_binding(env):
    (fault,) = ask(env, "0.1.17")["faults"]
    assert (fault["id"], fault["ours"]) == ("guided-json-broken", True)
    assert "xgrammar 0.1.17" in fault["message"] and "from_huggingface" in fault["message"]
