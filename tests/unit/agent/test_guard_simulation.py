"""The guard's hooks on real Inductor. There is no card, so its graphs are the CPU's."""

import json

import pytest

from builder.agent.guard.device import SIMULATED_CARD
from tests.support.environments import torch_python
from tests.support.sealing import Sealable

pytestmark = pytest.mark.slow

# An opaque operator gives Inductor a graph with no kernel to compile.
GRAPH = """
    import torch
    torch.compile(lambda a: torch.mm(a, a), options={options})(torch.ones({size}, {size}))
"""
WINNER = """
    import pickle, sys
    from types import SimpleNamespace
    from unittest.mock import MagicMock
    from torch._inductor.runtime.autotune_cache import AutotuneCache

    cache = AutotuneCache("hash")
    pickle.loads(pickle.dumps(cache.save))  # as Inductor keeps it with a graph
    cache.local_cache = (store := MagicMock()), "a/b.best_config"
    cache.save(SimpleNamespace(kwargs={}, num_warps=1, num_stages=1), 1)
    print(store.put.call_count)
"""


@pytest.mark.heavy
def test_a_graph_that_the_seal_lacks_is_a_miss(tmp_path):
    python = Sealable(tmp_path, torch_python())
    python.run(GRAPH.format(size=2, options={}), BUILDER_JIT="allow")
    python.seal()
    both = GRAPH.format(size=2, options={}) + GRAPH.format(size=3, options={}) + "    print('ran')"
    ran = python.run(both, BUILDER_JIT="warn")
    assert ran.stdout == "ran\n" and ran.stderr.count("compiling the Inductor graph") == 1


@pytest.mark.heavy
def test_on_a_simulated_card_no_winner_is_saved_and_tuning_is_noted(tmp_path):
    python = Sealable(tmp_path, torch_python())
    tuned = GRAPH.format(size=2, options={"coordinate_descent_tuning": True})
    assert python.run(WINNER).stdout == "1\n"
    assert python.run(WINNER + tuned, **{SIMULATED_CARD: "A800"}).stdout == "0\n"
    events = [json.loads(line) for line in python.events.read_text().splitlines()]
    assert {"event": "tuning", "what": "coordinate_descent_tuning"} in events


@pytest.mark.heavy
def test_a_graph_does_not_depend_on_the_sizes_that_came_before(tmp_path):
    """Its text is in its key. vLLM compiles its logprobs' ranks in this way."""
    code = """
        import torch
        def show(graph, inputs):
            print(graph.print_readable(False).partition("def forward")[2].splitlines()[0])
            return graph
        ranks = torch.compile(lambda x, values: (x >= values).sum(-1), dynamic=True, backend=show)
        for sizes in [1, 4], [4]:
            torch._dynamo.reset()
            for size in sizes:
                ranks(torch.ones(size, 9), torch.ones(size, 1))
    """
    _, after_one, first = Sealable(tmp_path, torch_python()).run(code).stdout.splitlines()
    assert after_one == first


@pytest.mark.heavy
def test_the_hooks_of_torch_2_4_see_its_kernels_and_graphs(tmp_path):
    """Vendors' images still hold it, and it compiles through other functions."""
    python = Sealable(tmp_path, torch_python("2.4"))
    code = "import torch; print(torch.compile(lambda a: a.sin() + 1)(torch.zeros(1)).item())"
    python.variables |= {"TORCHINDUCTOR_FX_GRAPH_CACHE": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    ran = python.run(code, **{SIMULATED_CARD: "A800"})
    assert ran.stdout == "1.0\n", ran.stderr
    assert [event for event in python.logged() if event.get("attached") is False] == []
    kernels = " ".join(python.compiles()[0])
    assert "the Inductor graph" in kernels and "the Inductor kernel 'cpp_fused_add_sin" in kernels
