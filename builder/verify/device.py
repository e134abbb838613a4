"""`verify --device`: gives a container the host's card, and runs each prebuilt kernel on it."""

from __future__ import annotations

from builder.errors import InputError, MissingError, StepFailedError
from builder.faults.report import Check
from builder.files import read_text
from builder.formats.document import MAX_BYTES
from builder.locations import SearchPath
from builder.serve.access import access_for
from builder.verify import inside
from builder.verify.expectation import Expectation


def check_device(checker: inside.Checker, expectation: Expectation) -> Check:
    """Compare each prebuilt kernel with its reference. Raises an error if there is no card."""
    recipe = expectation.recipe
    if recipe is None:
        message = "the image has no receipt, so the devices that it needs are not known"
        raise InputError(message, "Name its target with `--target`.", where="--device")
    if not recipe.has_python:
        return Check("device", "the image has no prebuilt torch extensions", skipped=True)
    access = access_for(recipe.run.model_copy(update={"volumes": ()})).on_engine(checker.engine)
    if access.missing:
        raise _no_card(f"this host has no {', no '.join(access.missing)}")
    request = {
        **expectation.as_request(),
        "references": read_references(expectation.search),
        "only": ["device"],
    }
    try:
        (result,) = checker.call(request, flags=access.flags(checker.engine.name)).checks
    except (MissingError, StepFailedError) as error:
        if recipe.accelerator.kind == "cpu":
            raise
        raise _no_card(inside.describe_error(error)) from error
    for fault in result.faults:
        if fault.id == "device-not-accessible":
            raise _no_card(fault.message)
    return inside.as_check(result)


def read_references(search: SearchPath) -> dict[str, str]:
    """Return the script for each prebuilt module. The user's takes the place of a shipped one."""
    files = (file for folder in reversed(search.images) for file in folder.glob("references/*.py"))
    return {file.stem: read_text(file, limit=MAX_BYTES) for file in files}


def _no_card(reason: str) -> MissingError:
    return MissingError(
        f"a container cannot reach the card: {reason}",
        "Run this on a host with the card and its driver, or leave out `--device`.",
        where="--device",
        fault="device-not-accessible",
    )
