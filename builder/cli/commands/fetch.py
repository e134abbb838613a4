from __future__ import annotations

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from builder.cli.options import (
    BaseOption,
    EngineOption,
    JsonOption,
    OptionalTargetOption,
    PatchesOption,
    RecipesOption,
    SdkOption,
    TargetArgument,
    one_target,
)
from builder.cli.output import finish, progress, say
from builder.faults.report import Report
from builder.locations import SearchPath
from builder.progress import amount

if TYPE_CHECKING:
    from builder.make.fetch import FetchResult


def command(
    name: TargetArgument = None,
    *,
    target: OptionalTargetOption = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new or empty directory, or an earlier fetch.")
    ],
    base: BaseOption = None,
    sdk: SdkOption = None,
    locked: Annotated[
        bool, typer.Option("--locked", help="Refuse to fetch without a lock.")
    ] = False,
    with_credentials: Annotated[
        bool,
        typer.Option(
            "--with-credentials",
            help="Copy your recipes as they are, with their addresses and build variables.",
        ),
    ] = False,
    engine: EngineOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Download everything that a build needs, for `make --offline`.

    That is the base, wheels, Debian packages, the toolchain, sources, recipes, patches, and builder
    itself. A fetch that was interrupted resumes.

    Examples:
      builder fetch --target cuda-a800 --out site
      builder fetch dcu --base registry.example.com/dtk:25.04 --out site
    """
    from builder.make.fetch import fetch
    from builder.recipe.targets import load_target

    loaded = load_target(one_target(name, target), SearchPath.default(recipes, patches))
    with progress() as shown:
        result = fetch(
            loaded,
            out,
            shown,
            engine_name=engine,
            other_base=base,
            sdk=sdk,
            locked=locked,
            with_credentials=with_credentials,
        )
    finish(Report(fields=asdict(result)), as_json, lambda: _show(result))


def _show(result: FetchResult) -> None:
    folder = shlex.quote(result.folder)
    say(f"{folder} holds {result.files} files, {amount(result.bytes)}.")
    say(f"At the site, with Python {result.python}:")
    say(f"  pip install --no-index --find-links {folder}/builder accel-builder")
    say(f"  builder make --offline {folder}")
