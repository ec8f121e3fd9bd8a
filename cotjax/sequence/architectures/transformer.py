"""A causal decoder. Shapes: B sequences, T new tokens, S tokens seen, H heads, D per head."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.choices import POSITIONS
from cotjax.errors import InputError, listing, whole_number
from cotjax.sequence.architectures.columns import MOST_TOKENS, logits_by_columns
from cotjax.sequence.architectures.parts import (
    Sized,
    head_width,
    matrix,
    norm,
    rotate,
    suits_columns,
)
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import State, at_places
from cotjax.sequence.modes import Mode
from cotjax.sequence.prompts import require_known_ids
from cotjax.sequence.settings import DecoderSettings
from cotjax.step.model import Params
from cotjax.tasks.cells import lookup

# For each layer, keys [B * H, D, S] and values [B * H, S, D]. With an axis of its own, a batch of
# one would make XLA copy the cache at every token.
Cache: TypeAlias = list[tuple[Array, Array]]


class _Memory(NamedTuple):
    """The cache, the id of each token in it, which of those are real, and how full it is."""

    cache: Cache
    ids: Array
    present: Array | None
    filled: Array


class BlockOutput(NamedTuple):
    """What one block computed. Its attention [B, H, T, S] is `weights / total`."""

    hidden: Array
    held: tuple[Array, Array]
    weights: Array
    total: Array


@dataclass(frozen=True, kw_only=True)
class Transformer(Sized):
    """Pre-norm blocks of attention and a GELU MLP, as `init` and `apply` over a plain pytree.

    Attributes:
        positions: how a token's position id is used. "absolute" adds a learned vector, "rope"
            rotates queries and keys, and "alibi" and "coupled" lower attention in proportion to
            the distance between ids; "coupled" does so steeply.
        max_positions: the size of the absolute table.
        stride: under "coupled", ids count in blocks of this many. Attention falls with the distance
            between blocks, and a learned vector tells a token's place within its block.
        sink: let attention also rest on nothing. With no mark before a word and no absolute
            positions, "a" and "a a" would otherwise look alike.

    Examples:
        >>> model = cotjax.Transformer(vocabulary=11, width=8, heads=2)
        >>> model.apply(model.init(jax.random.key(0)), jnp.array([[1, 2, 3]])).shape
        (1, 3, 11)
    """

    heads: int = 4
    positions: str = "rope"
    max_positions: int = 512
    stride: int = 1
    sink: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "max_positions", "stride":
            whole_number(name, getattr(self, name), least=1)
        if self.positions not in POSITIONS:
            raise InputError(f"positions must be one of {listing(POSITIONS)}")
        if head_width(self.width, self.heads) % 2 and self.positions == "rope":
            raise InputError(f"rope needs an even width a head, not {self.width // self.heads}")
        if self.stride > 1 and self.positions != "coupled":
            raise InputError("a stride goes with coupled positions")

    @classmethod
    def for_layout(cls, layout: Layout, settings: DecoderSettings, **options: Any) -> Self:
        options = {"positions": usual_positions(layout, settings)}
        if options["positions"] == "coupled" and not isinstance(layout.mode, Mode):
            options |= (
                {"stride": layout.stride or 1} if layout.can_couple else {"positions": "rope"}
            )
        return super().for_layout(layout, settings, sink=layout.mode == "tag", **options)

    def require_room(self, tokens: int) -> None:
        """Refuse a sequence that runs past the absolute table."""
        if self.positions == "absolute" and tokens > self.max_positions:
            raise InputError(
                f"a sequence of {tokens:,} tokens runs past the table of {self.max_positions:,} "
                "absolute positions; raise --max-positions, or choose other positions"
            )

    @property
    def position_limit(self) -> int | None:
        return self.max_positions if self.positions == "absolute" else None

    def hidden_matrices(self, params: Params) -> Params:
        named = jax.tree.map(lambda _: False, params)
        return named | {"blocks": jax.tree.map(lambda leaf: leaf.ndim == 2, params["blocks"])}

    def init(self, key: Array) -> Params:
        """Random parameters."""
        w, keys = self.width, iter(jax.random.split(key, 3 + 4 * self.layers))

        def block() -> Params:
            return {
                "qkv": matrix(next(keys), w, 3 * w),
                "mix": matrix(next(keys), w, w),
                "up": matrix(next(keys), w, 4 * w),
                "up_bias": jnp.zeros(4 * w, jnp.float32),
                "down": matrix(next(keys), 4 * w, w),
            }

        params = {
            "tokens": matrix(next(keys), self.vocabulary, w, 1),
            "blocks": [block() for _ in range(self.layers)],
            "readout": matrix(next(keys), w, self.vocabulary),
        }
        if self.positions == "absolute":
            params["positions"] = matrix(next(keys), self.max_positions, w, 1)
        if self.stride > 1:
            params["places"] = matrix(next(keys), self.stride, w, 1)
        return params

    def apply(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        """Next-token logits [B, T, vocabulary] for tokens [B, T], at position ids [T] or [B, T]."""
        self.require_room(tokens.shape[1])
        ids = jnp.arange(tokens.shape[1]) if ids is None else ids
        require_known_ids(self, ids)
        return self.logits(params, self.run(params, tokens, ids)[0])

    def training_logits(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        return self.labelled_logits(params, tokens, ids, None)

    def labelled_logits(
        self, params: Params, tokens: Array, ids: Array | None, places: Array | None
    ) -> Array:
        is_faster = suits_columns(len(tokens)) and tokens.shape[1] <= MOST_TOKENS
        if not is_faster or type(self) is not Transformer:  # a subclass may compute something else
            return at_places(self.apply(params, tokens, ids), places)
        self.require_room(tokens.shape[1])
        ids = jnp.arange(tokens.shape[1]) if ids is None else ids
        require_known_ids(self, ids)
        return logits_by_columns(self, params, tokens, ids, places)

    def extend(
        self, params: Params, state: State, tokens: Array, ids: Array, present: Array | None = None
    ) -> tuple[State, Array]:
        cache, filled = None, 0
        if state is not None:
            cache, held, present, filled = state
            ids = lax.dynamic_update_slice_in_dim(held, ids, filled, axis=1)
        hidden, cache = self.run(params, tokens, ids, cache, filled, present)
        memory = _Memory(cache, ids, present, jnp.int32(filled + tokens.shape[1]))
        return memory, self.logits(params, hidden[:, -1])

    def with_room(self, state: State, tokens: int) -> State:
        def grown(array: Array, axis: int, filling: int = 0) -> Array:
            widths = [(0, tokens * (each == axis)) for each in range(array.ndim)]
            return jnp.pad(array, widths, constant_values=filling)

        cache = [(grown(keys, 2), grown(values, 1)) for keys, values in state.cache]
        present = None if state.present is None else grown(state.present, 1, True)
        return _Memory(cache, grown(state.ids, 1), present, state.filled)

    def logits(self, params: Params, hidden: Array) -> Array:
        """Logits from what `run` returns."""
        return norm(hidden) @ params["readout"]

    def run(
        self,
        params: Params,
        tokens: Array,
        ids: Array,
        cache: Cache | None = None,
        start: Array | int = 0,
        present: Array | None = None,
    ) -> tuple[Array, Cache]:
        """The last hidden states of tokens that stand from `start` on, and all keys and values.

        Args:
            ids: the position ids of all S tokens, [S] or [B, S].
            cache: keys and values with room for S tokens, filled up to `start`.
            present: bool[B, S], false at padding, which no other token attends to.
        """
        ids = jnp.atleast_2d(ids)
        new_ids = lax.dynamic_slice_in_dim(ids, start, tokens.shape[1], axis=1)
        x, bias = self.embedded(params, tokens, new_ids), self.bias(new_ids, ids, start, present)
        outputs = self.through_blocks(params, x, new_ids, bias, cache, start)
        return outputs[-1].hidden, [output.held for output in outputs]

    def activations(self, params: Params, tokens: Array, ids: Array) -> tuple[Array, Array]:
        self.require_room(tokens.shape[1])
        ids = jnp.atleast_2d(ids)
        x, bias = self.embedded(params, tokens, ids), self.bias(ids, ids)
        return stacked_activations(self.through_blocks(params, x, ids, bias))

    def embedded(
        self, params: Params, tokens: Array, ids: Array, rows: Callable[..., Array] = lookup
    ) -> Array:
        """What the first block is given."""
        x = rows(params["tokens"], tokens)
        if self.positions == "absolute":
            x += rows(params["positions"], ids)
        if self.stride > 1:
            x += rows(params["places"], ids % self.stride)
        return x

    def through_blocks(
        self,
        params: Params,
        x: Array,
        new_ids: Array,
        bias: Array,
        cache: Cache | None = None,
        start: Array | int = 0,
    ) -> list[BlockOutput]:
        """`run`, from the hidden states [B, T, width] and the bias on."""
        count, outputs = len(x), []
        for layer, block in enumerate(params["blocks"]):
            q, k, v = self.by_head(norm(x) @ block["qkv"]).transpose(2, 0, 3, 1, 4)
            if self.positions == "rope":
                q, k = (rotate(each, new_ids[:, None, :, None]) for each in (q, k))
            q, k, v = (lax.collapse(each, 0, 2) for each in (q, k.swapaxes(2, 3), v))
            if cache is not None:
                k = lax.dynamic_update_slice_in_dim(cache[layer][0], k, start, axis=2)
                v = lax.dynamic_update_slice_in_dim(cache[layer][1], v, start, axis=1)
            attended, *attention = attend(q, k, v, bias, (count, self.heads), self.sink)
            x = after_attention(block, x, attended.swapaxes(1, 2).reshape(x.shape))
            outputs.append(BlockOutput(x, (k, v), *attention))
        return outputs

    def by_head(self, projected: Any) -> Any:
        """A product with "qkv" as queries, keys and values: [..., 3, H, D]."""
        return projected.reshape(*projected.shape[:-1], 3, self.heads, -1)

    def bias(
        self, new_ids: Array, ids: Array, start: Array | int = 0, present: Array | None = None
    ) -> Array:
        """What is added to attention scores, [B or 1, H or 1, T, S]; -inf hides the future."""
        keys, queries = jnp.arange(ids.shape[1]), start + jnp.arange(new_ids.shape[1])[:, None]
        seen = keys <= queries
        if present is not None:  # padding sees itself, or its softmax would be of nothing
            seen &= present[:, None, None, :] | (keys == queries)
        penalty: Array | float = 0.0
        if self.positions in ("alibi", "coupled"):
            ranks = np.arange(1, self.heads + 1, dtype=np.float32) / self.heads
            slopes = 2 ** (-8 * ranks) if self.positions == "alibi" else steep_slopes(self.heads)
            if self.stride > 1:
                new_ids, ids = new_ids // self.stride, ids // self.stride
            distance = jnp.abs(new_ids[:, None, :, None] - ids[:, None, None, :])
            penalty = distance * slopes[:, None, None]
        return jnp.where(seen, -penalty, -jnp.inf)


def usual_positions(layout: Layout, settings: DecoderSettings) -> str:
    """The user's choice, or else the hint wherever the task can offer it."""
    if isinstance(layout.mode, Mode):
        return settings.positions or ("coupled" if layout.mode.ids else "absolute")
    if layout.source.head_moves() is not None:
        return settings.positions or "rope"
    return settings.positions or ("coupled" if layout.source.has("places") else "absolute")


def stacked_activations(outputs: list[BlockOutput]) -> tuple[Array, Array]:
    """As `activations` returns them."""
    attention = [output.weights / output.total for output in outputs]
    return jnp.stack([output.hidden for output in outputs]), jnp.stack(attention)


def after_attention(block: Params, x: Array, attended: Array) -> Array:
    """The rest of a block."""
    x += attended @ block["mix"]
    return x + jax.nn.gelu(norm(x) @ block["up"] + block["up_bias"]) @ block["down"]


def steep_slopes(heads: int) -> np.ndarray:
    """Gentle slopes would let a long prompt drown the one token that a hint points at."""
    return 2 + 4 * np.arange(1, heads + 1, dtype=np.float32) / heads


def attend(
    q: Array, k: Array, v: Array, bias: Array, batch: tuple[int, int], sink: bool
) -> tuple[Array, Array, Array]:
    """What each query gathers, [B, H, T, D], with the weights and their total."""
    scores = (q / math.sqrt(q.shape[-1])) @ k
    scores = scores.reshape(*batch, *scores.shape[1:]) + bias
    top = lax.stop_gradient(scores.max(axis=-1, keepdims=True, initial=0 if sink else None))
    weights = jnp.exp(scores - top)
    total = weights.sum(axis=-1, keepdims=True)
    gathered = (lax.collapse(weights, 0, 2) @ v).reshape(*batch, *q.shape[1:])
    total = total + jnp.exp(-top) if sink else total
    return gathered / total, weights, total  # last, to divide fewer numbers
