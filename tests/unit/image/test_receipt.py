"""The typed receipt opens stored receipts, and writes back what it read."""

import json
from pathlib import Path

import pytest

from builder.errors import InputError
from builder.image.receipt import Receipt

STORED = (Path(__file__).parents[2] / "formats/verify/receipt-1.json").read_bytes()


def changed(**keys) -> bytes:
    return json.dumps(json.loads(STORED) | keys).encode()


def test_a_version_1_receipt_opens_whole():
    receipt = Receipt.parse(STORED)
    assert (receipt.target, receipt.base.debian) == ("cuda-a800", "bookworm")
    assert receipt.read_recipe().accelerator.architectures == receipt.prebuilt[0].architectures
    assert (receipt.patches[0].cures, receipt.jit_sites[3].needs["nvcc"]) == ("jit-no-cc", False)
    assert receipt.as_json() == json.loads(STORED)


def test_keys_of_a_later_release_are_kept_and_only_its_recipe_is_refused():
    content = changed(future=[1], recipe={"future": 1}, base={"image": "a:1", "future": True})
    receipt = Receipt.parse(content)
    assert receipt.as_json() == json.loads(content)
    with pytest.raises(InputError, match="has a recipe that this builder cannot read"):
        receipt.read_recipe()


def test_a_package_with_broken_metadata_and_a_deleted_file_are_no_damage():
    patch = json.loads(STORED)["patches"][0] | {"files": {"gone.py": None}, "version": None}
    receipt = Receipt.parse(changed(packages={"broken": None}, patches=[patch]))
    assert (receipt.packages, receipt.patches[0].files) == ({"broken": None}, {"gone.py": None})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (changed(schema=2), "has format 2"),
        (changed(schema="one"), "is damaged"),
        (changed(patches=[1]), "is damaged"),
        (b"[" * 100_000, "is damaged"),
        (b"\xff", "is damaged"),
        (b"[]", "is damaged"),
    ],
    ids=range(6),
)
def test_a_newer_or_damaged_receipt_is_refused(content, words):
    with pytest.raises(InputError, match=words):
        Receipt.parse(content)
