"""Checks that the image has the data for its `TZ`. Without it, programs silently use UTC."""

from __future__ import annotations

import os
import re

from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Trials

# Such as `CST-8`, which states its offset and so needs no file.
_NEEDS_NO_DATA = re.compile(r"(Etc/)?(UTC|GMT)|([A-Za-z]{3,}|<[^>]+>)[+-]?\d.*")


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    zone = plan.image_env.get("TZ", "").removeprefix(":")
    if not zone:
        return CheckResult("the image does not set TZ", skipped=True)
    directory = plan.image_env.get("TZDIR") or "/usr/share/zoneinfo"
    path = os.path.join(directory, zone)
    if _NEEDS_NO_DATA.fullmatch(zone) or os.path.isfile(path):
        return CheckResult(f"the time zone {zone} works")
    fix = "Add `tzdata` to the recipe's `system_packages`."
    if os.path.isdir(directory):
        fix = f"Correct TZ to a name below {directory}, or install the data for this one."
    message = f"it is {zone}, and the image has no {path}, so all times are in UTC"
    fault = Fault("time-zone-missing", "TZ", message, fix, "warning")
    return CheckResult(f"the time zone {zone} has no data", [fault])
