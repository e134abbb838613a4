"""Finds compilers where their users look for them, without starting any."""

from __future__ import annotations

import os
import shutil
import sysconfig


def c_compiler() -> str | None:
    return _program("CC", "gcc", "clang")


def cxx_compiler() -> str | None:
    return _program("CXX", "c++")


def ninja() -> str | None:
    return shutil.which("ninja")


def nvcc() -> str | None:
    home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    places = [f"{home}/bin/nvcc"] if home else ["nvcc", "/usr/local/cuda/bin/nvcc"]
    return _program("PYTORCH_NVCC", *places)


def hipcc() -> str | None:
    home = os.environ.get("ROCM_HOME") or os.environ.get("ROCM_PATH")
    places = [f"{home}/bin/hipcc"] if home else ["hipcc", "/opt/rocm/bin/hipcc"]
    return _program("PYTORCH_NVCC", *places)


def python_header() -> str | None:
    header = os.path.join(sysconfig.get_path("include", "posix_prefix"), "Python.h")
    return header if os.path.isfile(header) else None


_FINDERS = {
    "C compiler": c_compiler,
    "C++ compiler": cxx_compiler,
    "Python.h": python_header,
    "ninja": ninja,
    "nvcc": nvcc,
    "hipcc": hipcc,
}


def missing(*names: str) -> list[str]:
    """Returns those of the named tools that this machine lacks."""
    return [name for name in names if _FINDERS[name]() is None]


def _program(variable: str, *defaults: str) -> str | None:
    # The variable may hold a command, such as `ccache g++`.
    candidates = os.environ.get(variable, "").split()[:1] or defaults
    return next(filter(None, map(shutil.which, candidates)), None)
