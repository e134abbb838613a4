"""What a seal does on simulated cards alone, so that nothing made up reaches the image."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from builder.agent.sealing.events import subjects
from builder.errors import InputError, StepFailedError
from builder.model.vllm.header_use import require_headers
from builder.serve.servable import Servable
from builder.serve.simulation import free_kv_blocks
from builder.serve.trial import TrialServer


def require_simulated_seal(servable: Servable, env: Mapping[str, str]) -> None:
    """Raise an error if the server's command or variables need a real card to be sealed."""
    server, command = servable.server, servable.command
    if not server.without_weights:
        message = f"the profile of {server.title} has no `without_weights`"
        raise InputError(message, "Add it, or seal on the card.", where="--simulate")
    if not command.takes_arguments:
        raise InputError(
            "the image starts its server in a shell script, which would drop the seal's arguments",
            'Write the recipe\'s `entrypoint` and `command` as lists of words, or pass `"$@"` on.',
            where="--simulate",
        )
    settings = [" ".join([flag, *values]) for flag, values in command.settings.items()]
    variables = [f"{name}={value}" for name, value in {**servable.image.env, **env}.items()]
    for pattern in server.measured_settings:
        found = re.search(pattern, " ".join([*settings, *variables]), re.IGNORECASE)
        if found:
            _refuse_measured_setting(found[0])


def require_weight_headers(servable: Servable, model: Path | None) -> None:
    """Raise an error if the server shapes its graph by weight headers that `model` lacks."""
    if model is None or servable.server.package != "vllm":
        return
    if servable.receipt is None:
        require_headers(model)
    elif "vllm" in servable.receipt.packages:
        require_headers(model, servable.receipt.packages["vllm"])


def refuse_tuning(server: TrialServer) -> None:
    """Raise an error if the server has turned on a kind of tuning that its command did not show."""
    for setting in subjects(server.events, "tuning"):
        _refuse_measured_setting(setting)


def find_pinned_arguments(servable: Servable, warm_up: TrialServer) -> tuple[str, ...]:
    """Return the arguments that fix the number of KV blocks, if a kernel has it as a constant."""
    blocks = free_kv_blocks(servable)
    if blocks is None:
        return ()
    page = warm_up.read_page(blocks.path) if blocks.path else ""
    found = re.search(blocks.pattern, page + warm_up.service.log())
    if not found and blocks.only_some_models:
        return ()
    if not found:
        raise StepFailedError(
            f"{servable.server.title} did not report its number of KV blocks",
            f"Give it yourself, as `{blocks.flag} N`.",
            fault="server-failed",
        )
    if int(found[1]) <= 1:  # An encoder has no KV cache, and nearly every kernel has a constant 1.
        return ()
    constants = {n for event in warm_up.events if event.kind == "constants" for n in event.values}
    return (blocks.flag, found[1]) if int(found[1]) + blocks.spare in constants else ()


def _refuse_measured_setting(setting: str) -> NoReturn:
    """Raise the error for a setting that would store a measurement of the card."""
    raise InputError(
        f"`{setting}` would bake a timing or a memory estimate into the image, and a simulated "
        "card makes those up",
        "Leave it out, or seal on the real card.",
        where="--simulate",
    )
