"""Compares the start of a server with the seal of its image."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import device
from .command import ServerCommand
from .model_fingerprint import fingerprint_model
from .server import StoredProfile, model_path

_SEAL_AGAIN = "To serve with no compiles, seal the unsealed image again for this use."


class StartDifference(NamedTuple):
    """One way in which a start differs from the seal."""

    subject: str
    """Completes the sentence `This image was sealed for`."""
    advice: str = _SEAL_AGAIN
    shapes_graphs: bool = True

    def __str__(self) -> str:
        return f"{self.subject}. {self.advice}"


class Start(NamedTuple):
    """Everything about a server's start that may shape its traced graphs."""

    model_path: str
    model: Mapping[str, str]
    settings: Mapping[str, str]
    variables: Mapping[str, str]
    cards: Sequence[str]
    cpu_features: Sequence[str]


def describe_start(
    server: StoredProfile, record: Mapping[str, Any], arguments: list[str], root: str = ""
) -> Start:
    """Describes this process's start. `root` stands for `/` when the devices are read."""
    settings = _merge_settings(server, arguments, None)
    path = model_path(settings)
    try:
        model = fingerprint_model(Path(path))
    except (OSError, ValueError):
        model = {"config": "unreadable"}
    return Start(
        path,
        model,
        server.shaping_settings(settings, has_pinned_blocks=bool(record.get("pinned"))),
        server.variables(os.environ),
        device.cards(root),
        device.cpu_features(root),
    )


def find_differences(
    server: StoredProfile, record: Mapping[str, Any], start: Start
) -> list[StartDifference]:
    """Lists how `start` differs from the seal's `record`."""
    settings = _merge_settings(server, record["arguments"], record.get("options"))
    differences = list(_compare_models(record["model"], model_path(settings), start))
    shaping = server.shaping_settings(settings, has_pinned_blocks=bool(record.get("pinned")))
    for subject, sealed, current in (
        ("arguments", shaping, start.settings),
        ("variables", record["variables"], start.variables),
    ):
        changes = _list_changes(sealed, current)
        if changes:
            differences.append(StartDifference(f"other {subject}: {'; '.join(changes)}"))
    return [*differences, *_compare_devices(record["device"], start)]


def _merge_settings(
    server: StoredProfile, arguments: Sequence[str], from_file: Mapping[str, Sequence[str]] | None
) -> Mapping[str, Sequence[str]]:
    """Returns the settings of `arguments` over those of their config file, by default as it is."""
    if from_file is None:
        from_file = server.config_file_settings(server.parse(arguments))
    return {**from_file, **ServerCommand.of_arguments(server.syntax, arguments).settings}


def _compare_models(
    sealed: Mapping[str, Any], path: str, start: Start
) -> Iterator[StartDifference]:
    name = sealed["name"]
    configs = [key for key in ("config", "other_config") if key in sealed]
    if any(start.model.get(key) != sealed[key] for key in configs):
        yield StartDifference(f"another model: {name}")
    # A seal goes without the headers only where its server does not read them.
    elif sealed.get("quantization") not in (None, "", start.model["quantization"]):
        yield StartDifference(f"another model: {name}, whose weights have other tensors or dtypes")
    elif sealed["weights"] not in (None, start.model["weights"]):
        advice = "The configuration is the same, so the kernels should fit."
        yield StartDifference(f"another model: {name}", advice, shapes_graphs=False)
    if start.model_path != path:  # vLLM hashes the path as it is written.
        advice = f"To serve with no compiles, mount the model at {path}, and name it so."
        yield StartDifference(f"another model path: {path}, not {start.model_path}", advice)


def _compare_devices(sealed: Mapping[str, Any], start: Start) -> Iterator[StartDifference]:
    if sealed["cards"] and not (start.cards and {*start.cards} <= {*sealed["cards"]}):
        here = ", ".join(start.cards) or "no card"
        yield StartDifference(
            f"another device: {', '.join(sealed['cards'])}, and this host has {here}"
        )
    if sealed["cpu_features"] and sealed["cpu_features"] != start.cpu_features:
        lacking = " ".join(sorted({*sealed["cpu_features"]} - {*start.cpu_features}))
        how = "has more features"
        if lacking:
            how = f"lacks {lacking}, so the sealed kernels are left out"
        yield StartDifference(f"another device: {sealed['cpu']}, and this CPU {how}")


def _list_changes(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [
        f"{name} was {before.get(name, 'not set')} and is {now.get(name, 'not set')}"
        for name in sorted({*before, *now})
        if before.get(name) != now.get(name)
    ]
