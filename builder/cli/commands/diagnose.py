from __future__ import annotations

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from builder.cli.options import (
    EngineOption,
    JsonOption,
    OptionalTargetOption,
    PatchesOption,
    RecipesOption,
)
from builder.cli.output import finish, say
from builder.errors import InputError
from builder.faults.report import Report
from builder.locations import SearchPath

if TYPE_CHECKING:
    from builder.faults.diagnosis import Diagnosis
    from builder.verify.causes.deployment import Deployment

_NOTHING_FITS = "This log shows no known fault of an image or a model."
_GIVE_ALL = "If this is only its end, pass the whole log: the cause often comes much earlier."


def command(
    log: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE|-]", help="The log, or - for standard input.", show_default=False
        ),
    ] = None,
    image: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Check the causes against this local image and the host."),
    ] = None,
    container: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Check them against this container, whose log is the default."
        ),
    ] = None,
    target: OptionalTargetOption = None,
    engine: EngineOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Explain a failure log: the possible causes, the lines that show them, and their fixes.

    Some errors have another cause on each kind of card; --target says which kind this was.
    The exit status is 1 when a cause was found, and 0 when none was.

    Examples:
      builder diagnose server.log
      builder diagnose server.log --image builder-cuda-a800:latest
      builder diagnose --container llm
      docker logs llm 2>&1 | builder diagnose - --target dcu
    """
    if image is not None and container is not None:
        raise InputError("both --image and --container are given", "Drop --image.")
    if log is None and container is None:
        raise InputError("no log is given", "Give a file, `-` or `--container NAME`.")
    search = SearchPath.default(recipes, patches)
    deployment = _deployment(image, container, engine, search)
    accelerator = deployment.accelerator if deployment else None
    if target is not None:
        from builder.recipe.targets import load_target

        accelerator = load_target(target, search).recipe.accelerator.kind
    name = {None: str(container), "-": "stdin"}.get(log, str(log))
    found = _diagnosis(log, name, deployment, accelerator)
    causes, dropped, unchecked = found.causes, [], ""
    if deployment:
        from builder.verify.causes.weighing import check_causes

        checked = check_causes(causes, deployment)
        causes, unchecked = checked.causes, checked.unchecked
        dropped = [{"id": cause.id, "reason": cause.proof} for cause in checked.dropped]
    report = Report(
        other_findings=tuple(cause.finding(name) for cause in causes),
        fields={
            "evidence": [{"id": c.id, "line": c.line, "text": c.evidence} for c in causes],
            "root_error": found.root_error and asdict(found.root_error),
            "dropped": dropped,
            "unchecked": unchecked,
        },
    )
    is_certain = any(cause.certain for cause in causes)
    finish(report, as_json, lambda: _show_rest(report, name, is_certain))


def _deployment(
    image: str | None, container: str | None, engine: str | None, search: SearchPath
) -> Deployment | None:
    if image is None and container is None:
        return None
    from builder.engine.detect import find_engine
    from builder.verify.causes.deployment import inspect_container, inspect_image

    if container is not None:
        return inspect_container(find_engine(engine), container, search)
    return inspect_image(find_engine(engine), str(image), search)


def _diagnosis(
    log: str | None, name: str, deployment: Deployment | None, accelerator: str | None
) -> Diagnosis:
    from builder.faults.diagnosis import diagnose, diagnose_file

    if log is None:
        from builder.verify.causes.deployment import container_log

        assert deployment and deployment.container
        with container_log(deployment.engine, deployment.container) as stream:
            return diagnose(stream, name, accelerator)
    if log != "-":
        return diagnose_file(Path(log), accelerator)
    if sys.stdin is None:
        raise InputError("standard input is closed", "Pipe a log in, or give a file's path.")
    return diagnose(sys.stdin.buffer, name, accelerator)


def _show_rest(report: Report, name: str, is_certain: bool) -> None:
    fields, root = report.fields, report.fields["root_error"]
    lines = [f"ruled out [{each['id']}]: {each['reason']}" for each in fields["dropped"]]
    if fields["unchecked"]:
        lines.append(f"Its files were not checked: {fields['unchecked']}.")
    if not report.findings:
        lines.append(_NOTHING_FITS if root else f"{_NOTHING_FITS} {_GIVE_ALL}")
    if root and not is_certain and all(root["line"] != e["line"] for e in fields["evidence"]):
        lines += [f"The root error, whose cause is not known, is at {name}:{root['line']}:"]
        lines += [f"  {root['text']}"]
        lines += [f"  raised at {root['raised_at']}"] if root["raised_at"] else []
    if lines:
        say("\n" * bool(report.findings) + "\n".join(lines))
