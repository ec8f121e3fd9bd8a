"""The Stack-RNN and the Tape-RNN of Delétang et al. (2023): a ReLU network with a soft memory.

Shapes: B sequences, T tokens, W width, C cells, each of 8 numbers. The head is at cell 0.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from cotjax.errors import InputError
from cotjax.sequence.architectures.parts import Sized, embed, matrix
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import State
from cotjax.sequence.settings import DecoderSettings
from cotjax.sizes import bucket
from cotjax.step.model import Params

CELL = 8
_LEAST_TAPE, _WRITER_WIDTH = 256, 64


class _State(NamedTuple):
    hidden: Array  # [B, W]
    cells: Array  # [B, C, 8]
    inputs: Array  # [2, B]: how many tokens have been read within the input, and after it
    read: Array  # [0, tokens], which says how long a sequence the memory is sized for


@dataclass(frozen=True, kw_only=True)
class _MemoryRNN(Sized):
    """`h ← relu(L[x; M[0]] + L h)`, and then `h` decides how the memory `M` moves."""

    usual_mode = "blanks"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layers != 1:
            raise InputError("a network with a stack or a tape has one layer")

    @classmethod
    def for_layout(cls, layout: Layout, settings: DecoderSettings, **options: Any) -> Self:
        return super().for_layout(layout, settings, layers=settings.layers or 1, **options)

    @abstractmethod
    def init_memory(self, key: Array) -> Params:
        """The parameters of `move`."""

    @abstractmethod
    def move(self, params: Params, hidden: Array, cells: Array, inputs: Array) -> Array:
        """The memory after one token."""

    @abstractmethod
    def resized(self, cells: Array, tokens: int) -> Array:
        """The memory with room for a sequence of that many tokens."""

    def is_input(self, tokens: Array) -> Array:
        """Which tokens may belong to the input."""
        return jnp.ones(tokens.shape, bool)

    def init(self, key: Array) -> Params:
        w, keys = self.width, jax.random.split(key, 5)
        return self.init_memory(keys[0]) | {
            "tokens": matrix(keys[1], self.vocabulary, w, self.vocabulary + CELL),
            "cell": matrix(keys[2], CELL, w, self.vocabulary + CELL),
            "carry": _affine(keys[3], w, w, fan_in=4 * w),  # or a ReLU loop may explode at first
            "readout": _affine(keys[4], w, self.vocabulary),
        }

    def apply(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        hidden = self._run(params, None, jnp.asarray(tokens), None)[1]
        return _through(params["readout"], hidden).swapaxes(0, 1)

    def extend(
        self, params: Params, state: State, tokens: Array, ids: Array, present: Array | None = None
    ) -> tuple[State, Array]:
        state, _ = self._run(params, state, tokens, present)
        return state, _through(params["readout"], state.hidden)

    def activations(self, params: Params, tokens: Array, ids: Array) -> tuple[Array, None]:
        return self._run(params, None, tokens, None)[1].swapaxes(0, 1)[None], None

    def with_room(self, state: State, tokens: int) -> State:
        read = jnp.pad(state.read, ((0, 0), (0, tokens)))
        return state._replace(cells=self.resized(state.cells, read.shape[1]), read=read)

    def _run(
        self, params: Params, state: _State | None, tokens: Array, present: Array | None
    ) -> tuple[_State, Array]:
        count, length = tokens.shape
        if state is None:
            cells = self.resized(jnp.zeros((count, 0, CELL), jnp.float32), length)
            hidden, inputs = (
                jnp.zeros((count, self.width), jnp.float32),
                jnp.zeros((2, count), jnp.int32),
            )
            state = _State(hidden, cells, inputs, jnp.zeros((0, length), bool))

        def read(before: _State, each: tuple[Array, Array, Array | None]) -> tuple[_State, Array]:
            (embedded, is_input, is_real), (seen, others) = each, before.inputs
            hidden = embedded + before.cells[:, 0] @ params["cell"]
            hidden = jax.nn.relu(hidden + _through(params["carry"], before.hidden))
            is_input &= others == 0
            inputs = jnp.stack([seen + is_input, others + ~is_input])
            cells = self.move(params, hidden, before.cells, inputs[0])
            if is_real is not None:
                hidden = jnp.where(is_real[:, None], hidden, before.hidden)
                cells = jnp.where(is_real[:, None, None], cells, before.cells)
                inputs = jnp.where(is_real, inputs, before.inputs)
            return _State(hidden, cells, inputs, before.read), hidden

        columns = embed(params["tokens"], tokens.T), self.is_input(tokens.T)
        return lax.scan(read, state, (*columns, None if present is None else present.T))


@dataclass(frozen=True, kw_only=True)
class StackRNN(_MemoryRNN):
    """The stack is a blend of a push, a pop and no change. It is as deep as the sequence."""

    def init_memory(self, key: Array) -> Params:
        value, action = jax.random.split(key)
        return {"value": _affine(value, self.width, CELL), "action": _affine(action, self.width, 3)}

    def move(self, params: Params, hidden: Array, cells: Array, inputs: Array) -> Array:
        push, pop, stay = jax.nn.softmax(_through(params["action"], hidden)).T[..., None, None]
        value = _through(params["value"], hidden)[:, None]
        padded = jnp.concatenate([value, cells, jnp.zeros_like(value)], axis=1)
        return push * padded[:, :-2] + pop * padded[:, 2:] + stay * cells

    def resized(self, cells: Array, tokens: int) -> Array:
        return jnp.pad(cells, ((0, 0), (0, tokens - cells.shape[1]), (0, 0)))


@dataclass(frozen=True, kw_only=True)
class TapeRNN(_MemoryRNN):
    """It writes at the head, and then the ring of cells is a blend of shifts by 0, ±1 and ±n.

    Attributes:
        first_mark: the input ends at the first token with this id or a higher one. Until then, n
            is the number of tokens read so far.
    """

    first_mark: int = 2**31 - 1

    @classmethod
    def for_layout(cls, layout: Layout, settings: DecoderSettings, **options: Any) -> Self:
        return super().for_layout(layout, settings, first_mark=layout.offsets[2])

    def init_memory(self, key: Array) -> Params:
        keys, sizes = jax.random.split(key, 4), (self.width, _WRITER_WIDTH, _WRITER_WIDTH, CELL)
        writer = [_affine(keys[i], *sizes[i : i + 2]) for i in range(3)]
        return {"writer": writer, "action": _affine(keys[3], self.width, 5)}

    def is_input(self, tokens: Array) -> Array:
        return tokens < self.first_mark

    def move(self, params: Params, hidden: Array, cells: Array, inputs: Array) -> Array:
        value = _through(params["writer"][0], hidden)
        for layer in params["writer"][1:]:
            value = _through(layer, jax.nn.relu(value))

        def blend(cells: Array, value: Array, shares: Array, n: Array) -> Array:
            size, cells = len(cells), jnp.concatenate([value[None], cells[1:]])
            near = [cells, jnp.roll(cells, -1, axis=0), jnp.roll(cells, 1, axis=0)]
            twice = jnp.concatenate([cells, cells])
            far = [lax.dynamic_slice_in_dim(twice, shift % size, size) for shift in (n, -n)]
            return sum(
                (share * shifted for share, shifted in zip(shares, near + far, strict=True)),
                jnp.zeros(()),
            )

        return jax.vmap(blend)(
            cells, value, jax.nn.softmax(_through(params["action"], hidden)), inputs
        )

    def resized(self, cells: Array, tokens: int) -> Array:
        """The ring is opened opposite the head."""
        first, second = jnp.split(cells, 2, axis=1)
        more = bucket(2 * tokens, least=_LEAST_TAPE) - cells.shape[1]
        return jnp.concatenate([jnp.pad(first, ((0, 0), (0, more), (0, 0))), second], axis=1)


def _affine(key: Array, rows: int, columns: int, fan_in: int | None = None) -> Params:
    return {"weights": matrix(key, rows, columns, fan_in), "bias": jnp.zeros(columns, jnp.float32)}


def _through(layer: Params, x: Array) -> Array:
    return x @ layer["weights"] + layer["bias"]
