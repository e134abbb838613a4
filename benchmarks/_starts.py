"""Times a server's start on a simulated A800, up to the last of four first replies."""

import os
import random
import time
from dataclasses import replace
from unittest import mock

from builder.agent.guard import compile_log
from builder.agent.guard.device import BOOKKEEPING_SWITCH
from builder.agent.traffic.batches import Batch
from builder.agent.traffic.kinds import as_response_format, completion_request, random_schema
from builder.engine.service import started
from builder.locations import SearchPath
from builder.profiles.card import load_card
from builder.progress import Progress
from builder.serve.access import Volume
from builder.serve.device import Conditions, SimulatedDevice
from builder.serve.servable import prepare
from builder.serve.trial import TrialServer

_SETTINGS = {
    "greedy": {"temperature": 0},
    "sampled": {"temperature": 0.8, "top_p": 0.9},
    "schema": {"response_format": as_response_format(random_schema(random.Random(0)))},
    "logprobs": {"temperature": 0, "logprobs": 3},
}
FIRST_BATCHES = [
    Batch(name, (completion_request("Invent a person.", **settings),), is_required=True)
    for name, settings in _SETTINGS.items()
]
_CACHES = ("XDG_CACHE_HOME", "VLLM_CACHE_ROOT", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")


def time_start(engine, image, model, cache=None):
    """Return the seconds of a start in a new container, whose caches may be in the folder `cache`.

    It runs as the image's own user on a writable root. The card does no bookkeeping, since a real
    one would not do that on the host.
    """
    device = SimulatedDevice(load_card("a800-sxm4-80gb", SearchPath.default()))
    with mock.patch.dict(os.environ, {BOOKKEEPING_SWITCH: "0"}):
        servable = prepare(engine, image, model, (), loads_weights=False, assumed_kind="cuda")
        servable = device.require(engine, servable, Progress())
        servable = device.attach(engine, servable, Conditions(), Progress())
    env = {compile_log.VARIABLE: "/tmp/compiles.jsonl", **servable.server.loopback}
    access = replace(servable.access, env={**env, **servable.access.env})
    if cache:
        env = {**access.env, **{name: f"/cache/{name.lower()}" for name in _CACHES}}
        access = replace(access, env=env, volumes=(Volume(str(cache), "/cache", False),))
    flags = ["--network=none", *access.flags(engine.name)]
    start = time.perf_counter()
    with started(engine, flags, image, servable.command.words) as service:
        server = TrialServer(service, servable, 3600)
        server.wait_until_healthy()
        server.send(FIRST_BATCHES)
        return time.perf_counter() - start
