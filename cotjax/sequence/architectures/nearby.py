"""A long chain under coupled positions, in work that is linear in its length.

Attention falls so steeply that a far token's weight is exactly 0 in float32. So each token reads
only a window of the tokens nearest to it in id: the narrowest for which a bound on the scores
shows that all outside it have no weight. The widest is the whole cache, so any weights and any
ids get the attention that `Transformer` gives them, but for the order of its sums.

Shapes: B sequences, T new tokens, S tokens in all, H heads, D per head, N tokens in a window.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from cotjax.sequence.architectures.parts import norm
from cotjax.sequence.architectures.transformer import (
    Transformer,
    after_attention,
    attend,
    steep_slopes,
)
from cotjax.sequence.model import SequenceModel
from cotjax.step.model import Params
from cotjax.tasks.cells import lookup

_NARROWEST, _WIDENING = 256, 4
_VANISHES = 128  # a weight whose logarithm is this far under the largest is 0, from 104 on
_ROUNDING = 1.05  # more than a score can gain from it, even in bfloat16


class _Layer(NamedTuple):
    """Keys and values [B, H, S, D], and the length of each head's longest key so far, [B, H]."""

    keys: Array
    values: Array
    longest: Array


class _Memory(NamedTuple):
    layers: list[_Layer]
    present: Array
    filled: Array


class NearbyReader:
    """A transformer's `extend`, for sequences whose ids [B or 1, S] are all known in advance."""

    def __init__(self, model: Transformer, ids: Array) -> None:
        self._model, self._ids = model, ids
        self._order = jnp.argsort(ids, axis=1).astype(jnp.int32)
        self._ranks = jnp.argsort(self._order, axis=1).astype(jnp.int32)
        self._blocks = ids // model.stride
        self._sorted = jnp.sort(self._blocks, axis=1)

    def extend(
        self,
        params: Params,
        state: _Memory | None,
        tokens: Array,
        ids: Array,
        present: Array | None = None,
    ) -> tuple[_Memory, Array]:
        """As `SequenceModel.extend`. The first state has room for all S tokens."""
        model, new, layers = self._model, tokens.shape[1], []
        x = model.embedded(params, tokens, ids)
        state = state or self._empty(x, present)
        places = state.filled + jnp.arange(new, dtype=jnp.int32)
        for block, held in zip(params["blocks"], state.layers, strict=True):
            q, k, v = jnp.unstack(model.by_head(norm(x) @ block["qkv"]), axis=2)
            layers.append(_written(held, k, v, state.filled))
            if len(layers) == model.layers:  # of the last block, only the last token is needed
                x, q, places = x[:, -1:], q[:, -1:], places[-1:]
            one = functools.partial(self._attend, layers[-1], state.present)
            attended = lax.map(lambda each, one=one: one(*each), (q.swapaxes(0, 1), places))
            x = after_attention(block, x, attended.swapaxes(0, 1).reshape(x.shape))
        return _Memory(layers, state.present, state.filled + new), model.logits(params, x[:, -1])

    def _empty(self, x: Array, present: Array | None) -> _Memory:
        (count, new, _), size, heads = x.shape, self._ids.shape[1], self._model.heads
        room = jnp.zeros((count, heads, size, self._model.width // heads), x.dtype)
        layer = _Layer(room, room, jnp.zeros((count, heads), jnp.float32))
        present = jnp.ones((count, new), bool) if present is None else present
        present = jnp.pad(present, ((0, 0), (0, size - new)), constant_values=True)
        return _Memory([layer] * self._model.layers, present, jnp.int32(0))

    def _attend(self, held: _Layer, present: Array, query: Array, place: Array) -> Array:
        """What the queries [B, H, D] of the tokens at one place gather."""
        model, size, slopes = self._model, self._ids.shape[1], steep_slopes(self._model.heads)
        block, rank = (lax.dynamic_index_in_dim(x, place, 1) for x in (self._blocks, self._ranks))

        def first(width: int) -> Array:
            return jnp.clip(rank - width // 2, 0, size - width)

        def gap(width: int) -> Array:
            """The least distance to a token outside the window, [B or 1, 1]."""
            beside = first(width) + jnp.array([-1, width])
            distance = abs(_rows(self._sorted, beside) - block)
            exists = (beside >= 0) & (beside < size)
            return jnp.where(exists, distance, jnp.inf).min(axis=1, keepdims=True)

        def gather(width: int) -> Array:
            keys, values, blocks, is_real = held.keys, held.values, self._blocks, present
            near = jnp.arange(size)[None]
            if width < size:
                near = _rows(self._order, first(width) + jnp.arange(width))
                keys, values = (jax.vmap(_rows, (1, None), 1)(x, near) for x in (keys, values))
                blocks, is_real = _rows(blocks, near), _rows(is_real, near)
            is_seen = (is_real & (near < place)) | (near == place)
            penalty = abs(blocks - block)[:, None] * slopes[:, None]
            bias = jnp.where(is_seen[:, None], -penalty, -jnp.inf)[:, :, None]
            q, k, v = (lax.collapse(each, 0, 2) for each in (query[:, :, None], keys, values))
            return attend(q, k.swapaxes(1, 2), v, bias, (len(query), model.heads), model.sink)[0][
                :, :, 0
            ]

        # No score is further than `most` from 0, and a token sees itself with no penalty.
        most = _ROUNDING * _length(query) * held.longest / math.sqrt(query.shape[-1])
        widths = _widths(size)
        enough = [(gap(width) * slopes > 2 * most + _VANISHES).all() for width in widths]
        branches = [functools.partial(gather, width) for width in (*widths, size)]
        return lax.switch(jnp.array([*enough, True]).argmax(), branches)


def nearby_reader(model: SequenceModel, ids: Array) -> NearbyReader | None:
    """None unless it can stand in for the model, and gains. A subclass may attend in other ways."""
    if type(model) is Transformer and model.positions == "coupled" and _widths(ids.shape[1]):
        return NearbyReader(model, ids)
    return None


def _widths(tokens: int) -> list[int]:
    """The windows that would save enough to pay for gathering them."""
    widths = (_NARROWEST * _WIDENING**power for power in range(tokens.bit_length()))
    return [width for width in widths if _WIDENING * width <= tokens]


def _written(held: _Layer, keys: Array, values: Array, start: Array) -> _Layer:
    # A weight of 0 does not hide a value that is not finite.
    lengths = jnp.where(jnp.isfinite(values).all(axis=-1), _length(keys), jnp.inf)
    return _Layer(
        lax.dynamic_update_slice_in_dim(held.keys, keys.swapaxes(1, 2), start, axis=2),
        lax.dynamic_update_slice_in_dim(held.values, values.swapaxes(1, 2), start, axis=2),
        jnp.maximum(held.longest, lengths.max(axis=1)),
    )


def _length(x: Array) -> Array:
    return jnp.linalg.norm(lax.stop_gradient(x).astype(jnp.float32), axis=-1)


def _rows(table: Array, places: Array) -> Array:
    """Each row's entries at its places [B or 1, N]."""
    return jax.vmap(lookup)(table, jnp.broadcast_to(places, (len(table), places.shape[1])))
