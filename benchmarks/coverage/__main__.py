"""Seals each family of models, and writes docs/coverage.md: `python -m benchmarks.coverage [RUN]`.

All runs take hours. Each result is saved as it comes, and a run that has sealed is not repeated.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.coverage import table
from benchmarks.coverage.models import RUNS, write_model, write_recipe
from builder.engine.detect import find_engine
from tests.support.simulated_card import JSON_PROMPT
from tests.support.whole_seal import SealFailedError, make_and_seal, require_unseen_traffic


def try_run(engine, target, run, directory):
    """Return "sealed", or the reason why not."""
    tag = f"localhost/builder-coverage:{target}"
    arguments = [*run.get("arguments", ()), *run.get("only_on", {}).get(target, ())]
    if "recipe" in run:
        target, tag = write_recipe(run, target, directory), f"{tag}-extended"
    model = write_model(run, directory / "model")
    try:
        make_and_seal(target, model, tag, arguments)
        try:
            require_unseen_traffic(engine, tag, model, directory, run.get("prompt", JSON_PROMPT))
        finally:
            engine.remove(tag)
    except SealFailedError as error:
        print(error.details, file=sys.stderr)
        return str(error)
    return table.SEALED


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"of {', '.join(RUNS)}")
    parser.add_argument("--target", choices=table.TARGETS, action="append")
    parser.add_argument("--again", action="store_true", help="repeat the runs that have sealed")
    parser.add_argument("--keep", action="store_true", help="keep the unsealed images")
    options = parser.parse_args()
    for name in set(options.runs) - set(RUNS):
        parser.error(f"there is no run {name}")

    engine, failures = find_engine("docker"), 0
    for target in options.target or table.TARGETS:
        for name in options.runs or RUNS:
            if table.read_results(target).get(name) == table.SEALED and not options.again:
                continue
            start = time.monotonic()
            with tempfile.TemporaryDirectory() as directory:
                outcome = try_run(engine, target, RUNS[name], Path(directory))
            print(f"== {target} {name}, {time.monotonic() - start:.0f} s: {outcome}", flush=True)
            failures += outcome != table.SEALED
            table.save_result(target, name, outcome)
            table.write_table()
        for ending in ("unsealed", "extended-unsealed"):
            tag = f"localhost/builder-coverage:{target}-{ending}"
            if engine.inspect(tag) and not options.keep:
                engine.remove(tag)
    table.write_table()
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
