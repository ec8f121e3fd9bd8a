"""What linear recurrences share: blocks around a memory that each token maps affinely.

Affine maps compose, so a whole sequence is an associative scan of logarithmic depth.
Shapes: T tokens, B sequences, W width.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array, lax

from cotjax.sequence.architectures.parts import Sized, embed, matrix, norm
from cotjax.sequence.derived import Recurrent
from cotjax.sequence.model import State
from cotjax.step.model import Params
from cotjax.tasks.cells import lookup

# What a token tells the memory. Under the name "rate" stands how far it moves it; 0 is not at all.
Signals: TypeAlias = dict[str, Array]
# (a memory, the signals [T, B, ...]) -> (the last memory, the outputs [T, B, W])
_Form: TypeAlias = Callable[[Array, Signals], tuple[Array, Array]]


def sharp_sigmoid(x: Array) -> Array:
    """The sigmoid of 3x. Only a rate at the end of its range lasts, and 3 gets it there sooner."""
    return jax.nn.sigmoid(3 * x)


class Affine(NamedTuple):
    """The map `memory -> times(factor, memory) + offset`."""

    factor: Array
    offset: Array


class Memories(NamedTuple):
    """The state: each layer's memory, and the last token's hidden vector."""

    memories: list[Array]
    hidden: Array


@dataclass(frozen=True, kw_only=True)
class LinearRecurrence(Sized, Recurrent):
    """Pre-norm blocks of a memory and a GELU MLP. A family says how a token moves the memory."""

    weight_decay = 0.0

    @abstractmethod
    def init_memory(self, key: Array) -> Params:
        """One layer's parameters for `signals`, and under "start" its first memory."""

    @abstractmethod
    def signals(self, block: Params, x: Array) -> Signals:
        """What the inputs [..., W] tell the memory."""

    @abstractmethod
    def update(self, memory: Array, signals: Signals) -> Array:
        """The recurrence."""

    @abstractmethod
    def affine(self, signals: Signals) -> Affine:
        """`update` as a map."""

    @abstractmethod
    def times(self, factor: Array, other: Array) -> Array:
        """A factor applied to a memory, or to another factor."""

    @abstractmethod
    def output(self, memory: Array, signals: Signals) -> Array:
        """What the layer reads from its memory, [..., W]."""

    def init(self, key: Array) -> Params:
        w, keys = self.width, iter(jax.random.split(key, 2 + 4 * self.layers))

        def block() -> Params:
            return self.init_memory(next(keys)) | {
                "mix": matrix(next(keys), w, w),
                "up": matrix(next(keys), w, 2 * w),
                "up_bias": jnp.zeros(2 * w, jnp.float32),
                "down": matrix(next(keys), 2 * w, w),
            }

        return {
            "tokens": matrix(next(keys), self.vocabulary, w, 1),
            "blocks": [block() for _ in range(self.layers)],
            "readout": matrix(next(keys), w, self.vocabulary),
        }

    def start(self, params: Params) -> Memories:
        memories = [block["start"] for block in params["blocks"]]
        return Memories(memories, jnp.zeros(self.width, jnp.float32))

    def step(self, params: Params, state: Memories, token: Array) -> Memories:
        x, memories = lookup(params["tokens"], token), []
        for block, memory in zip(params["blocks"], state.memories, strict=True):
            signals = self.signals(block, norm(x))
            memories.append(self.update(memory, signals))
            x = _mixed(block, x, self.output(memories[-1], signals))
        return Memories(memories, x)

    def by_layer(self, state: Memories) -> list[Array]:
        return state.memories

    def readout(self, params: Params, state: Memories) -> Array:
        return norm(state.hidden) @ params["readout"]

    def apply(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        return self._logits(self._in_parallel, params, jnp.asarray(tokens))

    def training_logits(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        """In series, which is less arithmetic."""
        return self._logits(self._in_series, params, tokens)

    def extend(
        self, params: Params, state: State, tokens: Array, ids: Array, present: Array | None = None
    ) -> tuple[State, Array]:
        state = self.start_all(params, len(tokens)) if state is None else state
        if tokens.shape[1] == 1:
            state = self.step_all(params, state, tokens[:, 0])
        else:
            memories, hidden = self._run(self._in_parallel, params, state, tokens, present)
            state = Memories(memories, hidden[-1])
        return state, self.readout(params, state)

    def _logits(self, form: _Form, params: Params, tokens: Array) -> Array:
        every = self._run(form, params, self.start_all(params, len(tokens)), tokens)
        return self.readout(params, every).swapaxes(0, 1)

    def _run(
        self,
        form: _Form,
        params: Params,
        state: Memories,
        tokens: Array,
        present: Array | None = None,
    ) -> Memories:
        """The last memories, and the hidden vectors [T, B, W] of all tokens."""
        x, memories = embed(params["tokens"], tokens.T), list[Array]()
        for block, memory in zip(params["blocks"], state.memories, strict=True):
            if memories:
                signals = self.signals(block, norm(x))
            else:  # there are fewer kinds of token than tokens
                by_kind = self.signals(block, norm(params["tokens"]))
                signals = {name: embed(table, tokens.T) for name, table in by_kind.items()}
            if present is not None:
                signals["rate"] = (signals["rate"].T * present).T
            memory, outputs = form(memory, signals)
            memories.append(memory)
            x = _mixed(block, x, outputs)
        return Memories(memories, x)

    def _in_series(self, memory: Array, signals: Signals) -> tuple[Array, Array]:
        def read(memory: Array, signals: Signals) -> tuple[Array, Array]:
            memory = self.update(memory, signals)
            return memory, self.output(memory, signals)

        return lax.scan(read, memory, signals)

    def _in_parallel(self, memory: Array, signals: Signals) -> tuple[Array, Array]:
        def act(later: Affine, memory: Array) -> Array:
            return self.times(later.factor, memory) + later.offset

        def compose(earlier: Affine, later: Affine) -> Affine:
            return Affine(self.times(later.factor, earlier.factor), act(later, earlier.offset))

        memories = act(lax.associative_scan(compose, self.affine(signals)), memory)
        return memories[-1], self.output(memories, signals)


def _mixed(block: Params, x: Array, output: Array) -> Array:
    x += norm(output) @ block["mix"]
    return x + jax.nn.gelu(norm(x) @ block["up"] + block["up_bias"]) @ block["down"]
