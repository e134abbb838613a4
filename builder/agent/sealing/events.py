"""What the guard and the simulated card log while a server runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields

from builder.agent.protocol import AgentError, Json


@dataclass(frozen=True)
class Event:
    """One line of the compile log. Each kind sets only some of the fields."""

    kind: str
    name: str = ""
    """Of a `kernel` that a hook saw compiled."""
    command: str = ""
    """Of a compiler `program` that was started."""
    what: str = ""
    """The subject of a note, such as an `unmodelled` call."""
    values: Sequence[int] = ()
    """The `constants` that were compiled into a Triton kernel."""
    arguments: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    """Both as the `server` itself was given them, after any start script."""
    options: Mapping[str, Sequence[str]] | None = None
    """The settings in the `server`'s config file."""
    hook: str = ""
    library: str = ""
    required: bool = False
    attached: bool = False
    """Whether that `hook` found its function in that release of the library."""

    @classmethod
    def from_json(cls, line: Json) -> Event:
        """Read a line of the log, which may come from the guard of another release."""
        known = {each.name for each in fields(cls)} - {"kind"}
        return cls(line["event"], **{key: value for key, value in line.items() if key in known})


def compiled_kernels(events: Sequence[Event]) -> list[str]:
    """Return the names of the kernels that `events` show to have been compiled."""
    kernels = [event.name for event in events if event.kind == "kernel"]
    # A hook's kernel is built by programs too, and would be counted twice.
    return kernels or [f"`{event.command}`" for event in events if event.kind == "program"]


def subjects(events: Iterable[Event], kind: str) -> list[str]:
    """Return the distinct subjects of the notes of one kind, sorted."""
    return sorted({event.what for event in events if event.kind == kind})


def find_missing_hooks(events: Iterable[Event]) -> list[AgentError]:
    """Return an error for each hook that a proof depends on, and that did not attach."""
    missing = {
        (event.hook, event.library)
        for event in events
        if event.kind == "hook" and event.required and not event.attached
    }
    return [
        AgentError(
            "jit-hook-missing",
            f"{library} does not have this function, so the JIT guard cannot hook it and a "
            "proof could miss a compile",
            "Update builder, or pin a release of that package that this builder supports.",
            hook,
        )
        for hook, library in sorted(missing)
    ]
