"""BUILDER_JIT=deny stops a compiler however Python starts it, in any image."""

import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builder.agent.guard import installation, programs
from tests.support.extensions import Environment

# Each runs the real gcc on a.c if nothing stops it.
STARTS = {
    "subprocess": "subprocess.run(GCC)",
    "a path": "subprocess.run([pathlib.Path(shutil.which('gcc')), *GCC[1:]])",
    "another argv[0]": "subprocess.run([shutil.which('true'), *GCC[1:]], executable='gcc')",
    "a shell string": "subprocess.run('cd . && LANG=C gcc -c a.c 2>&1 | cat', shell=True)",
    "os.system": "os.system('true; gcc -c a.c')",
    "os.popen": "os.popen('gcc -c a.c').read()",
    "os.exec": "os.execvp('gcc', GCC)",
    "os.spawn": "os.spawnvp(os.P_WAIT, 'gcc', GCC)",
    "os.posix_spawn": "os.waitpid(os.posix_spawnp('gcc', GCC, os.environ), 0)",
    "asyncio": "asyncio.run(compile_async())",
    "make": "subprocess.run(['make', 'a.o'])",
}
PRELUDE = """
import asyncio, os, pathlib, shutil, subprocess
GCC = ["gcc", "-c", "a.c"]
async def compile_async():
    await (await asyncio.create_subprocess_exec(*GCC)).wait()
"""


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """An environment with the guard, and with no seal and no compile log."""
    environment = Environment(tmp_path_factory.mktemp("guarded"), Path(sys.executable))
    installation.install(environment.state, environment.site_packages)
    (environment.root / "a.c").write_text("int a;")
    return environment


@pytest.mark.parametrize("way", STARTS)
def test_deny_stops_a_compiler_that_otherwise_runs(guarded, way):
    output = guarded.root / "a.o"
    output.unlink(missing_ok=True)
    denied = guarded.run(PRELUDE + STARTS[way], BUILDER_JIT="deny")
    assert not output.exists()
    assert "was not prebuilt, and BUILDER_JIT=deny forbids" in denied.stderr
    assert guarded.run(PRELUDE + STARTS[way]).stderr == ""
    assert output.exists()


def test_queries_pass_under_deny(guarded):
    code = """
        import ctypes.util, subprocess
        assert "Copyright" in subprocess.getoutput("gcc --version")
        assert ctypes.util.find_library("absent") is None  # It asks gcc where the library is.
    """
    ran = guarded.run(code, BUILDER_JIT="deny")
    assert (ran.returncode, ran.stderr) == (0, "")


def test_deny_loads_nothing_more_at_the_start(guarded):
    code = "import sys; print(*sorted(sys.modules))"
    assert guarded.run(code, BUILDER_JIT="deny").stdout == guarded.run(code).stdout


def test_a_program_is_logged_once_when_popen_uses_posix_spawn(guarded, tmp_path):
    code = PRELUDE + "subprocess.run([shutil.which('gcc'), *GCC[1:]], close_fds=False)"
    guarded.run(code, BUILDER_JIT_LOG=tmp_path / "log")
    assert len((tmp_path / "log").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    "line",
    [
        "g++ a.cpp -shared -o a.so",
        "/usr/bin/x86_64-linux-gnu-gcc-12 -v a.c",
        "/opt/dtk/bin/aicc -c a.hip",
        "amdclang++ -x hip a.hip",
        "nvcc -c a.cu",
        "ninja -v",
        "cmake --build out",
        "ccache hipcc -c a.hip",
        "env -u LANG CC=gcc timeout 60 nice -n 5 sccache nvcc a.cu",
        "bash -euo pipefail -c 'if true; then exec gcc a.c; fi'",
        "sh -c 'gcc --version && gcc a.c'",
        "sh -c 'echo $(gcc a.c) `true`'",
        "sh -c 'echo `gcc a.c`'",
        "sh -c '\"/opt/my tools/gcc\" a.c'",
        "sh -c '$CHOSEN_COMPILER a.c'",
        "sh -c 'exec \"$@\"' sh gcc a.c",
    ],
)
def test_a_compile_is_recognised(line, monkeypatch):
    monkeypatch.setenv("CHOSEN_COMPILER", "ccache gcc")
    assert programs.is_compile(shlex.split(line))


@pytest.mark.parametrize(
    "line",
    [
        "g++ --version",
        "g++ -v",
        "nvcc -V",
        "aicc --version",
        "g++ -E -P a.hpp",
        "gcc -dumpfullversion -dumpversion",
        "gcc -march=native -Q --help=target",
        "ninja --version",
        "ccache -s",
        "ccache gcc --version",
        "lscpu -J",
        "env grep gcc notes.txt",
        "sh -c 'command -v gcc nvcc'",
        "sh -c 'gcc -v 2>&1 | tail -1'",
        "sh -c 'nvcc -V > version.txt'",
        "sh -c 'echo \"use; gcc a.c\"'",
        "python3 -c 'import os; gcc = 1'",
    ],
)
def test_a_query_or_another_program_is_no_compile(line):
    assert not programs.is_compile(shlex.split(line))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("gc ;&|'\"\\`$()<>=-#\n"), st.lists(st.sampled_from(["sh", "env", "ccache"])))
def test_any_script_is_read_and_no_nesting_hides_a_compiler(text, layers):
    programs.is_compile(["sh", "-c", text])
    words = ["gcc", "a.c", f"-D{text}"]
    for layer in layers[:4]:
        words = ["sh", "-c", shlex.join(words)] if layer == "sh" else [layer, *words]
    assert programs.is_compile(words)
