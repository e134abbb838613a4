"""The sites that compile inside the process or beside their package, on their real code."""

import sys
from pathlib import Path

import pytest

from builder.agent import jit_sites
from builder.agent.guard import caches, compile_log, seal
from tests.support.environments import wheel_python
from tests.support.sealing import Sealable
from tests.support.wheel_members import install_modules

# AITER's own core.py. What it imports from beside itself is a STAND-IN, and nothing is compiled.
AITER = """
    import sys
    from unittest.mock import MagicMock
    for name in "chip_info", "cpp_extension", "file_baton", "torch_guard":
        sys.modules[name] = MagicMock()
    sys.modules["torch_guard"].torch_compile_guard = lambda **_: lambda function: function
    from aiter.jit import core
"""
NVRTC = """
    from cuda.bindings import nvrtc
    _, program = nvrtc.nvrtcCreateProgram(b"__global__ void k() {}", b"k.cu", 0, [], [])
    print(int(nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_80"])[0]))
"""
TRITON_MODULE = """
    from triton.runtime.build import compile_module_from_src
    print(compile_module_from_src('''
        #include <Python.h>
        static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "utils", 0, -1, 0}};
        PyMODINIT_FUNC PyInit_utils(void) {{ return PyModule_Create(&definition); }}
    ''', "utils", library_dirs=["{}"]).__name__)
"""


def test_the_new_sites_are_listed_and_a_server_is_not():
    packages = {"tilelang", "nvidia-cuda-nvrtc-cu12", "amd-aiter", "vllm"}
    assert [site["id"] for site in jit_sites.remaining(packages)] == ["tilelang", "nvrtc", "aiter"]


def test_a_new_file_of_an_unhooked_compiler_is_logged_once(tmp_path, monkeypatch):
    monkeypatch.setenv(seal.VARIABLE, str(tmp_path / "kernels"))
    monkeypatch.setenv(compile_log.VARIABLE, str(tmp_path / "log"))
    for name in ("kernels/nvrtc/new", "kernels/nvrtc/old", f"{seal.STORED_KERNELS}/nvrtc/old"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    caches.log_unhooked_compiles(str(tmp_path), ())
    caches.log_unhooked_compiles(str(tmp_path), ["the kernel in nvrtc/new"])
    logged = (tmp_path / "log").read_text()
    assert logged == '{"event": "kernel", "name": "the kernel in nvrtc/new"}\n'


@pytest.mark.slow
def test_aiter_still_finds_its_shipped_modules_and_another_follows_the_policy(tmp_path):
    python = Sealable(tmp_path, Path(sys.executable))
    install_modules(python, "amd-aiter", "0.1.7.post2.dev18", "aiter.jit.core")
    python.write("aiter/__init__.py", "")
    python.write("aiter/jit/module_shipped.so", "no library")
    found = python.run(AITER + "    core.get_module_custom_op('module_shipped')")
    assert "ImportError: " in found.stderr and "module_shipped.so" in found.stderr, "it is loaded"
    assert list(caches.files_to_keep(python.kernels, simulated=False)) == []

    denied = python.run(
        AITER + "    core.build_module('module_moe', *[[]] * 10)", BUILDER_JIT="deny"
    )
    assert "JitError: the AITER module 'module_moe' was not prebuilt" in denied.stderr


@pytest.mark.heavy
def test_an_nvrtc_program_follows_the_policy(tmp_path):
    base = wheel_python("cuda-bindings==12.9.4", "nvidia-cuda-nvrtc-cu12")
    python = Sealable(tmp_path, base)
    (libraries,) = base.parents[1].glob("lib/*/site-packages/nvidia/cuda_nvrtc/lib")
    python.variables["LD_LIBRARY_PATH"] = str(libraries)
    assert python.run(NVRTC).stdout == "0\n"
    assert python.compiles()[0] == ["an NVRTC program of __main__"]
    assert "JitError: an NVRTC program" in python.run(NVRTC, BUILDER_JIT="deny").stderr


@pytest.mark.heavy
def test_a_sealed_triton_module_is_found_with_libcuda_in_another_directory(tmp_path):
    python = Sealable(tmp_path, wheel_python("triton==3.8.0"))
    assert python.run(TRITON_MODULE.format("/simulated")).stdout == "utils\n"
    python.seal()
    moved = python.run(TRITON_MODULE.format("/usr/lib64"), BUILDER_JIT="deny")
    assert moved.stdout == "utils\n", moved.stderr
