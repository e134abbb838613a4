from __future__ import annotations

from builder.cli.commands._in_place import IdsArgument, PythonOption
from builder.cli.options import JsonOption, OptionalTargetOption, PatchesOption, RecipesOption
from builder.cli.output import finish, say
from builder.faults.report import Report
from builder.locations import SearchPath


def command(
    ids: IdsArgument = None,
    target: OptionalTargetOption = None,
    python: PythonOption = "python3",
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the patches: all, a target's, or the named ones with their reasons.

    The list is the same for any Python; `status` inspects an environment.

    Examples:
      builder patch list --target dcu
      builder patch list xgrammar-hip-infinity
    """
    from builder.agent.in_place.text import catalogue_lines
    from builder.recipe.patches import describe_patch, patch_names
    from builder.recipe.targets import load_target

    search = SearchPath.default(recipes, patches)
    names = ids or patch_names(search)
    if target:
        loaded = load_target(target, search)
        search, names = loaded.search, ids or [*loaded.recipe.patches]
    described = [describe_patch(name, search) for name in names]
    lines = catalogue_lines(described, explain=bool(ids))
    finish(Report(fields={"patches": described}), as_json, lambda: say("\n".join(lines)))
