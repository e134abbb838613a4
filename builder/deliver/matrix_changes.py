"""Tells from git which targets a change may have touched. In doubt, a target counts as touched."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from builder import process
from builder.errors import InputError
from builder.locations import SHIPPED
from builder.recipe.patches import patch_folders
from builder.recipe.source_package import SourceFolder
from builder.recipe.targets import Target

_PROGRAM = Path(__file__).resolve().parents[1]
_SHARED_FOLDERS = ("references", "sdk", "simulated-card", "steps")


@dataclass(frozen=True)
class Changes:
    root: Path
    changed: tuple[Path, ...]
    tracked: frozenset[Path]

    def reason_for(self, target: Target, watched: Sequence[Path] = ()) -> str | None:
        """Return why the target must be built again, or None if it is unchanged."""
        inputs = {form for path in (*_inputs(target), *watched) for form in _forms(path)}
        above = {parent for path in inputs for parent in path.parents}
        for path in self.changed:
            # A changed link or submodule may be a folder above an input.
            if any(form in above or inputs & {form, *form.parents} for form in _forms(path)):
                return f"{path.relative_to(self.root)} changed"
        for file in target.files:
            if file not in self.tracked and file.parent != SHIPPED / "recipes":
                return f"git does not track {file}"
        return None


def names_no_commit(revision: str) -> bool:
    """Return whether this is the placeholder that CI systems give for no earlier commit."""
    return not revision or revision in ("0" * 40, "0" * 64)


def changes_since(revision: str) -> Changes:
    """List the changes between a commit and the current repository's working tree."""
    top = _git(Path(), "rev-parse", "--show-toplevel")
    root = Path(os.fsdecode(top.removesuffix(b"\n"))).resolve()
    verify = ["git", "rev-parse", "--verify", "--quiet", "--end-of-options"]
    commit = process.run([*verify, f"{revision}^{{commit}}"])
    if commit.status:
        raise InputError(
            f"the repository has no commit {revision!r}",
            "Check the name. In CI, fetch the history: `fetch-depth: 0` or `GIT_DEPTH: 0`.",
            where="--changed-since",
        )

    def listed(*arguments: str) -> list[Path]:
        return [root / os.fsdecode(name) for name in _git(root, *arguments).split(b"\0") if name]

    changed = listed("diff", "-z", "--name-only", "--no-renames", commit.stdout.strip(), "--")
    changed += listed("ls-files", "-z", "--others", "--exclude-standard")
    return Changes(
        root, tuple(changed), frozenset(listed("ls-files", "-z", "--recurse-submodules"))
    )


def _git(folder: Path, *arguments: str) -> bytes:
    result = process.run(["git", *arguments], cwd=folder)
    if result.status:
        reason = result.stderr.strip().partition("\n")[0]
        remedy = "Run it inside the git repository that holds your recipes."
        raise InputError(f"git failed: {reason}", remedy, where="--changed-since")
    return result.raw_stdout


def _forms(path: Path) -> set[Path]:
    return {Path(os.path.abspath(path)), Path(os.path.realpath(path))}


def _inputs(target: Target) -> Iterator[Path]:
    """Yield the paths that a target's build reads.

    This includes the places where a file would override an input, since one may just have been
    deleted there.
    """
    recipe, search = target.recipe, target.search
    # A search path leaves out a folder that is gone.
    roots = {
        Path.cwd(),
        *(f.parent for f in target.files),
        *(f.parent.parent for f in target.files),
    }

    def places(kind: str, folders: Sequence[Path]) -> set[Path]:
        return {*folders, *(root / kind for root in roots)}

    for folder in places("recipes", [*search.recipes, *(file.parent for file in target.files)]):
        for file in target.files:
            yield from (folder / f"{file.stem}{suffix}" for suffix in (".yaml", ".yml", ".lock"))
        yield from (folder / name for name in _profiles(target))
    for folder in places("patches", search.patches):
        for name in _patches(target):
            yield from _with_links(folder / name)
    for folder in places("images", search.images):
        for component in recipe.components.values():
            yield from _with_links((folder / component.script).parent)
    for index, package in enumerate(recipe.source_packages):
        folder_of_own = [package.source] if isinstance(package.origin, SourceFolder) else []
        for typed in (*folder_of_own, *package.patches):
            yield from _with_links(target.path_in(("source_packages", index), typed))
    for path in target.local_inputs:
        yield from _with_links(path)
    if recipe.model:
        yield from _with_links(target.path_in(("model", "path"), recipe.model.path))
    # These count where builder itself is part of the repository.
    yield _PROGRAM
    yield from (SHIPPED / "images" / name for name in _SHARED_FOLDERS)
    yield from SHIPPED.glob("images/*.*")


def _profiles(target: Target) -> Iterator[str]:
    """Yield the profiles that a build may read, which include every server and card."""
    accelerator = target.recipe.accelerator
    for suffix in (".yaml", ".yml"):
        yield f"accelerators/{accelerator.kind}{suffix}"
        if accelerator.vendor:
            yield f"vendors/{accelerator.vendor}{suffix}"
    yield "servers"
    if accelerator.architectures:
        yield "cards"


def _patches(target: Target) -> list[str]:
    fixes = target.recipe.model.fixes if target.recipe.model else ()
    if "all" in fixes:
        fixes = tuple(patch_folders(target.search, "template"))
    return [*target.recipe.patches, *fixes, *(f"template-{fix}" for fix in fixes)]


def _with_links(folder: Path) -> Iterator[Path]:
    yield folder
    yield from filter(Path.is_symlink, folder.rglob("*"))
