"""Describes a failed import or load. The host names its fault, from the one catalogue."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from builder.agent.checks.plan import CheckPlan, Fault

NOT_FOUND = r"[\w.+-]*: cannot open shared object file: No such file"


def failed_load(errors: Sequence[str], where: str, plan: CheckPlan) -> Fault:
    """`errors` holds the error, then its causes."""
    denied = re.search(r"\[Errno 13\] Permission denied: '(.+)'", errors[0])
    steady = [_steady(error) for error in errors]
    load = {
        "errors": steady,
        "toolkit_folders": {e: folder for e in steady if (folder := _toolkit_folder(e, plan))},
        "sees_mounts": any(map(plan.is_from_host, plan.library_path)),
        "unreadable": denied and os.path.exists(denied[1]) and not os.access(denied[1], os.R_OK),
    }
    return Fault("", where, errors[0], load=load)


def _steady(error: str) -> str:
    # Addresses and temporary names differ from run to run, and a message must equal the base's.
    return re.sub(r"/tmp\w{8}\b", "/tmp...", re.sub(r"\b0x[0-9a-f]{6,}", "0x...", error))


def _toolkit_folder(error: str, plan: CheckPlan) -> str | None:
    """Where the accelerator's toolkit has the library that the loader did not find."""
    absent = re.search(rf"\b(lib{NOT_FOUND})", error)
    name = absent[1].partition(":")[0] if absent else None
    for toolkit in plan.kind["toolkits"] if name else ():
        for folder, _, files in os.walk(toolkit):
            # A CUDA layer inside the toolkit would make the server find two platforms.
            if name in files and "cuda" not in os.path.relpath(folder, toolkit):
                return str(folder)
    return None
