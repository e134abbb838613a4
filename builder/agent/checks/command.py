"""The agent's `check` command: runs the checks side by side."""

from __future__ import annotations

import importlib
import re
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from types import ModuleType

from packaging.utils import canonicalize_name

from builder.agent.checks import CHECKS
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.survey import make_plan
from builder.agent.checks.trial import Job, Trials
from builder.agent.protocol import AgentError, Json

STEPS_PER_DEADLINE = 6


def run(request: Json, state: Path) -> Json:
    """`only` names the checks to run. `device` is the one check that must be asked for."""
    plan = make_plan(request, state)
    names = request.get("only", CHECKS)
    modules = {
        name: importlib.import_module(f"{__package__}.{name.replace('-', '_')}") for name in names
    }
    jobs: list[Job] = []
    for module in modules.values():
        with suppress(Exception):  # Its `check` meets the same error, and reports it.
            jobs += module.jobs(plan) if hasattr(module, "jobs") else ()
    with Trials(plan, jobs, real_driver="device" in names) as trials:
        results = _side_by_side(plan, trials, modules)
    checks = [{"name": name, **asdict(results[name])} for name in names]
    for fault in (fault for check in checks for fault in check["faults"]):
        # Another release that stops at the base's error may hold a new one behind it.
        package = re.split("[./:]", fault["where"])[0]
        fault["version"] = plan.packages.get(canonicalize_name(package))
    return {"kind": plan.kind, "checks": checks}


def _side_by_side(
    plan: CheckPlan, trials: Trials, modules: dict[str, ModuleType]
) -> dict[str, CheckResult]:
    seconds = plan.timeout * STEPS_PER_DEADLINE
    results = {name: _broken(name, f"it did not end in {seconds} s") for name in modules}

    def run_one(name: str) -> None:
        try:
            results[name] = modules[name].check(plan, trials)
        except AgentError as error:
            fault = Fault(error.fault, error.where, error.message, error.remedy, ours=True)
            results[name] = CheckResult("the image's records cannot be read", [fault])
        except Exception as error:
            results[name] = _broken(name, f"{type(error).__name__}: {error}")

    # Daemon threads, so that one which hangs does not keep the answer back.
    threads = [threading.Thread(target=run_one, args=(name,), daemon=True) for name in modules]
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(results)


def _broken(name: str, why: str) -> CheckResult:
    return CheckResult("the check itself failed", [Fault("check-broken", name, why, ours=True)])
