"""The simulated card charges for what the driver and its libraries take of a real one."""

import json
import subprocess
import sys

import pytest

from builder.locations import SearchPath
from builder.profiles.card import load_card
from builder.serve.simulation_library import DRIVER
from tests.support.simulated_card import card_environment, library_folder

SEARCH = SearchPath.default()
CLIENT = """
import json, sys
from ctypes import CDLL, Structure, byref, c_char, c_size_t, c_void_p

class Id(Structure):
    _fields_ = [("bytes", c_char * 128)]

card, steps, before = CDLL(sys.argv[1]), {}, 0
handle, first, second, graph, executable = (c_void_p() for _ in range(5))

def note(step):
    global before
    free, total = c_size_t(), c_size_t()
    card.cudaMemGetInfo(byref(free), byref(total))
    steps[step], before = (total.value - free.value - before) // 1024, total.value - free.value

note("context")
card.cublasCreate_v2(byref(handle)), card.cublasLtCreate(byref(handle)), note("two handles")
card.ncclCommInitRank(byref(first), 2, Id(), 0), note("communicator")
card.ncclCommInitRank(byref(second), 2, Id(), 0), note("another")
card.ncclAllReduce(None, None, c_size_t(1)), note("one element")
card.ncclAllReduce(None, None, c_size_t(9)), card.ncclAllGather(None, None, c_size_t(9))
note("two collectives")
card.ncclCommDestroy(second), card.ncclCommAbort(second), note("communicator gone")
card.cudaStreamBeginCapture(None), card.cudaStreamEndCapture(None, byref(graph))
card.cudaGraphInstantiate(byref(executable), graph), card.cudaGraphDestroy(graph), note("graph")
card.cudaGraphExecDestroy(executable), note("graph gone")
print(json.dumps(steps))
"""


@pytest.mark.slow
def test_each_overhead_is_charged_when_it_arises():
    command = [sys.executable, "-c", CLIENT, library_folder() / DRIVER]
    kib = json.loads(subprocess.check_output(command, env=card_environment()))
    given = load_card("a800-sxm4-80gb", SEARCH).overheads
    assert kib == {
        "context": given.context_mib * 1024,
        "two handles": given.first_pass_mib * 1024,
        "communicator": (given.nccl_mib + given.communicator_mib) * 1024,
        "another": given.communicator_mib * 1024,
        "one element": 0,
        "two collectives": given.collectives_mib * 1024,
        "communicator gone": -given.communicator_mib * 1024,
        "graph": given.graph_kib,
        "graph gone": -given.graph_kib,
    }


def test_a_card_borrows_the_h100s_overheads_unless_it_has_its_own(tmp_path):
    h100 = load_card("h100-sxm5-80gb", SEARCH)
    assert h100.overheads.measured_on == h100.title
    assert load_card("a800-pcie-80gb", SEARCH).overheads == h100.overheads

    own = {**h100.overheads.model_dump(), "measured_on": "Ours", "context_mib": 400}
    card = {"title": "Ours", "like": h100.name, "memory_mib": 40000, "overheads": own}
    (tmp_path / "ours.yaml").write_text(json.dumps(card))
    assert load_card(str(tmp_path / "ours.yaml"), SEARCH).overheads.context_mib == 400
