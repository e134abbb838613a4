"""Torch, the server's libraries and each prebuilt file hold code for the target's cards."""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.source_packages import without_their_kernels
from builder.agent.checks.trial import Trials
from builder.agent.facts import TorchBuild
from builder.agent.prebuild import store
from builder.agent.protocol import Json
from builder.binary import gpu_code
from builder.binary.region import BinaryError

_TORCH_LIBRARIES = ("libtorch_cuda*.so", "libtorch_hip*.so")
LACKING_CODE = "architectures_lacking_code"
"""The receipt's key for the recipe's architectures that a library has no code for."""
_reading = threading.Lock()


class Holder(NamedTuple):
    name: str
    code: gpu_code.GpuCode
    is_prebuilt: bool


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    if not plan.is_gpu:
        return plan.unchecked("the kernels")
    found, unread = holders(plan)
    if not found and not unread:
        return CheckResult("none of the files that are checked holds GPU code", skipped=True)
    if found and not plan.architectures:
        named = sorted({name for holder in found for name in holder.code.machine_code})
        common = [name for name in named if all(holder.code.runs_on(name) for holder in found)]
        served = ", ".join(common) or "no card"
        reason = f"no target names a card; all {len(found)} files have machine code for {served}"
        return CheckResult(reason, skipped=True)
    faults = [fault for holder in found for fault in _faults(plan, holder)]
    faults += without_their_kernels(plan, [holder.name for holder in found])
    faults += _left_out_architectures(plan)
    verb = f"files hold code for {', '.join(plan.architectures) or 'a GPU'}"
    total = len(found) + len(unread)
    return CheckResult(verb, faults, total=total, untried=unread, why="they cannot be read")


def label(entry: Json) -> str:
    """A prebuilt extension's name in a report."""
    return f"{entry['module']}:{entry['name']}"


def torch_libraries(torch: TorchBuild | None) -> dict[str, Path]:
    """Return torch's own GPU libraries, by their names below site-packages."""
    if torch is None:
        return {}
    paths = [path for pattern in _TORCH_LIBRARIES for path in torch.folder.glob(f"lib/{pattern}")]
    return {f"torch/lib/{path.name}": path for path in paths}


def find_lacking_code(
    libraries: Mapping[str, Path], architectures: Sequence[str]
) -> dict[str, list[str]]:
    """Return each architecture that a GPU library has no code for, with those libraries' names."""
    lacking: dict[str, list[str]] = {}
    for name, path in sorted(libraries.items()):
        try:
            code = _read(path)
        except BinaryError:  # The gate reports it.
            continue
        if not (code.machine_code or code.ptx):
            continue
        for card in architectures:
            if not (code.runs_on(card) or code.compiles_on(card)):
                lacking.setdefault(card, []).append(name)
    return lacking


def holders(plan: CheckPlan) -> tuple[list[Holder], list[str]]:
    """The files that have, or should have, GPU code; and the errors of those that are unread."""
    files = {**plan.libraries, **torch_libraries(plan.torch)}
    built = {label(entry): entry for entry in store.entries(plan.state)}
    files.update({name: Path(entry["file"]) for name, entry in built.items()})
    found, unread = [], []
    for name, path in sorted(files.items()):
        try:
            with _reading:
                code = _read(path)
        except BinaryError as error:
            unread.append(str(error))
            continue
        if code.machine_code or code.ptx or (name in built and built[name]["architectures"]):
            found.append(Holder(name, code, name in built))
    return found, unread


_read = functools.cache(gpu_code.read)


def _faults(plan: CheckPlan, holder: Holder) -> Iterator[Fault]:
    held = ", ".join(sorted(holder.code.machine_code)) or "none"
    if holder.is_prebuilt:
        fix = "Prebuild it for this card; patch out any architecture flags of its own."
    else:
        fix = "Install a build of the package that is made for this card."
    for card in plan.architectures:
        if holder.code.runs_on(card):
            continue
        if holder.code.compiles_on(card):
            message = f"for {card} it has only PTX, which the driver compiles at each cold start"
            yield Fault("gpu-ptx-only", holder.name, message, fix, "warning")
        else:
            message = f"it has no code for {card} (its machine code: {held})"
            # The base cannot excuse a card that the build kept although it knew better.
            is_ours = holder.is_prebuilt or card in _recorded_as_lacking(plan)
            yield Fault("gpu-arch-missing", holder.name, message, fix, ours=is_ours)


def _recorded_as_lacking(plan: CheckPlan) -> dict[str, list[str]]:
    return dict((plan.receipt or {}).get(LACKING_CODE, {}))


def _left_out_architectures(plan: CheckPlan) -> Iterator[Fault]:
    for card, libraries in _recorded_as_lacking(plan).items():
        if card not in plan.architectures:
            message = f"left out of the image: there is no code for it in {', '.join(libraries)}"
            fix = "For such a card, use a base that was built for it."
            yield Fault("gpu-arch-missing", card, message, fix, "warning", ours=True)
