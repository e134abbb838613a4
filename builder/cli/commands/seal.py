from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from builder.cli.commands._serving import (
    GpusOption,
    ImageArgument,
    ModelOption,
    RunTargetOption,
    ServerArguments,
    chosen_target,
    show_sealed,
    variable,
)
from builder.cli.options import EngineOption, JsonOption, RecipesOption
from builder.cli.output import finish, progress
from builder.errors import InputError
from builder.locations import SearchPath


def command(
    image: ImageArgument,
    arguments: ServerArguments = None,
    model: ModelOption = None,
    simulate: Annotated[
        list[str] | None,
        typer.Option(metavar="CARD", help="A card's name or file. No GPU or weights are needed."),
    ] = None,
    tag: Annotated[
        str | None, typer.Option(metavar="REF", help="The default is IMAGE's name:sealed-MODEL.")
    ] = None,
    requests: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Requests of your own, as JSON lines.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the seal to this file.")
    ] = None,
    from_file: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Add a seal file. No device is needed."),
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option("--env", "-e", metavar="NAME=VALUE", help="It is stored in the image."),
    ] = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Do not start from the kernels of an earlier seal.")
    ] = False,
    gpus: GpusOption = "all",
    timeout: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, help="For each start and each request.")
    ] = 3600,
    target: RunTargetOption = None,
    recipes: RecipesOption = None,
    engine: EngineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Warm an image up on a simulated card or this host's device, and keep its kernels as a layer.

    The result is tagged only if it then serves other requests with no compile.

    Examples:
      builder seal builder-cuda-a800 --model ./Qwen3 --simulate a800-sxm4-80gb
      builder seal builder-cpu --model ./SmolLM2-135M-Instruct --out smol.seal
      builder seal builder-cpu --from smol.seal
      builder seal builder-cuda-a800 --model ./Qwen3 --requests our.jsonl -- --max-model-len 8192
    """
    from builder.engine.detect import find_engine
    from builder.profiles.card import load_card
    from builder.seal.request import SealOptions
    from builder.seal.steps import seal
    from builder.serve.device import devices_for

    if from_file and (model or arguments or simulate or requests or env or out):
        message = "the file holds the model's name, the arguments and the variables of its seal"
        raise InputError(message, "Give only the image, and perhaps `--tag`.", where="--from")
    search = SearchPath.default(recipes)
    options = SealOptions(
        model=model,
        arguments=tuple(arguments or ()),
        env=dict(map(_stored_variable, env or ())),
        tag=tag,
        requests=requests,
        gpus=gpus,
        target=chosen_target(target, recipes),
        timeout=timeout,
        search=search,
        out=out,
        from_file=from_file,
        no_cache=no_cache,
        devices=devices_for([load_card(card, search) for card in simulate or ()]),
    )
    with progress() as shown:
        result = seal(find_engine(engine), image, options, shown)
    finish(result.as_report(), as_json, lambda: show_sealed(result))


def _stored_variable(text: str) -> tuple[str, str]:
    name, value = variable(text)
    if value is None:
        raise InputError(f"{name} has no value", "Write NAME=VALUE.", where="--env")
    return name, value
