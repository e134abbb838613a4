"""Fits a recipe to what its base holds, before anything is built, and says what was left out."""

from __future__ import annotations

from builder import __version__, memo
from builder.agent.prebuild import architectures, selection
from builder.agent.protocol import AgentError
from builder.context.prebuild_request import prebuild_request
from builder.engine.protocol import Engine
from builder.errors import InputError
from builder.faults.report import Finding
from builder.image.agent import call_agent
from builder.progress import Progress
from builder.recipe.lock import Lock
from builder.recipe.targets import Target
from builder.resolve.bases import BaseImage, base_python

_REFUSED = "jit-unsupported-arch"
Fitted = tuple[Target, tuple[Finding, ...]]


def fit_to_base(
    engine: Engine, target: Target, base: BaseImage | None, lock: Lock, progress: Progress
) -> Fitted:
    """Return the target without what its base cannot build, and a finding for each omission."""
    if base is None:
        return target, ()
    target, of_modules = _fit_modules(engine, target, base, lock)
    target, of_architectures = _fit_architectures(engine, target, base, progress)
    return target, of_modules + of_architectures


def _fit_modules(engine: Engine, target: Target, base: BaseImage, lock: Lock) -> Fitted:
    """Leave out each prebuilt module that needs a release which the image will not have."""
    prebuild = target.recipe.prebuild
    # What these install is known only to the prebuild, which then chooses by itself.
    installs_more = target.recipe.source_packages or target.recipe.steps
    if not (prebuild.modules and prebuild.only_with) or installs_more:
        return target, ()
    installed = base_python(engine, target, base).packages
    versions = {name: package["version"] for name, package in installed.items()}
    versions |= {name: pin.version for name, pin in lock.packages.items()}
    reasons = selection.left_out(prebuild.modules, prebuild.only_with, versions)
    findings = tuple(
        Finding("prebuild-left-out", "info", module, f"not prebuilt: {reason}", "")
        for module, reason in reasons.items()
    )
    change = {"prebuild": {"modules": {"remove": list(reasons)}}}
    return target.overridden("prebuild.only_with", change), findings


def _fit_architectures(
    engine: Engine, target: Target, base: BaseImage, progress: Progress
) -> Fitted:
    """Leave out the architectures that the base's compiler refuses, if the recipe allows that."""
    recipe, card = target.recipe, target.recipe.accelerator
    # A compiler that arrives during the build is asked by the prebuild.
    compiles = recipe.prebuild.modules or recipe.source_packages
    if not (recipe.sdk and compiles) or recipe.prebuild.toolchain:
        return target, ()
    refused = _ask_compiler(engine, base, target, progress)
    names, reason = ", ".join(refused), next(iter(refused.values()), "")
    where = target.document.where(("accelerator", "architectures"))
    if refused and not card.omit_refused:
        remedy = "Leave it out, or name a base whose compiler knows that card with `--base`."
        message = f"the base's compiler refuses {names}: {reason}"
        raise InputError(message, remedy, where=where, fault=_REFUSED)
    try:
        kept = architectures.accepted(card.architectures, refused)
    except AgentError as error:
        raise InputError(error.message, error.remedy, where=where, fault=_REFUSED) from error
    # `omit_refused` stays, since the finished image may lack code for some of these too.
    target = target.overridden("omit_refused", {"accelerator": {"architectures": kept}})
    if not refused:
        return target, ()

    progress.note(f"Building for {', '.join(kept)}; the base's compiler refuses {names}.")
    message = f"left out, as the base's compiler says: {reason}"
    fix = "For such a card, use a base whose compiler knows it. `--arch` names the ones you need."
    return target, (Finding(_REFUSED, "warning", names, message, fix),)


def _ask_compiler(
    engine: Engine, base: BaseImage, target: Target, progress: Progress
) -> dict[str, str]:
    """Return the compiler's message for each of the target's architectures that it refuses."""
    request = prebuild_request(target)
    if not request["compiler"]:
        return {}
    key = (
        base.image.id,
        __version__,
        repr(base.env),
        repr(request["compiler"]),
        *request["architectures"],
    )

    def ask() -> dict[str, str]:
        progress.step("Asking the base's compiler which architectures it accepts")
        answer = call_agent(engine, base.image.id, "architectures", request, env=base.env)
        return dict(answer["refused"])

    return memo.cached("architectures", *key, learn=ask)
