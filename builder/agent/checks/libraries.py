"""The server's native libraries load, with every symbol bound."""

from __future__ import annotations

import platform
from pathlib import Path

from builder.agent.checks.cuda import second_runtime
from builder.agent.checks.imports import NO_TORCH
from builder.agent.checks.loading import failed_load
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Job, Trials
from builder.agent.facts import package_folder
from builder.binary import elf
from builder.binary.region import BinaryError


def jobs(plan: CheckPlan) -> list[Job]:
    return [Job("library", str(path)) for path in plan.libraries.values()]


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    faults = [_not_found(plan, pattern) for pattern in plan.unmatched_patterns]
    if not plan.libraries and not faults:
        return CheckResult(
            "none is known: the recipe's `checks.libraries` names them", skipped=True
        )
    if trials.torch.errors:
        return CheckResult(NO_TORCH.reason, faults, skipped=True)
    for (name, path), job in zip(plan.libraries.items(), jobs(plan)):
        trial = trials[job]
        if not trial.errors:
            faults += second_runtime(name, trial)
        else:
            faults.append(_other_cpu(name, path) or failed_load(trial.errors, name, plan))
    verb = "libraries load" + (" against a stub driver" if trials.has_stub_driver else "")
    total = len(plan.libraries) + len(plan.unmatched_patterns)
    return CheckResult(verb, faults, total=total, why="the host's driver is needed")


def _not_found(plan: CheckPlan, pattern: str) -> Fault:
    """A vendor's fork may keep its libraries elsewhere, but the package itself must be there."""
    package = pattern.partition("/")[0]
    is_installed = package in plan.packages or package_folder(package) is not None
    message = f"no file {f'of {package}' if is_installed else 'below site-packages'} matches this"
    fix = "Install the package that holds it, or correct the recipe's `checks.libraries`."
    return Fault("library-not-found", pattern, f"{message} pattern", fix, ours=not is_installed)


def _other_cpu(name: str, path: Path) -> Fault | None:
    # For such a file, the loader says only that it does not exist.
    try:
        with path.open("rb") as stream:
            machine = elf.machine(stream.read(20))
    except (OSError, BinaryError):
        return None  # The loader explains these well.
    if machine == platform.machine():
        return None
    message = f"it is built for {machine}, and the image is for {platform.machine()}"
    return Fault("wrong-cpu-arch", name, message, "Install the build for the image's CPU type.")
