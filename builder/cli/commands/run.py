from __future__ import annotations

import sys
from contextlib import redirect_stdout
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from builder.cli.commands._delivery import InsecureOption
from builder.cli.commands._serving import (
    GpusOption,
    ImageArgument,
    ModelOption,
    RunTargetOption,
    ServerArguments,
    chosen_target,
    variable,
)
from builder.cli.options import EngineOption, JsonOption, RecipesOption
from builder.cli.output import finish, progress, say
from builder.errors import InputError
from builder.faults.report import Report
from builder.locations import SearchPath

if TYPE_CHECKING:
    from builder.serve.access import Volume


class Form(str, Enum):
    command = "command"
    compose = "compose"
    k8s = "k8s"


class Parser(TyperCommand):
    """Lets `--print` stand alone, for `--print command`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ours = args[: args.index("--")] if "--" in args else args
        if "--print" in ours:
            at = ours.index("--print")
            following = ours[at + 1] if ours[at + 1 :] else "-"
            # A word after it is its value, unless that can only be the image.
            is_image = at == 0 and following not in Form.__members__
            if following.startswith("-") or is_image:
                args = [*args[: at + 1], Form.command.value, *args[at + 1 :]]
        return super().parse_args(ctx, args)


def command(
    image: ImageArgument,
    arguments: ServerArguments = None,
    model: ModelOption = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 is any free.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen; 0.0.0.0 admits other hosts.")
    ] = "127.0.0.1",
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The default is serve-TARGET-PORT.")
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option("--env", "-e", metavar="NAME[=VALUE]", help="With no value, this shell's."),
    ] = None,
    gpus: GpusOption = "all",
    volume: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST:CONTAINER[:ro]", help="Mount a path of the host."),
    ] = None,
    simulate: Annotated[
        str | None,
        typer.Option(metavar="CARD", help="Serve on a simulated card, whose answers mean nothing."),
    ] = None,
    timeout: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, help="How long the server may take to start.")
    ] = 1800,
    form: Annotated[
        Form | None,
        typer.Option(
            "--print", metavar="[compose|k8s]", help="Start nothing; print the command or a file."
        ),
    ] = None,
    pvc: Annotated[
        str | None,
        typer.Option(metavar="CLAIM[:SUBPATH]", help="For k8s: mount the model from this claim."),
    ] = None,
    privileged: Annotated[
        bool,
        typer.Option("--privileged", help="For k8s with no device plugin: mount the device files."),
    ] = False,
    insecure: InsecureOption = False,
    target: RunTargetOption = None,
    recipes: RecipesOption = None,
    engine: EngineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start an image's server with its target's devices, and wait until it is healthy.

    Examples:
      builder run builder-cpu --model ./SmolLM2-135M-Instruct
      builder run builder-dcu --model ./Qwen2.5-7B --host 0.0.0.0 -- --max-model-len 8192
      builder run builder-dcu --model ./Qwen2.5-7B --print compose > compose.yaml
      builder run registry.example.com/llm/dcu:1 --pvc models:Qwen2.5-7B --print k8s
    """
    from builder.engine.detect import find_engine
    from builder.profiles.card import load_card
    from builder.serve.kubernetes import Claim
    from builder.serve.printing import PrintOptions, print_launch
    from builder.serve.run import RunOptions, run

    if (pvc or privileged) and form is not Form.k8s:
        where = "--pvc" if pvc else "--privileged"
        raise InputError("it is for a Kubernetes manifest", "Add `--print k8s`.", where=where)
    search = SearchPath.default(recipes)
    options = RunOptions(
        model=model,
        arguments=tuple(arguments or ()),
        address=host,
        port=port,
        name=name,
        env=dict(map(variable, env or ())),
        gpus=gpus,
        volumes=tuple(map(_parse_volume, volume or ())),
        target=chosen_target(target, recipes),
        start_seconds=timeout,
        search=search,
        card=load_card(simulate, search) if simulate else None,
    )
    found = find_engine(engine)
    if form:
        printing = PrintOptions(form.value, Claim.parse(pvc) if pvc else None, privileged, insecure)
        printed = print_launch(found, image, options, printing)
        report = Report((), printed.other_findings, {"image": image, "text": printed.text})
        with redirect_stdout(sys.stderr):  # Standard output is the file alone.
            finish(report, as_json)
        if not as_json:
            sys.stdout.buffer.write(printed.text.encode(errors="surrogateescape"))
        return
    with progress() as shown:
        result = run(found, image, options, shown)
    fields = {
        "image": image,
        "url": result.url,
        "container": result.container,
        "engine": found.name,
    }
    report = Report((), result.other_findings, fields)
    finish(report, as_json, lambda: _show(result.url, found.name, result.container))


def _parse_volume(text: str) -> Volume:
    from builder.serve.access import Volume

    volume = Volume.parse(text)
    if volume is None:
        remedy = (
            "Write HOST:CONTAINER or HOST:CONTAINER:ro, with an absolute path in the container."
        )
        raise InputError(f"{text!r} is not a volume", remedy, where="--volume")
    return volume


def _show(url: str, engine: str, container: str) -> None:
    say(f"Serving at {url}/v1")
    say(f"  its log:  {engine} logs --follow {container}")
    say(f"  stop it:  {engine} stop {container}")
