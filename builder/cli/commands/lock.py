from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from builder.cli.commands._changes import show_changes
from builder.cli.options import (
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

if TYPE_CHECKING:
    from builder.make.lock import LockResult


def command(
    name: TargetArgument = None,
    target: OptionalTargetOption = None,
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Use the newest versions instead of the locked ones.")
    ] = False,
    sdk: SdkOption = None,
    engine: EngineOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pin the base, the Python packages and a vendor's SDK, with their hashes.

    It prints what changed. Versions that are known not to work are refused, with exit status 1.

    Examples:
      builder lock cuda-a800
      builder lock recipes/mine.yaml --upgrade
    """
    from builder.make.lock import write_lock
    from builder.recipe.targets import load_target

    loaded = load_target(one_target(name, target), SearchPath.default(recipes, patches))
    with progress() as shown:
        result = write_lock(loaded, engine_name=engine, upgrade=upgrade, progress=shown, sdk=sdk)
    fields = {
        "target": loaded.name,
        "lock": str(result.path) if result.path else None,
        "packages": {name: pin.version for name, pin in result.lock.packages.items()},
        "earlier": str(result.earlier) if result.earlier else None,
        "changes": [asdict(change) for change in result.changes],
    }
    finish(Report(other_findings=result.findings, fields=fields), as_json, lambda: _show(result))


def _show(result: LockResult) -> None:
    if result.findings:
        say()
    if result.earlier:
        say(f"{'Changes' if result.changes else 'No change'} from {result.earlier}")
        show_changes([asdict(change) for change in result.changes])
    if result.path is None:
        say("No lock was written, because of the errors above.")
        return
    sdk = f", {result.lock.build_sdk.package}" if result.lock.build_sdk else ""
    say(f"{result.path} pins the base{sdk} and {len(result.lock.packages)} packages.")
