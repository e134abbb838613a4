"""The shipped A800 target, built for real and tried with no card."""

import json
import subprocess

import pytest

from tests.support.cli import builder
from tests.support.engines import engine_of
from tests.support.environments import conda_environment
from tests.support.patching import REPOSITORY
from tests.support.projects import output_of
from tests.support.simulated_card import check_bookkeeping

TAG = "localhost/builder-e2e-a800:1"
FIRST_USE = """
import sys, torch
started = []
sys.addaudithook(lambda event, args: event == "subprocess.Popen" and started.append(args[1]))
import xgrammar.kernels.apply_token_bitmask_inplace_cuda
print(torch.ops.xgrammar.apply_token_bitmask_inplace_cuda.default)
assert not [c for c in started if any(tool in str(c) for tool in ("ninja", "nvcc", "c++"))], started
"""
TRITON_NEEDS = """
import os, subprocess, sysconfig
cache = os.path.expanduser("~/.triton")
os.makedirs(cache)
compile = ["gcc", "-shared", "-xc", "-", "-I", sysconfig.get_path("include"), "-o", cache + "/a.so"]
subprocess.run(compile, input=b"#include <Python.h>", check=True)
"""


@pytest.fixture(scope="module")
def receipt():
    docker = engine_of("docker")
    ran = builder("make", "--target", "cuda-a800", "--locked", "--engine", "docker", "--tag", TAG)
    assert ran.status == 0, ran.stderr + ran.stdout
    yield json.loads(docker.read_file(TAG, "/opt/builder/receipt.json"))
    docker.remove(TAG)


def as_stranger(docker, code):
    return output_of(docker, TAG, "python3", "-c", code, user="12345", read_only=True)


def test_the_op_registers_for_a_stranger_with_no_compiler(receipt, docker):
    assert "xgrammar.apply_token_bitmask_inplace_cuda" in as_stranger(docker, FIRST_USE)
    assert output_of(docker, TAG, "find", "/", "-xdev", "-name", "nvcc", "-type", "f") == ""


def test_vllms_guided_decoding_reaches_the_prebuilt_kernel(receipt, docker):
    script = (REPOSITORY / "tests/standins/gpu_on_cpu/guided_request.py").read_text()
    seen = json.loads(as_stranger(docker, script).splitlines()[-1])
    assert seen == {"calls": 2, "has_cuda_kernel": True}


def test_cuobjdump_finds_sm_80_in_the_prebuilt_file(receipt, docker, tmp_path):
    (prebuilt,) = receipt["prebuilt"]
    (tmp_path / "kernel.so").write_bytes(docker.read_file(TAG, prebuilt["file"]))
    cuobjdump = conda_environment("cuda-cuobjdump=12.8") / "bin/cuobjdump"
    listed = subprocess.check_output([cuobjdump, "--list-elf", tmp_path / "kernel.so"], text=True)
    assert "sm_80.cubin" in listed


def test_triton_has_what_it_needs_and_the_receipt_says_so(receipt, docker):
    as_stranger(docker, TRITON_NEEDS)
    (triton,) = (site for site in receipt["jit_sites"] if site["id"] == "triton")
    assert triton["ready"]


def test_the_simulated_cards_bookkeeping_gives_the_cpus_results(receipt, docker):
    check_bookkeeping(docker, TAG)
