"""The two ways to make a sequence model. Each derives what its user did not give."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from cotjax.errors import InputError
from cotjax.sequence.model import SequenceModel, State
from cotjax.step.model import Apply, Params


def causal(init: Callable[[Array], Params], apply: Callable[..., Array]) -> "SequenceModel":
    """A sequence model from a function of whole sequences.

    It has no cache, so generating reads the whole sequence again for each token.

    Args:
        init: a random key -> parameters, as any pytree of arrays.
        apply: (parameters, int32[B, T]) -> logits [B, T, V]. The logits at a position may depend
            on that token and the earlier ones of its own row, and on nothing else. If it takes a
            third argument, called `ids` or with no default, that gets position ids, int32[B, T].

    Examples:
        >>> running_sum = cotjax.causal(
        ...     lambda key: (), lambda _, tokens: jax.nn.one_hot(tokens.cumsum(axis=1) % 5, 5)
        ... )
        >>> cotjax.generate(running_sum, (), [[1, 2]], 3).tolist()
        [[3, 1, 2]]
    """
    return _GivenCausal(init, apply)


def recurrent(
    init: Callable[[Array], Params],
    start: Callable[[Params], State],
    step: Callable[[Params, State, Array], State],
    readout: Callable[[Params, State], Array],
    *,
    apply: Apply | None = None,
) -> "SequenceModel":
    """A sequence model from a recurrence, written for one sequence.

    Args:
        init: a random key -> parameters, as any pytree of arrays.
        start: parameters -> the state before any token, as any pytree of arrays.
        step: (parameters, a state, a token) -> the next state.
        readout: (parameters, a state) -> logits [V].
        apply: a faster form for whole sequences, as `causal` takes it, if there is one.

    Examples:
        >>> running_sum = cotjax.recurrent(
        ...     init=lambda key: (),
        ...     start=lambda _: 0,
        ...     step=lambda _, total, token: (total + token) % 5,
        ...     readout=lambda _, total: jax.nn.one_hot(total, 5),
        ... )
        >>> cotjax.generate(running_sum, (), [[1, 2]], 3).tolist()
        [[3, 1, 2]]
    """
    if apply is None:
        return _GivenRecurrent(init, start, step, readout)
    return _GivenParallel(init, start, step, readout, apply)


class _Read(NamedTuple):
    """Each row's tokens and their ids from the left, and how many there are."""

    tokens: Array
    ids: Array
    lengths: Array


class Causal(SequenceModel):
    """A model with no cache. Its state is the tokens read so far."""

    def extend(
        self, params: Params, state: State, tokens: Array, ids: Array, present: Array | None = None
    ) -> tuple[State, Array]:
        (count, new), ids = tokens.shape, jnp.broadcast_to(ids, tokens.shape).astype(jnp.int32)
        if state is None:
            # Padding moves to the right, where it cannot be seen.
            lengths = jnp.full(count, new) if present is None else present.sum(axis=1)
            roll = jax.vmap(jnp.roll)
            state = _Read(roll(tokens, lengths), roll(ids, lengths), lengths.astype(jnp.int32))
        else:
            write = jax.vmap(lambda row, more, at: lax.dynamic_update_slice(row, more, [at]))
            at = state.lengths
            state = _Read(write(state.tokens, tokens, at), write(state.ids, ids, at), at + new)
        logits = self.apply(params, state.tokens, state.ids)
        return state, logits[jnp.arange(count), state.lengths - 1]

    def with_room(self, state: State, tokens: int) -> State:
        room = (0, 0), (0, tokens)
        return _Read(jnp.pad(state.tokens, room), jnp.pad(state.ids, room), state.lengths)


@dataclass(frozen=True)
class _GivenCausal(Causal):
    """What `causal` returns."""

    _init: Callable[[Array], Params]
    _apply: Callable[..., Array]

    positions = "own"

    def __post_init__(self) -> None:
        object.__setattr__(self, "takes_ids", _ids_parameter(self._apply) is not None)

    def init(self, key: Array) -> Params:
        return self._init(key)

    def apply(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        tokens = jnp.asarray(tokens, jnp.int32)
        if (name := _ids_parameter(self._apply)) is None:
            return self._apply(params, tokens)
        ids = jnp.arange(tokens.shape[1]) if ids is None else ids
        return self._apply(params, tokens, **{name: jnp.broadcast_to(ids, tokens.shape)})


def _ids_parameter(apply: Callable[..., Array]) -> str | None:
    """A third argument with a default, such as `train=False`, is not taken for the ids."""
    later = list(inspect.signature(apply).parameters.values())[2:]
    required = [p.name for p in later if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD]
    return "ids" if any(p.name == "ids" for p in later) else next(iter(required), None)


class Recurrent(SequenceModel):
    """A model whose state has a fixed size. Its three methods are those that `recurrent` takes."""

    usual_mode = "tag"
    # With plain labels the loss is zero as soon as the training lengths are right, and a recurrence
    # goes on drifting. Smoothed ones ask for the same logits at every length.
    smoothing = 0.1
    # Without it a gated network tends to count along a cycle, and fails at new counts.
    weight_decay = 0.3

    @abstractmethod
    def start(self, params: Params) -> State:
        """One sequence's state before any token."""

    @abstractmethod
    def step(self, params: Params, state: State, token: Array) -> State:
        """One sequence's state after one more token."""

    @abstractmethod
    def readout(self, params: Params, state: State) -> Array:
        """The logits [V] of one sequence's state."""

    def apply(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        tokens = jnp.asarray(tokens)

        def read(states: State, column: Array) -> tuple[State, Array]:
            states = self.step_all(params, states, column)
            return states, self.read_all(params, states)

        return lax.scan(read, self.start_all(params, len(tokens)), tokens.T)[1].swapaxes(0, 1)

    def extend(
        self, params: Params, state: State, tokens: Array, ids: Array, present: Array | None = None
    ) -> tuple[State, Array]:
        def read(states: State, column: tuple[Array, Array | None]) -> tuple[State, None]:
            token, is_real = column
            moved = self.step_all(params, states, token)
            if is_real is None:
                return moved, None
            return jax.tree.map(
                lambda *both: jax.vmap(lax.select)(is_real, *both), moved, states
            ), None

        state = self.start_all(params, len(tokens)) if state is None else state
        state, _ = lax.scan(read, state, (tokens.T, None if present is None else present.T))
        return state, self.read_all(params, state)

    def activations(self, params: Params, tokens: Array, ids: Array) -> tuple[Array, None]:
        def vectors(state: State) -> Array:
            return jnp.stack([ravel_pytree(layer)[0] for layer in self.by_layer(state)])

        def read(states: State, column: Array) -> tuple[State, Array]:
            states = self.step_all(params, states, column)
            return states, jax.vmap(vectors)(states)

        _, hidden = lax.scan(read, self.start_all(params, len(tokens)), tokens.T)
        return hidden.transpose(2, 1, 0, 3), None

    def by_layer(self, state: State) -> list[State]:
        """One sequence's state in parts of equal size, one for each layer."""
        return [state]

    def start_all(self, params: Params, count: int) -> State:
        """`start` for a batch."""
        return jax.vmap(lambda: self.start(params), axis_size=count)()

    def step_all(self, params: Params, states: State, tokens: Array) -> Any:
        """`step` for a batch. It gets int32, since a narrower token could overflow in it."""
        tokens = jnp.asarray(tokens, jnp.int32)
        return jax.vmap(lambda state, token: self.step(params, state, token))(states, tokens)

    def read_all(self, params: Params, states: State) -> Array:
        """`readout` for a batch."""
        if not jax.tree.leaves(states):
            raise InputError("a recurrent model's state must hold at least one array")
        return jax.vmap(lambda state: self.readout(params, state))(states)


@dataclass(frozen=True)
class _GivenRecurrent(Recurrent):
    """What `recurrent` returns."""

    _init: Callable[[Array], Params]
    _start: Callable[[Params], State]
    _step: Callable[[Params, State, Array], State]
    _readout: Callable[[Params, State], Array]

    def init(self, key: Array) -> Params:
        return self._init(key)

    def start(self, params: Params) -> State:
        return self._start(params)

    def step(self, params: Params, state: State, token: Array) -> State:
        return self._step(params, state, token)

    def readout(self, params: Params, state: State) -> Array:
        return self._readout(params, state)


@dataclass(frozen=True)
class _GivenParallel(_GivenRecurrent):
    """What `recurrent` returns when it is given a form for whole sequences."""

    _apply: Apply

    def apply(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        return self._apply(params, jnp.asarray(tokens, jnp.int32))
