"""The SBOM and the summary, from the receipt of a real A800 build."""

import json
from pathlib import Path

import pytest
from packageurl import PackageURL

from builder.deliver.evidence import gather
from builder.deliver.sbom import format_sbom
from builder.engine.protocol import Image
from builder.faults.report import Report
from builder.image.receipt import Receipt
from builder.image.system_packages import parse_dpkg_status
from tests.support.deliverables import patches_in, sbom_errors

RECEIPT = Path(__file__).parents[2] / "formats" / "verify" / "receipt-1.json"
ID = "sha256:" + "ab" * 32
DPKG = """\
Package: libstdc++6
Status: install ok installed
Architecture: amd64
Version: 1:12.2.0-14+deb12u1
Description: a library
 Package: not-one

Package: removed
Status: deinstall ok config-files
Version: 1
"""


@pytest.fixture
def receipt():
    return json.loads(RECEIPT.read_text())


def test_the_sbom_passes_its_schema_and_lists_all_that_is_in_the_image(receipt):
    receipt["packages"]["torch"] = "2.4.1+das.opt2"
    source = {
        "pypi": None,
        "url": "https://ci:secret@mirror.test/a.tgz?k=secret",
        "sha256": "0" * 64,
    }
    receipt["recipe"]["components"] = {"runner": {"script": "runner/build.sh", "source": source}}
    sbom = format_sbom(
        ID, Receipt(**receipt), parse_dpkg_status(DPKG), 'ID=debian\nVERSION_ID="12"\n'
    )
    assert sbom_errors(sbom) is None
    assert sbom_errors(sbom | {"components": [{"name": "no type"}]})

    components = {component["name"]: component for component in sbom["components"]}
    prebuilt = receipt["prebuilt"][0]
    assert components.keys() == {
        *receipt["packages"],
        "debian",
        "libstdc++6",
        "runner",
        prebuilt["file"],
    }
    assert components[prebuilt["file"]]["hashes"][0]["content"] == prebuilt["sha256"]
    for name, version in (("torch", "2.4.1+das.opt2"), ("libstdc++6", "1:12.2.0-14+deb12u1")):
        purl = PackageURL.from_string(components[name]["purl"])
        assert (purl.name, purl.version) == (name, version)
    assert "secret" not in json.dumps(sbom)


def test_the_sbom_lists_just_the_patches_that_are_in_the_image(receipt):
    receipt["patches"][0]["package"] = "XGrammar"
    receipt["patches"][2]["state"] = "not-needed"
    expected = ["xgrammar-cuda-default", "xgrammar-prebuilt-loader"]
    assert patches_in(format_sbom(ID, Receipt(**receipt), [], "")) == {"xgrammar": expected}


@pytest.mark.parametrize(
    ("measured", "offered"), [(None, "525.60.13"), ("450.80.02", "525.60.13"), ("580", "580")]
)
def test_the_offer_asks_for_the_later_of_the_stated_and_the_measured_driver(
    measured, offered, receipt
):
    image = Image(
        ID, "linux/amd64", 1, (), (), {}, {}, (), (), "", (), "2026-01-02T03:04:05.123456789Z"
    )
    verdict = Report(fields={"oldest_driver": measured})
    summary = gather(image, Receipt(**receipt), verdict, {}).summary
    assert (summary.driver, summary.vllm, summary.architectures) == (offered, "0.17.0", ("sm_80",))
    assert summary.created.isoformat() == "2026-01-02T03:04:05+00:00"
