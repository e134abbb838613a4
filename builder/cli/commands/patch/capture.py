from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from builder.cli.commands.patch._drafts import (
    ExcludeOption,
    IdOption,
    ImageOption,
    PythonOption,
    RootOption,
    WhyOption,
    patches_root,
    show_new_patch,
)
from builder.cli.options import EngineOption, JsonOption
from builder.cli.output import progress


def command(
    patch_id: IdOption,
    package: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The default is the one with edited Python files."),
    ] = None,
    python: PythonOption = None,
    container: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use the package in this running container.")
    ] = None,
    image: ImageOption = None,
    wheel: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="The package's original wheel, if no index has it.",
        ),
    ] = None,
    why: WhyOption = None,
    exclude: ExcludeOption = None,
    engine: EngineOption = None,
    patches: RootOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a patch from edits made by hand in an environment, a container or an image.

    Examples:
      builder patch capture --id my-fix --container serve
      builder patch capture --id my-fix --package vllm --python /opt/venv
    """
    from builder.patch.capturing import capture
    from builder.patch.environments import Choice
    from builder.patch.new_patch import NewPatch

    new = NewPatch(patch_id, patches_root(patches), why, exclude or ())
    with progress() as shown:
        report = capture(
            package, new, Choice(python, image, container, engine=engine), wheel, shown
        )
    show_new_patch(report, as_json)
