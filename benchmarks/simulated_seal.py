"""Seals full-size models with no GPU and no weights: `python -m benchmarks.simulated_seal [NAME]`.

Each sealed image is then started with its compilers broken, and sent random traffic that the seal
never saw. The card does only bookkeeping, so the times hold no weight loading and no arithmetic.
"""

import argparse
import json
import os
import re
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

from benchmarks._starts import FIRST_BATCHES
from builder.agent.guard.device import BOOKKEEPING_SWITCH
from builder.engine.detect import find_engine
from builder.locations import SearchPath
from builder.profiles.card import load_card
from builder.progress import Progress
from builder.seal.request import SealOptions
from builder.seal.steps import seal
from builder.serve.device import devices_for
from tests.support.published_models import weightless
from tests.support.sealed_start import broken_compilers, confined_start, unseen_traffic

ARGUMENTS = {"Qwen3-30B-A3B": (), "Qwen2-VL-7B": (), "Qwen3-32B": ("-tp", "2"), "Qwen3.5-9B": ()}
PEAK = "cat /sys/fs/cgroup/memory.peak || cat /sys/fs/cgroup/memory/memory.max_usage_in_bytes"


class Steps(Progress):
    def step(self, text):
        print(time.strftime("%X"), text, flush=True)

    note = step


def available_bytes():
    return 1024 * int(re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[1])


def timed_seal(engine, image, settings):
    """The host's memory is how far MemAvailable falls, so run nothing else meanwhile."""
    start, available = time.perf_counter(), [available_bytes()]
    is_done = threading.Event()

    def watch_memory():
        while not is_done.wait(0.25):
            available.append(available_bytes())

    threading.Thread(target=watch_memory, daemon=True).start()
    sealed = seal(engine, image, settings, Steps())
    is_done.set()
    findings = sealed.as_report().findings
    assert sealed.image, findings
    return {
        "seal seconds": round(time.perf_counter() - start),
        "host GB": round((available[0] - min(available)) / 1e9, 1),
        "compiles": len(sealed.record.kernels),
        "proofs": sealed.proofs,
        "layer MB": round(sealed.layer_bytes / 1e6),
        "findings": [f"{found.id}: {found.where}: {found.message}" for found in findings],
    }


def measure(engine, name, options, folder):
    card = load_card(options.card, SearchPath.default())
    model, arguments = weightless(name, folder / name, options.layers), ARGUMENTS[name]
    tag = f"localhost/builder-benchmark:{name.lower()}"
    settings = SealOptions(model, arguments, tag=tag, devices=devices_for([card]), no_cache=True)
    result = timed_seal(engine, options.image, settings)
    if options.without_bookkeeping:
        with mock.patch.dict(os.environ, {BOOKKEEPING_SWITCH: "0"}):
            without = timed_seal(engine, options.image, replace(settings, tag=f"{tag}-zeros"))
        engine.remove(f"{tag}-zeros")
        result["without bookkeeping"] = without
        result["times longer"] = round(result["seal seconds"] / without["seal seconds"], 2)
    print(json.dumps({name: result}), flush=True)
    try:
        mounts = broken_compilers(engine, tag, folder)
        with confined_start(engine, tag, model, card, mounts=mounts) as server:
            server.send([*FIRST_BATCHES, *unseen_traffic(engine, server, model, options.seed)])
            peak = server.service.execute(["sh", "-c", PEAK]).stdout
            result["peak GB"] = round(int(peak) / 1e9, 1) if peak else None
        result["unseen"] = {"requests": server.answered, "compiled": server.compiled}
    finally:
        if not options.keep:
            engine.remove(tag)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(ARGUMENTS)}")
    parser.add_argument("--image", default="builder-cuda-a800:latest")
    parser.add_argument("--card", default="a800-sxm4-80gb")
    parser.add_argument("--layers", type=int, help="cut each model down to this many")
    parser.add_argument("--seed", type=int, default=0, help="of the unseen traffic")
    parser.add_argument(
        "--without-bookkeeping",
        action="store_true",
        help="also seal on a card that gives only zeros, which vLLM 0.19.1 still serves on",
    )
    parser.add_argument("--keep", action="store_true", help="keep the sealed images")
    options = parser.parse_args()

    engine = find_engine()
    for name in options.names or ARGUMENTS:
        with tempfile.TemporaryDirectory() as folder:
            result = measure(engine, name, options, Path(folder))
        print(json.dumps({name: result}, indent=2), flush=True)
        assert not result["unseen"]["compiled"]


if __name__ == "__main__":
    main()
