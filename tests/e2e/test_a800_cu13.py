"""The CUDA 13 target, built for real and tried with no card. The hosts are stand-ins."""

import json

import pytest

from builder.deliver.choice import Candidate, Filters, choose
from builder.deliver.evidence import gather
from builder.deliver.sbom import create_sbom
from builder.faults.report import Report
from builder.image.receipt import Receipt
from builder.oci.references import Repository
from tests.support.cli import builder
from tests.support.deliverables import patches_in, sbom_errors
from tests.support.engines import engine_of
from tests.support.hosts import a800_host
from tests.support.projects import output_of
from tests.support.simulated_card import card_environment, check_bookkeeping, run_on_card

TAG = "localhost/builder-e2e-a800-cu13:1"
FIRST_USE = """
import sys, torch
started = []
sys.addaudithook(lambda event, args: event == "subprocess.Popen" and started.append(args[1]))
import xgrammar.kernels.apply_token_bitmask_inplace_cuda
assert not [c for c in started if any(tool in str(c) for tool in ("ninja", "nvcc", "c++"))], started
has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
print(torch.version.cuda, has_kernel("xgrammar::apply_token_bitmask_inplace_cuda", "CUDA"))
"""


@pytest.fixture(scope="module")
def made():
    flags = ("--locked", "--engine", "docker", "--tag", TAG, "--json")
    ran = builder("make", "--target", "cuda-a800-cu13", *flags)
    assert ran.status == 0, ran.stderr + ran.stdout
    yield ran.json
    engine_of("docker").remove(TAG)


@pytest.fixture(scope="module")
def receipt(made):
    return json.loads(engine_of("docker").read_file(TAG, "/opt/builder/receipt.json"))


def test_the_gate_passes_it_and_finds_cuda_13(made, receipt):
    assert (made["cuda"], made["oldest_driver"]) == ("13.0", "580.65.06")
    assert receipt["packages"]["vllm"] == "0.36.0"
    assert [entry["architectures"] for entry in receipt["prebuilt"]] == [["sm_80"]]


def test_the_op_registers_for_a_stranger_with_no_compiler(made, docker):
    said = output_of(docker, TAG, "python3", "-c", FIRST_USE, user="12345", read_only=True)
    assert said.splitlines()[-1] == "13.0 True"


def test_its_sbom_passes_the_schema_and_lists_the_patches(receipt, docker):
    sbom = create_sbom(docker, docker.inspect(TAG), Receipt(**receipt))
    assert sbom_errors(sbom) is None
    assert patches_in(sbom) == {"xgrammar": sorted(receipt["recipe"]["patches"])}
    assert {"vllm", "torch", "libc6"} <= {component["name"] for component in sbom["components"]}


@pytest.mark.parametrize(("driver", "reasons"), [("535.161.08", ["driver"]), ("580.126.20", [])])
def test_it_is_offered_from_driver_580_on(driver, reasons, made, receipt, docker, tmp_path):
    summary = gather(docker.inspect(TAG), Receipt(**receipt), Report(fields=made), {}).summary
    candidate = Candidate(Repository("registry.test", "a800"), "tag", "sha256:0", summary)
    choice = choose([candidate], a800_host(tmp_path, driver).detect(), Filters())
    assert [reason.kind for each in choice.passed_over for reason in each.reasons] == reasons


def test_the_simulated_cards_bookkeeping_gives_the_cpus_results(made, docker):
    check_bookkeeping(docker, TAG)


def on_card(docker, **variables):
    """The image has none of builder's own packages."""
    return run_on_card(docker, TAG, ["python3", "-m", "scripts.on_card"], **variables)


def test_on_card_passes_with_a_simulated_card_in_the_real_ones_place(made, docker):
    outcome = on_card(docker)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert outcome.stdout.count("\nok  ") == 4 and "says nothing about hardware" in outcome.stdout


def test_on_card_fails_for_another_attribute_and_for_wrong_results(made, docker):
    attributes = card_environment()["BUILDER_CARD_ATTRIBUTES"].replace(" 106=32", " 106=16")
    outcome = on_card(docker, BUILDER_CARD_ATTRIBUTES=attributes, BUILDER_CARD_BOOKKEEPING="0")
    assert outcome.status == 1, outcome.stdout + outcome.stderr
    assert (
        "FAIL  max_blocks_per_multiprocessor: the card says 16, the simulation 32" in outcome.stdout
    )
    # Wrong results, and no refused compile: the bookkeeping changes no cache key.
    for kind in ("Triton", "torch.compile"):
        assert f"FAIL  {kind}, integers: AssertionError" in outcome.stdout
    assert outcome.stdout.count("\nok  ") == 2
