"""Coupled positions for a machine with tapes: attention follows the machine's heads.

Each attention head is given one tape. It attends around the token that last wrote the cell under
that tape's head, or around the input's END if the cell is blank. Once the chain has ended, all
look along the answer's tape. Where they look follows from the tokens read so far, and nothing else.

Shapes: B sequences, T new tokens, S tokens seen, H heads, D per head, K tapes that are read.
"""

import functools
import math
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.errors import InputError
from cotjax.sequence.architectures.parts import embed, norm
from cotjax.sequence.architectures.transformer import Transformer, after_attention, steep_slopes
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import State
from cotjax.sequence.settings import DecoderSettings
from cotjax.sequence.spelling import END
from cotjax.step.model import Params
from cotjax.tasks.cells import lookup

_OFFSETS = np.arange(-1, 2)
_UNWRITTEN = -1


class Tracker(NamedTuple):
    """One sequence's tapes, with the position of a token in place of each symbol.

    Attributes:
        writers: [cells, tapes]. After a spare cell come the cells 0, -1, 1, -2, ...
        ends: how many END marks have been read. The first closes the input, the second the chain.
        blank: the position that stands for a blank cell.
    """

    writers: Array
    heads: Array
    ends: Array
    blank: Array


class _Memory(NamedTuple):
    cache: list[Array]  # for each layer, keys and values side by side: [B * H, S, 2 D]
    tracker: Tracker
    present: Array
    filled: Array


class _Output(NamedTuple):
    """One block's hidden states, and the places [B * H, T, 3] that it saw, with their shares."""

    hidden: Array
    window: Array
    shares: Array


@dataclass(frozen=True, kw_only=True)
class HeadFollower(Transformer):
    """A `Transformer` whose attention is confined to three tokens around each such place."""

    layout: Layout = field(repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layout.source.head_moves() is None:
            raise InputError(f"{self.layout.task.name} has no heads for attention to follow")
        if self.heads < (tapes := self._moves.shape[1] - 1):
            raise InputError(f"coupled positions need a head for each of the task's {tapes} tapes")

    @classmethod
    def for_layout(cls, layout: Layout, settings: DecoderSettings, **options: Any) -> Self:
        sizes: dict[str, Any] = settings.model_sizes() | {"positions": "coupled"}
        return cls(vocabulary=layout.vocabulary, layout=layout, **sizes)

    def settings(self) -> dict[str, Any]:
        sizes = {each.name: getattr(self, each.name) for each in fields(Transformer)}
        return sizes | {"follows_heads": True}

    def apply(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        return self.logits(
            params, self._read(params, None, jnp.asarray(tokens), None)[1][-1].hidden
        )

    def extend(
        self, params: Params, state: State, tokens: Array, ids: Array, present: Array | None = None
    ) -> tuple[State, Array]:
        state, outputs = self._read(params, state, tokens, present)
        return state, self.logits(params, outputs[-1].hidden[:, -1])

    def activations(self, params: Params, tokens: Array, ids: Array) -> tuple[Array, Array]:
        count, length = tokens.shape
        hidden, windows, shares = map(
            jnp.stack, zip(*self._read(params, None, tokens, None)[1], strict=True)
        )
        attention = (jax.nn.one_hot(windows, length) * shares[..., None]).sum(axis=-2)
        return hidden, attention.reshape(-1, count, self.heads, length, length)

    def with_room(self, state: State, tokens: int) -> State:
        def grown(array: Array, more: int, filling: int) -> Array:
            widths = [(0, more * (axis == 1)) for axis in range(array.ndim)]
            return jnp.pad(array, widths, constant_values=filling)

        writers = grown(state.tracker.writers, 2 * tokens, _UNWRITTEN)
        cache = [grown(each, tokens, 0) for each in state.cache]
        tracker = state.tracker._replace(writers=writers)
        return _Memory(cache, tracker, grown(state.present, tokens, True), state.filled)

    def by_head(self, projected: Any) -> Any:
        """A head's key and value lie side by side, as its cache holds them."""
        return projected.reshape(*projected.shape[:-1], self.heads, 3, -1).swapaxes(-3, -2)

    def places(self, tokens: Array) -> Array:
        """Where each token of whole sequences [B, T] looks, for each tape: [B, T, K]."""
        return self._track(None, tokens, jnp.ones(tokens.shape, bool), 0)[1]

    @functools.cached_property
    def _moves(self) -> np.ndarray:
        """`head_moves` for every token. The input writes its tape, and the answer reads its own."""
        (first_answer, first_token, first_mark), chain = (
            self.layout.offsets,
            self.layout.source.head_moves(),
        )
        moves = np.tile(np.array([0, _UNWRITTEN], np.int32), (self.vocabulary, chain.shape[1], 1))
        moves[:first_answer] = chain
        moves[first_answer:first_token, -1, 0] = 1
        moves[first_token:first_mark, 0] = 1, 0
        return moves

    def _track(
        self, trackers: Tracker | None, tokens: Array, present: Array, start: Array | int
    ) -> tuple[Tracker, Array]:
        (count, new), tapes = tokens.shape, self._moves.shape[1]

        def cell(head: Array) -> Array:
            return 1 + jnp.where(head < 0, -2 * head - 1, 2 * head)

        def read(
            before: Tracker, token: Array, is_real: Array, position: Array
        ) -> tuple[Tracker, Array]:
            shifts, offsets = lookup(self._moves, token).T
            cells = jnp.where(is_real & (offsets != _UNWRITTEN), cell(before.heads + offsets), 0)
            writers = before.writers.at[cells, np.arange(tapes)].set(position, mode="clip")
            is_end = is_real & (token == self.layout.offsets[2] + END)
            heads = jnp.where(is_end, 0, before.heads + is_real * shifts)
            ends, blank = before.ends + is_end, jnp.where(before.ends == 0, position, before.blank)
            found = writers.at[cell(heads), np.arange(tapes)].get(mode="clip")
            found = jnp.where(found == _UNWRITTEN, blank, found)
            return Tracker(writers, heads, ends, blank), jnp.where(ends > 1, found[-1], found[:-1])

        if trackers is None:
            writers, zeros = (
                jnp.full((count, 2 * new + 3, tapes), _UNWRITTEN, jnp.int32),
                jnp.zeros(count, jnp.int32),
            )
            trackers = Tracker(writers, jnp.zeros((count, tapes), jnp.int32), zeros, zeros)
        columns = tokens.T, present.T, start + jnp.arange(new, dtype=jnp.int32)
        read_all = jax.vmap(read, (0, 0, 0, None))
        trackers, places = lax.scan(lambda before, each: read_all(before, *each), trackers, columns)
        return trackers, places.swapaxes(0, 1)

    def _read(
        self, params: Params, state: _Memory | None, tokens: Array, present: Array | None
    ) -> tuple[_Memory, list[_Output]]:
        (count, new), start = tokens.shape, 0 if state is None else state.filled
        is_new = jnp.ones(tokens.shape, bool) if present is None else present
        present = is_new if state is None else state.present
        tracker, places = self._track(state and state.tracker, tokens, is_new, start)
        centres = places.swapaxes(1, 2)[:, np.arange(self.heads) % places.shape[2]]
        window = centres[..., None] + _OFFSETS  # [B, H, T, 3]
        is_seen = (window >= 0) & (window <= (start + jnp.arange(new))[:, None])
        is_seen &= jax.vmap(lookup)(present, window) | (_OFFSETS == 0)
        bias = jnp.where(
            is_seen, -steep_slopes(self.heads)[:, None, None] * abs(_OFFSETS), -jnp.inf
        )
        window, bias = (lax.collapse(each, 0, 2) for each in (window, bias))

        x, cache, outputs = embed(params["tokens"], tokens), [], []
        for layer, block in enumerate(params["blocks"]):
            qkv = lax.collapse(self.by_head(norm(x) @ block["qkv"]).transpose(0, 3, 1, 2, 4), 0, 2)
            queries, held = qkv[:, :, 0], lax.collapse(qkv[:, :, 1:], 2)
            if state is not None:
                held = lax.dynamic_update_slice_in_dim(state.cache[layer], held, start, axis=1)
            cache.append(held)
            keys, values = jnp.split(jax.vmap(lookup)(held, window), 2, axis=-1)
            scores = (queries[:, :, None] * keys).sum(axis=-1) / math.sqrt(keys.shape[-1])
            shares = jax.nn.softmax(scores + bias)
            attended = (shares[..., None] * values).sum(axis=2)
            attended = attended.reshape(count, self.heads, new, -1).swapaxes(1, 2)
            x = after_attention(block, x, attended.reshape(x.shape))
            outputs.append(_Output(x, window, shares))
        return _Memory(cache, tracker, present, jnp.int32(start + new)), outputs
