"""Splits the Python packages into layers, by a rule that a change of versions does not move."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.utils import canonicalize_name

from builder.context.zipapp import slim_libraries
from builder.errors import InputError
from builder.formats.document import Location, read_document
from builder.locations import SHIPPED
from builder.profiles.server import Server
from builder.recipe.lock import Lock, ancestors_locks
from builder.recipe.targets import Target

_RULE = SHIPPED / "images" / "layers.yaml"
_SCRIPTS = ("installer.py", "install_packages.py")
_REST = "rest"


@dataclass(frozen=True)
class Layer:
    name: str
    packages: tuple[str, ...]
    """Empty with no lock, where the one layer has whatever the build resolves."""
    files: Mapping[str, bytes]
    """All that its step reads, but for the wheels."""
    is_late: bool = False
    """It follows the bytecode and all that is compiled, which so stay the extended recipe's."""
    replaces: tuple[str, ...] = ()
    """The base's packages that are removed just before it."""

    @property
    def checksum(self) -> str:
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()[:16]


def layers_of(target: Target, lock: Lock | None, in_base: Collection[str]) -> list[Layer]:
    if lock is None and target.recipe.further_pins:
        raise InputError(
            "`no_deps`, and the constraints, hashes and `--pre` of `requirements`, need a lock",
            f"Run `builder lock --target {target.files[0]}`. Name the base in the recipe, "
            "since `render --base` drops the lock.",
            where=str(target.files[0]),
        )
    if lock is None:
        return [Layer(_REST, (), _files(target, None, ()))] if target.recipe.packages else []
    if not lock.packages:
        return []
    ancestors = ancestors_locks(target)
    groups = _groups(target, [*ancestors.values(), lock])
    late = _late(target, ancestors, lock) - {*list(groups)[:1]}
    replaced = {*in_base} & {*lock.packages} - {*target.recipe.protected_packages, "pip"}
    layers: list[Layer] = []
    for name, packages in groups.items():
        # One removal serves all the early layers, so that nothing comes between them.
        early = [p for group in groups if group not in late and not layers for p in groups[group]]
        replaces = tuple(sorted(replaced.intersection(packages if name in late else early)))
        files = _files(target, lock, packages)
        layers.append(Layer(name, tuple(packages), files, name in late, replaces))
    return layers


def _groups(target: Target, locks: Sequence[Lock]) -> dict[str, list[str]]:
    """The last lock's packages by layer, lowest first. The other locks are its ancestors'."""
    rule = read_document(_RULE).data
    rule["server"] += [server.package for server in Server.every(target.search) if server.package]
    generations = [_generation(number) for number in range(len(locks))]
    groups: dict[str, list[str]] = {name: [] for name in (*rule, *generations)}
    for package in locks[-1].packages:
        named = (name for name in rule if any(fnmatchcase(package, each) for each in rule[name]))
        first = next(number for number, lock in enumerate(locks) if package in lock.packages)
        groups[next(named, generations[first])].append(package)
    return {name: packages for name, packages in groups.items() if packages}


def _generation(number: int) -> str:
    return f"added-{number}" if number else _REST


def _late(target: Target, ancestors: Mapping[Path, Lock], lock: Lock) -> set[str]:
    """The additions of those last recipes that keep every pin and change no step before them."""
    recipe, late = target.recipe, set[str]()
    if recipe.source_packages or recipe.prebuild.only_with:
        return late
    steps: list[Location] = [("components", name) for name in recipe.components]
    steps += [("prebuild", "modules", n) for n in range(len(recipe.prebuild.modules))]
    steps += [("checks", "imports", n) for n in range(len(recipe.checks.imports))]
    authors = {Path(target.document.where(step).rpartition(":")[0]) for step in steps}
    patched = {canonicalize_name(p.package) for p in target.patches if p.before_prebuild}
    for number, (file, parent) in reversed(list(enumerate(ancestors.items(), 1))):
        keeps_pins = all(lock.packages.get(name) == pin for name, pin in parent.packages.items())
        is_patched = patched.intersection(lock.packages).difference(parent.packages)
        if not keeps_pins or is_patched or authors - {*target.files[target.files.index(file) :]}:
            break
        late.add(_generation(number))
    return late


def _files(target: Target, lock: Lock | None, packages: Sequence[str]) -> dict[str, bytes]:
    recipe = target.recipe
    request: dict[str, object] = {
        "python": lock.python if lock else None,
        "requirements": lock.requirements(packages) if lock else "\n".join(recipe.packages),
        "locked": lock is not None,
        "protected": recipe.protected_packages,
        "prune": recipe.prune,
    }
    scripts = (*_SCRIPTS, "slim_packages.py") if recipe.slim else _SCRIPTS
    files = {name: (SHIPPED / "images" / "steps" / name).read_bytes() for name in scripts}
    if recipe.slim:
        cards = recipe.accelerator.architectures
        request["slim"] = {"cards": cards, "any_licence": recipe.slim == "all"}
        files["libraries.zip"] = slim_libraries()
    return files | {"request.json": json.dumps(request, indent=1).encode()}
