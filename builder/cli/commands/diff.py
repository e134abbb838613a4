from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from builder.cli.commands._changes import show_changes
from builder.cli.options import EngineOption, JsonOption
from builder.cli.output import finish, progress, say
from builder.progress import amount

if TYPE_CHECKING:
    from builder.deliver.diff import DiffResult

_MAX_ROWS = 500


def command(
    old: Annotated[str, typer.Argument(metavar="A", help="The earlier image or lock file.")],
    new: Annotated[str, typer.Argument(metavar="B", help="The later image or lock file.")],
    engine: EngineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two images or locks: packages, patches, model, seal, settings, recipe and files.

    The exit status is 0 whether or not they differ.

    Examples:
      builder diff serve:current-previous serve:current
      builder diff serve:current recipes/mine.lock
    """
    from builder.deliver.diff import diff
    from builder.engine.detect import find_engine

    with progress() as shown:
        result = diff(old, new, lambda: find_engine(engine), shown)
    finish(result.as_report(), as_json, lambda: _show(result))


def _show(result: DiffResult) -> None:
    show_changes([asdict(change) for change in result.changes[:_MAX_ROWS]])
    if len(result.changes) > _MAX_ROWS:
        say(f"... and {len(result.changes) - _MAX_ROWS} more. `--json` lists them all.")
    if result.same:
        say("No difference.")
    else:
        if not result.changes:
            say("The image was built from this lock.")
        if result.not_compared:
            say(f"Not compared: {', '.join(result.not_compared)}")
    transfer = result.transfer
    if transfer:
        size = f"{amount(transfer.bytes)} of {amount(transfer.of_bytes)}"
        layers = f"{transfer.layers} of {transfer.of_layers} layers"
        say(f"To transfer: {size} before compression, in {layers}")
