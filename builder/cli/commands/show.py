from __future__ import annotations

from builder.cli.options import (
    JsonOption,
    OptionalTargetOption,
    PatchesOption,
    RecipesOption,
    TargetArgument,
    one_target,
)
from builder.cli.output import finish, say
from builder.faults.report import Report
from builder.locations import SearchPath


def command(
    name: TargetArgument = None,
    target: OptionalTargetOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print one recipe with everything that it inherits. The output is a recipe too.

    Examples:
      builder show cuda-a800-official
    """
    import yaml

    from builder.recipe.targets import load_target

    loaded = load_target(one_target(name, target), SearchPath.default(recipes, patches))
    files = [str(file) for file in loaded.files]
    recipe = loaded.recipe.model_dump(mode="json", exclude={"extends"})
    stated = loaded.recipe.model_dump(mode="json", exclude={"extends"}, exclude_defaults=True)

    def show() -> None:
        say("\n".join(f"# from {file!r}" for file in files))
        say(yaml.safe_dump({"schema": 1, **stated}, sort_keys=False, allow_unicode=True).rstrip())

    finish(Report(fields={"target": loaded.name, "files": files, "recipe": recipe}), as_json, show)
