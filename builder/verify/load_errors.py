"""Names the faults behind the imports and loads that failed in an image, and sums up each check."""

from __future__ import annotations

import re
from collections.abc import Sequence

from builder.agent.checks.loading import NOT_FOUND
from builder.faults.catalogue import catalogue
from builder.profiles.accelerator import CPU
from builder.verify.answers import (
    AcceleratorAnswer,
    CheckAnswer,
    ChecksAnswer,
    FailedLoad,
    ReportedFault,
)

MAX_MESSAGE = 600
_NO_DEVICE = "device-not-accessible"


def name_faults(answer: ChecksAnswer) -> ChecksAnswer:
    """Return the agent's answer with an id and a fix for each fault."""
    return answer.with_checks(*(_sum_up(check, answer.kind) for check in answer.checks))


def _sum_up(check: CheckAnswer, kind: AcceleratorAnswer) -> CheckAnswer:
    """Name a check's faults, and count what passed, what failed and what needs the device."""
    faults, untried = [], list(check.untried)
    for fault in check.faults:
        if fault.load:
            fault = _name_failed_load(fault, fault.load, kind)
        if fault.id:
            faults.append(fault.model_copy(update={"fix": fault.fix or catalogue()[fault.id].fix}))
        else:
            untried.append(fault.where)
    check = check.model_copy(update={"faults": tuple(faults)})
    if check.total is None:
        return check

    failed = {fault.where for fault in faults if fault.severity == "error"}
    sound = check.total - len(failed | set(untried))
    reason = f"{sound} of {check.total} {check.reason}"
    if untried:
        reason += f"; not tried, as {check.why or 'a device is needed'}: {', '.join(untried)}"
    # An error may yet be excused, and that proves nothing.
    return check.model_copy(update={"reason": reason, "skipped": bool(untried) or sound < 1})


def _name_failed_load(
    fault: ReportedFault, load: FailedLoad, kind: AcceleratorAnswer
) -> ReportedFault:
    """Return the fault with the id that its errors show, or as it is if it needs the device."""
    first = load.errors[0]
    real = [error for error in load.errors if not _needs_host(error, load, kind)]
    if first not in real:
        return fault
    if load.unreadable:
        return _rename(fault, "file-not-readable", first)
    match = _find_best_match(real, kind.name)
    if match is None:
        return fault if len(real) < len(load.errors) else _rename(fault, "load-failed", first)

    fault_id, error = match
    fault = _rename(fault, fault_id, error if error == first else f"{_shorten(error)} ({first})")
    if error in load.toolkit_folders:
        folder = load.toolkit_folders[error]
        fix = f"Add {folder} to LD_LIBRARY_PATH in the image's own environment."
        fault = fault.model_copy(update={"fix": fix, "ours": True})
    return fault


def _find_best_match(errors: Sequence[str], accelerator: str) -> tuple[str, str] | None:
    """Return the id of the catalogue's best rule for one of `errors`, and that error."""
    matches = []
    for entry in catalogue().values():
        rule = entry.on_load
        if rule is None or entry.id == _NO_DEVICE or rule.accelerator not in (None, accelerator):
            continue
        for place, error in enumerate(errors):
            if re.search(rule.pattern, error):
                matches.append((rule.rank, place, entry.id, error))
    return min(matches)[2:] if matches else None


def _needs_host(error: str, load: FailedLoad, kind: AcceleratorAnswer) -> bool:
    """Return whether an error only says that the host's driver or card is not there."""
    driver = kind.driver
    if driver and re.search(rf"\b({driver.libraries}){NOT_FOUND}", error):
        is_reachable = load.sees_mounts or not driver.mounted
        return is_reachable and error not in load.toolkit_folders
    if driver and driver.symbols and re.search(f"undefined symbol: ({driver.symbols})", error):
        return True
    no_device = catalogue()[_NO_DEVICE].on_load
    return bool(kind.name != CPU and no_device and re.search(no_device.pattern, error))


def _rename(fault: ReportedFault, fault_id: str, error: str) -> ReportedFault:
    return fault.model_copy(update={"id": fault_id, "message": _shorten(error), "fix": ""})


def _shorten(error: str) -> str:
    return " ".join(error.split())[:MAX_MESSAGE]
