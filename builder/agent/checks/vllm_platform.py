"""On the target's host, vLLM would choose one platform, and the right one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from builder.agent.checks.imports import NO_TORCH
from builder.agent.checks.loading import failed_load
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Job, Trial, Trials, script_source
from builder.agent.checks.vllm_plugins import Plugin, installed

_BUILT_IN = "vllm.platforms."
_MODULES = {"cuda": "cuda", "hip": "rocm", "cpu": "cpu"}


def jobs(plan: CheckPlan) -> list[Job]:
    if "vllm" not in plan.packages:
        return []
    detectors = tuple(plugin.function for plugin in _platform_plugins(plan))
    return [Job("script", script_source("vllm_platform"), (plan.accelerator, detectors))]


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    planned = jobs(plan)
    if not planned:
        return CheckResult("the image has no vLLM", skipped=True)
    if trials.torch.errors:
        return NO_TORCH
    result = _judge(plan, trials[planned[0]])
    return replace(result, faults=[*result.faults, *_disabled_plugins(plan)])


def _platform_plugins(plan: CheckPlan) -> list[Plugin]:
    return [plugin for plugin in plan.plugins if plugin.is_platform]


def _judge(plan: CheckPlan, trial: Trial) -> CheckResult:
    plugins = _platform_plugins(plan)
    for error in trial.errors:
        if "Only one platform" in error:
            return CheckResult("vLLM finds two platforms", [_two_platforms(error, plugins)])
    if trial.errors and plugins:
        fault = failed_load(trial.errors, plugins[0].package, plan)
        return CheckResult("plugin platforms start", [fault], total=1)
    if trial.errors or not trial.answer:
        why = trial.errors[0].partition("\n")[0] if trial.errors else "this release has no resolver"
        return CheckResult(f"vLLM could not be asked: {why}", skipped=True)
    chosen = trial.answer.rpartition(".")[2]
    reason = f"vLLM chooses {chosen}" + (" for a simulated card" if plan.is_gpu else "")
    if not trial.answer.startswith(_BUILT_IN):
        return CheckResult(reason)
    if plan.accelerator not in _MODULES:
        return CheckResult(
            f"{reason}, as no {plan.kind['title']} card can be simulated", skipped=True
        )
    if plugins:
        reason += f"; the plugin {plugins[0].package} found no card of its own"
    if trial.answer.startswith(f"{_BUILT_IN}{_MODULES[plan.accelerator]}."):
        return CheckResult(reason)
    message = f"it would choose {chosen}, in an image for {plan.accelerator.upper()}"
    fix = "Install the build of vLLM for this accelerator; on HIP it also needs amdsmi."
    # A vendor's fork or plugin may look for its card in a way that is not simulated.
    severity = "warning" if plan.accelerator == "hip" else "error"
    return CheckResult(reason, [Fault("no-platform", "vllm", message, fix, severity)])


def _two_platforms(error: str, plugins: Sequence[Plugin]) -> Fault:
    # vLLM lists the names in a set's order, and a message must equal the base's.
    names = sorted(error.rpartition("[")[2].strip("]\n").replace("'", "").split(", "))
    message = f"on the card's host it would find {' and '.join(names)}, and stop"
    fix = (
        "Keep a CUDA compatibility layer off LD_LIBRARY_PATH, "
        "or apply the patch `vllm-platform-exclusive`."
    )
    rivals = sorted({plugin.distribution for plugin in plugins if plugin.name in names})
    if rivals:
        fix = f"Uninstall all but one of {', '.join(rivals)}, or choose one with VLLM_PLUGINS."
    return Fault("two-platforms", "vllm", message, fix)


def _disabled_plugins(plan: CheckPlan) -> Iterator[Fault]:
    """Report what `VLLM_PLUGINS` leaves out. Choosing one vendor's plugin of two is no fault."""
    disabled = [plugin for plugin in installed() if not plugin.is_enabled]
    in_use = {plugin.distribution for plugin in plan.plugins}
    if in_use:
        disabled = [plugin for plugin in disabled if plugin.distribution in in_use]
        effect, severity = "the platform's own models or operators are missing", "warning"
    else:
        effect, severity = "vLLM does not use the vendor's platform", "error"
    if disabled:
        message = f"it leaves out {', '.join(plugin.name for plugin in disabled)}, so {effect}"
        yield Fault("vllm-plugin-disabled", "VLLM_PLUGINS", message, severity=severity)
