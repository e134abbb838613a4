"""The flags and the final report that `import` and `capture` share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from builder.cli.output import finish, say
from builder.faults.report import Report

IdOption = Annotated[str, typer.Option("--id", metavar="ID", help="The new patch's name.")]
WhyOption = Annotated[
    str | None, typer.Option("--why", metavar="TEXT", help="What goes wrong without the patch.")
]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude", metavar="PATTERN", help="Leave out these files or folders. May be repeated."
    ),
]
PythonOption = Annotated[
    str | None,
    typer.Option(
        "--python",
        metavar="PATH",
        help="The server's Python: here, or in the image or container. The default is python3.",
    ),
]
ImageOption = Annotated[
    str | None, typer.Option("--image", metavar="REF", help="Use the package in this local image.")
]
RootOption = Annotated[
    Path | None,
    typer.Option(
        "--patches",
        metavar="DIR",
        exists=True,
        file_okay=False,
        help="Your patches, in place of ./patches.",
    ),
]


def patches_root(given: Path | None) -> Path:
    return given or Path("patches")


def show_new_patch(report: Report, as_json: bool) -> None:
    made = report.fields

    def show() -> None:
        for name in made["files"]:
            say(f"changes  {name}")
        for fit in made.get("near_fits", ()):
            say(f"fitted   a hunk to {fit['file']}, line {fit['line']}")
        for entry in made["left_out"]:
            hunks = f", {entry['hunks']} hunk{'s' * (entry['hunks'] > 1)}" * bool(entry["hunks"])
            say(f"left out {entry['file']} ({entry['reason']}{hunks})")
        say(f"Wrote {made['folder']} for {made['package']}{made['versions']}; {made['detail']}.")
        say(f"List it under a recipe's `patches`, or run `builder patch apply {made['id']}`.")

    finish(report, as_json, show)
