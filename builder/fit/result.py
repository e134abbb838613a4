"""What `builder fit` found for each card."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from builder.faults.report import Outcome, Report


@dataclass(frozen=True)
class MemoryParts:
    """How the memory of the fullest card is used, in GiB. None is a part that was not logged."""

    total: float
    weights: float | None
    activations: float | None
    other: float | None
    """Mostly outside torch: the CUDA context, cuBLAS, NCCL and loaded kernels."""
    cuda_graphs: float | None
    kv_cache: float | None

    @property
    def free(self) -> float:
        """What no part takes. It is negative if the parts need more than the card has."""
        parts = (self.weights, self.activations, self.other, self.cuda_graphs, self.kv_cache)
        return self.total - sum(part or 0 for part in parts)


@dataclass(frozen=True)
class Suggestion:
    """A flag with which the model should fit. It is computed, and was not tried."""

    flag: str
    value: int | float


@dataclass(frozen=True)
class CardFit:
    """The answer for one kind of card."""

    card: str
    title: str
    count: int
    fits: bool
    memory: MemoryParts
    kv_cache_tokens: int | None = None
    longest_context: int | None = None
    max_model_len: int | None = None
    concurrent_requests: float | None = None
    """How many requests of `max_model_len` tokens the KV cache holds."""
    estimated: tuple[str, ...] = ()
    """The names of the figures that rest on an estimate of the CUDA graphs."""
    overheads_from: str | None = None
    """The card on which the memory outside torch was measured, if that is another."""
    suggestions: tuple[Suggestion, ...] = ()

    def as_json(self) -> dict[str, object]:
        """Return the card's entry in the command's JSON."""
        document = asdict(self)
        sizes = {**document.pop("memory"), "free": self.memory.free}
        document["memory_gib"] = {name: size and round(size, 2) for name, size in sizes.items()}
        document["suggestions"] = [{**asdict(each), "tried": False} for each in self.suggestions]
        return document


@dataclass(frozen=True, kw_only=True)
class FitResult(Outcome):
    """The answers for all cards, in the order in which they were named."""

    image: str
    cards: tuple[CardFit, ...]

    def as_report(self) -> Report:
        """Return the result as the command prints it. The top level holds for every card."""
        tokens = [card.kv_cache_tokens for card in self.cards]
        fields = {
            "image": self.image,
            "fits": all(card.fits for card in self.cards),
            "kv_cache_tokens": None if None in tokens else min(filter(None, tokens), default=0),
            "cards": [card.as_json() for card in self.cards],
        }
        return Report(self.checks, self.other_findings, fields)
