"""Turns a server's memory figures into the answer for a card, and estimates what would fit."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from builder.agent.guard.command import ServerCommand
from builder.fit.result import CardFit, MemoryParts, Suggestion
from builder.fit.shapes import Shapes
from builder.model.vllm.releases import PackageRelease
from builder.profiles.card import Card
from builder.profiles.server import Server
from builder.profiles.server_memory import MemoryLog
from builder.serve.memory_log import MemoryFigures
from builder.serve.simulation import MAX_CARDS

_MIB_PER_GIB = 1024
_CONTEXT_STEP = 256
"""A context is rounded down to a multiple of this, since a server holds a KV block back."""
_FROM_KV_CACHE = ("kv_cache", "kv_cache_tokens", "longest_context", "concurrent_requests")


@dataclass(frozen=True)
class Assessor:
    """Judges the figures of one model with one set of server arguments."""

    server: Server
    memory: MemoryLog
    command: ServerCommand
    shapes: Shapes
    compiles: bool
    """Whether the figures come from a start that captured its CUDA graphs."""

    def assess(self, card: Card, figures: MemoryFigures) -> CardFit:
        """Return the answer for `card`, on which the server logged `figures`."""
        figures, estimated = self._add_graphs(self._add_length(figures))
        if figures.shortage:
            return self._refuse(card, figures, estimated)
        fit = replace(
            self._describe(card, figures, estimated),
            fits=True,
            kv_cache_tokens=figures.tokens,
            concurrent_requests=figures.concurrency and round(figures.concurrency, 2),
        )
        if figures.tokens is None or figures.length is None:
            return fit
        if "kv_cache" in estimated and (figures.concurrency or 0) < 1:
            return self._refuse(card, replace(figures, longest=figures.tokens), estimated)
        longest = min(_round_context(figures.tokens), self.shapes.context or figures.length)
        if (
            figures.concurrency or 0
        ) >= 1:  # SGLang also starts with less, and cuts requests short.
            longest = max(longest, figures.length)
        return replace(fit, longest_context=longest)

    def assess_oversized(self, card: Card, large: Card, figures: MemoryFigures) -> CardFit:
        """Return the answer for a `card` that is too small, from `figures` on a `large` one."""
        extra = (large.memory_mib - card.memory_mib) / _MIB_PER_GIB
        shrunk = replace(
            figures,
            free_at_start=figures.free_at_start and figures.free_at_start - extra,
            budget=figures.budget and figures.budget * card.memory_mib / large.memory_mib,
            kv_cache=None,
            tokens=None,
            concurrency=None,
        )
        return self._refuse(card, *self._add_graphs(shrunk))

    def _describe(self, card: Card, figures: MemoryFigures, estimated: tuple[str, ...]) -> CardFit:
        total, other = card.memory_mib / _MIB_PER_GIB, None
        if figures.free_at_start is not None:
            other = total - figures.free_at_start + _other_in_budget(figures)
        memory = MemoryParts(
            total, figures.weights, figures.activations, other, figures.graphs, figures.kv_cache
        )
        source = card.overheads.measured_on if card.overheads else None
        return CardFit(
            card=card.name,
            title=card.title,
            count=self.server.card_count(self.command),
            fits=False,
            memory=memory,
            max_model_len=figures.length,
            estimated=estimated,
            overheads_from=None if source == card.title else source,
        )

    def _refuse(self, card: Card, figures: MemoryFigures, estimated: tuple[str, ...]) -> CardFit:
        """Return the answer that the model does not fit, with the KV cache that it would need."""
        longest = _round_context(figures.longest or 0) or None
        return replace(
            self._describe(card, replace(figures, kv_cache=figures.request), estimated),
            longest_context=longest,
            suggestions=tuple(self._suggest(card, figures, longest)),
        )

    def _add_length(self, figures: MemoryFigures) -> MemoryFigures:
        """Add the model's own context, for a server that has not logged one."""
        length = self.shapes.context
        if figures.length or not (length and figures.tokens):
            return figures
        return replace(figures, length=length, concurrency=figures.tokens / length)

    def _add_graphs(self, figures: MemoryFigures) -> tuple[MemoryFigures, tuple[str, ...]]:
        """Add an estimate for graphs that were not captured, and name the figures that it moves."""
        estimate = self.memory.graphs
        if estimate is None or figures.graphs is not None:
            return figures, ()
        if estimate.off_flag in self.command.settings:
            return replace(figures, graphs=0.0), ()
        layers = (self.shapes.layers or 0) / self._read_count(self.memory.pipeline_flag)
        graphs = (estimate.mib + estimate.mib_per_layer * layers) / _MIB_PER_GIB
        figures = replace(figures, graphs=graphs)
        room = figures.kv_cache
        if self.compiles or not (room and room > 0 and self._counts_graphs(figures)):
            return figures, ("cuda_graphs",)
        share = max(0.0, 1 - graphs / room)
        figures = replace(
            figures,
            kv_cache=room * share,
            tokens=figures.tokens and int(figures.tokens * share),
            concurrency=figures.concurrency and figures.concurrency * share,
            longest=figures.longest and int(figures.longest * share),
        )
        return figures, ("cuda_graphs", *_FROM_KV_CACHE)

    def _counts_graphs(self, figures: MemoryFigures) -> bool:
        """Return whether the server takes the graphs' memory from its KV cache."""
        estimate, blocks = self.memory.graphs, self.server.kv_blocks
        if blocks and not {blocks.flag, *blocks.also_fixed_by}.isdisjoint(self.command.settings):
            return False
        since = estimate.in_budget_since if estimate else None
        return since is not None and not PackageRelease(figures.release or "").is_before(since)

    def _suggest(
        self, card: Card, figures: MemoryFigures, longest: int | None
    ) -> Iterator[Suggestion]:
        """Yield the longest context that would fit, and the fewest cards for the given context."""
        if longest:
            yield Suggestion(self.memory.length_flag, longest)
        if figures.weights is None:
            return
        current, blocks = self._read_count(self.memory.tensor_flag), self.server.kv_blocks
        free = figures.free_at_start or math.inf
        need = self._estimate_need(card, figures, current, current)
        if blocks and need <= free < self._budget(card, figures):  # Only its share is too large.
            percent = math.floor(100 * free * _MIB_PER_GIB / card.memory_mib)
            yield Suggestion(blocks.share_flag, percent / 100)
            return
        for count in filter(self.shapes.splits_among, range(current + 1, MAX_CARDS + 1)):
            if self._estimate_need(card, figures, current, count) <= self._budget(card, figures):
                yield Suggestion(self.memory.tensor_flag, count)
                return

    def _estimate_need(self, card: Card, figures: MemoryFigures, current: int, count: int) -> float:
        """Return the GiB of each card's budget that one request needs with `count` cards."""
        need = (figures.weights or 0) * current / count
        need += (figures.activations or 0) + _other_in_budget(figures)
        kv_share = self.shapes.kv_shards(current) / self.shapes.kv_shards(count)
        need += (figures.request or 0) * kv_share
        if current == 1 < count and card.overheads:
            mib = card.overheads.communicator_mib + card.overheads.collectives_mib
            need += mib / _MIB_PER_GIB
        if self._counts_graphs(figures):
            need += figures.graphs or 0
        return need

    def _budget(self, card: Card, figures: MemoryFigures) -> float:
        """Return the GiB of a card that the server allows itself."""
        total, blocks = card.memory_mib / _MIB_PER_GIB, self.server.kv_blocks
        if figures.budget:
            return figures.budget
        if blocks is None:
            return total
        return total * float(self.command.value(blocks.share_flag) or blocks.default_share)

    def _read_count(self, flag: str) -> int:
        value = self.command.value(flag) or ""
        return max(1, int(value)) if value.isdecimal() else 1


def _other_in_budget(figures: MemoryFigures) -> float:
    """Return what the server's profile run took besides the weights and activations."""
    if figures.taken is None:
        return 0
    return max(0, figures.taken - (figures.weights or 0) - (figures.activations or 0))


def _round_context(tokens: int) -> int:
    return max(0, tokens - 1) // _CONTEXT_STEP * _CONTEXT_STEP
