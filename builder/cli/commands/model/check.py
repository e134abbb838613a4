from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from builder.cli.model_options import ImageOption
from builder.cli.options import (
    EngineOption,
    JsonOption,
    OptionalTargetOption,
    PatchesOption,
    RecipesOption,
)
from builder.cli.output import finish, progress
from builder.faults.report import Check
from builder.locations import SearchPath


def command(
    path: Annotated[Path, typer.Argument(metavar="DIR", help="A model's folder, or a GGUF file.")],
    target: OptionalTargetOption = None,
    image: ImageOption = None,
    sums_file: Annotated[
        Path | None,
        typer.Option("--sums", metavar="FILE", help="Compare the files with a sha256sum list."),
    ] = None,
    write_sums: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write such a list, unless a file is damaged."),
    ] = None,
    hub_sums: Annotated[
        bool,
        typer.Option("--hub-sums", help="Compare with the sums that a Hugging Face download left."),
    ] = False,
    engine: EngineOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find what is wrong with a model's files, offline and from their headers.

    With --target or --image, also say whether that stack can serve the model.

    Examples:
      builder model check ./Qwen3.5-9B
      builder model check ./Qwen3.5-9B --target cuda-a800
      builder model check ./Qwen3.5-9B --write-sums SHA256SUMS
      builder model check /data/Qwen3.5-9B --sums SHA256SUMS
    """
    from builder.model import sums
    from builder.model.check import check_against, check_files, is_whole, refuse_skeleton
    from builder.model.image_stack import chosen_stack

    search = SearchPath.default(recipes, patches)
    listed = sums.read_sums(sums_file) if sums_file else {}
    if write_sums:
        sums.require_writable(write_sums)
    model = check_files(path)
    if sums_file or hub_sums or write_sums:
        refuse_skeleton(model.folder)
    stack = chosen_stack(search, target=target, image=image, engine_name=engine)
    report = check_against(model, stack, search)
    if sums_file or hub_sums or write_sums:
        with progress() as shown:
            shown.step("Computing checksums")
            more = [sums.check_sums(model.folder, listed, sums_file)] if sums_file else []
            more += [sums.check_hub_sums(model.folder)] if hub_sums else []
            report = replace(report, checks=(*report.checks, *more))
            if write_sums:
                refused = Check("write-sums", "not written, as the model is damaged", (), True)
                wrote = sums.write_sums(model.folder, write_sums) if is_whole(report) else refused
                report = replace(report, checks=(*report.checks, wrote))
    finish(report, as_json)
