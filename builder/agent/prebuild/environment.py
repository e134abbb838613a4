"""Builds the environment in which torch compiles for given architectures with no device."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from builder.agent.guard import policy
from builder.agent.protocol import AgentError, Json


def compile_environment(
    compiler: Json | None, architectures: list[str], toolchain: Path | None
) -> dict[str, str]:
    """Returns the variables for a compile. `compiler` is from the accelerator's profile."""
    environment = {**os.environ, policy.VARIABLE: "allow"}
    # For the same bytes from each build: __DATE__ is fixed, and hipify keeps sources in a set.
    environment.setdefault("SOURCE_DATE_EPOCH", "0")
    environment["PYTHONHASHSEED"] = "0"
    # An environment that was not activated has its ninja here.
    _append(environment, "PATH", [Path(sys.executable).parent])
    if toolchain:
        if not (toolchain / "bin").is_dir():
            raise AgentError(
                "prebuild-failed",
                f"The toolchain {toolchain} has no bin directory.",
                "List a compiler under `prebuild.toolchain`, or leave the key out.",
            )
        _append(environment, "PATH", [toolchain / "bin", toolchain / "nvvm" / "bin"])
    if compiler is None:
        return environment
    if compiler["program"] == "nvcc":
        architectures = list(map(compute_capability, architectures))
        _prepare_nvcc(environment, toolchain)
    environment[compiler["architecture_variable"]] = ";".join(architectures)
    return {**compiler["env"], **environment}


def _prepare_nvcc(environment: dict[str, str], toolchain: Path | None) -> None:
    if toolchain and (toolchain / "bin" / "nvcc").exists():
        # Not the prefix itself: its lib folder would put conda's libstdc++ into the link.
        home = next(toolchain.glob("targets/*-linux"), toolchain)
        environment.update(CUDA_HOME=str(home), PYTORCH_NVCC=str(toolchain / "bin" / "nvcc"))
    # torch's headers include cuBLAS's and cuSPARSE's. This variable is searched last.
    wheels = [path for root in sys.path for path in sorted(Path(root).glob("nvidia/*/include"))]
    _append(environment, "CPLUS_INCLUDE_PATH", wheels)


def compute_capability(architecture: str) -> str:
    """Returns torch's name for an NVIDIA architecture: sm_80 is 8.0, sm_100a is 10.0a."""
    match = re.fullmatch(r"sm_(\d+)(\d[af]?)", architecture)
    if not match:
        raise AgentError(
            "jit-unsupported-arch",
            f"{architecture!r} is not an NVIDIA architecture.",
            "Write it as nvcc does, for example sm_80.",
        )
    return ".".join(match.groups())


def _append(environment: dict[str, str], name: str, folders: Iterable[Path]) -> None:
    if value := os.pathsep.join(filter(None, [environment.get(name), *map(str, folders)])):
        environment[name] = value
