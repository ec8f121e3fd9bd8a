"""Coupled positions for the mode `tree`: a token attends only within its own pair."""

from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from cotjax.sequence.architectures.transformer import Transformer
from cotjax.sequence.layouts import Layout
from cotjax.sequence.settings import DecoderSettings
from cotjax.step.model import Params


@dataclass(frozen=True, kw_only=True)
class PairedTransformer(Transformer):
    """Tokens 2i and 2i + 1 share a block of ids. Its work is linear in the length."""

    positions: str = "coupled"
    stride: int = 2

    @classmethod
    def for_layout(cls, layout: Layout, settings: DecoderSettings, **options: Any) -> Self:
        return cls(vocabulary=layout.vocabulary, **settings.model_sizes())

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"paired": True}

    def apply(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        count, length = tokens.shape
        pairs = jnp.pad(tokens, ((0, 0), (0, length % 2))).reshape(-1, 2)
        return super().apply(params, pairs).reshape(count, -1, self.vocabulary)[:, :length]

    def last_logits(self, params: Params, tokens: Array, count: int) -> Array:
        first = tokens.shape[1] - count
        return self.apply(params, tokens[:, first - first % 2 :])[:, -count:]

    def bias(
        self, new_ids: Array, ids: Array, start: Array | int = 0, present: Array | None = None
    ) -> Array:
        is_partner = new_ids[:, None, :, None] // 2 == ids[:, None, None, :] // 2
        return jnp.where(is_partner, super().bias(new_ids, ids, start, present), -jnp.inf)
