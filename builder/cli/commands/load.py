from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from builder.cli.options import EngineOption, JsonOption
from builder.cli.output import finish, progress, say


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `builder bundle`.")],
    only_check: Annotated[
        bool, typer.Option("--check", help="Only check the file; this needs no engine.")
    ] = False,
    engine: EngineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a bundle, and load its image into the engine.

    Examples:
      builder load serve-1.tar
      builder load /media/usb/update.tar --check
    """
    from builder.deliver.load import check, load

    with progress() as shown:
        result = check(file, shown.step) if only_check else load(file, engine, shown.step)
    done = "The bundle is intact, and holds" if only_check else "Loaded"
    finish(result.as_report(), as_json, lambda: say(f"{done} {result.image}"))
