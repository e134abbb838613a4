from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated

import typer

from builder.cli.commands.model._parity import Dtype, json_object
from builder.cli.options import JsonOption
from builder.cli.output import finish, progress, say
from builder.errors import InputError
from builder.faults.report import Report


def command(
    path: Annotated[
        Path, typer.Argument(metavar="REFERENCE", help="A file from `builder model record`.")
    ],
    url: Annotated[
        str,
        typer.Option("--url", metavar="URL", help="The server. Its key goes in VLLM_API_KEY."),
    ],
    served_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model, if the server has several.")
    ] = None,
    extra_body: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="Fields that your clients add to each chat request."),
    ] = None,
    dtype: Annotated[
        Dtype | None,
        typer.Option(help="The server's dtype. The default is read from its logprobs."),
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="X", min=0, help="Allow logprobs to differ by X, and by X/5 on average."
        ),
    ] = None,
    timeout: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, max=86400, help="For each request.")
    ] = 600,
    as_json: JsonOption = False,
) -> None:
    """Compare a vLLM server with a reference, and name the first stage that differs.

    The stages are template, tokenizer, image size, sampling defaults and numerics.

    Examples:
      builder model parity reference.json --url http://127.0.0.1:8000
      builder model parity reference.json --url http://127.0.0.1:8000 --tolerance 3 --json
    """
    from builder.model.parity.compare import compare
    from builder.model.parity.reference import read_reference
    from builder.model.parity.server import ServerClient

    if tolerance is not None and not math.isfinite(tolerance):
        raise InputError("is not a finite number", "Give one such as 0.5.", where="--tolerance")
    extra = json_object(extra_body, "--extra-body")
    reference = read_reference(path)
    server = ServerClient(url, served_name, extra, timeout)
    with progress() as shown:
        report = compare(reference, server, shown.step, dtype=dtype, tolerance=tolerance)
    finish(report, as_json, lambda: _show(report))


def _show(report: Report) -> None:
    stage = report.fields["stage"]
    if stage == "requests":
        say("\nThe server refused prompts that the reference answered.")
    else:
        say(f"\nThe first stage that differs: {stage}." if stage else "\nNo stage differs.")
