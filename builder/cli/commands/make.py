from __future__ import annotations

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from builder.cli.commands._delivery import (
    AllowStandInOption,
    InsecureOption,
    PushRegistryOption,
    SigningKeyOption,
    show_pushed,
)
from builder.cli.commands._serving import show_sealed
from builder.cli.commands._targets import TargetsOption
from builder.cli.model_options import FixOption, ModelOption, ThinkingOption, WeightsOption
from builder.cli.options import (
    ArchOption,
    BaseOption,
    EngineOption,
    JsonOption,
    PatchesOption,
    RecipesOption,
    SdkOption,
)
from builder.cli.output import fail, finish, progress, say, show_report, table
from builder.errors import BuilderError, InputError
from builder.locations import SearchPath

if TYPE_CHECKING:
    from builder.make.options import MakeOptions
    from builder.make.result import MakeResult
    from builder.make.several import TargetResult
    from builder.recipe.targets import Target
    from builder.verify.verdict import Verdict


def command(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- SERVER ARGS]", help="With --seal, the server arguments to seal for."
        ),
    ] = None,
    target: TargetsOption = None,
    every: Annotated[
        bool,
        typer.Option("--all", help="All your own targets, or the shipped ones if you have none."),
    ] = False,
    base: BaseOption = None,
    arch: ArchOption = None,
    sdk: SdkOption = None,
    model: ModelOption = None,
    thinking: ThinkingOption = None,
    fix: FixOption = None,
    weights: WeightsOption = None,
    seal: Annotated[
        bool,
        typer.Option("--seal", help="Also seal it for the model; a CUDA card is simulated."),
    ] = False,
    simulate: Annotated[
        list[str] | None,
        typer.Option(metavar="CARD", help="Seal for this card, not the recipe's. May be repeated."),
    ] = None,
    seal_from: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add this seal file to the image. No device is needed."),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also copy out the programs that need no container."),
    ] = None,
    tag: Annotated[
        str | None,
        typer.Option(
            metavar="REF",
            help="The default is builder-{target}:latest. {target} stands for the target's name.",
        ),
    ] = None,
    locked: Annotated[
        bool, typer.Option("--locked", help="Refuse to build without a lock.")
    ] = False,
    offline: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Build from this folder of `builder fetch`, with no network."
        ),
    ] = None,
    no_cache: Annotated[
        bool,
        typer.Option("--no-cache", help="Run every step again, with Debian's current packages."),
    ] = False,
    no_disk_check: Annotated[
        bool, typer.Option("--no-disk-check", help="Build even if the disk looks too small.")
    ] = False,
    push: Annotated[
        bool,
        typer.Option(
            "--push", help="Push the image. If the registry has it, only --no-cache builds."
        ),
    ] = False,
    registry: PushRegistryOption = None,
    key: SigningKeyOption = None,
    allow_stand_in: AllowStandInOption = False,
    insecure: InsecureOption = False,
    cache_from: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HOST[/PATH]", help="Reuse the steps in HOST/PATH/TARGET. May be repeated."
        ),
    ] = None,
    cache_to: Annotated[
        str | None,
        typer.Option(metavar="HOST[/PATH]", help="Write this build's steps to HOST/PATH/TARGET."),
    ] = None,
    builder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Build with this buildx builder. Your engine still verifies."
        ),
    ] = None,
    engine: EngineOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build an image, verify it, and tag it if it passes.

    With several targets, one that fails does not stop the others. The exit status is the highest
    that any of them has.

    Examples:
      builder make --target cuda-a800
      builder make --target cuda-a800 --model ./Qwen3.5-9B --thinking off
      builder make --target cuda-a800 --model ./Qwen3.5-9B --seal -- --max-model-len 8192
      builder make --target dcu --base registry.example.com/dtk:25.04 --tag serve:1
      builder make --target rdk-s100 --sdk hobot-dnn.deb --export board
      builder make --target cuda-a800 --target cpu --tag 'serve-{target}:1'
      builder make --offline site
      builder make --all --locked --push --registry registry.example.com/llm
    """
    from builder.make.options import MakeOptions
    from builder.make.registry_cache import CacheOptions, cache_place
    from builder.make.sealing import SealRequest
    from builder.make.selection import all_targets, load_targets
    from builder.make.steps import make
    from builder.recipe.overrides import with_architectures, with_model_flags

    fetched = None
    if offline:
        from builder.resolve.fetched import Fetched

        fetched = Fetched.open(offline)
        target = target or (None if every else [fetched.listing.target])
    if bool(target) == every:
        message = "--target and --all cannot be used together" if every else "no target is named"
        raise InputError(message, "Give `--target NAME` (see `builder list`), or `--all`.")
    if not push and (registry or key or allow_stand_in):
        message = "--registry, --key and --allow-stand-in have no effect without --push"
        raise InputError(message, "Add `--push`, or remove them.")
    if not seal and (arguments or simulate):
        message = f"{shlex.join(arguments or ['--simulate'])} has no effect without --seal"
        raise InputError(message, "Add `--seal`, or remove it. A target is named by `--target`.")
    if seal and seal_from:
        raise InputError("--seal makes a new seal, and --seal-from adds one", "Give one of them.")
    sealing = SealRequest(tuple(simulate or ()), tuple(arguments or ()), seal_from)
    search = SearchPath.default(recipes, patches)
    targets = [
        with_model_flags(with_architectures(loaded, arch), model, thinking, fix, weights)
        for loaded in load_targets(target or all_targets(search), search, fetched).values()
    ]
    options = MakeOptions(
        base=base,
        tag=tag,
        engine=engine,
        locked=locked,
        no_cache=no_cache,
        check_disk=not no_disk_check,
        sdk=sdk,
        export=export,
        builder=builder,
        offline=fetched,
        seal=sealing if seal or seal_from else None,
        cache=CacheOptions(
            tuple(cache_place(text, "--cache-from") for text in cache_from or ()),
            cache_place(cache_to, "--cache-to") if cache_to else None,
            insecure,
        ),
    )
    if push:
        from builder.deliver.push import PushOptions

        options = replace(options, push=PushOptions(registry, key, allow_stand_in, insecure))
    # The flags decide the document's shape, so a script need not count the targets.
    if target and len(target) == 1:
        with progress() as shown:
            result = make(targets[0], options, shown)
        finish(result.as_report(), as_json, lambda: _show(result))
    else:
        _make_several(targets, options, as_json)


def _make_several(targets: Sequence[Target], options: MakeOptions, as_json: bool) -> None:
    from builder.make.several import make_each, summarise

    results = []
    with progress() as shown:
        for result in make_each(targets, options, shown):
            results.append(result)
            if isinstance(result.outcome, BuilderError):
                fail(result.outcome, as_json=False)
            else:
                show_report(result.as_report())
                _show(result.outcome)
            say()
    table(("target", "result", "time", "image or cause"), map(_format_row, results))
    if as_json:
        with suppress(typer.Exit):
            finish(summarise(results), as_json)
    raise typer.Exit(max(result.exit_status for result in results))


def _format_row(result: TargetResult) -> tuple[str, ...]:
    made = result.outcome
    if isinstance(made, BuilderError) or not made.ok:
        detail = result.as_report().findings[0].id
    else:
        detail = made.pushed.tag if made.pushed else made.image
    minutes, seconds = divmod(round(result.seconds), 60)
    return result.target, result.state, f"{minutes}:{seconds:02}", detail


def _show(result: MakeResult) -> None:
    if result.verdict:
        _show_image(result, result.verdict)
    for path in result.exported or ():
        say(f"Exported {path}")
    if result.push_requested:
        show_pushed(result.pushed)


def _show_image(result: MakeResult, verdict: Verdict) -> None:
    say()
    for patch in verdict.patches:
        say(f"patch {patch.id}: {patch.state}")
    for entry in verdict.prebuilt:
        say(f"prebuilt {entry.name}: {', '.join(entry.architectures) or 'CPU'}")
    if result.model and result.model.description["arguments"]:
        say(f"server arguments: {shlex.join(result.model.description['arguments'])}")
    if result.sealed:
        say(f"unsealed: {result.unsealed}")
        show_sealed(result.sealed)
    else:
        if verdict.jit_sites:
            sites = ", ".join(site.id for site in verdict.jit_sites)
            say(f"may still compile at run time, until `builder seal`: {sites}")
        if result.ok:
            say(f"Tagged {result.image}")
        else:
            say(f"Refused, so no tag was moved. The image is kept for inspection as {result.id}")
    if result.ok and verdict.stand_in:
        say(f"It is built on a stand-in ({verdict.stand_in}), so it cannot serve on a card.")
    if result.ok and result.confirm:
        say(f"On a machine with the card, confirm it with: {result.confirm}")
