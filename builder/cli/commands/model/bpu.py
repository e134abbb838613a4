from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

from builder.cli.options import EngineOption, JsonOption, RecipesOption, TargetOption
from builder.cli.output import finish, progress, say
from builder.faults.report import Report
from builder.locations import SearchPath


def command(
    encoder: Annotated[
        Path, typer.Argument(metavar="ENCODER.onnx", help="Qwen2.5-VL's vision encoder.")
    ],
    images: Annotated[
        Path, typer.Option(metavar="DIR", help="Pictures like those that the board will see.")
    ],
    target: TargetOption,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A new or empty directory, or an earlier output. Default: ./ENCODER-MARCH.",
        ),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="WxH", help="The picture size that the encoder was exported for."),
    ] = None,
    count: Annotated[
        int,
        typer.Option(metavar="N", min=1, max=1000, help="Calibrate on at most this many pictures."),
    ] = 100,
    precision: Annotated[
        Literal["int16", "int8"], typer.Option(help="int8 is faster, and often too coarse.")
    ] = "int16",
    optimize: Annotated[
        Literal["O0", "O1", "O2"], typer.Option(help="O0 compiles fastest; O2 runs fastest.")
    ] = "O2",
    toolchain: Annotated[
        str | None, typer.Option(metavar="REF", help="The vendor's image, if not the recipe's.")
    ] = None,
    print_only: Annotated[
        bool, typer.Option("--print", help="Print the compiler's command, and do not run it.")
    ] = False,
    engine: EngineOption = None,
    recipes: RecipesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check and calibrate a vision encoder, and compile it for a board's BPU.

    If the engine lacks the vendor's toolchain image, the compiler's command is printed instead.

    Examples:
      builder model bpu vision.onnx --images photos --target rdk-s100p --size 448x448
      builder model bpu vision.onnx --images photos --target rdk-s100 --size 672x448 --print
    """
    from builder.model.bpu.steps import BpuOptions, prepare_encoder
    from builder.recipe.targets import load_target

    loaded = load_target(target, SearchPath.default(recipes))
    options = BpuOptions(
        images, out, size, count, precision, optimize, toolchain, print_only, engine
    )
    with progress() as shown:
        report = prepare_encoder(encoder, loaded, options, shown)
    finish(report, as_json, lambda: _show(report))


def _show(report: Report) -> None:
    made = report.fields
    say()
    if made["hbm"]:
        say(f"Copy {made['hbm']} to the language model's folder on the board.")
    else:
        say(f"Wrote {made['config']}. Once you have the vendor's toolchain image, compile with:")
        say(f"  {made['command']}")
    width, height = made["size"].split("x")
    if width != height:
        say(f"Keep the name vision-{made['size']}.hbm: bpu-vision reads the picture size from it.")
