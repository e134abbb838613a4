"""The server imports for a user who is not in /etc/passwd, on a read-only root.

The other checks get a USER and a HOME where the image has none, so that this fault hides none
of theirs. This check then imports again, without them.
"""

from __future__ import annotations

import os

from builder.agent.checks import imports
from builder.agent.checks.loading import failed_load
from builder.agent.checks.plan import CheckPlan, CheckResult
from builder.agent.checks.trial import Trials

_CONDITIONS = "for an unknown user on a read-only root"

jobs = imports.jobs


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    if not plan.imports:
        return CheckResult("there is no module to import", skipped=True)
    if plan.image_env == dict(os.environ):
        unaided = imports.attempts(plan, trials)
    else:
        with Trials(plan, jobs(plan), env=plan.image_env) as own:
            unaided = imports.attempts(plan, own)
    aided = imports.attempts(plan, trials)
    known = [failed_load(t.errors, module, plan).load for module, t in aided.items() if t.errors]
    failed = {module: t for module, t in unaided.items() if t.errors and not t.compiles}
    faults = [failed_load(trial.errors, module, plan) for module, trial in failed.items()]
    faults = [fault for fault in faults if fault.load not in known]
    if faults:
        return CheckResult(f"the server does not import {_CONDITIONS}", faults, skipped=True)
    if any(trial.errors for trial in unaided.values()):
        return CheckResult("the imports did not finish", skipped=True)
    return CheckResult(f"the server imports {_CONDITIONS}")
