"""Each prebuilt extension is intact, and is what its module loads."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from builder.agent.checks.cuda import second_runtime
from builder.agent.checks.gpu_code import label
from builder.agent.checks.imports import NO_TORCH
from builder.agent.checks.loading import failed_load
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Job, Trial, Trials
from builder.agent.prebuild import store
from builder.agent.protocol import Json


def jobs(plan: CheckPlan) -> list[Job]:
    return [Job("prebuilt", entry["module"]) for entry in store.entries(plan.state)]


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    # The receipt's too, so that a folder which was deleted is missed.
    listed = [*(plan.receipt or {}).get("prebuilt", ()), *store.entries(plan.state)]
    entries = list({entry["key"]: entry for entry in listed}.values())
    if not entries:
        return CheckResult("the image has no prebuilt extensions", skipped=True)
    faults, untried = [], []
    for entry in entries:
        if not store.intact_file(Path(entry["file"]).parent):
            message = f"{entry['file']} is missing, unreadable or changed since it was built"
            fix = "Build the image again, and keep later steps away from the prebuilt files."
            faults.append(Fault("prebuilt-damaged", label(entry), message, fix))
        elif trials.torch.errors:
            untried.append(label(entry))
        elif not (trial := trials[Job("prebuilt", entry["module"])]).errors:
            faults += _unused(entry, trial) or second_runtime(label(entry), trial)
        else:
            faults.append(failed_load(trial.errors, label(entry), plan))
    faults = [replace(fault, ours=True) for fault in faults]
    why = NO_TORCH.reason if trials.torch.errors else ""
    verb = "extensions load without a compiler"
    return CheckResult(verb, faults, total=len(entries), untried=untried, why=why)


def _unused(entry: Json, trial: Trial) -> list[Fault]:
    if os.path.realpath(entry["file"]) in trial.mapped:
        return []
    message = "its module imports, but does not load the prebuilt file"
    fix = "Patch the module so that it neither skips the load nor swallows its error."
    return [Fault("prebuilt-not-loaded", label(entry), message, fix)]
