"""The server fetches nothing as it starts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from builder.agent.checks import imports
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Trials

_HUB_MODEL = re.compile(
    r"""(?:\bserve |--model(?:-path)?[ =])["']?(\w[\w.-]*/[\w.-]+)(?![^\s"'])"""
)
_INSTALLER = re.compile(r"\b(?:pip3?|apt-get|apt|conda) install\b|\bgit clone\b")

jobs = imports.jobs


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    tried = imports.attempts(plan, trials)
    fix = "Put the download into the image at build time, or turn it off under the recipe's `env`."
    faults = [
        Fault(
            "offline-download",
            module,
            f"importing it contacts {', '.join(t.hosts)}",
            fix,
            "warning",
        )
        for module, t in tried.items()
        if t.hosts
    ]
    faults += _by_command(plan)
    if faults:
        return CheckResult("the image needs a network to start", faults)
    if not tried or any(trial.errors for trial in tried.values()):
        return CheckResult(
            "the command fetches nothing; the imports were not followed", skipped=True
        )
    return CheckResult("neither the imports nor the command fetch anything")


def _by_command(plan: CheckPlan) -> Iterator[Fault]:
    command, env = " ".join(plan.command), plan.image_env
    cache = env.get("XDG_CACHE_HOME") or os.path.join(env.get("HOME", "/"), ".cache")
    hub = env.get("HF_HUB_CACHE") or f"{env.get('HF_HOME') or f'{cache}/huggingface'}/hub"
    for model in _HUB_MODEL.findall(command):
        if not any(map(os.path.exists, (model, f"{hub}/models--{model.replace('/', '--')}"))):
            message = f"it names the model {model}, which would be fetched from a hub"
            fix = "Mount the model's folder, and give its path."
            yield Fault("offline-download", "command", message, fix, "warning")
    if installer := _INSTALLER.search(command):
        message = f"it runs `{installer[0]}` at each start"
        yield Fault("offline-download", "command", message, "Do that in the build.", "warning")
