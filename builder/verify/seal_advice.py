"""Adds to a verdict what a seal would fix, with the command that makes one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from builder.faults.report import Check, Finding
from builder.serve.unsealed import MUST_BE_SEALED, seal_command
from builder.verify import serves

KERNELS_LEFT = "kernels-left"
FIXED_BY_A_SEAL = (KERNELS_LEFT, MUST_BE_SEALED)


def add_seal_advice(
    checks: Sequence[Check], served: serves.ServesResult, image: str
) -> tuple[Check, ...]:
    """Return the checks with the findings whose fix is to seal `image`."""
    advised = []
    for check in checks:
        if check.name == "jit" and served.kernels:
            check = _report_kernels_left(check, served, image)
        elif check.name == serves.NAME and served.seal_requirement:
            check = replace(check, findings=(served.seal_requirement.as_finding(image),))
        advised.append(check)
    return tuple(advised)


def _report_kernels_left(jit: Check, served: serves.ServesResult, image: str) -> Check:
    """Mark the `jit` check as not proved, since the server still compiled."""
    counts = Counter(served.kernels)
    names = ", ".join(name if n == 1 else f"{name} ({n} times)" for name, n in counts.items())
    if served.is_sealed:
        command = seal_command("UNSEALED", "DIR", served.card)
        fix = (
            "Start it with the model and the arguments that it was sealed for, or seal the image "
            f"that it was made from for this use: `{command}`."
        )
    else:
        fix = f"Compile them ahead with `{seal_command(image, 'DIR', served.card)}`."
    finding = Finding(KERNELS_LEFT, "warning", "server", f"it compiled {names}", fix)
    reason = f"not proved: {len(served.kernels)} compiles at start and on the first requests"
    return replace(jit, reason=reason, findings=(*jit.findings, finding), skipped=True)
