"""`patch rebase`: tries patches on another release, and widens the range of those that fit."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from builder.agent.facts import release
from builder.agent.patching import records
from builder.agent.patching.specs import with_checksum
from builder.agent.protocol import Json
from builder.errors import InputError
from builder.faults.report import Finding, Report
from builder.locations import SHIPPED, SearchPath
from builder.patch.environments import Environment, bare_release
from builder.patch.ranges import widened, write_range
from builder.progress import Progress
from builder.recipe.lock import nearest_lock, read_lock
from builder.recipe.patches import DESCRIPTION, Patch, load_patch, patch_folder
from builder.recipe.schema import MACHINES
from builder.recipe.targets import Target

FITS, UPSTREAM, CONFLICTS, NOT_TRIED = "fits", "upstream", "conflicts", "not-tried"
_STATES = {records.APPLIES: FITS, records.NOT_NEEDED: UPSTREAM, records.DRIFTED: CONFLICTS}
_LACKS = re.compile(r"the probe cannot run: ModuleNotFoundError: No module named '(\w+)'")


def rebase(
    ids: Sequence[str],
    to: Sequence[str],
    target: Target | None,
    search: SearchPath,
    root: Path,
    progress: Progress,
    *,
    python: str | None = None,
    dry_run: bool = False,
) -> Report:
    """A target's patches are tried in its order, as one may build on another."""
    search = target.search if target else search
    stacked = list(dict.fromkeys([*(target.recipe.patches if target else ()), *ids]))
    if not stacked:
        raise InputError("no patch was chosen", "Name one, or give a `--target` that has patches.")
    patches = [_bound(load_patch(name, search), target) for name in stacked]
    chosen = [patch for patch in patches if patch.id in (ids or stacked)]
    versions = _versions(to, {patch.package for patch in chosen})

    lock = target and nearest_lock(target)
    results: dict[str, Json] = {}
    for package, version in versions.items():
        with bare_release(
            package,
            version,
            progress,
            python=python,
            for_python=read_lock(lock).python if lock else None,
            machine=MACHINES[target.recipe.platform if target else "linux/amd64"],
        ) as environment:
            progress.step(f"Trying the patches on {environment.name}")
            results |= _tried([p for p in patches if p.package == package], version, environment)

    rows = []
    for patch in chosen:
        row = {"id": patch.id, "package": patch.package, "version": versions.get(patch.package)}
        row |= results.get(patch.id, {"state": NOT_TRIED, "detail": "--to names no release of it"})
        old = new = patch.description.versions
        folder = patch_folder(patch.id, search)
        if row["state"] == FITS:
            new = widened(old, release(versions[patch.package]))
        if new != old and not dry_run:
            folder = _own_copy(folder, root)
            write_range(folder / DESCRIPTION, new)
        rows.append({**row, "versions": new, "widened": new != old, "folder": str(folder)})
    conflicts = (
        _conflict(patch, row)
        for patch, row in zip(chosen, rows, strict=True)
        if row["state"] == CONFLICTS
    )
    return Report(other_findings=tuple(conflicts), fields={"patches": rows, "dry_run": dry_run})


def _bound(patch: Patch, target: Target | None) -> Patch:
    if target:
        return patch.bound(target.recipe.accelerator.kind)
    if patch.description.parameters and not patch.description.needed_on:
        message = "it depends on the accelerator"
        raise InputError(message, "Give `--target`.", where=f"patch {patch.id}")
    return patch.bound(next(iter(patch.description.needed_on), ""))


def _versions(flags: Sequence[str], packages: set[str]) -> dict[str, str]:
    names = sorted(packages)
    versions: dict[str, str] = {}
    for flag in flags:
        name, _, version = flag.rpartition("==")
        if not name and len(names) > 1:
            message = f"the patches are for {' and '.join(names)}"
            raise InputError(message, f"Say which: `--to {names[0]}=={version}`.", where="--to")
        package = canonicalize_name(name.strip() or names[0])
        if package not in names or package in versions:
            problem = (
                "is given twice"
                if package in versions
                else "is not the package of any of these patches"
            )
            remedy = f"Give one release for each of: {', '.join(names)}."
            raise InputError(f"{package} {problem}", remedy, where="--to")
        try:
            versions[package] = str(Version(version))
        except InvalidVersion:
            remedy = "Write one such as `0.18.1`, or `vllm==0.18.1`."
            raise InputError(f"{version!r} is not a version", remedy, where="--to") from None
    return versions


def _tried(patches: Sequence[Patch], version: str, environment: Environment) -> dict[str, Json]:
    """A probe that lacks one of the release's dependencies says nothing about the release."""
    specs = {p.id: with_checksum({**p.as_json(), "versions": ""}) for p in patches}
    notes: dict[str, str] = {}
    while True:
        results = environment.try_patches(list(specs.values()))
        lacking = {r["id"]: found[1] for r in results if (found := _LACKS.match(r["detail"]))}
        if not lacking:
            break
        for name, module in lacking.items():
            specs[name] = with_checksum({**specs[name], "probe": None})
            notes[name] = f"its probe needs {module}: give a `--python` that has it"
    answers = {}
    for patch, result in zip(patches, results, strict=True):
        others = sum(release(version) not in SpecifierSet(e["versions"]) for e in patch.edits)
        remarks = [notes.get(patch.id)]
        if others and specs[patch.id]["probe"] is None:  # Nothing shows that the rest is enough.
            remarks.append(f"edits for other releases: {others}")
        detail = "; ".join(filter(None, [*remarks, result["detail"]]))
        answers[patch.id] = {"state": _STATES[result["state"]], "detail": detail}
    return answers


def _own_copy(folder: Path, root: Path) -> Path:
    """A shipped patch is never edited: a copy among the user's takes its place."""
    shipped = (SHIPPED / "patches").resolve()
    if folder.parent != shipped or root.resolve() == shipped:
        return folder
    return shutil.copytree(folder, root / folder.name, ignore=shutil.ignore_patterns("__pycache__"))


def _conflict(patch: Patch, row: Json) -> Finding:
    return Finding(
        "patch-drifted",
        "warning" if patch.description.optional else "error",
        f"patch {patch.id}",
        f"does not fit {patch.package} {row['version']}: {row['detail']}",
        "Adapt the patch, or give it edits with their own `versions` for this release.",
    )
