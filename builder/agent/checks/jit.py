"""Checks what the image would still compile at run time, and whether it could."""

from __future__ import annotations

import os
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from builder.agent import jit_sites
from builder.agent.checks import imports
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Trials
from builder.agent.guard import policy, seal, tools
from builder.agent.guard.sites import SITES
from builder.agent.prebuild import store
from builder.agent.protocol import Json

# In the order in which their absence is named.
_FAULTS = {
    "nvcc": "jit-no-nvcc",
    "hipcc": "jit-no-nvcc",
    "C compiler": "jit-no-cc",
    "C++ compiler": "jit-no-cc",
    "Python.h": "jit-no-python-h",
    "ninja": "jit-no-ninja",
}
_CACHE_PARENTS = {site.id: site.default_cache_below for site in SITES}
_LAUNCHER = "#include <Python.h>\nPyObject *launch(void) { return PyLong_FromLong(0); }\n"

jobs = imports.jobs


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    sites = jit_sites.remaining(plan.packages)
    faults = [fault for site in sites for fault in _lacks(plan, site)]
    faults += [*_unwritable_caches(plan, sites), *_not_prebuilt(plan), *_at_import(plan, trials)]
    if not sites:
        return CheckResult("no package that compiles at run time is installed", faults)
    ready = ", ".join(site["id"] for site in sites if site["ready"]) or "none"
    unready = ", ".join(site["id"] for site in sites if not site["ready"])
    reason = f"sites with their compilers: {ready}" + (f"; without: {unready}" if unready else "")
    certain = [site["id"] for site in sites if _always_compiles(plan, site)]
    if certain and not seal.is_sealed(str(plan.state)):
        left = f"not proved: {', '.join(certain)} will compile until `builder seal`"
        return CheckResult(f"{left}; {reason}", faults, skipped=True)
    return CheckResult(reason, faults)


def _always_compiles(plan: CheckPlan, site: Json) -> bool:
    """Tells whether a site compiles for every model, and not only for some settings."""
    of_servers = (server["always_compiles"].get(plan.accelerator, ()) for server in plan.servers)
    return any(site["id"] in sites for sites in (plan.kind["always_compiles"], *of_servers))


def _lacks(plan: CheckPlan, site: Json) -> Iterator[Fault]:
    is_certain = _always_compiles(plan, site)
    # With a receipt comes the guard, which explains a miss; and a seal may leave none.
    if plan.receipt and (not is_certain or seal.is_sealed(str(plan.state))):
        return
    severity = "error" if is_certain and not plan.receipt else "warning"
    fix = "Add what it lacks to the image, or compile ahead with `builder seal`."
    if lacking := [need for need, is_met in site["needs"].items() if not is_met]:
        message = f"it compiles {site['compiles']}; the image has no {', no '.join(lacking)}"
        yield Fault(_first_fault(lacking), site["id"], message, fix, severity)
    elif is_certain and (error := _trial_compile(plan)):
        message = f"the compiler cannot build a Python extension: {error}"
        fix = "Install the C library's and Python's development files, and binutils."
        yield Fault("jit-missing-dev-files", site["id"], message, fix, severity)


def _first_fault(lacking: Sequence[str]) -> str:
    return next((_FAULTS[need] for need in _FAULTS if need in lacking), "jit-missing-dev-files")


def _trial_compile(plan: CheckPlan) -> str | None:
    """Compiles a small extension, and returns the compiler's error if that fails."""
    compiler = tools.c_compiler() or tools.cxx_compiler()
    if not compiler:
        return None
    headers = sysconfig.get_path("include", "posix_prefix")
    with tempfile.TemporaryDirectory() as folder, policy.compiling_allowed():
        Path(folder, "launcher.c").write_text(_LAUNCHER)
        done = subprocess.run(
            [compiler, "-shared", "-fPIC", f"-I{headers}", "launcher.c", "-o", "launcher.so"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=plan.timeout,
        )
    lines = done.stderr.decode(errors="replace").splitlines() or [f"status {done.returncode}"]
    return next((line for line in lines if "error" in line), lines[0]) if done.returncode else None


def _unwritable_caches(plan: CheckPlan, sites: Sequence[Json]) -> Iterator[Fault]:
    users: dict[str, list[Json]] = {}
    for site in sites:
        names = (site["cache"], *_CACHE_PARENTS[site["id"]])
        variable = next((name for name in names if plan.image_env.get(name)), None)
        if variable and not _can_create(plan.image_env[variable]):
            users.setdefault(variable, []).append(site)
    for variable, stuck in users.items():
        who = ", ".join(site["id"] for site in stuck)
        message = f"{plan.image_env[variable]} cannot be written, and holds the caches of {who}"
        fix = f"Set {variable} to a directory below /tmp in the image."
        severity = "error" if any(_always_compiles(plan, site) for site in stuck) else "warning"
        yield Fault("cache-not-writable", variable, message, fix, severity)


def _can_create(folder: str) -> bool:
    path = Path(folder).absolute()
    existing = next(place for place in (path, *path.parents) if os.path.exists(place))
    return os.path.isdir(existing) and os.access(existing, os.W_OK | os.X_OK)


def _not_prebuilt(plan: CheckPlan) -> Iterator[Fault]:
    # The build that wrote the receipt failed, or said why, if one of its modules gave nothing.
    listed = (plan.receipt or {}).get("recipe", {}).get("prebuild", {}).get("modules", ())
    built = {entry["module"] for entry in store.entries(plan.state)}
    for module in plan.prebuild_modules:
        if module not in built and module not in listed:
            message = "the target prebuilds this module's extension, and the image does not have it"
            fix = "Build the image with `builder make`, or run `builder prebuild` in place."
            yield Fault("jit-not-prebuilt", module, message, fix, "warning")


def _at_import(plan: CheckPlan, trials: Trials) -> Iterator[Fault]:
    for module, trial in imports.attempts(plan, trials).items():
        for extension in trial.compiles:
            needs = ["C++ compiler", "ninja", "Python.h"]
            if extension["gpu"]:
                needs.append("hipcc" if plan.accelerator == "hip" else "nvcc")
            message = f"importing it compiles the torch extension {extension['name']!r}"
            fix = f"Add `prebuild: {{modules: [{module}]}}` to the recipe."
            if lacking := tools.missing(*needs):
                message += f"; the image has no {', no '.join(lacking)}"
            severity = "error" if lacking else "warning"
            yield Fault("jit-not-prebuilt", module, message, fix, severity)
            if lacking:
                yield Fault(_first_fault(lacking), module, message, fix)
