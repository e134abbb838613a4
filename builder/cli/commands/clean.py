from __future__ import annotations

from typing import Annotated

import typer

from builder.cli.options import EngineOption, JsonOption
from builder.cli.output import finish, progress, say, table
from builder.errors import MissingError
from builder.faults.report import Report
from builder.progress import amount


def command(
    tagged: Annotated[
        bool, typer.Option("--all", help="Also remove builder's images that have a name.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would be removed.")
    ] = False,
    engine: EngineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the disk space that builder's images and caches use, and free it.

    It removes only what builder made and no container uses. The next build starts from scratch.

    Examples:
      builder clean --dry-run
      builder clean --all
    """
    from builder.deliver.clean import clean
    from builder.engine.detect import find_engine

    with progress() as shown:
        try:
            found = find_engine(engine)
        except MissingError as refusal:
            if engine:
                raise
            shown.note(f"Images were not examined: {refusal.message}")
            found = None
        report = clean(found, shown, tagged=tagged, dry_run=dry_run)
    finish(report, as_json, lambda: _show(report, dry_run))


def _show(report: Report, dry_run: bool) -> None:
    items, done = report.fields["items"], "would be removed" if dry_run else "removed"
    rows = [
        (i["kind"], i["name"], amount(i["bytes"]), f"kept: {i['kept']}" if i["kept"] else done)
        for i in items
    ]
    if rows:
        table(("what", "name", "size", "result"), rows)
    if freed := sum(item["bytes"] for item in items if not item["kept"]):
        verb = "Would free" if dry_run else "Freed"
        say(f"{verb} up to {amount(freed)}; a layer counts in each image that has it.")
    else:
        say("Nothing to free.")
