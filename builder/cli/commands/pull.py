from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from builder.cli.commands._delivery import AllowStandInOption, InsecureOption
from builder.cli.options import EngineOption, JsonOption, OptionalTargetOption
from builder.cli.output import finish, progress, say, table
from builder.errors import InputError, MissingError
from builder.faults.report import Report
from builder.locations import SearchPath


def command(
    image: Annotated[
        str | None,
        typer.Argument(
            metavar="[IMAGE]",
            help="Pull this HOST/PATH:TAG or HOST/PATH@DIGEST instead of choosing.",
            show_default=False,
        ),
    ] = None,
    registry: Annotated[
        str | None,
        typer.Option(
            metavar="HOST[/PATH]", envvar="BUILDER_REGISTRY", help="Where the images were pushed."
        ),
    ] = None,
    target: OptionalTargetOption = None,
    host: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE|-", help="Choose for another machine's `builder detect --json`."
        ),
    ] = None,
    tag: Annotated[
        str | None, typer.Option(metavar="REF", help="Give the image this name too.")
    ] = None,
    key: Annotated[
        str | None,
        typer.Option("--key", metavar="KEY", help="Require a signature by this public cosign key."),
    ] = None,
    evidence: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", file_okay=False, help="Save its receipt, verify report and SBOM here."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the choice; this needs no engine.")
    ] = False,
    rollback: Annotated[
        bool,
        typer.Option("--rollback", help="Move the tag back to the image that it named before."),
    ] = False,
    allow_stand_in: AllowStandInOption = False,
    insecure: InsecureOption = False,
    engine: EngineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pull the newest image that a host can run, and say why the others were not chosen.

    An image that loses its tag to the new one is kept as TAG-previous.

    Examples:
      builder pull --registry registry.example.com/llm
      builder pull --registry registry.example.com/llm --target cuda-a800 --key cosign.pub
      builder pull --registry registry.example.com/llm --host host.json --dry-run
      builder pull registry.example.com/llm/cuda-a800:stable --tag serve:current
      builder pull --rollback serve:current
    """
    from builder.deliver.choice import Filters
    from builder.deliver.pull import PullOptions, pull, roll_back
    from builder.engine.detect import find_engine
    from builder.formats.values import checked_tag
    from builder.host.detection import detect_host
    from builder.host.facts import read_host
    from builder.oci.references import parse_image, parse_registry
    from builder.recipe.targets import target_names

    if rollback:
        if bool(image) == bool(tag) or dry_run:
            remedy = "Write `builder pull --rollback NAME:TAG`."
            raise InputError(
                "it takes one local tag, and has no dry run", remedy, where="--rollback"
            )
        report = roll_back(find_engine(engine), checked_tag(image or tag or "", "--rollback"))
        finish(report, as_json, lambda: _show_rollback(report))
        return
    if not (image or registry):
        remedy = "Pass `--registry HOST/PATH`, or give an image's full name."
        raise InputError("no registry is named", remedy)
    place, name = parse_image(image) if image else (parse_registry(registry or ""), None)
    # The name is enough: the machine that pulls need not have the recipe.
    is_path = target and target.endswith((".yaml", ".yml"))
    options = PullOptions(
        place,
        Filters(Path(target).stem if target and is_path else target, allow_stand_in, name),
        known_targets=target_names(SearchPath.default()),
        tag=checked_tag(tag) if tag else None,
        key=key,
        evidence=evidence,
        insecure=insecure,
        dry_run=dry_run,
    )
    machine = read_host(host) if host else detect_host()
    try:
        found = find_engine(engine)
    except MissingError:
        if not dry_run:
            raise
        found = None
    with progress() as shown:
        report = pull(found, machine, options, shown.step, shown.note)
    finish(report, as_json, lambda: _show(report, dry_run))


def _show(report: Report, dry_run: bool) -> None:
    if passed_over := report.fields["passed_over"]:
        say()
        table(("passed over", "vLLM", "why"), _rows(passed_over))
    if chosen := report.fields["chosen"]:
        say()
        say(f"{'Would pull' if dry_run else 'Pulled'} {report.fields['image']}")
        say(
            f"  target: {chosen['target']}" + (f", vLLM {chosen['vllm']}" if chosen["vllm"] else "")
        )
        say(f"  digest: {chosen['digest']}")
    if previous := report.fields["previous"]:
        say(f"The image that it replaced is kept as {previous}.")
        say(f"To go back: builder pull --rollback {previous.removesuffix('-previous')}")


def _show_rollback(report: Report) -> None:
    say(f"{report.fields['image']} names {report.fields['id'][7:19]} again.")
    if previous := report.fields["previous"]:
        say(f"The other image is kept as {previous}. Running containers keep the image they have.")


def _rows(passed_over: list[dict[str, Any]]) -> list[tuple[str, str, str]]:
    """Nightly builds that share a reason share a row."""
    alike: dict[tuple[str, str, str], list[str]] = {}
    for each in passed_over:
        why = "; ".join(reason["message"] for reason in each["reasons"])
        repository = each["image"].rpartition(":")[0]
        alike.setdefault((repository, each.get("vllm") or "", why), []).append(each["image"])
    return [
        (newest + (f" and {len(others)} more" if others else ""), vllm, why)
        for (_, vllm, why), (newest, *others) in alike.items()
    ]
