"""`make --seal`: from a recipe and a model to a sealed image."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from builder.errors import InputError
from builder.faults.report import Check
from builder.make.model_baking import model_path
from builder.model.folder import Folder
from builder.model.layout import locate
from builder.model.stack import added_version
from builder.model.vllm.header_use import require_headers
from builder.profiles.card import load_card
from builder.recipe.lock import current_lock
from builder.recipe.targets import Target
from builder.seal.compilers import LACKS_A_COMPILER
from builder.seal.portable import read_seal_manifest
from builder.seal.request import SealOptions
from builder.serve import simulation
from builder.serve.device import default_device, devices_for
from builder.verify.seal_advice import FIXED_BY_A_SEAL


@dataclass(frozen=True)
class SealRequest:
    """What the user asks of `make --seal`."""

    cards: tuple[str, ...] = ()
    """With none, a CUDA target gets its recipe's card, and any other this host's device."""
    arguments: tuple[str, ...] = ()
    file: Path | None = None
    """A seal that was made before, to add in the place of a new one."""


def seal_options(target: Target, request: SealRequest, tag: str | None) -> SealOptions:
    """Check the request and return the seal's options. A wrong one thus costs no build."""
    if request.file:
        read_seal_manifest(request.file)
        return SealOptions(None, tag=tag, search=target.search, from_file=request.file)
    model = model_path(target)
    if model is None:
        message = "a seal is made for one model, and none is named"
        raise InputError(message, "Add `--model DIR`.", where="--seal")
    accelerator = target.recipe.accelerator
    if request.cards:
        simulation.require_simulation(target.name, accelerator.kind)
        devices = devices_for([load_card(name, target.search) for name in request.cards])
    else:
        devices = [default_device(accelerator, target.search)]
    return SealOptions(model, request.arguments, tag=tag, devices=devices, search=target.search)


def require_sealable(target: Target, options: SealOptions) -> None:
    """Raise an error for a seal that would be refused once the image has been built."""
    if not target.recipe.has_python:
        message = f"{target.name} has no Python, and compiles nothing"
        raise InputError(message, "Leave out `--seal`.", where="--seal")
    if options.model and not options.loads_weights:
        vllm = added_version(target, current_lock(target), "vllm")
        if vllm:  # The release in a base image is known only after the build.
            require_headers(options.model, vllm)


def name_model_for_card(model: Path | None) -> str:
    """Return the model to suggest for a real card, or a placeholder if this one has no weights."""
    if model is None:
        return "DIR"
    folder = Folder(locate(model))
    return str(model) if folder.weights and not folder.skeleton else "DIR"


def settle_gate_checks(checks: Iterable[Check]) -> tuple[Check, ...]:
    """Return the gate's checks, with those that it left open marked as shown by the proof."""
    settled = []
    for check in checks:
        if check.name in ("jit", "serves") and check.skipped:
            fixed = (*FIXED_BY_A_SEAL, *LACKS_A_COMPILER)
            remaining = tuple(finding for finding in check.findings if finding.id not in fixed)
            check = Check(check.name, "sealed: see `proof`", remaining)
        settled.append(check)
    return tuple(settled)
