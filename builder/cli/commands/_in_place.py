"""The flags and the final report that the in-place commands share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from builder.cli.output import finish, progress, say
from builder.faults.report import Report
from builder.locations import SearchPath

IdsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ID]...", help="Names from `builder patch list`.", show_default=False),
]
PythonOption = Annotated[
    str, typer.Option("--python", metavar="PATH", help="The server's Python, or its environment.")
]
StateOption = Annotated[
    Path | None,
    typer.Option(
        "--state",
        metavar="DIR",
        file_okay=False,
        help="Where backups and kernels are kept. The default is in site-packages.",
    ),
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would change.")]


def show_result(report: Report, as_json: bool) -> None:
    from builder.agent.in_place.text import result_lines

    finish(report, as_json, lambda: say("\n".join(result_lines(dict(report.fields)))))


def run_patch(
    action: str,
    ids: Sequence[str] | None,
    target: str | None,
    search: SearchPath,
    python: str,
    state: Path | None,
    *,
    dry_run: bool = False,
) -> Report:
    from builder.patch.in_place import Place, patch_in_place
    from builder.recipe.targets import load_target

    loaded = load_target(target, search) if target else None
    place = Place(python, state)
    with progress() as shown:
        return patch_in_place(action, ids or (), loaded, search, place, shown, dry_run=dry_run)
