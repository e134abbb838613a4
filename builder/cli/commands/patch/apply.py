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
    """Apply patches to an installed environment. If one fails, nothing is changed.

    Examples:
      builder patch apply --target dcu --dry-run
      builder patch apply xgrammar-hip-flags --python /opt/venv
    """
    search = SearchPath.default(recipes, patches)
    show_result(run_patch("apply", ids, target, search, python, state, dry_run=dry_run), as_json)
