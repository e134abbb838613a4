"""On a host with the card, each prebuilt kernel computes what its CPU reference does."""

from __future__ import annotations

from dataclasses import replace

from builder.agent.checks.loading import failed_load
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Job, Trials, script_source
from builder.agent.prebuild import store


def jobs(plan: CheckPlan) -> list[Job]:
    return [*_finding(plan), *_comparisons(plan).values()]


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    if not plan.is_gpu and plan.accelerator != "cpu":
        return plan.unchecked("kernels on the card")
    card = "the CPU"
    for job in _finding(plan):
        if errors := trials.torch.errors or trials[job].errors:
            fix = "Run this on a host with the card, its driver and the container runtime for it."
            absent = Fault("device-not-accessible", "device", errors[0], fix)
            return CheckResult("torch finds no card", [absent])
        card = trials[job].answer
    modules = list(dict.fromkeys(entry["module"] for entry in store.entries(plan.state)))
    if not modules:
        return CheckResult(f"the image has no prebuilt kernels to run on {card}", skipped=True)
    faults = []
    for module, job in _comparisons(plan).items():
        if errors := trials.torch.errors or trials[job].errors:
            fix = "Do not serve with this kernel. Look at its patches and compiler flags."
            fault = Fault("kernel-mismatch", module, errors[0], fix)
            if not errors[0].startswith("AssertionError"):
                fault = replace(fault, load=failed_load(errors, module, plan).load)
            faults.append(fault)
    untried = [module for module in modules if module not in plan.references]
    verb = f"kernels match their references on {card}"
    why = "images/references has no script for them"
    return CheckResult(verb, faults, total=len(modules), untried=untried, why=why)


def _finding(plan: CheckPlan) -> list[Job]:
    return [Job("script", script_source("find_device"))] if plan.is_gpu else []


def _comparisons(plan: CheckPlan) -> dict[str, Job]:
    device = "cuda" if plan.is_gpu else "cpu"  # Torch calls HIP cards cuda too.
    return {
        entry["module"]: Job("script", plan.references[entry["module"]], (device,))
        for entry in store.entries(plan.state)
        if entry["module"] in plan.references
    }
