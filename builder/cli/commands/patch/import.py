from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from builder.cli.commands.patch._drafts import (
    ExcludeOption,
    IdOption,
    ImageOption,
    PythonOption,
    RootOption,
    WhyOption,
    patches_root,
    show_new_patch,
)
from builder.cli.options import EngineOption, JsonOption, OptionalTargetOption, RecipesOption
from builder.cli.output import progress
from builder.locations import SearchPath


def command(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Diffs in order, or a folder of them."),
    ],
    patch_id: IdOption,
    package: Annotated[str, typer.Option(metavar="NAME", help="The package, as pip lists it.")],
    python: PythonOption = None,
    image: ImageOption = None,
    target: OptionalTargetOption = None,
    why: WhyOption = None,
    exclude: ExcludeOption = None,
    accept_near_fit: Annotated[
        bool,
        typer.Option(
            "--accept-near-fit", help="Accept the places shown for hunks whose context differs."
        ),
    ] = False,
    engine: EngineOption = None,
    recipes: RecipesOption = None,
    patches: RootOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a patch from a diff or a `git format-patch` series.

    It is tried on the installed package, which stays as it is.

    Examples:
      builder patch import 12345.diff --id vllm-tool-calls --package vllm --target cuda-a800
      builder patch import series/ --id my-fix --package xgrammar --python /opt/venv
    """
    from builder.patch.environments import Choice
    from builder.patch.importing import import_diffs
    from builder.patch.new_patch import NewPatch
    from builder.recipe.targets import load_target

    new = NewPatch(patch_id, patches_root(patches), why, exclude or ())
    loaded = load_target(target, SearchPath.default(recipes, patches)) if target else None
    choice = Choice(python, image, target=loaded, engine=engine)
    with progress() as shown:
        report = import_diffs(files, package, new, choice, shown, accept_near_fit=accept_near_fit)
    show_new_patch(report, as_json)
