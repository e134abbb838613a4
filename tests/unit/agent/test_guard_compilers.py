"""The guard's hooks on real Triton, compiling for sm_80, and on real torch and FlashInfer."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.environments import torch_python, wheel_python
from tests.support.sealing import STAND_IN, VLLM, Sealable
from tests.support.wheel_members import install_modules

pytestmark = pytest.mark.slow

KERNEL = """
    import sm80_kernels
    kernel = sm80_kernels.compile_for_sm80(block={})
    print(kernel.asm["cubin"][:4], ".target sm_80" in kernel.asm["ptx"])
"""
COMPILED = "b'\\x7fELF' True\n"
# The driver is a STAND-IN that names the card, and the timings are given. Nothing is launched.
TUNED = """
    import os
    from unittest.mock import Mock

    os.environ["TRITON_CACHE_AUTOTUNING"] = "0"  # A simulated seal keeps no winner either.
    import triton
    import triton.language as tl
    from triton.backends.compiler import GPUTarget

    a800 = GPUTarget("cuda", 80, 32)
    driver = Mock(get_current_device=lambda: 0, get_current_target=lambda: a800)
    triton.runtime.driver.set_active(driver)
    timings = []

    def measure(launch, quantiles):
        launch()
        return timings.pop(0)

    @triton.autotune([triton.Config({"BLOCK": n}) for n in (32, 64)], key=[], do_bench=measure)
    @triton.jit
    def count(size, BLOCK: tl.constexpr):
        tl.device_assert(size < BLOCK)

    def serve(seconds, sizes):
        timings.extend(seconds)
        for size in sizes:
            count.run(size, grid=(1,), warmup=True)
        print(count.best_config.kwargs["BLOCK"])
"""
C_MODULE = """
    from triton.runtime.build import compile_module_from_src
    print(compile_module_from_src('''
        #include <Python.h>
        static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{0}", 0, -1, 0}};
        PyMODINIT_FUNC PyInit_{0}(void) {{ return PyModule_Create(&definition); }}
    ''', "{0}").__name__)
"""
# FlashInfer's own cache logic. All around it is a STAND-IN: "ninja" only makes an empty library.
FLASHINFER = """
    import os, sys
    from pathlib import Path
    from unittest.mock import MagicMock

    env, cpp_ext, folder = MagicMock(), MagicMock(), Path(os.environ["FLASHINFER_WORKSPACE_BASE"])
    env.FLASHINFER_WORKSPACE_DIR = env.FLASHINFER_JIT_DIR = folder
    env.jit_library_name = lambda name: f"{{name}}.so"
    env.FLASHINFER_AOT_DIR = folder / "absent"
    env.get_aot_artifacts.return_value = ()
    cpp_ext.run_ninja = lambda to, *_: print("ninja") or (to / f"{{to.name}}.so").touch()
    sys.modules |= {{"flashinfer.jit.env": env, "flashinfer.jit.cpp_ext": cpp_ext}}
    for name in "tvm_ffi", "filelock", "flashinfer.compilation_context", "flashinfer.jit.utils":
        sys.modules[name] = MagicMock()

    from flashinfer.jit import core
    getattr(core, "JitSpecNvcc", core.JitSpec)("{0}", [], [], [], [], []).build_and_load()
"""


@pytest.fixture
def triton(tmp_path):
    environment = Sealable(tmp_path, wheel_python("triton==3.6.0"))
    environment.write("sm80_kernels.py", (STAND_IN / "sm80_kernels.py").read_text())
    return environment


def test_a_sealed_triton_kernel_is_found_and_another_follows_the_policy(triton):
    assert triton.run(KERNEL.format(64), BUILDER_JIT="allow").stdout == COMPILED
    kernels, programs = triton.compiles()
    assert kernels == ["the Triton kernel 'double_in_place'"]
    assert len(programs) == 1 and "sm_80" in programs[0], "`ptxas --version` is no compile"
    triton.seal()

    found = triton.run(KERNEL.format(64), BUILDER_JIT="deny")
    assert (found.stdout, found.stderr, triton.compiles()) == (COMPILED, "", ([], []))

    denied = triton.run(KERNEL.format(128), BUILDER_JIT="deny")
    assert denied.returncode and not denied.stdout
    assert "JitError: the Triton kernel 'double_in_place' was not prebuilt" in denied.stderr
    assert "builder seal" in denied.stderr

    by_default = triton.run(KERNEL.format(128))
    assert by_default.stdout == COMPILED
    assert by_default.stderr.count("builder: compiling the Triton kernel 'double_in_place'") == 1


def test_a_trial_passes_on_tritons_kernels_and_not_its_c_modules(triton):
    def compile_both():
        triton.run(KERNEL.format(64), BUILDER_JIT="allow")
        triton.run(C_MODULE.format("launcher"), BUILDER_JIT="allow")
        return triton.compiles()[0]

    assert len(compile_both()) == 2
    (triton.kernels / "modelinfos").mkdir()
    for name in "model.json", "other.txt":
        (triton.kernels / "modelinfos" / name).touch()
    archive = triton.kernels / "earlier.tar"
    request = {"archive": str(archive), "server": VLLM.model_dump()}
    triton.agent("seal", {"action": "pack", **request})
    for folder in "triton", "modelinfos":
        shutil.rmtree(triton.kernels / folder)

    for _ in range(2):  # The second finds every place taken.
        triton.agent("seal", {"action": "restore", **request})
    assert compile_both() == ["Triton's C module 'launcher'"]
    assert [file.name for file in (triton.kernels / "modelinfos").iterdir()] == ["model.json"]


def test_a_tuned_kernel_is_sealed_for_any_winner_and_any_first_request(triton):
    triton.write("tuned.py", TUNED)
    first = triton.run("import tuned; tuned.serve([1, 2], [3, 16])", BUILDER_JIT="allow")
    assert first.stdout == "32\n", first.stderr
    triton.seal()

    other = triton.run("import tuned; tuned.serve([2, 1], [16, 3])", BUILDER_JIT="deny")
    assert (other.stdout, triton.compiles()) == ("64\n", ([], [])), other.stderr


def test_tritons_c_modules_are_sealed_and_are_denied_with_no_compiler(triton):
    assert triton.run(C_MODULE.format("launcher")).stdout == "launcher\n"
    assert triton.compiles()[0] == ["Triton's C module 'launcher'"]
    triton.seal()
    assert triton.run(C_MODULE.format("launcher"), CC="absent").stdout == "launcher\n"
    assert "(no C compiler" in triton.run(C_MODULE.format("other"), CC="absent").stderr


def test_a_sealed_torch_extension_loads_with_no_ninja_or_compiler(tmp_path):
    environment = Sealable(tmp_path, torch_python())
    environment.write_kernels()
    environment.write(
        "kernels.py", (environment.modules / "kernels.py").read_text().split("load_inline(")[0]
    )
    use = "import kernels; print(kernels.first.answer(), kernels.second.answer())"
    assert environment.run(use).stdout == "41 42\n"
    environment.seal()
    assert not list(environment.state.rglob("build.ninja"))
    again = environment.run(use, PATH="", BUILDER_JIT="deny")
    assert (again.stdout, environment.compiles()) == ("41 42\n", ([], [])), again.stderr


@pytest.mark.parametrize("version", ["0.6.4", "0.7.6.post1"])
def test_a_sealed_flashinfer_module_is_not_given_to_ninja_again(tmp_path, version):
    environment = Sealable(tmp_path, Path(sys.executable))
    install_modules(environment, "flashinfer-python", version, "flashinfer.jit.core")
    first = environment.run(FLASHINFER.format("sampling"), BUILDER_JIT="allow")
    assert first.stdout == "ninja\n", first.stderr
    assert environment.compiles()[0] == ["the FlashInfer module 'sampling'"]
    environment.seal()

    again = environment.run(FLASHINFER.format("sampling"), BUILDER_JIT="deny")
    assert (again.returncode, again.stdout) == (0, ""), again.stderr
    other = environment.run(FLASHINFER.format("norm"), BUILDER_JIT="deny")
    assert "JitError: the FlashInfer module 'norm' was not prebuilt" in other.stderr


def test_a_module_from_the_build_cache_needs_no_ninja(tmp_path):
    environment = Sealable(tmp_path, Path(sys.executable))
    install_modules(environment, "flashinfer-python", "0.6.4", "flashinfer.jit.core")
    cached = tmp_path / "cached/flashinfer/sampling/sampling.so"
    cached.parent.mkdir(parents=True)
    cached.touch()
    settings = {"BUILDER_JIT": "allow", "BUILDER_CACHED_MODULES": str(tmp_path / "cached")}
    found = environment.run(FLASHINFER.format("sampling"), **settings)
    assert (found.returncode, found.stdout) == (0, ""), found.stderr
    assert environment.compiles()[0] == ["the FlashInfer module 'sampling', from the build cache"]
    assert environment.run(FLASHINFER.format("norm"), **settings).stdout == "ninja\n"
