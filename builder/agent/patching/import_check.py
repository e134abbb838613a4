"""The check for a patch with no probe: the modules that a patch changes must import as they did."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from builder.agent.patching.changes import Files, Reader
from builder.agent.patching.drift import DriftError
from builder.agent.patching.probes import Staged, run_probe
from builder.agent.protocol import Json

# One process for all, as a server's package takes seconds to import. Each answer is written at
# once, as the next import may end the process.
_IMPORTER = """
import importlib, json
with open({answers!a}, "w", buffering=1) as answers:
    for name in {modules!a}:
        try:
            importlib.import_module(name)
            failure = None
        except BaseException as error:
            source = getattr(error, "name", None) if isinstance(error, ImportError) else None
            is_own = (source or "").partition(".")[0] == name.partition(".")[0]
            failure = {{
                "error": " ".join(f"{{type(error).__name__}}: {{error}}".split())[:300],
                "is_mistake": is_own or isinstance(error, NameError),
            }}
        print(json.dumps([name, failure]), file=answers)
"""


def check_imports(files: Files, read: Reader, before: Staged, after: Staged) -> str:
    """Returns what was seen. A new module may need what only the serving machine has."""

    def remains(name: str) -> bool:
        return bool(files[name] if name in files else read(name))

    # A package's `__init__` shows whether it misses a file that went.
    inits = [f"{p}/__init__.py" for name in files for p in list(Path(name).parents)[:-1]]
    sources = {_module(name): name for name in sorted({*inits, *files}) if remains(name)}
    modules = sorted(filter(None, sources))
    failures = _failures(modules, after)
    if not failures:
        return "the changed files compile and import"
    old = [module for module in modules if read(sources[module])]
    earlier = _failures(old, before)
    for module, failure in failures.items():
        is_new_mistake = failure["is_mistake"] and module.rpartition(".")[0] not in failures
        if module not in earlier and (module in old or is_new_mistake):
            raise DriftError(f"after its edits, {module} does not import: {failure['error']}")
    module, failure = next(iter(failures.items()))
    return (
        f"the changed files compile; {len(failures)} of {len(modules)} modules cannot be imported "
        f"here, with or without it ({module}: {failure['error']})"
    )


def _module(name: str) -> str:
    """Empty for what cannot be imported, and for a `__main__`, which would run."""
    parts = name.removesuffix(".py").removesuffix("/__init__").split("/")
    is_module = name.endswith(".py") and all(part.isidentifier() for part in parts)
    return ".".join(parts) if is_module and parts[-1] != "__main__" else ""


def _failures(modules: list[str], staged: Staged) -> dict[str, Json]:
    if not modules:
        return {}
    with tempfile.NamedTemporaryFile("r", prefix="builder-imports-") as answers:
        result = run_probe(_IMPORTER.format(answers=answers.name, modules=modules), staged)
        found = dict(map(json.loads, answers))
    ended = {"error": f"the process ended: {result.reason or 'no error'}", "is_mistake": False}
    return {module: failure for module in modules if (failure := found.get(module, ended))}
