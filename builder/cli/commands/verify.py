from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from builder.cli.commands._serving import ServerArguments
from builder.cli.options import (
    EngineOption,
    JsonOption,
    OptionalTargetOption,
    PatchesOption,
    RecipesOption,
)
from builder.cli.output import finish, progress, say
from builder.errors import InputError
from builder.files import write_atomically
from builder.locations import SearchPath

if TYPE_CHECKING:
    from builder.verify.verdict import Verdict


def command(
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="A local image's name or id.")],
    arguments: ServerArguments = None,
    target: OptionalTargetOption = None,
    simulate: Annotated[
        str | None,
        typer.Option(metavar="CARD", help="Start the server on this simulated card, or card file."),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Serve this model. A simulated card needs no weights."),
    ] = None,
    requests: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also send these requests, as JSON lines.")
    ] = None,
    device: Annotated[
        bool,
        typer.Option(
            "--device",
            help="Try the prebuilt kernels on this host's card, and with --model the seal.",
        ),
    ] = False,
    junit: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Also write the report as JUnit XML."),
    ] = None,
    engine: EngineOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Audit any serving image, without the card and without changing it.

    With no --target, an image is held to the recipe in its receipt. One that has none
    gets every check that needs no recipe.

    Examples:
      builder verify builder-cuda-a800:latest
      builder verify vllm/vllm-openai:v0.19.1 --target cuda-a800 --junit verify.xml
      builder verify builder-cuda-a800 --simulate a800-pcie-80gb --model ./Qwen3-8B -- -tp 2
      builder verify builder-dcu:sealed-qwen3-8b --device --model ./Qwen3-8B
    """
    from builder.engine.detect import find_engine
    from builder.faults.junit import junit_xml
    from builder.image.labels import label
    from builder.profiles.card import load_card
    from builder.recipe.targets import load_target
    from builder.seal.device_proof import prove_on_device
    from builder.seal.request import SealOptions
    from builder.serve.user_requests import read_user_requests
    from builder.verify.serves import ServeRequest
    from builder.verify.verdict import verify_image

    if junit and not (junit.parent.is_dir() and os.access(junit.parent, os.W_OK)):
        message = f"{junit.parent} is not a directory that can be written"
        raise InputError(message, "Create it, or name another file.", where="--junit")
    search = SearchPath.default(recipes, patches)
    loaded = load_target(target, search) if target is not None else None
    card = load_card(simulate, loaded.search if loaded else search) if simulate else None
    found = find_engine(engine)
    proves_seal = device and model and not card and label(found.existing(image), "sealed")
    request = None
    if not proves_seal and (card or model or arguments or requests):
        batches = read_user_requests(requests) if requests else []
        request = ServeRequest(card, model, tuple(arguments or ()), tuple(batches))
    with progress() as shown:
        verdict = verify_image(
            found,
            image,
            search,
            target=loaded,
            device=device,
            fresh=True,
            request=request,
            progress=shown,
        )
        if proves_seal:
            options = SealOptions(
                model, tuple(arguments or ()), requests=requests, target=loaded, search=search
            )
            on_device = prove_on_device(found, image, options, shown)
            verdict = replace(verdict, checks=(*verdict.checks, *on_device))
    report = verdict.as_report()
    if junit:
        write_atomically(junit, junit_xml(report))
    finish(report, as_json, lambda: _summarise(verdict))


def _summarise(verdict: Verdict) -> None:
    statuses = Counter(check.status for check in verdict.checks)
    counts = ", ".join(f"{statuses[status]} {status}" for status in ("passed", "failed", "skipped"))
    say()
    if verdict.target:
        say(f"{verdict.image} as {verdict.target}: {counts}")
    else:
        say(f"{verdict.image}: {counts}")
        say("It has no receipt. Pass --target to check it for a card.")
    if verdict.stand_in:
        say(f"Its base is a stand-in, not the vendor's: {verdict.stand_in}")
