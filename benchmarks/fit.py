"""Compares `builder fit` with real H100 cards: `python -m benchmarks.fit RUNS [NAME ...]`.

RUNS is a table of the llm-d planner project's measurements with vLLM 0.19.0 (docs/fit.md has the
source and the columns). Each NAME chooses the rows whose title holds it. With `--time`, `fit` and
`verify --simulate` are timed for Llama-3.1-8B instead.
"""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.fit_models import write_model
from builder.engine.detect import find_engine
from builder.errors import BuilderError
from builder.fit.steps import FitOptions, fit
from builder.locations import SearchPath
from builder.profiles.card import load_card
from builder.progress import Progress

CARD = "h100-sxm5-80gb"
TIMED_CARD = "a800-sxm4-80gb"  # `verify` passes only on a card that the image has code for.
SETTINGS = ("--gpu-memory-utilization", "0.95", "--no-enable-prefix-caching")
LLAMA = "meta-llama/Llama-3.1-8B-Instruct"
# The model, -tp and -pp. The card's overheads come from these rows, and from no row of HELD_OUT.
CALIBRATION = ((LLAMA, 1, 1), (LLAMA, 2, 1), (LLAMA, 1, 2))
HELD_OUT = (
    ("Qwen/Qwen2.5-72B-Instruct", 2, 1),
    ("Qwen/Qwen3-30B-A3B", 1, 1),
    ("deepseek-ai/DeepSeek-V2-Lite-Chat", 1, 1),
    ("google/gemma-3-4b-it", 1, 1),
    ("RedHatAI/Qwen2.5-7B-Instruct-fp8-dynamic", 1, 1),
    ("RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w4a16", 1, 1),
    ("codellama/CodeLlama-7b-hf", 1, 1),
    ("google/gemma-2-27b-it", 1, 1),
    ("ibm-granite/granite-3.1-8b-instruct", 1, 1),
    ("microsoft/phi-2", 1, 1),
    ("Qwen/Qwen1.5-MoE-A2.7B", 1, 1),
    ("Qwen/Qwen2.5-7B-Instruct", 1, 1),
    ("RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w8a8", 1, 1),
    ("RedHatAI/Llama-3.3-70B-Instruct-fp8-dynamic", 2, 1),
    (LLAMA, 1, 4),
)
PARTS = {
    "weights": "weight_memory_gib",
    "activations": "activation_memory_gib",
    "cuda_graphs": "cuda_graph_actual_gib",
}


def find_row(rows, model, tp, pp):
    """Return the first run of the model on those cards, with nothing quantised by a flag."""
    wanted = {"model": model, "tp": str(tp), "pp": str(pp), "kv_cache_dtype": "auto"}
    return next(r for r in rows if wanted.items() <= r.items() and r["quantization"] != "fp8")


def replay(row, title, options):
    """Print our figures beside the row's, and return the error in KV tokens, in percent."""
    arguments = ("-tp", row["tp"], "-pp", row["pp"], "--dtype", row["dtype"])
    arguments += ("--max-model-len", row["max_model_len"], *SETTINGS)
    cards, start = [load_card(CARD, SearchPath.default())], time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        model = write_model(row["model"], Path(scratch, "model"))
        asked = FitOptions(model, cards, arguments, options.compile)
        try:
            (ours,) = fit(find_engine(None), options.image, asked, Progress()).cards
        except BuilderError as error:
            print(f"{title}: FAILED: {error.message} {error.remedy}", flush=True)
            return None
    real = int(row["kv_cache_tokens"])
    error = 100 * ((ours.kv_cache_tokens or 0) / real - 1)
    outside = float(row["init_non_torch_memory_gib"]) + float(row["non_torch_forward_gib"])
    parts = [f"{p} {getattr(ours.memory, p):.2f}/{row[column]}" for p, column in PARTS.items()]
    parts.append(f"other {ours.memory.other:.2f}/{outside:.2f}")
    tokens = f"tokens {ours.kv_cache_tokens}/{real} {error:+.2f}%"
    print(f"{title}: {', '.join(parts)}, {tokens}, {time.monotonic() - start:.0f} s", flush=True)
    return error


def compare(options):
    with options.runs.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    failed = 0
    for heading, chosen in ("calibration", CALIBRATION), ("held out", HELD_OUT):
        print(f"== {heading}: ours/real, in GiB", flush=True)
        errors = []
        for model, tp, pp in chosen:
            title = f"{model} -tp {tp} -pp {pp}"
            if not options.names or any(name in title for name in options.names):
                errors.append(replay(find_row(rows, model, tp, pp), title, options))
        sizes = [abs(error) for error in errors if error is not None]
        failed += len(errors) - len(sizes)
        if sizes:
            mean = statistics.mean(sizes)
            print(f"{len(sizes)} rows: mean absolute error {mean:.2f}%, largest {max(sizes):.2f}%")
    sys.exit(f"{failed} rows did not run" if failed else 0)


def time_commands(image):
    builder = Path(sys.executable).with_name("builder")
    with tempfile.TemporaryDirectory() as scratch:
        model = write_model(LLAMA, Path(scratch, "model"))
        arguments = [image, "--model", model, "--simulate", TIMED_CARD]
        arguments += ["--", "--max-model-len", "8192", *SETTINGS]
        for command in ("fit", "verify"):
            start = time.monotonic()
            status = subprocess.run([builder, command, *arguments]).returncode
            print(f"== {command}: {time.monotonic() - start:.0f} s, status {status}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="?", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--image", default="builder-cuda-a800")
    parser.add_argument("--compile", action="store_true", help="as `builder fit --compile`")
    parser.add_argument("--time", action="store_true")
    given = parser.parse_args()
    if given.runs and not given.time:
        compare(given)
    else:
        time_commands(given.image)
