"""Usage: protect_packages.py record|compare FILE 'NAME...' STEP

Fails the build if a recipe's step has replaced or removed one of the named packages.
"""

from __future__ import annotations

import hashlib
import json
import sys
from importlib import metadata
from pathlib import Path


def describe(name: str) -> list[str] | None:
    """Return the version and the files' checksum. A vendor's build may share PyPI's version."""
    try:
        distribution = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return None
    record = distribution.read_text("RECORD") or ""
    return [distribution.version, hashlib.sha256(record.encode()).hexdigest()]


def main() -> None:
    action, file, names, step = sys.argv[1:]
    now = {name: describe(name) for name in names.split()}
    if action == "record":
        Path(file).write_text(json.dumps(now))
        return
    for name, before in json.loads(Path(file).read_text()).items():
        after = now[name]
        if before is None or before == after:
            continue
        message = f"step {step} removed the image's {name} {before[0]}"
        if after:
            message = f"step {step} replaced the image's {name} {before[0]} with {after[0]}"
        fix = f"Install with `--no-deps`, or add `may_replace: [{name}]` to allow it."
        error = {"id": "vendor-torch-replaced", "where": "steps", "message": message, "fix": fix}
        sys.exit("\n" + json.dumps({"error": error}))


if __name__ == "__main__":
    main()
