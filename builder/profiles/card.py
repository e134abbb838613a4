"""What a card answers when CUDA asks about it, and so what its simulation answers."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, field_validator

from builder.errors import InputError
from builder.formats.document import Section, suggest
from builder.formats.values import Line
from builder.locations import SearchPath
from builder.profiles.card_attributes import ATTRIBUTES, REQUIRED_ATTRIBUTES
from builder.profiles.loading import Profile

_MAY_BE_ZERO = ("compute_capability_minor", "reserved_shared_memory_per_block")
_MEASURED_CARD = "h100-sxm5-80gb"


class Overheads(Section):
    """What the driver and its libraries take of a card's memory, outside torch."""

    measured_on: Line
    """The title of the card on which these were measured."""
    context_mib: int = Field(ge=0, lt=1 << 14)
    """For the CUDA context of a process."""
    first_pass_mib: int = Field(ge=0, lt=1 << 14)
    """For cuBLAS, and the kernels that a model's first pass loads."""
    nccl_mib: int = Field(ge=0, lt=1 << 14)
    """For NCCL itself, with the first communicator."""
    communicator_mib: int = Field(ge=0, lt=1 << 14)
    """For each NCCL communicator."""
    collectives_mib: int = Field(ge=0, lt=1 << 14)
    """For the buffers of collectives, with the first that carries data."""
    graph_kib: int = Field(ge=0, lt=1 << 20)
    """For each CUDA graph, besides the tensors that torch keeps for it."""

    @property
    def sizes(self) -> tuple[int, ...]:
        """The sizes in bytes, in the order of `enum overhead` in the simulation's library."""
        once = (self.context_mib, self.first_pass_mib, self.nccl_mib)
        mebibytes = (*once, self.communicator_mib, self.collectives_mib)
        return (*(size << 20 for size in mebibytes), self.graph_kib << 10)


class Card(Profile):
    folder = "cards"

    title: Line
    """The card's name, exactly as the driver gives it. The keys of compiled graphs hold it."""
    memory_mib: int = Field(ge=1024, lt=1 << 24)
    """The card's memory as CUDA reports it, which is a little less than nvidia-smi shows."""
    like: Line | None = None
    """The name of another card, from which this one takes each attribute that it does not give."""
    attributes: dict[str, Annotated[int, Field(ge=0, lt=1 << 31)]] = Field(default_factory=dict)
    """The driver's answers, by their names in lower case without `CU_DEVICE_ATTRIBUTE_`."""
    overheads: Overheads | None = None
    """The memory outside torch. Unset, it is that of the card that this is like, or the H100's."""

    @field_validator("attributes")
    @classmethod
    def _are_known(cls, attributes: dict[str, int]) -> dict[str, int]:
        for name, value in attributes.items():
            if name not in ATTRIBUTES:
                raise ValueError(f"unknown attribute `{name}`\n{suggest(name, ATTRIBUTES)}")
            if name in REQUIRED_ATTRIBUTES and name not in _MAY_BE_ZERO and not value:
                raise ValueError(f"`{name}` is 0\nWrite what the card reports.")
        return attributes

    @property
    def architecture(self) -> str:
        major, minor = (self.attributes[f"compute_capability_{p}"] for p in ("major", "minor"))
        return f"sm_{major}{minor}"


def load_card(name_or_file: str, search: SearchPath, where: str = "--simulate") -> Card:
    """A card of `recipes/cards/`, or a file that `detect --save-card` wrote."""
    path = Path(name_or_file)
    is_file = name_or_file not in Card.files(search) and (
        path.is_file() or path.suffix in (".yaml", ".yml") or "/" in name_or_file
    )
    card = Card.read(path) if is_file else Card.named(name_or_file, search, where)
    attributes, like, seen = card.attributes, card.like, set()
    overheads = card.overheads
    while like and like not in seen:
        seen.add(like)
        other = Card.named(like, search, name_or_file)
        attributes, like = other.attributes | attributes, other.like
        overheads = overheads or other.overheads
    if missing := [name for name in REQUIRED_ATTRIBUTES if name not in attributes]:
        remedy = "Add them, or `like: CARD`, or capture the card with `builder detect --save-card`."
        raise InputError(f"lacks the attributes {', '.join(missing)}", remedy, where=name_or_file)
    overheads = overheads or Card.named(_MEASURED_CARD, search, where).overheads
    return card.model_copy(update={"attributes": attributes, "overheads": overheads})


def card_for(named: str | None, architectures: Sequence[str], search: SearchPath) -> Card | None:
    """The card that a recipe names, or else the first that has one of its architectures."""
    if named:
        return load_card(named, search, "accelerator.card")
    cards = (load_card(name, search) for name in Card.files(search))
    return next(
        (c for c in cards if c.architecture in {a.rstrip("af") for a in architectures}), None
    )
