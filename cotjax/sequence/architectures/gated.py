"""Elman's network, the GRU and the LSTM, by PyTorch's equations. Shapes: W width, G gates."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array, lax

from cotjax.sequence.architectures.parts import Sized, matrix, suits_columns, times_columns
from cotjax.sequence.derived import Recurrent
from cotjax.step.model import Params
from cotjax.tasks.cells import lookup

# One layer's state: its output [W], and for an LSTM its cell too.
Hidden: TypeAlias = tuple[Array, ...]


@dataclass(frozen=True, kw_only=True)
class _Network(Sized, Recurrent):
    """Layers of one cell, and a linear readout. The first layer reads tokens as one-hot vectors."""

    gates: ClassVar[int]
    vectors: ClassVar[int] = 1

    @staticmethod
    @abstractmethod
    def cell(state: Hidden, read: Array, carried: Array) -> Hidden:
        """The next state, from the input's and the state's terms for each gate: both [G * W]."""

    def init(self, key: Array) -> Params:
        w, keys = self.width, iter(jax.random.split(key, 1 + 2 * self.layers))

        def layer(inputs: int, fan_in: int) -> Params:
            return {
                "read": matrix(next(keys), inputs, self.gates * w, fan_in),
                "read_bias": jnp.zeros(self.gates * w, jnp.float32),
                "carry": matrix(next(keys), w, self.gates * w, 2 * w),
                "carry_bias": jnp.zeros(self.gates * w, jnp.float32),
            }

        return {
            "layers": [layer(self.vocabulary, 1), *(layer(w, w) for _ in range(1, self.layers))],
            "readout": matrix(next(keys), w, self.vocabulary),
            "readout_bias": jnp.zeros(self.vocabulary, jnp.float32),
        }

    def start(self, params: Params) -> list[Hidden]:
        return [(jnp.zeros(self.width, jnp.float32),) * self.vectors] * self.layers

    def step(self, params: Params, state: list[Hidden], token: Array) -> list[Hidden]:
        moved: list[Hidden] = []
        for layer, held in zip(params["layers"], state, strict=True):
            read = moved[-1][0] @ layer["read"] if moved else lookup(layer["read"], token)
            carried = held[0] @ layer["carry"] + layer["carry_bias"]
            moved.append(self.cell(held, read + layer["read_bias"], carried))
        return moved

    def by_layer(self, state: list[Hidden]) -> list[Hidden]:
        return state

    def readout(self, params: Params, state: list[Hidden]) -> Array:
        return state[-1][0] @ params["readout"] + params["readout_bias"]


class Elman(_Network):
    """h ← tanh(Wx + Uh + b)."""

    gates = 1

    @staticmethod
    def cell(state: Hidden, read: Array, carried: Array) -> Hidden:
        return (jnp.tanh(read + carried),)


class GRU(_Network):
    """Its gates stand in the order reset, update, candidate."""

    gates = 3

    @staticmethod
    def cell(state: Hidden, read: Array, carried: Array) -> Hidden:
        x, h = jnp.split(read, 3, axis=-1), jnp.split(carried, 3, axis=-1)
        reset, update = jax.nn.sigmoid(x[0] + h[0]), jax.nn.sigmoid(x[1] + h[1])
        return ((1 - update) * jnp.tanh(x[2] + reset * h[2]) + update * state[0],)


class LSTM(_Network):
    """Its gates stand in the order input, forget, candidate, output."""

    gates, vectors = 4, 2

    @staticmethod
    def cell(state: Hidden, read: Array, carried: Array) -> Hidden:
        admit, forget, candidate, show = jnp.split(read + carried, 4, axis=-1)
        cell = jax.nn.sigmoid(forget) * state[1] + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        return jax.nn.sigmoid(show) * jnp.tanh(cell), cell

    def training_logits(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        """With a column for each sequence, a layer is one product and a gate is contiguous."""
        # Long one-hot vectors would cost more than this saves.
        if self.vocabulary > self.width // 2 or not suits_columns(len(tokens)):
            return self.apply(params, tokens)
        zeros = jnp.zeros((self.width, len(tokens)), params["readout"].dtype)
        matrices = [
            jnp.vstack([layer["carry"], layer["read"], layer["read_bias"] + layer["carry_bias"]])
            for layer in params["layers"]
        ]

        def read(state: list[Hidden], column: Array) -> tuple[list[Hidden], Array]:
            below, moved = jax.nn.one_hot(column, self.vocabulary, dtype=zeros.dtype, axis=0), []
            for weights, (output, cell) in zip(matrices, state, strict=True):
                given = jnp.vstack([output, below, zeros[0] + 1])
                moved.append(_lstm_columns(times_columns(weights, given), cell))
                below = moved[-1][0]
            return moved, times_columns(params["readout"], below)

        start: list[Hidden] = [(zeros, zeros)] * self.layers
        _, logits = lax.scan(read, start, tokens.T)
        return logits.transpose(2, 0, 1) + params["readout_bias"]


def _opened(terms: Array) -> tuple[Array, Array, Array, Array]:
    admit, forget, candidate, show = jnp.split(terms, 4)
    return jax.nn.sigmoid(admit), jax.nn.sigmoid(forget), jnp.tanh(candidate), jax.nn.sigmoid(show)


@jax.custom_jvp
def _lstm_columns(terms: Array, before: Array) -> Hidden:
    """`LSTM.cell` for terms [G * W, sequences]."""
    admit, forget, candidate, show = _opened(terms)
    cell = forget * before + admit * candidate
    return show * jnp.tanh(cell), cell


@_lstm_columns.defjvp
def _lstm_slopes(given: Hidden, changes: Hidden) -> tuple[Hidden, Hidden]:
    """With one factor for each change, the backward pass stores six arrays a step, and not ten."""
    (admit, forget, candidate, show), before = _opened(given[0]), given[1]
    cell = forget * before + admit * candidate
    shown = jnp.tanh(cell)
    of_admit, of_forget, of_candidate, of_show = jnp.split(changes[0], 4)
    of_cell = (
        changes[1] * forget
        + of_admit * (candidate * admit * (1 - admit))
        + of_forget * (before * forget * (1 - forget))
        + of_candidate * (admit * (1 - candidate**2))
    )
    of_output = of_cell * (show * (1 - shown**2)) + of_show * (shown * show * (1 - show))
    return (show * shown, cell), (of_output, of_cell)
