"""Waivers and JUnit XML."""

from xml.etree import ElementTree

import pytest

from builder.agent.checks import jit
from builder.errors import InputError
from builder.faults.catalogue import catalogue
from builder.faults.junit import junit_xml
from builder.faults.report import Check, Finding, Report
from builder.recipe.schema import Waiver
from builder.verify.waivers import waived


def finding(fault, where, message="it is wrong", severity="error"):
    return Finding(fault, severity, where, message, "Mend it.")


def test_a_waiver_covers_one_id_at_its_places_and_an_idle_one_is_reported():
    found = [finding("gpu-arch-missing", f"vllm/{name}.so") for name in ("_moe_C", "_C")]
    report = Report((Check("gpu-code", "", (*found, finding("torch-abi", "vllm/_moe_C.so"))),))
    waivers = [
        Waiver(id="gpu-arch-missing", where="vllm/_moe*", reason="dense models only"),
        Waiver(id="uid-no-passwd", reason="runs as root"),
    ]

    judged = waived(report, waivers)

    assert [(f.id, f.where, f.severity, f.waived) for f in judged.findings] == [
        ("gpu-arch-missing", "vllm/_C.so", "error", ""),
        ("torch-abi", "vllm/_moe_C.so", "error", ""),
        ("waiver-unused", "uid-no-passwd at *", "warning", ""),
        ("gpu-arch-missing", "vllm/_moe_C.so", "info", "dense models only"),
    ]
    assert b"waived: dense models only" in junit_xml(judged)


@pytest.mark.parametrize("waiver", ["{id: torch-abi}", "{id: torch-abi, reason: ' '}"])
def test_a_waiver_needs_a_reason(project, waiver):
    project.recipe(f"checks:\n  waive: [{waiver}]")
    with pytest.raises(InputError) as refusal:
        project.target()
    assert "reason" in f"{refusal.value} {refusal.value.remedy}"


def test_junit_has_a_case_for_each_check_and_keeps_any_text():
    hostile = "<b>]]>&\x1b[31m\x00 模型 \udcff"
    checks = (
        Check("imports", "0 of 1", (finding("load-failed", "server", hostile),)),
        Check("jit", "fine", (finding("jit-no-nvcc", "flashinfer", severity="warning"),)),
        Check("device", hostile, skipped=True),
    )

    (suite,) = ElementTree.fromstring(junit_xml(Report(checks, fields={"image": "a:1"})))

    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    failed, warned, skipped = suite.findall("testcase")
    shown = "<b>]]>&\\x1b[31m\\x00 模型 \\udcff"
    assert failed.find("failure").get("type") == "load-failed"
    assert shown in failed.find("failure").text
    assert [child.tag for child in warned] == ["system-out"] and "jit-no-nvcc" in warned[0].text
    assert (skipped.get("classname"), skipped.find("skipped").get("message")) == ("a:1", shown)


def test_the_ids_in_tables_are_in_the_catalogue():
    assert {*jit._FAULTS.values()} <= catalogue().keys()
