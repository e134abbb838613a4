"""`make dcu-standin`: the two failures, the build that fixes them, and the same steps again."""

import subprocess
import sys
from pathlib import Path

from builder.engine.detect import find_engine
from builder.errors import BuilderError
from tests.standins.dtk import symptoms
from tests.standins.dtk.build import build_standin

FIXED = "localhost/builder-dcu:stand-in"
TELLING = (symptoms.THREADS_ERROR, symptoms.PLATFORMS_ERROR, "detected platform")


def show(engine, image):
    """Prints what the two steps say, and returns whether both went well."""
    print("A guided_json request:")
    seen = symptoms.guided_request(engine, image)
    _quote(seen["log"])
    if "reply" in seen:
        print(f"    reply: {seen['reply']}; compilers started: {len(seen['compilers'])}")
    print("vllm serve, after `source /opt/dtk/cuda/env.sh`:")
    log = symptoms.serve_with_cuda_layer(engine, image)
    _quote(log)
    return "reply" in seen and not seen["compilers"] and symptoms.PLATFORMS_ERROR not in log


def _quote(log):
    for line in dict.fromkeys(log.splitlines()):
        if any(sign in line for sign in TELLING):
            print(f"    {line}")


def _step(instruction):
    if instruction.startswith("RUN"):
        print("   ", " ".join(instruction.rpartition("/run/")[2].split())[:90])


def main():
    sys.stdout.reconfigure(line_buffering=True)
    engine = find_engine()
    print("== Building a stand-in for the vendor's image (2 GB)")
    base = build_standin(engine, on_step=_step)
    print(f"\n== The untouched {base}")
    show(engine, base)

    make = ["make", "--target", "dcu", "--base", base, "--tag", FIXED, *sys.argv[1:]]
    print("\n== builder", *make)
    if status := subprocess.call([Path(sys.executable).with_name("builder"), *make]):
        return status
    print(f"\n== {FIXED}")
    return int(not show(engine, FIXED))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BuilderError as error:
        print(getattr(error, "log_tail", ""), error, error.remedy, sep="\n", file=sys.stderr)
        sys.exit(error.exit_status)
