"""Which host drivers can run the image, and whether the image hides the host's."""

from __future__ import annotations

from builder.agent.checks import cuda, hip
from builder.agent.checks.plan import CheckPlan, CheckResult
from builder.agent.checks.trial import Trials

_CHECKS = {"cuda": cuda.check_driver, "hip": hip.check_driver}


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    of_kind = _CHECKS.get(plan.accelerator)
    return of_kind(plan) if of_kind else plan.unchecked("the driver")
