"""The agent's `toolchain` command: lays out the recipe's compilers as build systems expect them.

It writes one small folder, whose content alone decides whether later steps are compiled again.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from builder.agent.checks.stub_driver import CUDA_ERROR_STUB_LIBRARY
from builder.agent.guard import policy
from builder.agent.prebuild.architectures import accepted, refused
from builder.agent.prebuild.environment import compile_environment
from builder.agent.protocol import Json

_START_OF_1980 = "315532800"  # A wheel can hold no earlier time.


def run(request: Json, state: Path) -> Json:
    compiler, cards, folder = request["compiler"], request["architectures"], Path(request["folder"])
    conda = Path(request["toolchain"]) if request["toolchain"] else None
    folder.mkdir(parents=True, exist_ok=True)
    environment = compile_environment(compiler, cards, conda)
    if compiler and request["omit_refused"]:
        cards = accepted(cards, refused(compiler, cards, environment))
        environment = compile_environment(compiler, cards, conda)
    environment.update(TARGET_ARCHITECTURES=" ".join(cards), SOURCE_DATE_EPOCH=_START_OF_1980)
    if compiler:
        environment["FORCE_CUDA"] = "1"  # Many a setup.py otherwise asks whether there is a card.
    if compiler and compiler["program"] == "nvcc":
        environment |= _cuda(folder, environment)
        environment["CUDAARCHS"] = ";".join(name.removeprefix("sm_") for name in cards)

    own = {k: v for k, v in sorted(environment.items()) if os.environ.get(k) != v}
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in own.items())
    (folder / "enter.sh").write_text(f'{exports}exec "$@"\n')
    (folder / "env.json").write_text(json.dumps(own))
    return {}


def _cuda(folder: Path, environment: dict[str, str]) -> dict[str, str]:
    added = {}
    home = _cuda_home(environment)
    if nvcc := environment.get("PYTORCH_NVCC"):
        home = _lay_out_toolkit(folder / "cuda", home, nvcc)
        added = {"CUDA_HOME": str(home), "PATH": f"{home}/bin:{environment['PATH']}"}
    stubs = home / "lib64/stubs"
    if not (stubs / "libcuda.so").exists():
        stubs = folder / "cuda/lib64/stubs"
        _write_stub_driver(stubs, home / "include/cuda.h", environment)
    # For the linker only: a stub on the loader's path would hide a real driver.
    folders = [environment.get("LIBRARY_PATH"), str(stubs), str(home / "lib64")]
    return {**added, "LIBRARY_PATH": ":".join(filter(None, folders))}


def _cuda_home(environment: dict[str, str]) -> Path:
    nvcc = shutil.which("nvcc", path=environment["PATH"])
    found = Path(nvcc).resolve().parents[1] if nvcc else "/usr/local/cuda"
    return Path(environment.get("CUDA_HOME") or found)


def _lay_out_toolkit(home: Path, conda: Path, nvcc: str) -> Path:
    """Lays out bin/nvcc, include and lib64 from conda's files and those in NVIDIA's wheels."""
    for name in "bin", "include", "lib64":
        (home / name).mkdir(parents=True)
    # nvcc looks for its parts beside the path that it was called by, so a link will not do.
    (home / "bin/nvcc").write_text(f'#!/bin/sh\nexec {shlex.quote(nvcc)} "$@"\n')
    (home / "bin/nvcc").chmod(0o755)
    wheels = [path for root in sys.path for path in sorted(Path(root).glob("nvidia/*"))]
    links: dict[str, Path] = {}
    for origin in conda, *wheels:
        for header in origin.glob("include/*"):
            links.setdefault(f"include/{header.name}", header)
        for library in sorted(origin.glob("lib/lib*")):
            # Wheels have only the versioned name, which `-l` does not find.
            for name in library.name, re.sub(r"(?<=\.so)\..*", "", library.name):
                links.setdefault(f"lib64/{name}", library)
    for name, target in links.items():
        (home / name).symlink_to(target)
    return home


def _write_stub_driver(stubs: Path, header: Path, environment: dict[str, str]) -> None:
    """Builds a libcuda.so with every function of cuda.h, if there is a header and a compiler."""
    cc = shutil.which("cc", path=environment["PATH"])
    if not (cc and header.is_file()):
        return
    names = set(re.findall(r"\bcu[A-Z]\w+", header.read_text(errors="replace")))
    source = "".join(
        f"int {name}(void) {{ return {CUDA_ERROR_STUB_LIBRARY}; }}\n"
        # The header appends these when it is compiled with a default stream for each thread.
        for name in sorted({name + end for name in names for end in ("", "_ptds", "_ptsz")})
    )
    stubs.mkdir(parents=True, exist_ok=True)
    command = [cc, "-shared", "-fPIC", "-s", "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so"]
    with policy.compiling_allowed():
        subprocess.run([*command, "-xc", "-"], input=source, text=True, cwd=stubs, check=True)
