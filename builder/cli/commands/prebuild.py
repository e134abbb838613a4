from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from builder.cli.commands._in_place import DryRunOption, PythonOption, StateOption, show_result
from builder.cli.options import (
    ArchOption,
    JsonOption,
    OptionalTargetOption,
    PatchesOption,
    RecipesOption,
)
from builder.cli.output import progress
from builder.locations import SearchPath


def command(
    target: OptionalTargetOption = None,
    python: PythonOption = "python3",
    arch: ArchOption = None,
    toolchain: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="A directory with the GPU compiler in its bin, if PATH lacks it.",
        ),
    ] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Remove the prebuilt kernels and the JIT guard.")
    ] = False,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compile a target's kernels in an existing environment, so that the server never does.

    Apply the target's patches first. No device is needed.

    Examples:
      builder prebuild --target dcu --arch gfx928
      builder prebuild --remove --python /opt/venv
    """
    from builder.patch.in_place import Place, prebuild_in_place
    from builder.recipe.overrides import with_architectures
    from builder.recipe.targets import load_target

    search = SearchPath.default(recipes, patches)
    loaded = with_architectures(load_target(target, search), arch) if target else None
    place = Place(python, state)
    with progress() as shown:
        report = prebuild_in_place(
            loaded, place, shown, toolchain=toolchain, remove=remove, dry_run=dry_run
        )
    show_result(report, as_json)
