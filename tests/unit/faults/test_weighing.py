"""The host decides between causes that a log leaves open. These hosts are described, not real."""

import pytest

from builder.faults.diagnosis import text_causes
from builder.faults.report import Finding
from builder.host.facts import DetectedCard, HostFacts
from builder.verify.causes.deployment import Deployment
from builder.verify.causes.weighing import check_causes

HUNG = "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1, OpType=ALLREDUCE)"
NO_RUNTIME = "failed to discover GPU vendor from CDI"
NEEDS_CUDA = "unsatisfied condition: cuda>=12.8"
NO_TOOLKIT = Finding("no-container-toolkit", "error", "host", "it is not installed", "Install it.")


class HostOnly(Deployment):
    def look_up(self, questions):
        return {}


def host(cards=1, driver="570.86.10", findings=()):
    devices = (DetectedCard(name="A800"),) * cards
    return HostFacts(
        platform="linux/amd64",
        accelerator="cuda",
        devices=devices,
        driver=driver,
        findings=findings,
    )


@pytest.mark.parametrize(
    ("log", "machine", "verdict"),
    [
        (HUNG, host(cards=1), "dropped"),
        (HUNG, host(cards=2), "possible"),
        (HUNG, None, "possible"),
        (NO_RUNTIME, host(findings=(NO_TOOLKIT,)), "certain"),
        (NO_RUNTIME, host(), "possible"),
        (NEEDS_CUDA, host(driver="570.86.10"), "dropped"),
        (NEEDS_CUDA, host(driver="535.54.03"), "certain"),
    ],
)
def test_the_host_decides(log, machine, verdict):
    checked = check_causes(text_causes(log), HostOnly(None, None, machine))
    verdicts = ["certain" if cause.certain else "possible" for cause in checked.causes]
    assert verdicts + ["dropped"] * len(checked.dropped) == [verdict]
