"""Score a recurrent model on words that are drawn as it reads them, and never stored."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.sequence.derived import Recurrent
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel, State
from cotjax.sequence.spelling import BLANK, END, START
from cotjax.step.model import Params

MAX_LENGTH = 1 << 29  # a word, and as many tokens after it, are counted in int32


def can_stream(layout: Layout, model: SequenceModel) -> bool:
    """Whether neither the model nor the task needs to keep the word."""
    is_generated = layout.compiles and layout.mode not in ("blanks", "tree", "halt")
    return isinstance(model, Recurrent) and is_generated and bool(layout.source.stream())


def streamed_accuracy(
    layout: Layout, model: SequenceModel, params: Params, key: Array, count: int, length: int
) -> float:
    """The free-running accuracy on `count` random words. One program serves every length."""
    right = stream(layout, model, count, params, key, length, *layout.scratch(length))
    return float(np.mean(np.asarray(right)))


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def stream(
    layout: Layout,
    model: Recurrent,
    count: int,
    params: Params,
    key: Array,
    length: Array,
    blanks: Array,
    written: Array,
) -> Array:
    """Whether each word's answer is right: bool[count]."""
    words, (first_answer, first_token, first_mark) = layout.source.stream(), layout.offsets
    assert words is not None

    def likeliest(states: State) -> Array:
        return model.read_all(params, states).argmax(axis=-1).astype(jnp.int32)

    def read_word(place: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
        states, symbols = carry
        tokens, symbols = words.advance(jax.random.fold_in(key, place), symbols)
        return model.step_all(params, states, tokens + first_token), symbols

    def read_rest(place: Array, states: State) -> State:
        mark = first_mark + jnp.array([END, START, BLANK], jnp.int32)[jnp.minimum(place, 2)]
        return model.step_all(
            params, states, jnp.where(place < 2 + blanks, mark, likeliest(states))
        )

    with jax.default_matmul_precision("highest"):
        start = model.start_all(params, count), jnp.full(count, words.start, jnp.int32)
        states, symbols = lax.fori_loop(0, length, read_word, start)
        if layout.mode != "tag":
            states = lax.fori_loop(0, 2 + blanks + written, read_rest, states)
        return likeliest(states) == first_answer + words.answer(symbols)
