"""Each patch is still in place and passes its probe, and no known patch is needed and missing."""

from __future__ import annotations

from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Trials
from builder.agent.patching.inspection import probed, recheck
from builder.agent.patching.records import APPLIED, left_out
from builder.agent.protocol import Json

# Other checks find out whether these faults really strike in the image.
_JUDGED_ELSEWHERE = ("jit-no-", "two-platforms")


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    patches = recheck(plan.state)
    faults, unprobed = [], []
    for patch in patches:
        if not patch["intact"]:
            fix = "Something changed the patched files afterwards. Remove that step."
            faults.append(Fault("patch-not-intact", patch["id"], patch["detail"], fix, ours=True))
        elif patch["probe_passed"] is False:
            fix = "The patched code must work for any user, on a read-only root, with no network."
            faults.append(Fault("probe-failed", patch["id"], patch["detail"], fix, ours=True))
        elif patch["probe_passed"] is None:
            intact = ", intact" * (patch["state"] == APPLIED)
            unprobed.append(f"{patch['id']} ({patch['state']}{intact})")
        elif warning := left_out(patch):
            faults.append(Fault(**warning))
    total = len(patches) - len(unprobed)
    sound = total - sum(fault.severity == "error" for fault in faults)
    counted = f"{sound} of {total} patches are intact and pass their probes"
    reasons = [counted] * bool(total) if patches else ["the image has no patches"]
    if unprobed:
        reasons.append(f"not probed: {', '.join(unprobed)}")

    recorded = {patch["id"] for patch in patches}
    known = {
        spec["id"]: spec
        for spec in plan.known_patches
        if spec["id"] not in recorded and spec["package"] in plan.packages
    }
    answers = probed(list(known.values()), plan.state) if known else []
    if known:
        needed = [patch for patch in answers if patch["needed"]]
        faults += [_missing(plan, patch, known[patch["id"]]) for patch in needed]
        reasons.append(f"{len(needed)} of {len(answers)} known patches are needed and missing")
    is_any_applied = any(patch["state"] == APPLIED for patch in patches)
    return CheckResult("; ".join(reasons), faults, skipped=not (sound or answers or is_any_applied))


def _missing(plan: CheckPlan, patch: Json, spec: Json) -> Fault:
    cures, name = patch["cures"], patch["id"]
    is_required = plan.accelerator in spec["needed_on"] and not spec["optional"]
    if not cures:
        severity = "info"
    else:
        severity = "error" if is_required and not cures.startswith(_JUDGED_ELSEWHERE) else "warning"
    message = f"{patch['package']} {patch['version']} needs it. {patch['why']}"
    fix = f"List it under the recipe's `patches`, or run `builder patch apply {name}` in place."
    return Fault("patch-missing", name, message, fix, severity, ours=True)
