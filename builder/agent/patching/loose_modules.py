"""Finds the modules at the top of site-packages that no installed package accounts for."""

from __future__ import annotations

from pathlib import Path

from builder.agent.facts import distributions
from builder.agent.patching import record_file

# What builder and the makers of environments write there.
_TOOLING = ("_builder_", "00_builder_", "_virtualenv", "__pycache__", "easy-install.pth", ".")


def find_loose_modules(site: Path) -> list[str]:
    """List each unowned .py or .pth file, and each unowned directory of Python files as `NAME/`."""
    owned = _owned_names()
    found = []
    for path in sorted(site.iterdir()):
        if path.name.startswith(_TOOLING) or path.name in owned or path.stem in owned:
            continue
        if path.is_dir():
            if path.name.isidentifier() and any(path.rglob("*.py")):
                found.append(f"{path.name}/")
        elif path.suffix in (".py", ".pth"):
            found.append(path.name)
    return found


def _owned_names() -> set[str]:
    """Collect the top-level names of every package. Debian's have no RECORD to list them."""
    names: set[str] = set()
    for name, distribution in distributions().items():
        record = distribution.read_text("RECORD")
        if record:
            names.update(file.partition("/")[0] for file, _ in record_file.rows(record.encode()))
        else:
            names.update((distribution.read_text("top_level.txt") or "").split())
            names.add(name.replace("-", "_"))
    return names
