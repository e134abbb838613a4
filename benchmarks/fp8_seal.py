"""Seals a tiny Llama with an fp8 KV cache twice, on a simulated A800.

The cache of compiled modules is emptied first, so the first seal compiles FlashInfer's.
"""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.simulated_seal import Steps
from builder.engine.detect import find_engine
from builder.locations import SearchPath, cache_dir
from builder.profiles.card import load_card
from builder.seal.request import SealOptions
from builder.seal.steps import seal
from builder.serve.device import devices_for
from builder.verify.tiny_model import write_tiny_model

IMAGE, TAG = "builder-cuda-a800:latest", "localhost/builder-benchmark:fp8"


def main():
    engine, card = find_engine(), load_card("a800-sxm4-80gb", SearchPath.default())
    shutil.rmtree(cache_dir("modules"))
    with tempfile.TemporaryDirectory() as folder:
        model = write_tiny_model(Path(folder, "tiny"))
        options = SealOptions(
            model, ("--kv-cache-dtype", "fp8"), tag=TAG, devices=devices_for([card])
        )
        for which in ("first", "second"):
            start = time.perf_counter()
            report = seal(engine, IMAGE, options, Steps())
            seconds = round(time.perf_counter() - start)
            assert report.ok, report.findings
            engine.remove(TAG)
            modules = [kernel for kernel in report.record.kernels if "FlashInfer" in kernel]
            result = {"seconds": seconds, "load": os.getloadavg()[1], "modules": modules}
            print(json.dumps({which: result}, indent=2), flush=True)


if __name__ == "__main__":
    main()
