"""Checks the compilers before a compile, and explains one that failed."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from types import ModuleType

from builder.agent.guard import tools
from builder.agent.guard.extension_call import ExtensionCall
from builder.agent.guard.torch_extensions import gpu_compiler
from builder.agent.protocol import AgentError

_ADD_PACKAGE = "Add {} to `prebuild.system_packages`."
_KNOWN_FAILURES = (
    (r"Ninja is required", "jit-no-ninja", _ADD_PACKAGE.format("ninja-build")),
    (r"Python\.h(: No such|' file not)", "jit-no-python-h", _ADD_PACKAGE.format("python3-dev")),
    (
        r"(?i)unsupported (hip )?gpu architecture|unknown cuda arch|invalid target id",
        "jit-unsupported-arch",
        "Remove that architecture from the recipe, or use a compiler and a torch that know it.",
    ),
    (
        r"(unsupported option|unknown argument:?) '--threads",
        "jit-nvcc-flags-on-hip",
        "The module gives nvcc's flags to hipcc: add the patch for this package to the recipe.",
    ),
    (r"\bKilled\b", "jit-oom", "Give the build more memory, or set MAX_JOBS=1."),
    (
        r"\.h(pp)?(: No such file|' file not found)",
        "jit-missing-dev-files",
        "Add the package with that header to `prebuild.toolchain` or `prebuild.system_packages`.",
    ),
)


def identify(call: ExtensionCall, cpp_extension: ModuleType) -> list[str]:
    """Returns the version of each compiler that `call` needs. Refuses missing and unfit ones."""
    import torch

    if not tools.cxx_compiler():
        raise AgentError("jit-no-cc", "There is no C++ compiler.", _ADD_PACKAGE.format("g++"))
    versions = [_version(shlex.split(os.environ.get("CXX") or "c++"))]
    if call.has_gpu_sources:
        if not (torch.version.cuda or torch.version.hip):
            raise AgentError(
                "prebuild-failed",
                f"{call.name!r} has GPU sources, but torch {torch.__version__} is a CPU build.",
                "Install the accelerator's torch, or remove the module from `prebuild.modules`.",
            )
        name, path = gpu_compiler(cpp_extension)
        if path is None:
            remedy = f"Add the package that has {name} to `prebuild.toolchain`, or put it on PATH."
            raise AgentError(
                "jit-no-nvcc", f"{call.name!r} needs {name}, which was not found.", remedy
            )
        versions.append(_version([path]))
        if name == "nvcc":
            require_same_cuda_major(versions[-1], torch.version.cuda)
    return versions


def require_same_cuda_major(nvcc_version_text: str, torch_cuda: str) -> None:
    release = re.search(r"release ((\d+)\.\d+)", nvcc_version_text)
    if not release or release[2] != torch_cuda.split(".")[0]:
        raise AgentError(
            "cuda-major-mismatch",
            f"nvcc is for CUDA {release[1] if release else '(unknown)'} and torch for CUDA "
            f"{torch_cuda}; the extension would load a second CUDA runtime.",
            f"Put `cuda-version={torch_cuda}` in `prebuild.toolchain`.",
        )


def explain_failure(name: str, error: Exception) -> AgentError:
    text = f"{type(error).__name__}: {error}" + (f"\n{error.__cause__}" if error.__cause__ else "")
    # ninja echoes each command, which is long and says nothing of the cause.
    lines = [line for line in text.splitlines() if " -o " not in line] or [text]
    causes = [line for line in lines if re.search(r"\berror\b ?:|\bfatal\b", line)] or lines
    message = f"{name!r} did not build:\n" + "\n".join(line[:300] for line in causes[:8])
    for pattern, fault, remedy in _KNOWN_FAILURES:
        if re.search(pattern, text):
            return AgentError(fault, message, remedy)
    remedy = "Fix the source or its flags with a patch. The compiler's whole output is in the log."
    return AgentError("prebuild-failed", message, remedy)


def _version(command: list[str]) -> str:
    # hipcc prints its version and then may fail for want of a device.
    done = subprocess.run([*command, "--version"], capture_output=True, text=True, errors="replace")
    return done.stdout
