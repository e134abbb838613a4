"""Checks that no interrupted compile left a lock in the image, on which the next would hang."""

from __future__ import annotations

import glob
import os

from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Trials
from builder.agent.facts import package_folder, version_numbers

# From this release on, torch's lock ends with the process that holds it.
_TORCH_FIXED = (2, 14)


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    env = plan.image_env
    home = env.get("HOME") or os.path.expanduser("~")
    places = [(env.get("AITER_JIT_DIR") or f"{home}/.aiter", "**/lock*")]
    if aiter := package_folder("aiter"):
        places.append((str(aiter), "jit/build/lock*"))
    if version_numbers(plan.packages.get("torch", "0")) < _TORCH_FIXED:
        cache = env.get("XDG_CACHE_HOME") or f"{home}/.cache"
        places.append((env.get("TORCH_EXTENSIONS_DIR") or f"{cache}/torch_extensions", "**/lock"))
    locks = sorted(
        path
        for folder, pattern in places
        for path in glob.glob(f"{glob.escape(folder)}/{pattern}", recursive=True)
        if os.path.isfile(path)
    )
    message = "the server would wait forever for the compile that left this lock"
    fix = "Delete the file, in the layer that made it or a later one."
    faults = [Fault("jit-stale-lock", lock, message, fix) for lock in locks]
    return CheckResult(f"{len(locks) or 'no'} locks in the compile caches", faults)
