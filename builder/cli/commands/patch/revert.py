from __future__ import annotations

from builder.cli.commands._in_place import (
    DryRunOption,
    IdsArgument,
    PythonOption,
    StateOption,
    run_patch,
    show_result,
)
from builder.cli.options import JsonOption, OptionalTargetOption, PatchesOption, RecipesOption
from builder.locations import SearchPath


def command(
    ids: IdsArgument = None,
    target: OptionalTargetOption = None,
    python: PythonOption = "python3",
    dry_run: DryRunOption = False,
    state: StateOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Restore the files that patches changed. With no patch named, revert them all.

    Examples:
      builder patch revert
      builder patch revert xgrammar-hip-flags --dry-run
    """
    search = SearchPath.default(recipes, patches)
    show_result(run_patch("revert", ids, target, search, python, state, dry_run=dry_run), as_json)
