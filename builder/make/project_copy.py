"""The recipes, patches and sources that travel in a fetched folder, and finding them there."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from builder.context.folder import Files
from builder.context.plan import Plan
from builder.context.user_folder import Directory, Entry, Tree, UserFile, read_file
from builder.files import sha256_of
from builder.locations import SHIPPED, SearchPath
from builder.recipe.lock import own_locks
from builder.recipe.patches import DESCRIPTION, Patch, patch_folder
from builder.recipe.private_values import public_copy, public_requirements
from builder.recipe.targets import Target, load_target
from builder.resolve.fetched import PROJECT, Fetched

_PROFILES = ("accelerators", "cards", "servers", "vendors")


def project_files(plan: Plan, *, with_credentials: bool) -> tuple[Files, tuple[str, ...]]:
    """Return the copies by their names in the project's folder, and its folders with recipes."""
    target, search = plan.target, plan.target.search
    files: Files = {}
    for patch in target.patches:
        copied = _patch_files(patch, search)
        files |= {f"patches/{patch.id}/{inner}": entry for inner, entry in copied.items()}
    for name, component in plan.recipe.components.items():
        place = Path("images", component.script).parent
        files |= {str(place / inner): entry for inner, entry in plan.component_files(name).items()}
    for folder in reversed([each for each in search.recipes if each != SHIPPED / "recipes"]):
        profiles = (file for top in _PROFILES for file in (folder / top).glob("*.y*ml"))
        files |= {f"recipes/{file.relative_to(folder)}": file.read_bytes() for file in profiles}

    # Recipes name these by relative paths, so they keep their places around one root.
    recipes = [file for file in target.files if file.parent != SHIPPED / "recipes"]
    placed = {Path(os.path.abspath(path)): entry for path, entry in _named_files(plan)}
    placed |= {file: read_file(file) for file in recipes}
    for recipe, lock in own_locks(target).items():
        if recipe in recipes:
            placed[recipe.with_suffix(".lock")] = lock.read_bytes()
        elif lock.parent != SHIPPED / "recipes":
            files[f"recipes/{lock.name}"] = lock.read_bytes()
    homes = [f.parent.parent if f.parent.name == "recipes" else f.parent for f in recipes]
    root = os.path.commonpath([*homes, *(path.parent for path in placed)] or [Path.cwd()])
    files |= {str(path.relative_to(root)): entry for path, entry in placed.items()}
    folders = (str(PROJECT / file.parent.relative_to(root)) for file in recipes)
    files = protect_recipes(files, target, with_credentials=with_credentials)
    return files, tuple(dict.fromkeys(folders))


def absolute_paths(target: Target) -> list[str]:
    """List the absolute paths in a recipe. At the site they name the site's own files."""
    recipe = target.recipe
    typed = [*recipe.files, *recipe.requirements]
    for package in recipe.source_packages:
        typed += [package.source, *package.patches]
    return list(filter(_is_absolute, typed))


def _is_absolute(typed: str) -> bool:
    return typed.startswith(("/", "~"))


def _named_files(plan: Plan) -> Iterator[tuple[Path, Entry]]:
    """Yield the files that the recipe names by relative paths, and those in such folders."""
    for wheel in plan.wheels:
        if wheel.stage in plan.folders and not _is_absolute(wheel.package.source):
            folder = wheel.path(wheel.package.source)
            yield from ((folder / name, each) for name, each in plan.folders[wheel.stage].items())
        for name in filterfalse(_is_absolute, wheel.package.patches):
            yield wheel.path(name), read_file(wheel.path(name))
    for copy in plan.copies:
        if not _is_absolute(copy.source):
            yield from ((copy.root / name, entry) for name, entry in copy.tree.items())
            if not copy.tree:
                yield copy.root, Directory(0o755)
    if not all(map(_is_absolute, plan.recipe.requirements)):
        yield from ((path, read_file(path)) for path in plan.recipe.requirement_files.paths)


def protect_recipes(files: Files, target: Target, *, with_credentials: bool) -> Files:
    """Take the private values out of each recipe and requirements file, even in a source folder.

    With credentials they stay, and only the owner can read such a copy.
    """
    if not any(isinstance(entry, UserFile) for entry in files.values()):
        return files
    public = {file: public_copy(file) for file in target.files}
    for file in target.recipe.requirement_files.paths:
        public[file] = public_requirements(file)
    private = {sha256_of(file): content for file, content in public.items() if content is not None}
    files = dict(files)
    for name, entry in files.items():
        if isinstance(entry, UserFile) and entry.sha256 in private:
            if with_credentials:
                files[name] = replace(entry, mode=0o600)
            else:
                files[name] = UserFile.of(private[entry.sha256], entry.mode)
    return files


def _patch_files(patch: Patch, search: SearchPath) -> Tree:
    """Read the files that a patch consists of, and no other that lies in its folder."""
    folder = patch_folder(patch.id, search)
    named = [DESCRIPTION, patch.description.probe]
    named += filter(None, (edit.diff or edit.append_file for edit in patch.description.edits))
    return {name: read_file(folder / name) for name in named if (folder / name).is_file()}


def load_with_copies(name: str, search: SearchPath, fetched: Fetched) -> Target:
    """Load a target, searching the user's folders first, then the copies, then the shipped ones."""
    project = fetched.folder / PROJECT
    recipes = [
        *(fetched.folder / each for each in fetched.listing.recipe_folders),
        project / "recipes",
    ]

    def with_copies(search: SearchPath) -> SearchPath:
        def placed(folders: tuple[Path, ...], *copies: Path) -> tuple[Path, ...]:
            *own, shipped = folders
            here = [folder for folder in own if folder not in copies]
            return tuple(dict.fromkeys([*here, *filter(Path.is_dir, copies), shipped]))

        return SearchPath(
            placed(search.recipes, *recipes),
            placed(search.patches, project / "patches"),
            placed(search.images, project / "images"),
        )

    target = load_target(name, with_copies(search))
    return replace(target, search=with_copies(target.search))
