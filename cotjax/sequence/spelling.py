"""Examples as token sequences, labels and position ids, in the way that a `Layout` describes."""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

import jax
import jax.numpy as jnp
from jax import Array

from cotjax.arrays import joined
from cotjax.errors import InputError
from cotjax.sequence.levels import products, true_levels
from cotjax.sequence.modes import Mode
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.cells import lookup
from cotjax.tasks.example import Example, Tokens

if TYPE_CHECKING:
    from cotjax.sequence.layouts import Layout

MARKS = END, START, BLANK = range(3)
NO_LABEL = -1


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sequences:
    """A batch of sequences, padded on the right.

    Attributes:
        labels: what each position is taught, or NO_LABEL.
        prompt: how many tokens of each are given. The model writes the rest.
        scratch: how many stand between START and the answer, be they written or blank.
        answer_at: where the answer begins.
        longest_prompt: the room that the prompts share.
        ids: the position ids, or None for 0, 1, 2, ...
    """

    tokens: Array
    labels: Array
    prompt: Array
    scratch: Array
    answer_at: Array
    answer: Tokens
    longest_prompt: int = field(metadata={"static": True})
    ids: Array | None = None

    @property
    def read(self) -> int:
        """The most tokens that a model reads: all but the last."""
        return self.tokens.shape[-1] - 1

    def inputs(self, width: int | None = None) -> tuple[Array, Array]:
        """The tokens that a model reads and their ids, or the first `width` of them."""
        width = self.read if width is None else width
        ids = jnp.arange(width) if self.ids is None else self.ids[..., :width]
        return self.tokens[..., :width], ids


@functools.partial(jax.jit, static_argnums=(0, 2))
def coupled_ids(layout: "Layout", examples: Example, count: int) -> Array:
    """The ids begin again at START. The input's END shares one with the position that answers."""
    assert examples.places is not None and examples.budget is not None
    stride, budget = layout.stride or 1, examples.budget[:, None]
    since_start = jnp.arange(count) - examples.input.length[:, None] - 1
    later = since_start * stride
    if layout.restarts_ids:
        later = jnp.where(since_start > budget, since_start - budget, later)
    places = jnp.pad(examples.places, ((0, 0), (0, count - examples.places.shape[1])))
    ids = jnp.where(since_start == -1, budget + -budget % stride, later)
    return jnp.where(since_start < -1, places, ids)


@functools.partial(jax.jit, static_argnums=0)
def spelled(layout: "Layout", examples: Example, taught: Array | None) -> Sequences:
    """A batch. `taught` has labels for the steps of each trace, in place of the true ones."""
    return jax.vmap(functools.partial(_spelled_one, layout))(examples, taught)


def _spelled_one(layout: "Layout", example: Example, taught: Array | None) -> Sequences:
    if layout.mode == "tree":
        return _in_levels(layout, example)
    first_answer, first_token, first_mark = layout.offsets

    def marks(*kinds: int) -> Tokens:
        return Tokens.whole(first_mark + jnp.array(kinds, jnp.int32))

    given = example.input._replace(values=example.input.values + first_token)
    answer = example.answer._replace(values=example.answer.values + first_answer)
    if layout.mode == "blanks":
        return _answered_at_blanks(example, given, answer, first_mark + BLANK)
    trace = example.trace or marks()
    if not layout.chain_varies and example.budget is not None:
        trace = trace._replace(length=example.budget)
    if layout.mode == "halt":  # a settled answer stays settled
        start = jnp.array([cast(Automaton, layout.task).start])
        is_open = ~lookup(layout.stops, joined([start, trace.values], axis=0))
        trace = trace._replace(length=jnp.minimum(trace.length, is_open.sum()))

    room, length = map(layout.scratch, (len(trace.values), trace.length))
    blanks = Tokens(jnp.full(room[0], first_mark + BLANK, jnp.int32), length[0])
    # The written steps are evenly spaced, and the last is among them.
    turns = jnp.arange(1, room[1] + 1)
    if layout.stride or isinstance(layout.mode, Mode):
        steps = jnp.minimum(turns * (layout.stride or 1), trace.length) - 1
    else:
        steps = (turns * trace.length - 1) // jnp.maximum(1, length[1])
    chain = Tokens(trace.values.at[steps].get(mode="clip"), length[1])

    prompt = [given] if layout.mode == "tag" else [given, marks(END, START), blanks]
    before = [*prompt, chain, marks(*[END] * layout.closes_chain)]
    parts = [*before, answer, marks(*[END] * layout.source.varies("answer"))]
    longest_prompt = sum(len(part.values) for part in prompt)
    if not longest_prompt:
        raise InputError("the mode tag answers at each token, so a word cannot be empty")

    # A position is taught the next token if the model writes that one.
    tokens = targets = _packed(parts)
    if taught is not None:
        parts[len(prompt)] = chain._replace(values=taught.at[steps].get(mode="clip"))
        targets = _packed(parts)
    ends = [sum(part.length for part in some) for some in (prompt, before, parts)]
    following = jnp.arange(1, len(tokens) + 1)
    labels = jnp.where(
        (following >= ends[0]) & (following < ends[2]), jnp.roll(targets, -1), NO_LABEL
    )
    if layout.mode in ("tag", "hint"):
        at_tokens: Any = example.prefix_answers if layout.mode == "tag" else trace.values
        at_tokens = jnp.pad(at_tokens, (0, len(tokens) - len(at_tokens)))
        labels = jnp.where(following <= given.length, at_tokens, labels)
    prompt_length, answer_at, _ = map(jnp.asarray, ends)
    scratch = blanks.length + chain.length
    return Sequences(
        tokens, labels, prompt_length, scratch, answer_at, example.answer, longest_prompt
    )


def _answered_at_blanks(example: Example, given: Tokens, answer: Tokens, blank: int) -> Sequences:
    """Blanks past the answer's end are taught its padding. One more token is never read."""
    room = answer.length if example.answer_room is None else example.answer_room
    tokens = _packed([given, Tokens(jnp.full(len(answer.values) + 1, blank, jnp.int32), room)])
    places = jnp.arange(len(tokens)) - given.length
    labels = jnp.where((places >= 0) & (places < room), lookup(answer.values, places), NO_LABEL)
    ends = given.length + room, jnp.int32(0), given.length + 1
    return Sequences(tokens, labels, *ends, example.answer, len(tokens) - 1)


def _in_levels(layout: "Layout", example: Example) -> Sequences:
    """The second of each pair is taught the pair's product, and END the answer."""
    read, length = true_levels(layout.monoid, example.input, layout.partners)
    answer = example.answer.values + layout.offsets[0]
    taught = jnp.where(read[1::2] == layout.partners.end, answer, products(layout.monoid, read))
    places = jnp.arange(len(read) + 1)
    labels = jnp.where((places % 2 == 1) & (places < length), lookup(taught, places // 2), NO_LABEL)
    tokens = _packed([Tokens(read, length), Tokens.whole(answer)])
    word, products_written = example.input, length // 2 - 1
    return Sequences(
        tokens, labels, word.length, products_written, length, example.answer, len(word.values)
    )


def _packed(parts: list[Tokens]) -> Array:
    """The parts one after another, with all their padding moved to the end."""
    values = joined([part.values for part in parts], axis=0)
    places = sources = jnp.arange(len(values))
    end: Any = 0
    for part in parts:
        end += part.length
        sources += (places >= end) * (len(part.values) - part.length)
    return values.at[sources].get(mode="fill", fill_value=0)
