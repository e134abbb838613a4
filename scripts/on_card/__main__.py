"""Compares the simulated card with this machine's first card. Exits with 1 if they differ."""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from builder.agent.guard.device import SIMULATED_CARD
from builder.profiles.card_attributes import ATTRIBUTES, simulation_variables

from .profiles import Profile, read_profile, shipped_profile

_REPOSITORY = Path(__file__).parents[2]
_SOURCES = _REPOSITORY / "images" / "simulated-card"
# A host's own settings, which are in no kernel and no cache key.
_OF_THE_HOST = ("async_engine_count", "compute_mode", "ecc_enabled", "kernel_exec_timeout")
_MEMORY_SPREAD = 0.01
"""Drivers reserve different amounts."""
_CANNOT_RUN = 2


def main() -> int:
    parser = argparse.ArgumentParser(prog="make on-card", description=__doc__)
    parser.add_argument("--card", type=Path, metavar="FILE", help="a profile of your own")
    options = parser.parse_args()
    missing = [name for name in ("gcc", "nvidia-smi") if not shutil.which(name)]
    missing += [name for name in ("torch", "triton", "numpy") if not importlib.util.find_spec(name)]
    if missing:
        _stop(f"{', '.join(missing)} cannot be found. Set PATH, or choose a Python with PYTHON=.")
    with tempfile.TemporaryDirectory() as scratch:
        faults = _compare(Path(scratch), options.card)
    print(f"\n{faults} checks failed." if faults else "\nThe simulation agrees with this card.")
    return int(faults > 0)


def _compare(scratch: Path, profile_file: Path | None) -> int:
    library = _built_library(scratch / "library")
    real = _run("questions", scratch, _caches(scratch / "questions"))
    print(f"The card: {real['title']}")
    if SIMULATED_CARD in os.environ:
        print("It is itself simulated, so this run says nothing about hardware.")
    simulation = _simulation(library, _profile(real, profile_file))
    simulated = _run("questions", scratch, _caches(scratch / "questions") | simulation)
    differing = [name for name in real if not _agree(name, real[name], simulated.get(name))]
    print(f"{len(real) - len(differing)} of {len(real)} answers agree.")
    for name in differing:
        mark = "note" if name in _OF_THE_HOST else "FAIL"
        print(f"{mark}  {name}: the card says {real[name]}, the simulation {simulated.get(name)}")

    caches = _caches(scratch / "kernels")
    print("\nCompiling on the simulation, then running on the card with compiles denied.")
    compiled = _run("workloads", scratch, caches | simulation | {"BUILDER_JIT": "allow"})
    ran = _run("workloads", scratch, caches | {"BUILDER_JIT": "deny"})
    faults = {name: ran[name] or compiled[name] for name in ran}
    for name, fault in faults.items():
        print(f"FAIL  {name}: {fault}" if fault else f"ok    {name}")
    return len(set(differing).difference(_OF_THE_HOST)) + sum(map(bool, faults.values()))


def _agree(name: str, real: Any, simulated: Any) -> bool:
    if name == "memory_mib":
        return bool(abs(real - simulated) <= _MEMORY_SPREAD * real)
    return bool(real == simulated)


def _profile(real: Mapping[str, Any], file: Path | None) -> Profile:
    try:
        profile = read_profile(file) if file else shipped_profile(real["title"])
    except (OSError, KeyError, ValueError) as error:
        _stop(f"{file} is not a card's profile ({error}). Write one with `builder detect`.")
    if profile:
        return profile
    print("No profile has that name, so the simulation is given this card's own attributes.")
    attributes = {name: real[name] for name in ATTRIBUTES if isinstance(real[name], int)}
    return Profile(real["title"], real["memory_mib"], attributes)


def _built_library(folder: Path) -> Path:
    folder.mkdir()
    if subprocess.run(["sh", _SOURCES / "build.sh", folder / "libcuda.so.1"]).returncode:
        _stop("The simulated card did not compile. It needs gcc, binutils and glibc 2.34.")
    for name in ("libcuda.so", "libnvidia-ml.so.1", "libnccl.so.2"):
        (folder / name).symlink_to("libcuda.so.1")
    (folder / "bookkeeping").symlink_to(_SOURCES / "bookkeeping")
    Path(shutil.copy(_SOURCES / "nvidia-smi", folder)).chmod(0o755)
    return folder


def _simulation(library: Path, profile: Profile) -> dict[str, str]:
    paths = {
        name: os.pathsep.join(filter(None, (str(library), os.environ.get(name))))
        for name in ("PATH", "LD_LIBRARY_PATH")
    }
    own = {"LD_PRELOAD": f"{library}/libcuda.so.1:libnccl.so.2", "BUILDER_CARD_BOOKKEEPING": "1"}
    return simulation_variables(*profile, count=1) | paths | own


def _caches(folder: Path) -> dict[str, str]:
    return {
        "TRITON_CACHE_DIR": str(folder / "triton"),
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }


def _run(module: str, scratch: Path, variables: Mapping[str, str]) -> dict[str, Any]:
    command = [sys.executable, "-m", f"{__package__}.{module}", str(scratch)]
    env = {**os.environ, **variables}
    done = subprocess.run(command, env=env, cwd=_REPOSITORY, capture_output=True, text=True)
    if done.returncode:
        place = "the simulation" if "LD_PRELOAD" in variables else "the card"
        _stop(f"{done.stderr[-3000:]}\nThe {module} failed on {place}.")
    answers: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return answers


def _stop(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(_CANNOT_RUN)


if __name__ == "__main__":
    sys.exit(main())
