"""HIP's side of the checks: the toolkit's paths, and packages that are made for CUDA."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from fnmatch import fnmatchcase

from builder.agent.checks import hygon
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault

_HOMES = ("ROCM_PATH", "ROCM_HOME", "HIP_PATH", "DTKROOT")
_CUDA_ONLY = re.compile(
    r"nvidia-.*-cu\d+|nvidia-(cublas|cuda-runtime|cutlass-dsl)|cupy-cuda.*|cuda-(python|bindings)"
    r"|flashinfer(-python|-cubin|-jit-cache)?|nixl(-cu\d+)?|deep-(gemm|ep)"
)


def check_driver(plan: CheckPlan) -> CheckResult:
    faults = [*_absent_homes(plan), *_homes_without_compiler(plan), *hygon.fallbacks_first(plan)]
    verdict = "hide the host's driver or miss the toolkit" if faults else "are in order"
    return CheckResult(f"the toolkit's paths {verdict}; its oldest driver is not known", faults)


def _absent_homes(plan: CheckPlan) -> Iterator[Fault]:
    for name in _HOMES:
        home = plan.image_env.get(name)
        if home and not os.path.isdir(home) and not plan.is_from_host(home):
            fix = "Set it to the toolkit's folder, or leave it unset."
            yield Fault("dtk-wrong-env", name, f"it names {home}, which is not in the image", fix)


def _homes_without_compiler(plan: CheckPlan) -> Iterator[Fault]:
    """Report a home without the image's compiler. Torch looks for the compiler only there."""
    compiler = plan.kind["compiler"]
    folders = [f"{toolkit}/bin" for toolkit in plan.kind["toolkits"]]
    search_path = os.pathsep.join([*folders, plan.image_env.get("PATH", "")])
    found = compiler and shutil.which(compiler["program"], path=search_path)
    if not found:
        return
    for name in compiler["homes"]:
        home = plan.image_env.get(name, "")
        if not os.path.isdir(home) or plan.is_from_host(home):
            continue
        if not os.path.exists(os.path.join(home, "bin", compiler["program"])):
            message = f"it names {home}, which has no bin/{compiler['program']}"
            fix = f"Set it to {os.path.dirname(os.path.dirname(found))}, which has the compiler."
            yield Fault("dtk-wrong-env", name, message, fix)


def cuda_wheels(plan: CheckPlan) -> Iterator[Fault]:
    fix = "Uninstall what is made for NVIDIA cards."
    idle = []
    for name, version in plan.packages.items():
        # A vendor's own port of such a package has a local version, like `+das.opt1`.
        if not _CUDA_ONLY.fullmatch(name) or re.search(r"\+(?!cu\d)", version):
            continue
        if server := _importer(name, plan):
            message = f"it is for CUDA only, and {server} imports it whenever it is installed"
            yield Fault("cuda-wheel-on-hip", name, message, fix)
        else:
            idle.append(name)
    if idle:
        message = f"these are for CUDA only: {', '.join(idle)}"
        yield Fault("cuda-wheel-on-hip", "packages", message, fix, "warning")


def _importer(package: str, plan: CheckPlan) -> str | None:
    for server in plan.servers:
        if any(fnmatchcase(package, pattern) for pattern in server["imports_if_installed"]):
            return str(server["title"])
    return None
