"""The gate's guided request on the DTK stand-in's real vLLM 0.7.2, with real xgrammar releases."""

import subprocess
import sys

import pytest

from builder.verify.expectation import describe_profiles
from builder.verify.inside import Checker
from tests.standins.dtk.build import standin
from tests.support.patching import SHIPPED_ONLY
from tests.support.projects import output_of

INSTALL = ("pip", "install", "--quiet", "--no-deps", "--link-mode=copy", "--python-version=3.10")


@pytest.fixture(scope="module")
def ask(docker):
    """Run the check in the stand-in, with the packages of a directory ahead of its own."""
    with standin(docker) as base:
        script = "source /opt/dtk/env.sh >/dev/null; echo $LD_LIBRARY_PATH"
        libraries = output_of(docker, base, "bash", "-c", script).strip()
        variables = {"LD_LIBRARY_PATH": libraries, "PYTHONPATH": "/mnt/site"}
        checker = Checker(docker, docker.inspect(base), env=variables)
        request = {**describe_profiles(SHIPPED_ONLY), "only": ["guided-json"]}
        yield lambda site: checker.call(request, flags=[f"--volume={site}:/mnt/site"]).checks[0]


def test_vllm_0_7_2_passes_with_its_own_xgrammar(ask, tmp_path):
    check = ask(tmp_path)
    assert (check.faults, check.skipped) == ((), False), check.reason


def test_vllm_0_7_2_fails_with_an_xgrammar_that_dropped_its_binding(ask, tmp_path):
    install = [sys.executable, "-m", "uv", *INSTALL, "--target", tmp_path, "xgrammar==0.1.17"]
    subprocess.run(install, check=True)
    (fault,) = ask(tmp_path).faults
    assert (fault.id, fault.ours) == ("guided-json-broken", True)
    assert "xgrammar 0.1.17" in fault.message and "from_huggingface" in fault.message
