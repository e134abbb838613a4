"""Which image a host gets, with the needs that the shipped recipes state."""

from pathlib import Path

import pytest

from builder.deliver.choice import Candidate, Filters, choose
from builder.deliver.evidence import Summary
from builder.host.facts import DetectedCard, HostFacts
from builder.locations import SearchPath
from builder.oci.references import Repository
from builder.recipe.targets import load_target
from tests.support.hosts import FakeHost, a800_host, amd_host, dcu_host, rdk_host

SAMPLE = Path(__file__).parents[2] / "formats" / "delivery-1" / "offer.json"
VLLM = {"cuda-a800": "0.17.0", "cuda-a800-cu13": "0.35.0", "dcu": "0.7.2+das.opt1", "cpu": "0.17.0"}
SHIPPED = (*VLLM, "rdk-s100", "rdk-s100p")


def candidate(name, tag="inputs-1", **changes):
    recipe = load_target(name, SearchPath.default()).recipe
    stated = {
        "created": "2026-01-01T00:00:00Z",
        "vllm": VLLM.get(name),
        "platform": recipe.platform,
        "accelerator": recipe.accelerator.kind,
        "vendor": recipe.accelerator.vendor,
        "architectures": recipe.accelerator.architectures,
        "driver": recipe.host.driver,
        "cpu_features": recipe.host.cpu_features,
    }
    summary = Summary(target=name, inputs="0", **stated | changes)
    return Candidate(Repository("registry.test", name), tag, "sha256:0", summary)


@pytest.fixture(scope="module")
def shipped():
    return [candidate(name) for name in SHIPPED]


def outcome(candidates, host, **filters):
    choice = choose(candidates, host.detect(), Filters(**filters))
    assert len(choice.passed_over) + bool(choice.chosen) == len(candidates)
    reasons = {c.summary.target: [r.kind for r in c.reasons] for c in choice.passed_over}
    assert all(reasons.values())
    return choice.chosen and choice.chosen.summary.target, reasons


@pytest.mark.parametrize(
    ("driver", "target", "rival", "reason"),
    [
        ("470.256.02", None, "cuda-a800", "driver"),
        ("525.60.13", "cuda-a800", "cuda-a800-cu13", "driver"),
        ("535.161.08", "cuda-a800", "cuda-a800-cu13", "driver"),
        ("580.9.01", "cuda-a800", "cuda-a800-cu13", "driver"),
        ("580.126.20", "cuda-a800-cu13", "cuda-a800", "older"),
    ],
)
def test_the_driver_decides_between_cuda_12_and_13(
    driver, target, rival, reason, shipped, tmp_path
):
    chosen, reasons = outcome(shipped, a800_host(tmp_path, driver))
    assert (chosen, reasons[rival], reasons["dcu"]) == (target, [reason], ["accelerator"])


def test_each_other_kind_of_host_gets_its_target(shipped, tmp_path):
    assert outcome(shipped, dcu_host(tmp_path / "dcu"))[0] == "dcu"
    assert outcome(shipped, FakeHost(tmp_path / "cpu", features="avx2 f16c"))[0] == "cpu"
    chosen, reasons = outcome(shipped, rdk_host(tmp_path / "rdk", board="S100P"))
    assert chosen == "rdk-s100p"
    assert (reasons["rdk-s100"], reasons["cpu"][0]) == (["architecture"], "platform")


def test_a_card_or_cpu_that_nothing_was_built_for_gets_nothing(shipped, tmp_path):
    chosen, reasons = outcome(shipped, dcu_host(tmp_path / "dcu", "6430"))
    assert (chosen, reasons["dcu"]) == (None, ["architecture"])
    chosen, reasons = outcome(shipped, FakeHost(tmp_path / "old", features="sse4_2"))
    assert (chosen, reasons["cpu"]) == (None, ["cpu"])


def test_the_cpu_is_no_fallback_but_can_be_asked_for(tmp_path):
    images = [candidate("cpu", cpu_features=()), candidate("cuda-a800")]
    host = a800_host(tmp_path, "470.256.02")
    assert outcome(images, host) == (None, {"cpu": ["accelerator"], "cuda-a800": ["driver"]})
    assert outcome(images, host, target="cpu") == ("cpu", {"cuda-a800": ["target"]})


def test_stand_ins_and_seals_are_passed_over(tmp_path):
    host = dcu_host(tmp_path)
    assert outcome([candidate("dcu", sealed=True)], host) == (None, {"dcu": ["sealed"]})
    stand_in = [candidate("dcu", stand_in=True)]
    assert outcome(stand_in, host) == (None, {"dcu": ["stand-in"]})
    assert outcome(stand_in, host, allow_stand_in=True) == ("dcu", {})


def test_newest_goes_by_vllm_and_then_by_the_time_of_the_build(tmp_path):
    images = [
        candidate("dcu", "rebuilt", vllm="0.9.2+das.opt9", created="2026-09-01T00:00:00Z"),
        candidate("dcu", "early", vllm="0.18.1+das.opt2", created="2026-03-01T07:00:00+08:00"),
        candidate("dcu", "late", vllm="0.18.1+das.opt1", created="2026-03-01T00:00:00Z"),
        candidate("dcu", "odd", vllm="not a version"),
    ]
    choice = choose(images, dcu_host(tmp_path).detect(), Filters())
    order = [each.tag for each in (choice.chosen, *choice.passed_over)]
    assert order == ["late", "early", "rebuilt", "odd"]


@pytest.mark.parametrize(
    ("built_for", "card", "runs"),
    [
        ("sm_80", "sm_89", True),
        ("sm_86", "sm_80", False),
        ("sm_80", "sm_90", False),
        ("sm_90a", "sm_90", True),
        ("sm_100a", "sm_103", False),
        ("sm_100", "sm_120", False),
        ("gfx926", "gfx928", False),
    ],
)
def test_which_machine_code_runs_on_which_card(built_for, card, runs):
    image = candidate("cuda-a800", architectures=[built_for], driver=None)
    devices = [DetectedCard(name="a card", architecture=card)]
    host = HostFacts(platform="linux/amd64", accelerator="cuda", devices=devices)
    assert bool(choose([image], host, Filters()).chosen) is runs


def test_an_offer_in_format_1_is_read():
    summary = Summary.parse(SAMPLE.read_bytes(), "sample")
    assert (summary.target, summary.architectures, summary.driver) == (
        "cuda-a800",
        ("sm_80",),
        "525.60.13",
    )


def test_hip_images_go_to_their_own_vendors_cards(tmp_path):
    both = [candidate("dcu", architectures=["gfx942"], vllm="1"), candidate("rocm")]
    assert outcome(both, amd_host(tmp_path)) == ("rocm", {"dcu": ["accelerator"]})
