"""Builds, verifies and seals the newest vLLM on your package index, with no card and no model.

The recipe, its lock and a tiny model are left in build/newest-vllm/VERSION. The exit status is that
of the first `builder` command that fails.
"""

from __future__ import annotations

import argparse
import re
import shlex
import subprocess
import sys
from pathlib import Path

from builder.verify.tiny_model import write_tiny_model

WORK_DIRECTORY = Path("build/newest-vllm")
TAG = "builder-newest-vllm:latest"


def find_newest_release() -> str:
    """Return the newest vLLM that pip can see.

    An unpinned `vllm` would not do, because the resolver falls back on an older release when the
    newest does not fit, and the check would then pass.
    """
    command = [sys.executable, "-m", "pip", "index", "versions", "--ignore-requires-python", "vllm"]
    listing = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    newest = re.match(r"vllm \((\S+)\)", listing)
    if not newest:
        sys.exit("pip found no release of vLLM. Check its index with `pip config list`.")
    return newest[1]


def run_builder(*arguments: str) -> None:
    """Run one `builder` command, and exit with its status if it fails."""
    print("\n$ builder", shlex.join(arguments), flush=True)
    status = subprocess.run([Path(sys.executable).with_name("builder"), *arguments]).returncode
    if status:
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--extends", default="cuda-a800-cu13", metavar="TARGET", help="the target to upgrade"
    )
    parser.add_argument("--release", metavar="VERSION", help="try this release instead")
    options = parser.parse_args()

    release = options.release or find_newest_release()
    directory = WORK_DIRECTORY / release
    recipe = directory / "recipes/newest-vllm.yaml"
    recipe.parent.mkdir(parents=True, exist_ok=True)
    recipe.write_text(f"extends: {options.extends}\npackages:\n  - vllm=={release}\n")
    model = directory / "model"
    if not model.exists():
        write_tiny_model(model)

    run_builder("lock", str(recipe), "--upgrade")
    flags = ["--locked", "--model", str(model), "--seal", "--tag", TAG]
    run_builder("make", "--target", str(recipe), *flags)
    print(f"\nvLLM {release} passed the gate and was sealed as {TAG}.")


if __name__ == "__main__":
    main()
