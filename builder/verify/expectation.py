"""What an image is held to: a target, the recipe in its receipt, or only what it shows itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from builder.agent.protocol import Json
from builder.engine.protocol import Engine, Image
from builder.image.receipt import Receipt, read_receipt
from builder.locations import SearchPath
from builder.profiles.accelerator import AcceleratorKind
from builder.profiles.server import Server
from builder.profiles.vendor import Vendor
from builder.recipe.patches import Patch, known_patches
from builder.recipe.schema import Recipe
from builder.recipe.targets import Target


@dataclass(frozen=True)
class Expectation:
    """What the checks compare an image with."""

    platform: str
    search: SearchPath
    recipe: Recipe | None = None
    target: str | None = None
    patches: Mapping[str, Sequence[Patch]] = field(default_factory=dict)
    """By accelerator, the patches whose faults are looked for."""
    receipt: Receipt | None = None
    given_target: Target | None = None
    """It takes the place of the receipt's recipe."""

    @property
    def base_id(self) -> str | None:
        return self.receipt.base.id if self.receipt else None

    @property
    def accelerator(self) -> str | None:
        return self.recipe.accelerator.kind if self.recipe else None

    def as_request(self) -> Json:
        """Return the JSON request of the agent's `check` command."""
        recipe = self.recipe
        patches = {kind: [p.as_json() for p in listed] for kind, listed in self.patches.items()}
        known = {**describe_profiles(self.search, self.accelerator), "known_patches": patches}
        if recipe is None:
            return known
        return {
            **known,
            "accelerator": recipe.accelerator.kind,
            "architectures": recipe.accelerator.architectures,
            "imports": recipe.checks.imports,
            "libraries": recipe.checks.libraries,
            "wanted_packages": recipe.packages,
            "prebuild_modules": recipe.prebuild.modules,
            "host_mounts": recipe.run.mounts,
            "promised_driver": recipe.host.driver,
        }


def describe_profiles(search: SearchPath, accelerator: str | None = None) -> Json:
    """Return the accelerators, the servers and the drivers' usual mounts, as JSON for the agent."""
    kinds = {kind.name: kind for kind in AcceleratorKind.every(search)}
    if accelerator:  # An image outlives the folder of recipes that knew its kind.
        kinds.setdefault(accelerator, AcceleratorKind(name=accelerator, title=accelerator))
    drivers = filter(None, (vendor.driver for vendor in Vendor.every(search)))
    return {
        "kinds": {name: kind.model_dump() for name, kind in kinds.items()},
        "servers": [server.model_dump() for server in Server.every(search)],
        "host_mounts": [folder for driver in drivers for folder in driver.folders],
    }


def read_expectation(
    engine: Engine, image: Image, search: SearchPath, target: Target | None
) -> Expectation:
    """Return what `image` is held to: `target` if one is given, and else its own receipt."""
    name: str | None = None
    recipe: Recipe | None = None
    # With a target, the receipt need not be sound.
    receipt = read_receipt(engine, image, lenient=target is not None)
    if target:
        name, recipe, search = target.name, target.recipe, target.search
    elif receipt:
        name, recipe = receipt.target, receipt.read_recipe()
    patches = {}
    for kind in [recipe.accelerator.kind] if recipe else AcceleratorKind.files(search):
        listed = [*(target.patches if target else ()), *known_patches(search, kind)]
        patches[kind] = list({patch.id: patch for patch in listed}.values())
    return Expectation(
        recipe.platform if recipe else image.platform,
        search,
        recipe,
        name,
        patches,
        receipt,
        target,
    )
