"""The layers of `cuda-a800`, with and without `slim`. Run `python -m benchmarks.layers`.

It builds on a Docker daemon with an empty store, and needs 50 GB of disk.
"""

import functools
import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.build import empty_engine
from tests.support.cli import builder
from tests.support.layers import package_layers

TARGET = "cuda-a800"


def make(target):
    ran = builder("make", "--json", "--target", target, "--no-disk-check")
    assert ran.status == 0, ran.stderr + ran.stdout
    print(f"{target}:", flush=True)
    return ran.json["id"]


@functools.cache
def gzipped(folder):
    command = 'tar -C "$1" -c . | gzip -1 | wc -c'
    return int(subprocess.check_output(["bash", "-eo", "pipefail", "-c", command, "sh", folder]))


def compressed(engine, image):
    """From overlay2's folders, since saving takes minutes."""
    said = engine.call("inspect", "--format={{json .GraphDriver.Data}}", image).stdout
    folders = json.loads(said)
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(gzipped, [*folders["LowerDir"].split(":"), folders["UpperDir"]]))


def show_layers(engine, image):
    for name, (digest, size) in package_layers(engine, image).items():
        print(f"  {name:14}{size / 1e9:6.2f} GB  {digest[:23]}", flush=True)
    size, packed = engine.inspect(image).size, compressed(engine, image)
    print(f"  {'the image':14}{size / 1e9:6.2f} GB, and {packed / 1e9:.2f} with gzip", flush=True)


def main():
    with empty_engine() as engine, tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        show_layers(engine, make(TARGET))
        slim = Path(scratch, "slim.yaml")
        slim.write_text(f"extends: {TARGET}\nslim: true\n")
        show_layers(engine, make(slim))


if __name__ == "__main__":
    main()
