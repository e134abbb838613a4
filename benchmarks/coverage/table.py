"""The results of the runs so far, and the table in the manual that is written from them."""

import json
import re
from pathlib import Path

from benchmarks.coverage.models import RUNS

TARGETS = ("cuda-a800", "cuda-a800-cu13")
SEALED = "sealed"
RESULTS = Path(__file__).with_name("results.json")
ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/coverage.md"


def locked_vllm(target):
    return json.loads((ROOT / f"recipes/{target}.lock").read_text())["packages"]["vllm"]["version"]


def read_results(target):
    """Return each run's outcome on the vLLM that the target has now."""
    return json.loads(RESULTS.read_text()).get(f"{target} {locked_vllm(target)}", {})


def save_result(target, name, outcome):
    results = {each: read_results(each) for each in TARGETS}
    results[target][name] = outcome
    by_release = {f"{each} {locked_vllm(each)}": results[each] for each in TARGETS}
    RESULTS.write_text(json.dumps(by_release, indent=1, sort_keys=True) + "\n")


def render_table():
    columns = [f"`{target}`, vLLM {locked_vllm(target)}" for target in TARGETS]
    rows = [["family", "run", *columns], ["---"] * (2 + len(TARGETS))]
    for name, run in RUNS.items():
        cells = [read_results(target).get(name, "not run") for target in TARGETS]
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
        rows += [[family, f"`{name}`", *cells] for family in run["covers"]]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def write_table():
    table = f"<!-- coverage -->\n\n{render_table()}\n\n<!-- end of coverage -->"
    pattern = "(?s)<!-- coverage -->.*<!-- end of coverage -->"
    PAGE.write_text(re.sub(pattern, lambda _: table, PAGE.read_text()))
