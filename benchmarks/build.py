"""A team's loop on `cuda-a800`: a cold build, then a build and two seals, each with a new package.

Run `python -m benchmarks.build`. It also builds and starts a hand-written Dockerfile, and with
`--before` it repeats the loop on an earlier release of builder with today's packages. Each cold
build gets a Docker daemon with an empty store. The Debian base and the simulated card are cached.
"""

import argparse
import os
import re
import shutil
import statistics
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest import mock

from benchmarks._starts import time_start
from builder.engine.bootstrap import debian_rootfs
from builder.engine.detect import find_engine
from builder.locations import SHIPPED, SearchPath, cache_dir
from builder.progress import Progress
from builder.recipe.lock import current_lock
from builder.recipe.targets import load_target
from builder.serve.simulation_library import library_folder
from tests.support.cli import builder
from tests.support.daemons import second_docker
from tests.support.handwritten import build_handwritten
from tests.support.published_models import weightless

TARGET, MODEL = "cuda-a800", "Qwen3-30B-A3B"
_STEP = re.compile(r"^\[ *(\d+):(\d+)\] (\w.*)", re.MULTILINE)


@contextmanager
def empty_engine():
    with second_docker() as own, mock.patch.dict(os.environ, own.env):
        yield find_engine()


class Loop:
    """A project whose recipe extends `parent`, and the release of builder that builds it."""

    def __init__(self, folder, parent, checkout=None):
        self.folder, self.parent, self.packages = folder, parent, []
        self.env = {"PYTHONPATH": checkout} if checkout else {}
        self.tag = f"localhost/builder-benchmark-{folder.name}:1"
        (folder / "recipes").mkdir(parents=True)
        self.add()

    def add(self, *packages):
        self.packages += packages
        recipe = f"extends: {self.parent}\npackages: {self.packages}\n"
        (self.folder / "recipes/mine.yaml").write_text(recipe)

    def make(self, what, *flags):
        """Return the seconds of the whole command and its report. `what` asks for a profile."""
        command = ["make", "--target", "mine", "--tag", self.tag, "--no-disk-check", "--json"]
        start = time.perf_counter()
        ran = builder(*command, *flags, cwd=self.folder, env=self.env)
        seconds = time.perf_counter() - start
        assert ran.status == 0, ran.stderr + ran.stdout
        if what:
            print(f"{self.folder.name}, {what}: {seconds:.0f} s")
            show_profile(ran, seconds)
        return seconds, ran.json


def show_profile(ran, seconds):
    """Print each step that took more than two seconds, and what the server did."""
    steps = [(60 * int(m) + int(s), text) for m, s, text in _STEP.findall(ran.stderr)]
    ends = [start for start, _ in steps[1:]] + [round(seconds)]
    for (start, text), end in zip(steps, ends, strict=True):
        if end - start > 2:
            print(f"  {end - start:4} s  {text}")
    for check in ran.json["checks"]:
        if check["name"] in ("serves", "warm-up", "proof"):
            print(f"  {check['name']}: {check['reason']}", flush=True)


def measure_by_hand(engine, model):
    start = time.perf_counter()
    tag = build_handwritten(engine)
    build, size = time.perf_counter() - start, engine.inspect(tag).size
    first_start = time_start(engine, tag, model)
    print(f"by hand: {build:.0f} s for {size / 1e9:.2f} GB; start {first_start:.0f} s", flush=True)
    return build + first_start


def measure_today(engine, folder, model):
    loop, seconds = Loop(folder / "today", TARGET), {}
    seconds["cold"], first = loop.make("cold")
    unchanged = statistics.median(loop.make(None)[0] for _ in range(5))
    size = engine.inspect(loop.tag).size
    print(f"  {size / 1e9:.2f} GB; with nothing changed, {unchanged:.2f} s")
    loop.add("humanize")
    seconds["added"], second = loop.make("with one more package")
    transfer = builder("diff", first["id"], second["id"], "--json").json["transfer"]
    print(f"  {transfer['bytes'] / 1e6:.1f} MB to transfer")
    loop.add("roman")
    seconds["seal"], _ = loop.make("with a seal", "--seal", "--model", model)
    loop.add("inflection")
    seconds["second seal"], sealed = loop.make("with a second seal", "--seal", "--model", model)

    volume = folder / "volume"
    volume.mkdir()
    seconds["unsealed"] = time_start(engine, sealed["unsealed"], model, cache=volume)
    seconds["volume"] = time_start(engine, sealed["unsealed"], model, cache=volume)
    seconds["sealed"] = time_start(engine, loop.tag, model)
    print({name: round(value, 1) for name, value in seconds.items()}, flush=True)
    return seconds


def measure_before(checkout, folder, model):
    """The earlier release keeps its own recipe, and gets today's vLLM and lock."""
    loop, seconds = Loop(folder / "before", "parent", checkout.absolute()), {}
    vllm = current_lock(load_target(TARGET, SearchPath.default())).packages["vllm"].version
    recipe = (checkout / f"recipes/{TARGET}.yaml").read_text()
    recipes = loop.folder / "recipes"
    (recipes / "parent.yaml").write_text(re.sub(r"vllm==\S+", f"vllm=={vllm}", recipe))
    shutil.copy(SHIPPED / f"recipes/{TARGET}.lock", recipes / "parent.lock")
    loop.make("the first build")
    loop.add("humanize")
    seconds["added"], _ = loop.make("with one more package")
    loop.add("roman")
    seconds["seal"], _ = loop.make("with a seal", "--seal", "--model", model)
    return seconds


def show_ratio(what, ours, theirs):
    print(f"{what}: {ours:.0f} s against {theirs:.0f} s, {ours / theirs:.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    parser.add_argument(
        "--keep",
        action="store_true",
        help="use this machine's engine, which should have no build cache, and keep the images",
    )
    options = parser.parse_args()
    new_engine = (lambda: nullcontext(find_engine())) if options.keep else empty_engine
    debian_rootfs("bookworm", "linux/amd64")
    library_folder(find_engine(), "linux/amd64", Progress())
    for topic in "gate-kernels", "seals":  # An earlier run's kernels would be reused.
        shutil.rmtree(cache_dir(topic))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        folder = Path(scratch)
        model = weightless(MODEL, folder / MODEL)
        with new_engine() as engine:
            today = measure_today(engine, folder, model)
            show_ratio("a second seal", today["second seal"], today["seal"])
            show_ratio("a sealed start, to unsealed", today["sealed"], today["unsealed"])
            show_ratio("a sealed start, to a cache volume", today["sealed"], today["volume"])
            if options.before:
                before = measure_before(options.before, folder, model)
                show_ratio("adding a package, to before", today["added"], before["added"])
                show_ratio("make --seal, to before", today["seal"], before["seal"])
        with new_engine() as engine:
            show_ratio("a cold make, to by hand", today["cold"], measure_by_hand(engine, model))


if __name__ == "__main__":
    main()
