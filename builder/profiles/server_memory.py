"""The part of a server's profile that says how its log reports the card's memory."""

from __future__ import annotations

import re

from pydantic import Field, field_validator

from builder.formats.document import Section, suggest
from builder.formats.values import Line, Pattern, Variable

FIGURES = (
    *("weights", "activations", "graphs", "kv_cache", "keys", "values"),
    *("free_at_start", "budget", "taken", "request"),
    *("tokens", "length", "concurrency", "longest", "release"),
)
"""The names that a pattern's groups may have. docs/fit.md says what each means."""


class GraphEstimate(Section):
    """What a server's CUDA graphs take of a card, for a start that captures none."""

    mib: int = Field(ge=0)
    """The part that every model takes."""
    mib_per_layer: int = Field(ge=0)
    """The part for each layer on the card."""
    in_budget_since: Line | None = None
    """The first release that takes the graphs' memory from the KV cache."""
    off_flag: Line | None = None
    """The flag with which the server captures no graphs."""


class MemoryLog(Section):
    """How `builder fit` gets a server's memory figures from its log."""

    figures: tuple[Pattern, ...]
    """Patterns whose named groups are figures. A later pattern overrides an earlier one."""
    complete: Pattern
    """Matches the line after which no figure is missing but that of the CUDA graphs."""
    ready: Pattern
    """Matches a line that follows every figure."""
    out_of_memory: tuple[Pattern, ...]
    """Patterns of the errors for too little card memory. What one matches is shown to the user."""
    variables: dict[Variable, Line] = Field(default_factory=dict)
    """Variables by which the server logs every figure, and starts sooner."""
    without_compiling: tuple[Line, ...] = ()
    """Arguments by which it starts without compiling or capturing, and gives the same figures."""
    graphs: GraphEstimate | None = None
    """The estimate for the CUDA graphs that those arguments leave out."""
    length_flag: Line
    """The flag that limits the context."""
    tensor_flag: Line
    """The flag that splits each layer among cards."""
    pipeline_flag: Line
    """The flag that divides the layers among cards."""

    @field_validator("figures")
    @classmethod
    def _name_figures(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            for name in re.compile(pattern).groupindex:
                if name not in FIGURES:
                    raise ValueError(f"unknown figure `{name}`\n{suggest(name, FIGURES)}")
        return patterns
