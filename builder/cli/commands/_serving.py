"""What the commands that start a server share."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from builder.cli.output import say
from builder.errors import InputError
from builder.locations import SearchPath

if TYPE_CHECKING:
    from builder.recipe.targets import Target
    from builder.seal.report import SealResult


def _cards(value: str) -> str:
    if not re.fullmatch(r"all|(\d+|(GPU|MIG)-[\w-]+)(,(\d+|(GPU|MIG)-[\w-]+))*", value, re.ASCII):
        raise InputError(f"{value!r} names no cards", "Write `all`, `0` or `0,1`.", where="--gpus")
    return value


ImageArgument = Annotated[str, typer.Argument(metavar="IMAGE", help="A local image.")]
ServerArguments = Annotated[
    list[str] | None,
    typer.Argument(metavar="[-- SERVER ARGS]", help="They follow the image's own arguments."),
]
ModelOption = Annotated[
    Path | None,
    typer.Option("--model", metavar="DIR", help="It is mounted read-only at /model."),
]
GpusOption = Annotated[
    str, typer.Option("--gpus", metavar="all|0,1", callback=_cards, help="Which cards.")
]
RunTargetOption = Annotated[
    str | None,
    typer.Option(
        "--target", "-t", metavar="TARGET", help="Take the devices from here, not from the image."
    ),
]


def variable(text: str) -> tuple[str, str | None]:
    name, equals, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise InputError(f"{name!r} is not a variable's name", "Write NAME=VALUE.", where="--env")
    return name, value if equals else None


def chosen_target(name: str | None, recipes: Path | None) -> Target | None:
    from builder.recipe.targets import load_target

    return load_target(name, SearchPath.default(recipes)) if name else None


def show_sealed(sealed: SealResult) -> None:
    say()
    if not sealed.ok:
        say("Not sealed, so its tag was not moved.")
        return
    say(f"Tagged {sealed.image}, with one more layer of {sealed.layer_bytes / 1e6:.1f} MB")
    if sealed.file:
        say(f"Wrote the seal to {sealed.file}")
    if sealed.record.device.simulated:
        say("The card was simulated: this shows that nothing compiles, not what is answered.")
