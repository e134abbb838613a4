"""The agent's `finish` command: installs the JIT guard and records what the environment holds."""

from __future__ import annotations

import json
import platform
from fnmatch import fnmatchcase
from pathlib import Path

from builder.agent import facts, jit_sites
from builder.agent.guard import installation
from builder.agent.patching import records
from builder.agent.prebuild import selection, store
from builder.agent.protocol import Json


def finish(request: Json, state: Path) -> Json:
    """Write the receipt. It holds no time, so the same environment gives the same bytes."""
    packages = facts.versions()
    receipt = {
        **request["receipt"],
        "python": platform.python_version(),
        "packages": packages,
        "patches": records.summary(state),
        "prebuilt": store.entries(state),
        "jit_sites": jit_sites.remaining(packages),
    }
    sources = receipt.get("source_packages")
    if sources:
        built = json.loads((state / "source-packages.json").read_bytes())
        receipt["source_packages"] = [source | wheel for source, wheel in zip(sources, built)]
    _narrow_to_what_was_built(receipt)
    _narrow_to_what_has_code(receipt)
    installation.install(state)
    state.mkdir(parents=True, exist_ok=True)
    draft, path = state / "receipt.new", state / "receipt.json"
    draft.write_text(json.dumps(receipt, indent=2, sort_keys=True) + "\n")
    draft.chmod(0o644)
    draft.replace(path)
    return {"receipt": str(path)}


def _narrow_to_what_was_built(receipt: Json) -> None:
    """Remove from the recipe the architectures and modules that the prebuild left out."""
    recipe = receipt.get("recipe", {})
    card, prebuild = recipe.get("accelerator", {}), recipe.get("prebuild", {})
    built = {name.split(":")[0] for entry in receipt["prebuilt"] for name in entry["architectures"]}
    if card.get("omit_refused") and built:
        card["architectures"] = [name for name in card["architectures"] if name in built]
    if prebuild.get("only_with"):
        absent = selection.left_out(prebuild["modules"], prebuild["only_with"], receipt["packages"])
        prebuild["modules"] = [module for module in prebuild["modules"] if module not in absent]


def _narrow_to_what_has_code(receipt: Json) -> None:
    """Record the architectures that a library has no code for, and drop them if the recipe allows.

    The gate refuses the image for each one that stays.
    """
    recipe = receipt.get("recipe", {})
    card, checks = recipe.get("accelerator", {}), recipe.get("checks", {})
    if not card.get("architectures"):
        return
    # The ELF reader takes half a second to import from the zipapp.
    from builder.agent.checks import gpu_code, survey

    libraries = survey.matching(checks.get("libraries", ()))
    libraries.update(gpu_code.torch_libraries(facts.torch_build()))
    waived = [each["where"] for each in checks.get("waive", ()) if each["id"] == "gpu-arch-missing"]
    needed = {
        name: path
        for name, path in libraries.items()
        if not any(name == where or fnmatchcase(name, where) for where in waived)
    }
    lacking = gpu_code.find_lacking_code(needed, card["architectures"])
    if lacking:
        receipt[gpu_code.LACKING_CODE] = lacking
    kept = [name for name in card["architectures"] if name not in lacking]
    if card.get("omit_refused") and kept:
        card["architectures"] = kept
