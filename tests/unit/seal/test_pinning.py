"""Which of SGLang's sizes a seal pins. The log line is that of SGLang 0.5.9 to 1.0.1."""

from types import SimpleNamespace

import pytest

from builder.agent.sealing.events import Event
from builder.locations import SearchPath
from builder.profiles.server import Server
from builder.seal.simulated import find_pinned_arguments

HYBRID = "Mamba Cache is allocated. max_mamba_cache_size: 612, conv_state size: 0.67GB"


@pytest.mark.parametrize(
    ("log", "arguments", "pinned"),
    [
        (HYBRID, [], ("--max-mamba-cache-size", "612")),
        (HYBRID, ["--max-mamba-cache-size", "612"], ()),
        (HYBRID.replace("612", "1"), [], ()),
        ("ServerArgs(max_mamba_cache_size=None)", [], ()),
    ],
)
def test_only_a_hybrid_models_free_state_cache_is_pinned(log, arguments, pinned):
    server = Server.named("sglang", SearchPath.default())
    command = server.parse_command(["sglang", "serve"], arguments)
    # The kernel's `num_cache_lines` counts one line for padding.
    events = [Event("constants", values=(1, 2, 4, 613))]
    warm_up = SimpleNamespace(events=events, service=SimpleNamespace(log=lambda: log))
    assert find_pinned_arguments(SimpleNamespace(server=server, command=command), warm_up) == pinned
