"""Runs the checks that need neither a card nor a running server."""

from __future__ import annotations

from dataclasses import dataclass

from builder.agent.checks import CHECKS
from builder.errors import StepFailedError
from builder.faults.report import Check, Outcome
from builder.image.agent import NoPythonError
from builder.progress import Progress
from builder.verify import inheritance, inside, outside
from builder.verify.expectation import Expectation


@dataclass(frozen=True)
class ImageFacts:
    """What an image is for, and what it needs of a host."""

    accelerator: str | None
    architectures: tuple[str, ...] = ()
    cuda: str | None = None
    oldest_driver: str | None = None


@dataclass(frozen=True, kw_only=True)
class Inspection(Outcome):
    """The checks of an image at rest, and the facts that they showed."""

    facts: ImageFacts


def inspect_image(
    checker: inside.Checker, expectation: Expectation, entry_point: Check, progress: Progress
) -> Inspection:
    """Have the agent check the image. Where it cannot run, the host checks what it can."""
    engine, image, recipe = checker.engine, checker.image, expectation.recipe
    platform = outside.check_platform(image, expectation)
    facts = ImageFacts(expectation.accelerator, recipe.accelerator.architectures if recipe else ())

    def without_agent(reason: str, *others: Check) -> Inspection:
        done = {check.name for check in others}
        skipped = [Check(name, reason, skipped=True) for name in CHECKS if name not in done]
        return Inspection(checks=(platform, entry_point, *others, *skipped), facts=facts)

    def without_python() -> Inspection:
        checks = outside.check_without_python(engine, image, expectation)
        return without_agent("the image has no Python", *checks)

    if platform.status == "failed":
        return without_agent("the image is for another CPU type")
    if recipe and not recipe.has_python:
        return without_python()
    progress.step("Checking the image as an unknown user, with no network and a read-only root")
    try:
        answer = checker.run(expectation.as_request())
    except StepFailedError as error:
        if isinstance(error, NoPythonError) and not recipe:
            return without_python()
        if error.fault == "wrong-cpu-arch" and image.platform != engine.platform:
            return without_agent(f"this host cannot run programs for {image.platform}")
        return without_agent("the image's Python does not run", inside.report_broken_python(error))

    inherited = inheritance.find_inherited(engine, image, expectation, answer.faults)
    checks = [inside.as_check(check, inherited) for check in answer.checks]
    seen = {name: value for check in answer.checks for name, value in check.facts.items()}
    facts = ImageFacts(
        answer.kind.name, facts.architectures, seen.get("cuda"), seen.get("oldest_driver")
    )
    return Inspection(checks=(platform, entry_point, *checks), facts=facts)
