from __future__ import annotations

from builder.cli.commands._in_place import (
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
    state: StateOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say which patches are applied, and what the others would do. This changes nothing.

    Examples:
      builder patch status
      builder patch status --target dcu --python /opt/venv
    """
    search = SearchPath.default(recipes, patches)
    show_result(run_patch("status", ids, target, search, python, state), as_json)
