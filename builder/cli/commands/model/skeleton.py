from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from builder.cli.options import JsonOption
from builder.cli.output import finish, say
from builder.faults.report import Report


def command(
    path: Annotated[Path, typer.Argument(metavar="DIR", help="A model's folder, or a GGUF file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty directory.")],
    as_json: JsonOption = False,
) -> None:
    """Copy a model without its weights' values, small enough to commit.

    The copy has the configuration, the tokenizer and the weights' headers. Every command that
    needs no weights takes it in place of the model.

    Examples:
      builder model skeleton ./Qwen3-32B-AWQ --out models/Qwen3-32B-AWQ
    """
    from builder.model.skeleton import write_skeleton

    skeleton = write_skeleton(path, out)

    def show() -> None:
        for name in skeleton.left_out:
            say(f"left out {name}")
        weights = sum(skeleton.weights.values())
        say(f"Wrote {out}: {skeleton.size / 1e6:.1f} MB, for {weights / 1e9:.2f} GB of weights.")

    fields = {**asdict(skeleton), "directory": str(skeleton.directory)}
    finish(Report(fields=fields), as_json, show)
