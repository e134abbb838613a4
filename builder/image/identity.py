"""Tells an image that `make` built from one built on top of it, which has the same labels."""

from __future__ import annotations

import re

from builder.engine.protocol import Engine, Image
from builder.image.labels import LABEL_PREFIX, SEALED_LABEL, label
from builder.image.receipt import read_receipt
from builder.oci.references import tag_of_inputs

_SETTINGS = ("EXPOSE", "USER", "ENTRYPOINT", "CMD")


def is_as_built(engine: Engine, image: Image) -> bool:
    """Our Dockerfile ends with its labels, and any later step or commit adds to the history."""
    steps = engine.history(image.id)
    words = [step.partition(" ")[0] for step in steps]
    ours = re.compile(rf"LABEL .*{LABEL_PREFIX}inputs=\W?{re.escape(label(image, 'inputs'))}", re.S)
    place = max((index for index, step in enumerate(steps) if ours.match(step)), default=0)
    before, after = words[place - 1 : place], words[place + 1 :]
    if not before:
        return False
    if before[0] in _SETTINGS or not after:
        return not after
    # The first release wrote its settings after the labels.
    receipt = read_receipt(engine, image, lenient=True)
    if receipt is None:
        return False
    recipe = receipt.recipe_json
    written = ["EXPOSE", *(["USER"] if after[1:2] == ["USER"] else [])]
    written += ["ENTRYPOINT"] if recipe.get("entrypoint") is not None else []
    written += ["CMD"] if recipe.get("command") is not None or label(image, "model") else []
    return after == written


def is_as_sealed(engine: Engine, image: Image) -> bool:
    """A seal ends with its label and a command."""
    words = [step.partition("=")[0] for step in engine.history(image.id)[-2:]]
    return words[:1] == [f"LABEL {SEALED_LABEL}"] and words[-1].startswith("CMD ")


def immutable_tag(engine: Engine, image: Image) -> str:
    """An image that holds more than its inputs describe is named by its content."""
    if label(image, "sealed"):
        return f"sealed-{image.short_id}"
    if is_as_built(engine, image):
        return tag_of_inputs(label(image, "inputs"))
    return f"derived-{image.short_id}"
