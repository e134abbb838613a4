from __future__ import annotations

from typing import Annotated

import typer

from builder.cli.commands._delivery import (
    AllowStandInOption,
    InsecureOption,
    PushRegistryOption,
    SigningKeyOption,
    show_pushed,
)
from builder.cli.options import EngineOption, JsonOption
from builder.cli.output import finish, progress
from builder.engine.protocol import Image
from builder.faults.report import Report
from builder.locations import SearchPath


def command(
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="An image that `make` built.")],
    registry: PushRegistryOption = None,
    tag: Annotated[
        str | None,
        typer.Option(metavar="TAG|REF", help="The readable tag, or a full name to push it as."),
    ] = None,
    key: SigningKeyOption = None,
    allow_stand_in: AllowStandInOption = False,
    insecure: InsecureOption = False,
    engine: EngineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Push a verified image with its receipt, verify report and SBOM.

    Examples:
      builder push builder-cuda-a800:latest --registry registry.example.com/llm
      builder push registry.example.com/llm/serve:1 --key cosign.key
    """
    from builder.deliver.push import PushOptions, push
    from builder.engine.detect import find_engine
    from builder.oci.references import renamed
    from builder.verify.verdict import verify_image

    new_name = renamed(image, tag) if tag else None
    options = PushOptions(registry, key, allow_stand_in, insecure)
    with progress() as shown:
        found = find_engine(engine)

        def gate(built: Image) -> Report:
            search = SearchPath.default()
            return verify_image(found, built.id, search, name=image, progress=shown).as_report()

        report, pushed = push(found, image, new_name, options, gate, shown)
    finish(report, as_json, lambda: show_pushed(pushed))
