"""Finds a target's recipe and resolves what it extends."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from os.path import expanduser
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from builder.errors import InputError
from builder.formats.document import Document, Location, read_document, suggest
from builder.formats.stored import refuse_newer
from builder.formats.values import slug
from builder.locations import SearchPath
from builder.profiles.accelerator import AcceleratorKind
from builder.profiles.server import Server
from builder.profiles.vendor import Vendor
from builder.recipe.dockerfile_words import refuse_dockerfile_words
from builder.recipe.inheritance import NOTHING, inherit
from builder.recipe.patches import Patch, load_patch, patch_names
from builder.recipe.requirement_files import RequirementFiles
from builder.recipe.schema import Recipe
from builder.recipe.server_change import changes_for_server

_SUFFIXES = (".yaml", ".yml")
MAX_ANCESTORS = 32


@dataclass(frozen=True)
class Target:
    recipe: Recipe
    files: tuple[Path, ...]
    """The target's own recipe, then each one that it extends."""
    search: SearchPath
    document: Document

    @property
    def name(self) -> str:
        return self.files[0].stem

    @property
    def slug(self) -> str:
        return slug(self.name)

    @cached_property
    def patches(self) -> tuple[Patch, ...]:
        kind = self.recipe.accelerator.kind
        return tuple(load_patch(name, self.search).bound(kind) for name in self.recipe.patches)

    def component_script(self, name: str) -> Path:
        script = self.recipe.components[name].script
        for folder in self.search.images:
            if (folder / script).is_file():
                return folder / script
        raise InputError(
            f"there is no script images/{script}",
            "Put it in an `images` folder beside `recipes`.",
            where=self.document.where(("components", name, "script")),
        )

    def path_in(self, location: Location, typed: str) -> Path:
        """A path that is relative to whichever recipe has the value at `location`."""
        return Path(self.document.where(location).rpartition(":")[0]).parent / expanduser(typed)

    @property
    def local_inputs(self) -> list[Path]:
        """The files and directories on this machine that the recipe brings into its build."""
        sources = [self.path_in(("files", source), source) for source in self.recipe.files]
        sources += self.recipe.requirement_files.paths
        if self.dockerfile_paths:
            dockerfile, context = self.dockerfile_paths
            sources += [dockerfile, Path(f"{dockerfile}.dockerignore"), context]
        return sources

    @property
    def dockerfile_paths(self) -> tuple[Path, Path] | None:
        """The base's Dockerfile and its context, if the base is one."""
        base = self.recipe.base
        if base.dockerfile is None:
            return None
        dockerfile = self.path_in(("base", "dockerfile"), base.dockerfile)
        if base.context is None:
            return dockerfile, dockerfile.parent
        return dockerfile, self.path_in(("base", "context"), base.context)

    def generation_of(self, location: Location) -> int:
        """Return which recipe has the value at `location`: 0 for the target's, 1 for its parent."""
        file = Path(self.document.where(location).rpartition(":")[0])
        return self.files.index(file) if file in self.files else 0

    def overridden(self, flag: str, values: dict[str, Any]) -> Target:
        """This target with values from the command line, validated like a recipe's."""
        own = {k: v for k, v in self.document.data.items() if k in ("description", "tried")}
        document = inherit(self.document, Document({**own, **values}, {(): flag}))
        places = {**document.places, **dict.fromkeys(_locations(values), flag)}
        document = Document(document.data, places)
        target = replace(self, recipe=document.validate(Recipe), document=document)
        target = _with_requirements(target)
        _check_profiles(target)
        return target


def _locations(values: dict[str, Any]) -> list[Location]:
    nested = [
        (key, *inner)
        for key, value in values.items()
        if isinstance(value, dict)
        for inner in _locations(value)
    ]
    return [(key,) for key in values] + nested


def target_names(search: SearchPath) -> list[str]:
    """Every target. A file whose name starts with `_` is only there to be extended."""
    files = (file for folder in search.recipes for file in folder.iterdir())
    return sorted({f.stem for f in files if f.suffix in _SUFFIXES and f.name[0] not in "_."})


def load_target(name_or_path: str, search: SearchPath) -> Target:
    files = [_find(name_or_path, search, where="--target")]
    documents = [read_document(files[0])]
    while isinstance(parent := documents[-1].data.get("extends"), str):
        where = documents[-1].where(("extends",))
        file = _find(parent, search, where=where, child=files[-1])
        if file in files or len(files) > MAX_ANCESTORS:
            chain = " -> ".join(each.stem for each in [*files, file])
            problem = "goes in a cycle" if file in files else f"goes deeper than {MAX_ANCESTORS}"
            raise InputError(
                f"`extends` {problem}: {chain}",
                "Remove this line, or extend a target outside the chain.",
                where=where,
            )
        files.append(file)
        documents.append(read_document(file))

    search = _with_neighbours(search, files)
    merged = _of_vendor(documents, search)
    for document in reversed(documents):
        refuse_newer(document.data.get("schema"), document.where(("schema",)))
        refuse_dockerfile_words(document)
        merged = inherit(merged, document)
    target = _with_requirements(Target(merged.validate(Recipe), tuple(files), search, merged))
    _check_profiles(target)
    _check_references(target)
    changes = changes_for_server(target)
    return target.overridden(merged.where(("server",)), changes) if changes else target


def _with_requirements(target: Target) -> Target:
    """Add the packages of the requirements files. For each name, the nearest recipe decides."""
    recipe, files = target.recipe, RequirementFiles()
    if not recipe.requirements:
        return target
    listed = [(("packages", index), text) for index, text in enumerate(recipe.packages)]
    for index, typed in enumerate(recipe.requirements):
        location = ("requirements", index)
        path, where = target.path_in(location, typed), target.document.where(location)
        listed += [(location, text) for text in files.read(path, where)]

    by_name: dict[str, dict[int, list[str]]] = {}
    for location, text in listed:
        generations = by_name.setdefault(canonicalize_name(Requirement(text).name), {})
        generations.setdefault(target.generation_of(location), []).append(text)
    packages = (text for found in by_name.values() for text in found[min(found)])
    return replace(target, recipe=recipe.with_requirements(dict.fromkeys(packages), files))


def _of_vendor(documents: list[Document], search: SearchPath) -> Document:
    """The `run` keys of the vendor that the nearest recipe names, as the oldest ancestor."""
    for document in documents:
        card = document.data.get("accelerator")
        if isinstance(card, dict) and "vendor" in card:
            if not isinstance(name := card["vendor"], str):
                break
            Vendor.named(name, search, document.where(("accelerator", "vendor")))
            profile = read_document(Vendor.files(search)[name])
            return Document({"run": profile.data.get("run", {})}, profile.places)
    return NOTHING


def _check_profiles(target: Target) -> None:
    recipe, where = target.recipe, target.document.where
    card = recipe.accelerator
    kind = AcceleratorKind.named(card.kind, target.search, where(("accelerator", "kind")))
    kind.require_architectures(card.architectures, where(("accelerator", "architectures")))
    if recipe.server:
        Server.named(recipe.server, target.search, where(("server",)))


def _find(name: str, search: SearchPath, *, where: str, child: Path | None = None) -> Path:
    if name.endswith(_SUFFIXES) or "/" in name:
        file = (child.parent if child else Path()) / name
        if not file.is_file():
            raise InputError(f"there is no file {file}", "Check the path.", where=where)
        return file.resolve()
    folders = (child.parent, *search.recipes) if child else search.recipes
    candidates = (folder / f"{name}{suffix}" for folder in folders for suffix in _SUFFIXES)
    found = [file.resolve() for file in candidates if file.is_file()]
    if not found:
        raise InputError(
            f"unknown target `{name}`", suggest(name, target_names(search)), where=where
        )
    # A user's recipe may take a shipped target's name and still extend that target.
    return next((file for file in found if file != child), found[0])


def _with_neighbours(search: SearchPath, files: list[Path]) -> SearchPath:
    """Adds the profiles, and the `patches` and `images` folders, that lie beside the recipes."""

    def extended(folders: tuple[Path, ...], name: str) -> tuple[Path, ...]:
        roots = [f.parent.parent if f.parent.name == "recipes" else f.parent for f in files]
        beside = [root / name for root in roots if (root / name).is_dir()]
        return tuple(dict.fromkeys([*folders[:-1], *beside, *folders[-1:]]))

    own = [file.parent for file in files if file.parent not in search.recipes]
    return replace(
        search,
        recipes=tuple(dict.fromkeys([*own, *search.recipes])),
        patches=extended(search.patches, "patches"),
        images=extended(search.images, "images"),
    )


def _check_references(target: Target) -> None:
    recipe, where = target.recipe, target.document.where
    known = patch_names(target.search)
    for index, name in enumerate(recipe.patches):
        if name not in known:
            raise InputError(
                f"unknown patch `{name}`", suggest(name, known), where=where(("patches", index))
            )
    earlier: list[str] = []
    for name, component in recipe.components.items():
        target.component_script(name)
        if missing := [needed for needed in component.needs if needed not in earlier]:
            raise InputError(
                f"`{name}` needs `{missing[0]}`, which is not an earlier component",
                suggest(missing[0], earlier),
                where=where(("components", name, "needs")),
            )
        earlier.append(name)
    listed: set[str] = set()
    for index, package in enumerate(recipe.source_packages):
        if (source := str(package.origin)) in listed:
            message = f"`source_packages` has {source} twice"
            raise InputError(message, "Remove one.", where=where(("source_packages", index)))
        listed.add(source)
    if recipe.slim and not all(
        name.startswith("sm_") for name in recipe.accelerator.architectures or ("",)
    ):
        message = "`slim` knows only CUDA's code, and keeps that of the recipe's `architectures`"
        raise InputError(message, "Remove it from this target.", where=where(("slim",)))
    if recipe.slim and not (recipe.packages or recipe.no_deps):
        message = "`slim` works on `packages`, and there are none; a base's layers cannot shrink"
        raise InputError(message, "Remove it from this target.", where=where(("slim",)))
    needs_python = (
        recipe.packages or recipe.no_deps or listed or recipe.patches or recipe.prebuild.modules
    )
    if needs_python and not recipe.has_python:
        raise InputError(
            "an image with no Python cannot have packages, patches or prebuilt modules",
            "Remove them, or remove `python: none`.",
            where=where(("python",)),
        )
