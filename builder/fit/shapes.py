"""The sizes in a model's config that limit its context, and how it can be split among cards."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from builder.model.config import ModelConfig

_VOCABULARY_PADDING = 64


@dataclass(frozen=True)
class Shapes:
    """The sizes of a language model. None is one that its config does not give."""

    layers: int | None = None
    context: int | None = None
    heads: int | None = None
    kv_heads: int | None = None
    """1 for latent attention, whose cache every card holds whole."""
    split_sizes: tuple[int, ...] = ()
    """The other dimensions that tensor parallelism divides."""

    @classmethod
    def of(cls, config: ModelConfig) -> Shapes:
        """Read the sizes from the part of `config` that describes the language model."""
        values = config.language_values
        heads = _find_size(values, "num_attention_heads", "n_head")
        kv_heads = _find_size(values, "num_key_value_heads", "multi_query_group_num") or heads
        if _find_size(values, "kv_lora_rank"):
            kv_heads = 1
        sizes = [_find_size(values, key) for key in ("intermediate_size", "moe_intermediate_size")]
        vocabulary = _find_size(values, "vocab_size")
        if vocabulary:
            sizes.append(math.ceil(vocabulary / _VOCABULARY_PADDING) * _VOCABULARY_PADDING)
        context = _find_size(values, "max_position_embeddings", "n_positions", "seq_length")
        return cls(config.layers, context, heads, kv_heads, tuple(filter(None, sizes)))

    def splits_among(self, cards: int) -> bool:
        """Return whether each layer can be split among that many cards."""
        if not (self.heads and self.kv_heads):
            return cards.bit_count() == 1
        if self.kv_heads % cards and cards % self.kv_heads:
            return False
        return all(size % cards == 0 for size in (self.heads, *self.split_sizes))

    def kv_shards(self, cards: int) -> int:
        """Return into how many parts the KV cache is split. Further cards hold copies."""
        return min(cards, self.kv_heads or cards)


def _find_size(values: dict[str, Any], *keys: str) -> int | None:
    sizes = (values.get(key) for key in keys)
    return next((size for size in sizes if type(size) is int and size > 0), None)
