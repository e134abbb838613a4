"""Tells an image that `make` built from one built on top of it, which has the same labels."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import astuple

from builder.engine.protocol import Engine, Image
from builder.image.labels import LABEL_PREFIX, SEALED_LABEL, label
from builder.image.receipt import read_receipt
from builder.image.system_packages import read_system_packages
from builder.oci.references import inputs_tag_prefix

_SETTINGS = ("EXPOSE", "USER", "ENTRYPOINT", "CMD")


def is_as_built(engine: Engine, image: Image) -> bool:
    """Return whether `make` built this very image, with no later step or commit."""
    # Our Dockerfile ends with its labels, and anything later adds to the history.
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
    """Return whether the image's last steps are those of a seal: its label and a command."""
    words = [step.partition("=")[0] for step in engine.history(image.id)[-2:]]
    return words[:1] == [f"LABEL {SEALED_LABEL}"] and words[-1].startswith("CMD ")


def immutable_tag(engine: Engine, image: Image) -> str:
    """Return the tag that names an image for good: by its inputs and packages, or by its id."""
    if label(image, "sealed"):
        return f"sealed-{image.short_id}"
    if not is_as_built(engine, image):
        return f"derived-{image.short_id}"
    # The inputs do not pin what apt installs, nor what a recipe's own steps do.
    receipt = read_receipt(engine, image, lenient=True)
    packages = [astuple(package) for package in read_system_packages(engine, image) or ()]
    if receipt:
        packages += sorted(receipt.packages.items())
    checksum = inputs = label(image, "inputs")
    if packages:
        checksum = hashlib.sha256(json.dumps([inputs, packages]).encode()).hexdigest()
    return inputs_tag_prefix(inputs) + checksum[8:16]


def rebuild_tag(image: Image) -> str:
    """Return the immutable tag of a deliberate rebuild whose usual one is taken."""
    return inputs_tag_prefix(label(image, "inputs")) + image.short_id[:8]
