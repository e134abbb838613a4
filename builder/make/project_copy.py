"""The recipes, patches and sources that travel in a fetched folder, and finding them there."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from builder.context.folder import Files
from builder.context.plan import Plan
from builder.context.user_folder import Tree, UserFile, read_file
from builder.locations import SHIPPED, SearchPath
from builder.recipe.lock import own_locks
from builder.recipe.patches import DESCRIPTION, Patch, patch_folder
from builder.recipe.private_values import public_copy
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
    placed: dict[Path, Files] = {file: {"": read_file(file)} for file in recipes}
    for recipe, lock in own_locks(target).items():
        if recipe in recipes:
            placed[recipe.with_suffix(".lock")] = {"": lock.read_bytes()}
        elif lock.parent != SHIPPED / "recipes":
            files[f"recipes/{lock.name}"] = lock.read_bytes()
    for wheel in plan.wheels:
        placed |= {
            wheel.path(name): {"": read_file(wheel.path(name))} for name in wheel.package.patches
        }
        if wheel.stage in plan.folders:
            placed[wheel.path(wheel.package.source)] = dict(plan.folders[wheel.stage])
    placed = {Path(os.path.abspath(path)): below for path, below in placed.items()}
    homes = [f.parent.parent if f.parent.name == "recipes" else f.parent for f in recipes]
    root = os.path.commonpath([*homes, *(path.parent for path in placed)] or [Path.cwd()])
    for path, below in placed.items():
        files |= {str(path.relative_to(root) / name): entry for name, entry in below.items()}
    folders = (str(PROJECT / file.parent.relative_to(root)) for file in recipes)
    files = protect_recipes(files, target, with_credentials=with_credentials)
    return files, tuple(dict.fromkeys(folders))


def protect_recipes(files: Files, target: Target, *, with_credentials: bool) -> Files:
    """Take the private values out of each copy of a recipe, even one in a source folder.

    With credentials they stay, and only the owner can read such a copy.
    """
    files = dict(files)
    recipes = set(target.files)
    for name, entry in files.items():
        if isinstance(entry, UserFile) and isinstance(entry.source, Path):
            public = public_copy(entry.source) if entry.source in recipes else None
            if public and with_credentials:
                files[name] = replace(entry, mode=0o600)
            elif public:
                files[name] = UserFile.of(public, entry.mode)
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
