"""An image claims only the architectures that its libraries have code for."""

import json

import pytest

from tests.support.binaries import library_with_section, offload_bundle

pytestmark = pytest.mark.slow

LIBRARIES = ["server/*.so"]


def finish_and_check(env, architectures, *, omit_refused, waive=()):
    """Return what the receipt claims, and the gate's faults. One library lacks gfx928."""
    for name, cards in {"both": ["gfx928", "gfx936"], "one": ["gfx936"]}.items():
        library_with_section(env.folder / f"server/{name}.so", ".hip_fatbin", offload_bundle(cards))
    card = {"architectures": architectures, "omit_refused": omit_refused}
    recipe = {"accelerator": card, "checks": {"libraries": LIBRARIES, "waive": waive}}
    env.agent("finish", {"receipt": {"recipe": recipe}})
    receipt = json.loads((env.state / "receipt.json").read_text())
    claimed = receipt["recipe"]["accelerator"]["architectures"]
    answer = env.check("gpu-code", accelerator="hip", architectures=claimed, libraries=LIBRARIES)
    return claimed, [(each["where"], each["severity"], each["ours"]) for each in answer.faults]


def test_an_optional_architecture_with_no_code_is_left_out_with_a_warning(env):
    claimed, faults = finish_and_check(env, ["gfx928", "gfx936"], omit_refused=True)
    assert (claimed, faults) == (["gfx936"], [("gfx928", "warning", True)])


@pytest.mark.parametrize(
    ("architectures", "omit_refused"), [(["gfx928", "gfx936"], False), (["gfx928"], True)]
)
def test_the_base_excuses_neither_a_required_one_nor_the_last(env, architectures, omit_refused):
    claimed, faults = finish_and_check(env, architectures, omit_refused=omit_refused)
    assert (claimed, faults) == (architectures, [("server/one.so", "error", True)])


def test_a_waived_library_narrows_nothing(env):
    waiver = {"id": "gpu-arch-missing", "where": "server/o*"}
    claimed, _ = finish_and_check(env, ["gfx928", "gfx936"], omit_refused=True, waive=[waiver])
    assert claimed == ["gfx928", "gfx936"]
