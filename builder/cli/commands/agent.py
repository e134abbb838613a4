from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from builder.cli.options import JsonOption, OptionalTargetOption, PatchesOption, RecipesOption
from builder.cli.output import finish, say
from builder.locations import SearchPath


def command(
    target: OptionalTargetOption = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")] = Path(
        "builder-agent.pyz"
    ),
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write one small file that patches, prebuilds and seals in an offline container.

    It needs only that container's Python, 3.9 or later. Without --target, it has all targets.

    Examples:
      builder agent --target dcu --out dcu.pyz
    """
    from builder.patch.in_place import write_agent
    from builder.recipe.targets import load_target

    search = SearchPath.default(recipes, patches)
    chosen = load_target(target, search) if target else None
    report = write_agent(out, chosen, search)
    steps = {
        "patch apply": not chosen or chosen.recipe.patches,
        "prebuild": not chosen or chosen.recipe.prebuild.modules,
        "seal --model DIR --out FILE": True,
    }

    def show() -> None:
        say(f"Wrote {out} ({report.fields['bytes'] // 1000} kB). Copy it into the container, then:")
        for words in filter(steps.get, steps):
            say(f"  python3 {shlex.quote(out.name)} {words}{'' if target else ' --target TARGET'}")

    finish(report, as_json, show)
