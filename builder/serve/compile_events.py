"""What the guard and the simulated card log while a server runs, as the host reads it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pydantic import BaseModel, ConfigDict, Field


class Event(BaseModel):
    """One line of the compile log. Each kind sets only some of the fields."""

    model_config = ConfigDict(frozen=True, extra="allow", serialize_by_alias=True, defer_build=True)

    kind: str = Field(alias="event")
    name: str = ""
    """Of a `kernel` that a hook saw compiled."""
    command: str = ""
    """Of a compiler `program` that was started."""
    what: str = ""
    """The subject of a note, such as an `unmodelled` call."""
    values: tuple[int, ...] = ()
    """The `constants` that were compiled into a Triton kernel."""
    arguments: tuple[str, ...] = ()
    variables: dict[str, str] = Field(default_factory=dict)
    """Both as the `server` itself was given them, after any start script."""
    options: dict[str, list[str]] | None = None
    """The settings in the `server`'s config file."""


def compiled_kernels(events: Sequence[Event]) -> list[str]:
    """Return the names of the kernels that `events` show to have been compiled."""
    kernels = [event.name for event in events if event.kind == "kernel"]
    # A hook's kernel is built by programs too, and would be counted twice.
    return kernels or [f"`{event.command}`" for event in events if event.kind == "program"]


def subjects(events: Iterable[Event], kind: str) -> list[str]:
    """Return the distinct subjects of the notes of one kind, sorted."""
    return sorted({event.what for event in events if event.kind == kind})
