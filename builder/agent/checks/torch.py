"""Torch is the build for the target's accelerator, and the packages beside it fit that build."""

from __future__ import annotations

from builder.agent.checks import hip, hygon
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Job, Trials, script_source
from builder.agent.facts import TorchBuild


def jobs(plan: CheckPlan) -> list[Job]:
    has_both = plan.torch and "numpy" in plan.packages
    return [Job("script", script_source("numpy_bridge"))] if has_both else []


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    faults = list(hip.cuda_wheels(plan)) if plan.accelerator == "hip" else []
    if plan.torch is None:
        return CheckResult("the image has no torch", faults, skipped=True)
    reason = f"torch {plan.packages.get('torch', '')} is a build for {_made_for(plan.torch)}"
    if problem := _replaced(plan, plan.torch):
        fix = "Put the vendor's torch back, and hold it with a constraint on its full version."
        faults.append(Fault("vendor-torch-replaced", "torch", problem, fix))
    for job in () if trials.torch.errors else jobs(plan):
        numpy = f"numpy {plan.packages['numpy']}"
        if errors := trials[job].errors:
            message = f"it cannot hand a tensor to {numpy}: {errors[0]}"
            fix = "Pin numpy to the major version that this torch was built for."
            faults.append(Fault("numpy-abi", "torch", message, fix))
        else:
            reason += f", and works with {numpy}"
    is_unknown = not plan.is_gpu and plan.accelerator != "cpu"
    if is_unknown:
        reason += f"; which build {plan.kind['title']} needs is not known"
    return CheckResult(reason, faults, skipped=is_unknown or bool(trials.torch.errors))


def _made_for(torch: TorchBuild) -> str:
    return f"HIP {torch.hip}" if torch.hip else f"CUDA {torch.cuda}" if torch.cuda else "the CPU"


def _replaced(plan: CheckPlan, torch: TorchBuild) -> str | None:
    version = plan.packages.get("torch", "")
    if plan.is_gpu and not getattr(torch, plan.kind["torch_version"]):
        return f"it is a build for {_made_for(torch)}, in an image for {plan.accelerator.upper()}"
    if problem := hygon.unfit_torch(version):
        return problem
    recorded = (plan.receipt or {}).get("packages", {}).get("torch", "")
    if plan.accelerator == "hip" and "+" in recorded and recorded != version:
        return f"the image was built with {recorded}, and now has {version}"
    return None
