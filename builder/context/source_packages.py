"""A source package's part of a build context: its patched files, and what its build is told."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from builder.agent.patching.changes import FileContent, changed_files
from builder.agent.patching.drift import DriftError
from builder.context.user_folder import (
    Directory,
    Entry,
    Link,
    Program,
    Tree,
    UserFile,
    read_folder,
    with_unix_scripts,
)
from builder.errors import InputError
from builder.recipe.patch_diff import diff_edits, read_diff
from builder.recipe.source_package import FORMS, Git, SourcePackage
from builder.recipe.targets import Target

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 1 << 30
_LEGACY = {"build-backend": "setuptools.build_meta:__legacy__", "requires": ["setuptools"]}
_LEFT_BY_BUILDS = ("/build/", "/dist/", "/.deps/", "/.eggs/", "*.egg-info")


@dataclass(frozen=True)
class Wheel:
    """One entry of `source_packages`, in the place where its recipe has it."""

    target: Target
    index: int

    @property
    def package(self) -> SourcePackage:
        return self.target.recipe.source_packages[self.index]

    @property
    def stage(self) -> str:
        return f"wheel-{self.index + 1}"

    @property
    def where(self) -> str:
        return self.target.document.where(("source_packages", self.index))

    def path(self, typed: str) -> Path:
        return self.target.path_in(("source_packages", self.index), typed)

    def refusal(self, problem: str, remedy: str, fault: str | None = None) -> InputError:
        return InputError(f"{self.package.origin} {problem}", remedy, where=self.where, fault=fault)

    def patch_texts(self) -> dict[str, str]:
        names = self.package.patches
        if absent := [name for name in names if not self.path(name).is_file()]:
            remedy = "Give a diff's path, relative to the recipe. A patch's id goes in `patches`."
            raise self.refusal(f"has no patch file {self.path(absent[0])}", remedy)
        return {name: read_diff(self.path(name)) for name in names}


def wheels_of(target: Target) -> list[Wheel]:
    return [Wheel(target, index) for index in range(len(target.recipe.source_packages))]


def folder_tree(wheel: Wheel) -> Tree:
    """Read a package's folder, without the output of local builds, which setuptools would reuse."""
    root = wheel.path(wheel.package.source).resolve()
    if not root.is_dir():
        raise wheel.refusal(f"is not a directory: looked for {root}", FORMS)
    try:
        tree = with_unix_scripts(read_folder(root, max_bytes=MAX_BYTES, leftovers=_LEFT_BY_BUILDS))
    except InputError as error:
        place = "" if error.where == str(root) else f"has a file, {error.where}, that "
        raise wheel.refusal(place + error.message, error.remedy) from error
    _build_system(wheel, tree)
    return tree


def patched(wheel: Wheel, tree: Tree) -> Tree:
    tree = dict(tree)

    def read(name: str) -> FileContent | None:
        entry = tree.get(name)
        if isinstance(entry, Link | Directory):
            raise DriftError(f"{name} is a link or a folder")
        if isinstance(entry, UserFile):
            return FileContent(entry.read(), executable=bool(entry.mode & 0o100))
        if isinstance(entry, Program):
            return FileContent(entry.content, executable=True)
        return None if entry is None else FileContent(entry)

    for name, text in wheel.patch_texts().items():
        try:
            changed = changed_files(diff_edits(text, wheel.path(name), schema=1), read)
        except DriftError as error:
            remedy = "Make the diff again with `git diff`, in the root of this source."
            raise wheel.refusal(
                f"cannot be patched with {name}: {error}", remedy, "patch-drifted"
            ) from None
        for path, file in changed.items():
            if file is None:
                del tree[path]
            else:
                tree[path] = _patched_entry(tree.get(path), file)
    return tree


def _patched_entry(before: Entry | None, file: FileContent) -> Entry:
    if not isinstance(before, UserFile):
        return Program(file.content) if file.executable else file.content
    mode = before.mode & ~0o111
    if file.executable:
        mode |= (mode & 0o444) >> 2
    return UserFile.of(file.content, mode)


def build_requirements(wheel: Wheel, tree: Tree) -> list[Requirement]:
    own = list(map(Requirement, wheel.package.build_requires))
    named = {canonicalize_name(requirement.name) for requirement in own}
    stated = map(Requirement, _build_system(wheel, tree)["requires"])
    return [each for each in stated if canonicalize_name(each.name) not in named] + own


def wheel_files(wheel: Wheel, tree: Tree) -> Tree:
    """`tree` is patched. The requirements stand apart, so that an edit does not install them."""
    recipe, system = wheel.target.recipe, _build_system(wheel, tree)
    common = {"source": str(wheel.package.origin), "protected": recipe.protected_packages}
    requires = list(map(str, build_requirements(wheel, tree)))
    requests = {
        "requirements": {**common, "requires": requires},
        "build/build": {
            **common,
            "subdirectory": _subdirectory(wheel),
            "backend": system["build-backend"],
            "backend_path": system.get("backend-path", []),
            # Otherwise another source package may be what it requires.
            "alone": len(recipe.source_packages) == 1,
        },
    }
    files: Tree = {f"{name}.json": json.dumps(each).encode() for name, each in requests.items()}
    files |= {f"build/source/{name}": entry for name, entry in tree.items()}
    return {f"wheels/{wheel.stage}/{name}": entry for name, entry in files.items()}


def _subdirectory(wheel: Wheel) -> str:
    origin = wheel.package.origin
    return origin.subdirectory if isinstance(origin, Git) else ""


def _build_system(wheel: Wheel, tree: Tree) -> dict[str, Any]:
    project, setup = (str(Path(_subdirectory(wheel), n)) for n in ("pyproject.toml", "setup.py"))
    if project not in tree and setup not in tree:
        remedy = "Name the folder that holds one; in a git address, with `#subdirectory=NAME`."
        raise wheel.refusal(f"has neither {project} nor {setup}", remedy)
    entry = tree.get(project, b"")
    if isinstance(entry, Link):
        entry = tree.get(os.path.normpath(Path(project).parent / entry.target), b"")
    if isinstance(entry, UserFile):
        entry = entry.read()
    content = entry.content if isinstance(entry, Program) else entry
    try:
        if not isinstance(content, bytes):
            raise ValueError("it is not a regular file")
        system = _LEGACY | tomllib.loads(content.decode("utf-8")).get("build-system", {})
        if not isinstance(system["requires"], list):
            raise ValueError("`build-system.requires` is not a list")
        for text in system["requires"]:
            Requirement(text)
    except (ValueError, TypeError, InvalidRequirement, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        remedy = "Correct it, and save it as UTF-8 with no byte-order mark."
        raise wheel.refusal(f"has a {project} that cannot be read: {cause}", remedy) from None
    return dict(system)
