from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from builder.cli.model_options import FixOption, ModelOption, ThinkingOption, WeightsOption
from builder.cli.options import (
    ArchOption,
    BaseOption,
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


def command(
    name: TargetArgument = None,
    *,
    target: OptionalTargetOption = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new or empty directory, or an earlier render.")
    ],
    base: BaseOption = None,
    arch: ArchOption = None,
    sdk: SdkOption = None,
    model: ModelOption = None,
    thinking: ThinkingOption = None,
    fix: FixOption = None,
    weights: WeightsOption = None,
    with_credentials: Annotated[
        bool,
        typer.Option(
            "--with-credentials",
            help="Write your index addresses, credentials and build variables into DIR.",
        ),
    ] = False,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a Dockerfile and its context, which a plain `docker build` accepts.

    Examples:
      builder render cuda-a800 --out context
    """
    from builder.make.render import render
    from builder.recipe.overrides import with_architectures, with_model_flags
    from builder.recipe.targets import load_target

    loaded = with_architectures(
        load_target(one_target(name, target), SearchPath.default(recipes, patches)), arch
    )
    loaded = with_model_flags(loaded, model, thinking, fix, weights)
    with progress() as shown:
        result = render(loaded, out, shown, base=base, sdk=sdk, with_credentials=with_credentials)
    fields = {
        "target": loaded.name,
        "dockerfile": str(out / "Dockerfile"),
        "inputs": result.inputs,
        "build_args": result.build_arguments,
    }
    flags = [word for name in result.build_arguments for word in ("--build-arg", name)]
    build = shlex.join([*_docker_build(loaded.recipe.platform), *flags, str(out)])
    finish(
        Report(fields=fields),
        as_json,
        lambda: say(f"Build it with `{build}`, then check the image with `builder verify`."),
    )


def _docker_build(platform: str) -> list[str]:
    """Return the start of a command that builds an image for `platform` on this machine."""
    from builder.resolve.host_files import HOST_PLATFORM

    if platform == HOST_PLATFORM:
        return ["docker", "build"]
    # Otherwise the image gets this machine's CPU type, as it always does with the classic builder.
    return ["DOCKER_BUILDKIT=1", "docker", "build", "--platform", platform]
