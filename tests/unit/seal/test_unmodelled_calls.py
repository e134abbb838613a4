"""A seal fails if the server went on without a call that may change what it compiles."""

from types import SimpleNamespace

import pytest

from builder.agent.sealing.events import Event
from builder.seal.report import summarise_warm_ups
from builder.serve.simulation_library import calls_listed_in


@pytest.mark.parametrize(
    ("call", "severity"),
    [
        ("cudaMemPoolTrimTo", "warning"),
        ("cuMulticastCreate", "error"),
        ("the CUDA runtime inside libcudart.so.13", "error"),
    ],
)
def test_only_a_call_that_is_known_to_be_harmless_lets_it_pass(call, severity):
    events = [Event("unmodelled", what=call)]
    server = SimpleNamespace(events=events, answered=1, kernels=[], refused={})
    check = summarise_warm_ups([server], [], None, "")
    assert [(found.severity, found.where) for found in check.findings] == [(severity, call)]
    assert (check.status == "failed") == (severity == "error")


def test_each_harmless_call_is_one_that_is_not_modelled():
    assert calls_listed_in("harmless.txt") < calls_listed_in("unmodelled.txt")
