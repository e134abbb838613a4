"""CUDA's side of the checks: the drivers that can run an image, and the runtimes that it loads."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from builder.agent.checks import driver_versions, gpu_code
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Trial
from builder.agent.facts import version_numbers
from builder.binary import elf
from builder.binary.region import BinaryError

_RUNTIME = re.compile(r"libcudart\b.*\.so\.(\d+)[.\d]*")
_LOADER_SETTINGS = "/etc/ld.so.conf"
_MAX_INCLUDE_DEPTH = 8
# Where the container toolkit mounts the host's driver.
_SYSTEM_FOLDER = re.compile(r"(/usr)?/lib(64|/\w+-linux-gnu)/?")


def second_runtime(where: str, trial: Trial) -> list[Fault]:
    """Two majors load side by side without an error, and then do not share streams or memory."""
    names = (_RUNTIME.fullmatch(os.path.basename(path)) for path in trial.mapped)
    majors = sorted({name[1] for name in names if name})
    if len(majors) < 2:
        return []
    message = f"it puts the runtimes of CUDA {' and '.join(majors)} into one process"
    fix = "Install a build of the package for the CUDA major version that torch has."
    return [Fault("cuda-major-mismatch", where, message, fix)]


def check_driver(plan: CheckPlan) -> CheckResult:
    faults = list(_shadows(plan))
    cuda = plan.torch.cuda if plan.torch else None
    needs = list(_driver_needs(plan, cuda))
    if not needs:
        return CheckResult("no CUDA release that is known here was found", faults, skipped=True)
    oldest, why, _ = max(needs, key=lambda need: version_numbers(need[0]))
    promised = plan.promised_driver
    unmet = [
        need for need in needs if promised and version_numbers(promised) < version_numbers(need[0])
    ]
    if unmet:
        message = f"the recipe admits driver {promised}, but {why} needs {oldest}"
        fix = f"Raise the recipe's `host.driver` to {oldest}, or use builds for an older CUDA."
        severity = "error" if any(is_certain for *_, is_certain in unmet) else "warning"
        faults.append(Fault("driver-too-old", "host.driver", message, fix, severity, ours=True))
    facts = {"oldest_driver": oldest, "cuda": cuda}
    return CheckResult(f"needs driver {oldest} or later, for {why}", faults, facts=facts)


def _driver_needs(plan: CheckPlan, cuda: str | None) -> Iterator[tuple[str, str, bool]]:
    """A driver, what needs it, and whether nothing at all would run on an older one."""
    if cuda and (oldest := driver_versions.oldest_for(cuda, plan.kind)):
        yield oldest, f"torch's CUDA {cuda}", True
    for name, path in plan.libraries.items():
        with suppress(BinaryError):
            for needed in elf.links(path).needed:
                runtime = _RUNTIME.fullmatch(needed)
                if runtime and (oldest := driver_versions.oldest_for(runtime[1], plan.kind)):
                    yield oldest, f"CUDA {runtime[1]} in {name}", True
    if cuda and (shipped := driver_versions.shipped_with(cuda)):
        for name, code, _ in gpu_code.holders(plan)[0]:
            if any(code.compiles_on(c) and not code.runs_on(c) for c in plan.architectures):
                yield shipped, f"the PTX in {name}", False
    if plan.image_env.get("NVIDIA_DISABLE_REQUIRE", "").lower() not in ("1", "t", "true"):
        admitted = driver_versions.admitted_by(plan.image_env.get("NVIDIA_REQUIRE_CUDA", ""))
        if admitted:
            yield admitted, "NVIDIA_REQUIRE_CUDA", False


def _shadows(plan: CheckPlan) -> Iterator[Fault]:
    """A driver library in the image that the loader would take before the host's."""
    folders = [
        *(("LD_LIBRARY_PATH", folder) for folder in plan.library_path),
        *_configured_folders(_LOADER_SETTINGS),
    ]
    for source, folder in folders:
        if _SYSTEM_FOLDER.fullmatch(folder):
            return
        library = Path(folder, "libcuda.so.1")
        if os.path.exists(library):
            version = re.fullmatch(r"libcuda\.so\.(\d{3}[.\d]*)", library.resolve().name)
            hosts = f"a driver later than {version[1]}" if version else "any other driver"
            message = f"{library} comes before the host's, so CUDA fails on a host with {hosts}"
            fix = f"Take {folder} out of {source}, or put it after the system's library folder."
            yield Fault("cuda-compat-shadow", source, message, fix)
            return


def _configured_folders(settings: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """The folders that ldconfig reads, in its order, each with the file that names it."""
    try:
        lines = Path(settings).read_text(errors="replace").splitlines()
    except OSError:
        return
    for words in filter(None, (line.partition("#")[0].split() for line in lines)):
        if words[0] != "include":
            yield settings, " ".join(words)
        elif depth < _MAX_INCLUDE_DEPTH:
            for pattern in words[1:]:
                for file in sorted(glob.glob(os.path.join(os.path.dirname(settings), pattern))):
                    yield from _configured_folders(file, depth + 1)
