"""`make bench`: runs the benchmarks one after another, or those that are named."""

import subprocess
import sys
from pathlib import Path

KNOWN = sorted(file.stem for file in Path(__file__).parent.glob("[!_]*.py"))

chosen = sys.argv[1:] or KNOWN
if unknown := set(chosen) - set(KNOWN):
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(KNOWN)}.")
failed = []
for name in chosen:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
