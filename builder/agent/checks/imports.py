"""The modules that the server starts with can be imported."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from builder.agent.checks.cuda import second_runtime
from builder.agent.checks.loading import failed_load
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Job, Trial, Trials, script_source
from builder.agent.facts import package_folder

NO_TORCH = CheckResult("torch does not import", skipped=True)


def jobs(plan: CheckPlan) -> list[Job]:
    return list(_named_jobs(plan).values())


def vllm_import(plan: CheckPlan) -> str | None:
    """Return the module of vLLM that is imported anyway, for other jobs to start from."""
    return next((name for name in plan.imports if name.partition(".")[0] == "vllm"), None)


def _named_jobs(plan: CheckPlan) -> dict[str, Job]:
    """Return a job for each module, and for each entry point of vLLM's platform plugin."""
    named = {module: Job("module", module) for module in plan.imports}
    for plugin in plan.plugins:
        arguments = (plugin.function, plugin.is_platform)
        job = Job("script", script_source("vllm_plugin"), arguments, after=vllm_import(plan))
        named[plugin.function] = job
    return named


def attempts(plan: CheckPlan, trials: Trials) -> dict[str, Trial]:
    """Return the trials by module or entry point. If torch fails, it replaces the latter."""
    tried = {name: trials[job] for name, job in _named_jobs(plan).items()}
    if trials.torch.errors:
        return {**{module: tried[module] for module in plan.imports}, "torch": trials.torch}
    return tried


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    tried = attempts(plan, trials)
    if not tried:
        return CheckResult(
            "no server is known: the recipe's `checks.imports` names it", skipped=True
        )
    faults, untried, why = [], [], ""
    for module, trial in tried.items():
        if trial.compiles:
            untried.append(module)
            why = "a compile would have to finish"
        elif not trial.errors:
            # An optional package may bring its own runtime, and never share memory with torch's.
            faults += [replace(f, severity="warning") for f in second_runtime(module, trial)]
        elif ":" in module:
            faults.append(failed_load(trial.errors, module, plan))
        else:
            faults.append(_fault(plan, module, trial))
    return CheckResult("modules import", faults, total=len(tried), untried=untried, why=why)


def _fault(plan: CheckPlan, module: str, trial: Trial) -> Fault:
    absent = re.match(r"ModuleNotFoundError: No module named '([\w.]+)'", trial.errors[0])
    if absent and f"{module}.".startswith(f"{absent[1]}."):
        errors = trial.errors
    elif _has_no_file(module):  # Its package failed before the import could get that far.
        errors = [f"ModuleNotFoundError: No module named {module!r}"]
    else:
        return failed_load(trial.errors, module, plan)
    # That the base lacks the server too is no excuse for an image without it.
    return replace(failed_load(errors, module, plan), ours=True)


def _has_no_file(module: str) -> bool:
    package, *inner = module.split(".")
    if not inner or not (folder := package_folder(package)):
        return False
    path = folder.joinpath(*inner)
    return not os.path.isdir(path) and not any(path.parent.glob(f"{path.name}.*"))
