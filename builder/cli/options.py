"""The flags that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from builder.errors import InputError
from builder.locations import SearchPath


def complete_target(incomplete: str) -> list[str]:
    from builder.recipe.targets import target_names

    return [name for name in target_names(SearchPath.default()) if name.startswith(incomplete)]


def one_target(argument: str | None, option: str | None) -> str:
    given = {name for name in (argument, option) if name}
    if len(given) != 1:
        message = f"both {argument} and {option} are named" if given else "no target is named"
        raise InputError(message, "Name one target; `builder list` shows them.")
    return given.pop()


_TARGET = typer.Option(
    "--target",
    "-t",
    metavar="TARGET",
    autocompletion=complete_target,
    help="A name from `builder list`, or a recipe's path.",
)
TargetOption = Annotated[str, _TARGET]
TargetArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[TARGET]",
        autocompletion=complete_target,
        help="The same as --target.",
        show_default=False,
    ),
]
OptionalTargetOption = Annotated[str | None, _TARGET]
RecipesOption = Annotated[
    Path | None,
    typer.Option(
        "--recipes",
        metavar="DIR",
        exists=True,
        file_okay=False,
        help="Your recipes; searched before ./recipes and the shipped ones.",
    ),
]
PatchesOption = Annotated[
    Path | None,
    typer.Option(
        "--patches",
        metavar="DIR",
        exists=True,
        file_okay=False,
        help="Your patches; searched before ./patches and the shipped ones.",
    ),
]
BaseOption = Annotated[
    str | None,
    typer.Option("--base", metavar="REF", help="Build on this image instead of the recipe's base."),
]
ArchOption = Annotated[
    list[str] | None,
    typer.Option(
        "--arch",
        metavar="ARCH,...",
        help="Compile for these architectures instead of the recipe's. All must be accepted.",
    ),
]
SdkOption = Annotated[
    Path | None,
    typer.Option(
        "--sdk",
        metavar="PATH",
        help="The vendor's SDK, as a .deb or a sysroot, instead of its package repository.",
    ),
]
EngineOption = Annotated[
    str | None,
    typer.Option(
        "--engine",
        metavar="docker|podman",
        autocompletion=lambda: ["docker", "podman"],
        help="The default is BUILDER_ENGINE, or else the first engine that answers.",
    ),
]
JsonOption = Annotated[
    bool,
    typer.Option("--json", help="Print one JSON document; other output goes to standard error."),
]
