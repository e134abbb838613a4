"""The checks that the host makes, which work for any CPU type and without Python."""

from __future__ import annotations

from builder.engine.protocol import Engine, Image
from builder.faults.report import Check, Finding
from builder.recipe.schema import Checks
from builder.verify.commands import check_commands
from builder.verify.expectation import Expectation
from builder.verify.export import check_export


def check_without_python(engine: Engine, image: Image, expectation: Expectation) -> list[Check]:
    """Run the checks that take the place of the agent's in an image with no Python."""
    recipe = expectation.recipe
    found = [check_commands(engine, image, recipe.checks if recipe else Checks())]
    if recipe and recipe.export:
        found.append(check_export(engine, image.id, recipe.export))
    return found


def check_platform(image: Image, expectation: Expectation) -> Check:
    """Check that the image is for the CPU type of its target."""
    if image.platform == expectation.platform:
        return Check("platform", image.platform)
    message = f"the image is for {image.platform}, and the target for {expectation.platform}"
    fix = "Use a base for the recipe's `platform`."
    return Check("platform", message, (Finding("wrong-cpu-arch", "error", "image", message, fix),))
