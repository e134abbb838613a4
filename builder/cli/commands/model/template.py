from __future__ import annotations

import json
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from builder.cli.model_options import FixOption, ImageOption, ThinkingOption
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
    from builder.model.stack import Stack


def command(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A model's folder, a GGUF file or a template.")
    ],
    thinking: ThinkingOption = None,
    fix: FixOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the new template to this file.")
    ] = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="Change every copy in the model's folder.")
    ] = False,
    revert: Annotated[
        bool, typer.Option("--revert", help="Restore what --in-place changed.")
    ] = False,
    reasoning_parser: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Add this parser to the server arguments, if it is safe."
        ),
    ] = None,
    vllm: Annotated[
        str | None, typer.Option(metavar="VERSION", help="The vLLM that will serve the model.")
    ] = None,
    target: OptionalTargetOption = None,
    image: ImageOption = None,
    engine: EngineOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set a chat template's thinking default or fix it, proving the change first.

    Without --out or --in-place, the change is only proved. It ends with the server arguments
    that go with it, for the stack that --vllm, --target or --image names.

    Examples:
      builder model template ./Qwen3.5-9B --thinking off --out thinking-off.jinja
      builder model template ./Qwen3.5-9B --thinking off --fix all --in-place --target dcu
      builder model template ./Qwen3.5-9B --revert
    """
    from builder.model.image_stack import chosen_stack
    from builder.model.stack import Stack
    from builder.model.template import TemplateOptions, change_template, revert_template
    from builder.model.vllm.releases import published

    if revert:
        if thinking or fix or out:
            raise InputError(
                "--revert cannot be combined with a change",
                "Revert first, then change the template.",
            )
        report = revert_template(path)
        finish(report, as_json, lambda: _show_reverted(report))
        return
    if not (thinking or fix):
        raise InputError("no change was requested", "Give `--thinking on|off` or `--fix ID`.")
    if out and in_place:
        raise InputError("--out and --in-place cannot be used together", "Give one of them.")
    if vllm and (target or image or not re.fullmatch(r"v?\d+\.\d+[\w.+-]*", vllm)):
        remedy = "Give a version such as 0.17.0, and neither `--target` nor `--image`."
        raise InputError(f"cannot take {vllm!r}", remedy, where="--vllm")

    search = SearchPath.default(recipes, patches)
    stack = chosen_stack(search, target=target, image=image, engine_name=engine)
    if vllm:
        stack = Stack("the server", published("vllm", vllm))
    state = None if thinking is None else thinking == "on"
    options = TemplateOptions(state, tuple(fix or ()), out, in_place, reasoning_parser)
    report = change_template(path, options, stack, search)
    finish(report, as_json, lambda: _show(report, stack, is_trial=not (out or in_place)))


def _show_reverted(report: Report) -> None:
    for file in report.fields["restored"]:
        say(f"Restored {file}")
    if not report.fields["restored"]:
        say("Nothing to restore: builder has changed no file here.")


def _show(report: Report, stack: Stack | None, *, is_trial: bool) -> None:
    from builder.model.vllm.arguments import hints

    done, arguments = report.fields, report.fields["server_arguments"]
    if report.findings:
        say()
    for name, state in done["fixes"].items():
        say(f"{name}: {state}")
    if done["thinking"]:
        variable, value = done["switch"]["variable"], json.dumps(done["switch"][done["thinking"]])
        say(f"Thinking is {done['thinking']} ({variable}={value}) unless a request says otherwise.")
    if not done["changed"]:
        say("The template needs no change.")
    else:
        say(f"Proved on {done['prompts_compared']:,} prompts, for {', '.join(done['copies'])}.")
    for file in done["written"]:
        say(f"Wrote {file}")
    if is_trial and done["changed"]:
        say("Nothing is written: add `--out FILE` or `--in-place`.")
    if arguments:
        say(f"\nServer arguments:\n  {shlex.join(arguments)}")
    for hint in hints(stack, arguments, is_off=done["thinking"] == "off"):
        say(hint)
