"""The flags and lines that `push`, `pull` and `make --push` share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from builder.cli.output import say

if TYPE_CHECKING:
    from builder.deliver.push import PushResult

PushRegistryOption = Annotated[
    str | None,
    typer.Option(
        "--registry",
        metavar="HOST[/PATH]",
        help="Push to HOST/PATH/TARGET. The default is the registry in the image's name, "
        "or else BUILDER_REGISTRY.",
    ),
]
SigningKeyOption = Annotated[
    str | None,
    typer.Option(
        "--key", metavar="KEY", help="Sign with this cosign key; set COSIGN_PASSWORD for it."
    ),
]
AllowStandInOption = Annotated[
    bool,
    typer.Option("--allow-stand-in", help="Accept an image that was built on a stand-in base."),
]
InsecureOption = Annotated[
    bool,
    typer.Option("--insecure", help="Accept a registry on plain HTTP or with any certificate."),
]


def show_pushed(pushed: PushResult | None) -> None:
    if pushed is None:
        say("The image failed its checks, so nothing was pushed.")
        return
    say(f"{'Pushed' if pushed.uploaded else 'The registry already had'} {pushed.tag}")
    say(f"  immutable: {pushed.immutable_tag}")
    say(f"  digest:    {pushed.digest}{' (signed)' if pushed.signed else ''}")
