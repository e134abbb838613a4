"""The flags that choose a model, its template and what serves it."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelOption = Annotated[
    Path | None,
    typer.Option(
        "--model", metavar="DIR", help="Check this model, and bake its template and arguments in."
    ),
]
ImageOption = Annotated[
    str | None,
    typer.Option("--image", metavar="REF", help="The local image that will serve the model."),
]
ThinkingOption = Annotated[
    Literal["on", "off"] | None,
    typer.Option("--thinking", help="The thinking mode of requests that do not set one."),
]
FixOption = Annotated[
    list[str] | None,
    typer.Option(
        "--fix",
        metavar="ID",
        help="A template fix from `builder patch list`, or `all`. May be repeated.",
    ),
]
WeightsOption = Annotated[
    Literal["mount", "copy"] | None,
    typer.Option("--weights", help="Mount the model at run time (the default), or copy it in."),
]
