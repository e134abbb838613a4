"""Everything that decides what an image holds."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from builder import __version__
from builder.addresses import MASK
from builder.context.build_variables import BuildVariables, variables_by_stage
from builder.context.copies import FileCopy, read_copies
from builder.context.layers import Layer, layers_of
from builder.context.model import BakedModel
from builder.context.source_packages import Wheel, folder_tree, wheels_of
from builder.context.user_folder import Entry, Tree, component_folder, tree_digest
from builder.context.zipapp import agent_zipapp
from builder.faults.report import Finding
from builder.files import files_below
from builder.locations import SHIPPED
from builder.recipe.lock import Lock
from builder.recipe.patches import Patch
from builder.recipe.private_values import public_repository, without_private_values
from builder.recipe.schema import Component, Recipe
from builder.recipe.secrets import refuse_secrets
from builder.recipe.source_package import SourceFolder
from builder.recipe.targets import Target

LABEL_PREFIX = "accel-builder."
RECEIPT_SCHEMA = 1
STEPS = SHIPPED / "images" / "steps"


@dataclass(frozen=True)
class Offline:
    """What a fetched folder gives a build in place of the network."""

    wheels: Path
    files: Mapping[str, Path]
    """Debian's systems and packages and the toolchain, by their names in the context."""


@dataclass(frozen=True)
class Home:
    """The home directory of a base's user."""

    path: str
    is_used: bool
    """The base keeps files there, or chose the directory itself."""


@dataclass(frozen=True)
class Plan:
    target: Target
    lock: Lock | None
    """None only in `render`, where the build then resolves the packages itself."""
    base_reference: str | None
    """What FROM names; None for a bootstrapped base."""
    base_user: str = ""
    base_home: Home | None = None
    """None for a bootstrapped base, and in `render`, which cannot look at the base."""
    dockerfile_inputs: str | None = None
    """The checksum of `base.dockerfile`, its context and its arguments."""
    base_packages: tuple[str, ...] = ()
    """The Python packages that are there before ours, where that is known."""
    build_platform: str = "linux/amd64"
    labels: Mapping[str, str] = field(default_factory=dict)
    """Labels beside the usual ones, without their prefix."""
    sdk_env: Mapping[str, str] | None = None
    """What the base's `sdk.script` sets; None in `render`, which cannot look at the base."""
    sdk_files: Mapping[str, bytes] = field(default_factory=dict)
    """The files of `build_sdk`, whose checksum is a label. With none, the build fetches them."""
    model: BakedModel | None = None
    """It is among the labels and not in the receipt, so that it changes only the last layers."""
    omissions: tuple[Finding, ...] = ()
    """What the recipe allowed to be left out, and this base made necessary."""
    base_errors: str | None = None
    """Checksums of the base's own errors. They follow from the inputs, so the digest omits them."""
    offline: Offline | None = None
    withholds: bool = False
    """The context leaves out private values, and takes them from build arguments."""
    source_arguments: tuple[str, ...] = ()
    """The build arguments that then stand for the user's indexes and mirrors."""

    def __post_init__(self) -> None:
        refuse_secrets(self.target)

    @property
    def recipe(self) -> Recipe:
        return self.target.recipe

    @property
    def keeps_home(self) -> bool:
        """Whether the home directory may hold something. If it cannot, HOME becomes /tmp."""
        destinations = (f"{path}/" for path in (self.recipe.workdir, *self.recipe.files.values()))
        if self.recipe.steps or any(path.startswith(("/root/", "/home/")) for path in destinations):
            return True
        if self.base_home:
            return self.base_home.is_used
        return self.base_reference is not None

    @property
    def installs_python(self) -> bool:
        is_bare = self.recipe.base.debian or (self.lock and self.lock.base.lacks_python)
        return self.recipe.has_python and bool(is_bare)

    @property
    def unpacked_packages(self) -> tuple[str, ...]:
        """System packages that come with the bootstrap, since nothing can run in a foreign base."""
        recipe = self.recipe
        is_foreign = recipe.base.debian and recipe.platform != self.build_platform
        return recipe.system_packages if is_foreign and not recipe.has_python else ()

    @property
    def system_packages(self) -> tuple[str, ...]:
        """Those that apt installs into the image."""
        python = ("python3", "python3-venv") if self.installs_python else ()
        return () if self.unpacked_packages else (*python, *self.recipe.system_packages)

    @property
    def debian_systems(self) -> list[tuple[str, str]]:
        """The suites that are bootstrapped, each with its CPU type."""
        recipe = self.recipe
        systems = [(recipe.base.debian, str(recipe.platform))] if recipe.base.debian else []
        suites = (each.build_on for each in recipe.components.values() if each.build_on != "image")
        return list(dict.fromkeys([*systems, *((suite, self.build_platform) for suite in suites)]))

    @property
    def debian_packages(self) -> dict[str, list[tuple[str, ...]]]:
        """By `image` or suite, all that apt has installed in each stage where it runs."""
        recipe, system = self.recipe, self.system_packages
        compilers = (*system, *(recipe.prebuild.system_packages if self._compiles else ()))
        installs = [("image", system), ("image", compilers)]
        for each in recipe.components.values():
            below = compilers if self.gives_toolchain_to(each) else system
            below = below if each.build_on == "image" else ()
            installs.append((each.build_on, (*below, *each.build_packages)))
        found: dict[str, list[tuple[str, ...]]] = {}
        for place, packages in dict.fromkeys(installs):
            if packages:
                found.setdefault(place, []).append(packages)
        return found

    @property
    def installs_toolchain(self) -> bool:
        return bool(self.recipe.prebuild.toolchain) and self._compiles

    @property
    def _compiles(self) -> bool:
        return bool(self.recipe.prebuild.modules) or self.needs_compilers

    @property
    def installs_packages(self) -> bool:
        return bool(self.lock.packages if self.lock else self.recipe.packages)

    @cached_property
    def layers(self) -> list[Layer]:
        of_venv = ("setuptools",) if self.installs_python else ()
        return layers_of(self.target, self.lock, (*self.base_packages, *of_venv))

    def gives_toolchain_to(self, component: Component) -> bool:
        recipe, prebuild = self.recipe, self.recipe.prebuild
        has_one = recipe.accelerator.architectures or prebuild.toolchain or prebuild.system_packages
        return bool(has_one) and recipe.has_python and component.build_on == "image"

    @property
    def needs_compilers(self) -> bool:
        """Whether any stage but the prebuild's uses the recipe's toolchain."""
        components = self.recipe.components.values()
        return bool(self.wheels) or any(map(self.gives_toolchain_to, components))

    @property
    def wheels(self) -> list[Wheel]:
        return wheels_of(self.target)

    @cached_property
    def variables(self) -> dict[str, BuildVariables]:
        """The `env` of components and source packages, by stage."""
        return variables_by_stage(self.target, withhold=self.withholds)

    @cached_property
    def folders(self) -> dict[str, Tree]:
        """Of source packages, by stage. Each is read once, so the tag names what was built."""
        own = [wheel for wheel in self.wheels if isinstance(wheel.package.origin, SourceFolder)]
        return {wheel.stage: folder_tree(wheel) for wheel in own}

    @cached_property
    def copies(self) -> list[FileCopy]:
        """The recipe's `files`. Each is read once, so the tag names what was built."""
        return read_copies(self.target)

    @property
    def downloads(self) -> bool:
        """Whether any step needs the network. If none does, the build gets none."""
        of_python, steps = self.installs_packages or self.wheels, self.recipe.steps
        return bool(of_python or self.debian_packages or self.installs_toolchain or steps)

    @cached_property
    def early_patches(self) -> tuple[Patch, ...]:
        """The patches that a prebuild may depend on. Editing any other recompiles nothing."""
        owners = {canonicalize_name(m.partition(".")[0]) for m in self.recipe.prebuild.modules}
        return tuple(
            patch
            for patch in self.target.patches
            if owners and (patch.before_prebuild or canonicalize_name(patch.package) in owners)
        )

    def component_files(self, name: str) -> dict[str, Entry]:
        return component_folder(self.target.component_script(name))

    @cached_property
    def receipt(self) -> dict[str, Any]:
        """The part of the receipt that is known before the build."""
        if self.lock:
            base = self.lock.base.model_dump(exclude_none=True)
        else:
            base = self.recipe.base.model_dump(include={"image", "debian"}, exclude_none=True)
        return {
            "schema": RECEIPT_SCHEMA,
            "builder": __version__,
            "target": self.target.name,
            "recipe": _public(self.target),
            "base": base,
            "dockerfile": self.dockerfile_inputs,
            "lock": self.lock.sha256 if self.lock else None,
            "patches": {patch.id: patch.sha256 for patch in self.target.patches},
            "components": {
                name: tree_digest(self.component_files(name)) for name in self.recipe.components
            },
            "files": {copy.source: tree_digest(copy.image_tree) for copy in self.copies},
            **({"source_packages": list(map(self._inputs_of, self.wheels))} if self.wheels else {}),
        }

    def _inputs_of(self, wheel: Wheel) -> dict[str, Any]:
        source = str(wheel.package.origin)
        patches = {
            n: text.encode(errors="surrogateescape") for n, text in wheel.patch_texts().items()
        }
        inputs = {
            "source": source,
            "patches": {name: hashlib.sha256(text).hexdigest() for name, text in patches.items()},
        }
        if wheel.stage in self.folders:
            return inputs | {"sha256": tree_digest(self.folders[wheel.stage])}
        pin = (self.lock.source_packages or {}).get(source) if self.lock else None
        return inputs | (pin.model_dump(exclude_none=True) if pin else {})

    @cached_property
    def digest(self) -> str:
        """Names the inputs: equal on any machine and engine for the same recipe, lock and code."""
        templates = {path.name: path for path in (SHIPPED / "images").glob("*.j2")}
        code = {name: file.read_bytes() for name, file in (files_below(STEPS) | templates).items()}
        parts = [self.receipt, dict(self.labels), tree_digest(code), dict(self.sdk_env or {})]
        # Sorting the keys would hide their order, in which a later copy overwrites an earlier one.
        parts += [list(self.recipe.files)]
        # The receipt masks some of these.
        parts += [component.env for component in self.recipe.components.values()]
        parts += [package.env for package in self.recipe.source_packages]
        described = json.dumps(parts, sort_keys=True).encode()
        return hashlib.sha256(described + agent_zipapp() * self.recipe.has_python).hexdigest()

    @property
    def image_labels(self) -> dict[str, str]:
        labels = {
            "target": self.target.name,
            "inputs": self.digest,
            "lock": self.receipt["lock"] or "",
            **self.labels,
            **({} if self.base_errors is None else {"base-errors": self.base_errors}),
        }
        return {LABEL_PREFIX + name: value for name, value in labels.items()}


def _public(target: Target) -> dict[str, Any]:
    """Return the recipe without the values that only its build needs."""
    recipe = target.recipe
    described = recipe.model_dump(mode="json", exclude={"extends", "model"})
    described = without_private_values(described, MASK)
    for package, entry in zip(recipe.source_packages, described["source_packages"], strict=True):
        entry["source"] = str(package.origin)
    if recipe.build_sdk:
        described["build_sdk"]["repository"] = public_repository(target)
    return described
