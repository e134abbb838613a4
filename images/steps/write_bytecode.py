"""Usage: write_bytecode.py MODULE...; compiles what they import, and the rest of their packages.

That halves the server's import time for a fifth of the size of compiling everything.
With `--packages NAME...`, it compiles those distributions whole, and imports nothing.
"""

from __future__ import annotations

import compileall
import os
import subprocess
import sys
from importlib import metadata
from importlib.util import find_spec


def compile_packages(names: list[str]) -> None:
    for file in (file for name in names for file in metadata.files(name) or ()):
        if file.suffix == ".py" and file.parts[0] != "..":
            compileall.compile_file(file.locate(), quiet=2)


def main() -> None:
    modules = sys.argv[1:]
    if modules[0] == "--packages":
        compile_packages(modules[1:])
        return
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    # An import that fails is for the gate to report; a patch may still fix it.
    imports = [
        subprocess.Popen([sys.executable, "-c", f"import {module}"], env=environment)
        for module in modules
    ]
    for package in sorted({module.partition(".")[0] for module in modules}):
        spec = find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            compileall.compile_dir(folder, quiet=2)
    for process in imports:
        process.wait()


if __name__ == "__main__":
    main()
