"""Score a trained sequence model: free-running, and with the true chain handed to it."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cotjax.compiler_hints import cached_unoptimised, jit_unoptimised
from cotjax.sequence.conformance import footprint
from cotjax.sequence.generation import generate
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.prompts import Prompts
from cotjax.sequence.spelling import NO_LABEL, Sequences
from cotjax.sequence.training import RunConfig
from cotjax.step.faults import Corruption
from cotjax.step.model import Params
from cotjax.tasks.example import Tokens

# Numbers in the largest array, which bounds the memory of an evaluation.
_MOST_NUMBERS = 1 << 25
# Up to this many, compiling costs more than running.
_FEW_NUMBERS = 1 << 21
_PROBES = 1024


class Scores(NamedTuple):
    """Of each instance, or as means over instances.

    Attributes:
        accuracy: the whole answer is right when the model reads what it wrote itself.
        token_accuracy: the share of the true answer's tokens that it then has in their places.
        teacher_forced: the whole answer is right when the true chain stands before it.
    """

    accuracy: Any
    token_accuracy: Any
    teacher_forced: Any


def run_free(
    layout: Layout,
    model: SequenceModel,
    params: Params,
    batch: Sequences,
    *,
    fault: Corruption | None = None,
) -> Tokens:
    """The model's answers when it is given the prompts alone, and reads what it writes."""
    room, (tokens, ids) = batch.longest_prompt, batch.inputs()
    if layout.mode == "blanks":
        with jax.default_matmul_precision("highest"):
            outputs = model.apply(params, tokens, ids).argmax(axis=-1)
        blanks = batch.answer_at[:, None] - 1 + jnp.arange(batch.answer.values.shape[1])
        return batch.answer._replace(values=jnp.take_along_axis(outputs, blanks, 1, mode="clip"))
    if layout.mode == "tree":
        return layout.read_answers(
            generate(model, params, **layout.tree_request(tokens[:, :room]), fault=fault), 1
        )
    prompts = Prompts(tokens[:, :room], jnp.atleast_2d(ids), None)
    if layout.source.varies("input"):
        places = jnp.arange(batch.read) - (room - batch.prompt)[:, None]
        tokens, ids = (
            jnp.take_along_axis(rows, jnp.maximum(places, 0), 1) for rows in (tokens, prompts.ids)
        )
        prompts = Prompts(tokens[:, :room], ids, places[:, :room] >= 0)
    steps, symbols = batch.read + 1 - room, layout.offsets[0] or None
    written = generate(
        model, params, prompts, steps, fault=fault, symbols=symbols, stop=layout.stop_tokens
    )
    return layout.read_answers(written, batch.answer.values.shape[1])


def evaluate(
    layout: Layout,
    model: SequenceModel,
    params: Params,
    batch: Sequences,
    fault: Corruption | None = None,
) -> Scores:
    """The mean scores."""
    return Scores(
        *np.mean(evaluate_each(layout, model, params, batch, fault), axis=1, dtype=float).tolist()
    )


def evaluate_each(
    layout: Layout,
    model: SequenceModel,
    params: Params,
    batch: Sequences,
    fault: Corruption | None = None,
) -> Scores:
    """Each instance's scores, found in blocks of bounded memory."""
    count, numbers = len(batch.tokens), footprint(model, batch.read)
    size, batch = max(1, min(count, _MOST_NUMBERS // numbers)), jax.device_get(batch)
    scorer = score if count * numbers > _FEW_NUMBERS else cached_unoptimised(score, 0, 1)
    blocks = np.arange(count + -count % size).reshape(-1, size) % count
    found = [
        scorer(layout, model, params, *jax.tree.map(lambda x, rows=rows: x[rows], (batch, fault)))
        for rows in blocks
    ]
    return Scores(*np.hstack(found)[:, :count])


@functools.partial(jax.jit, static_argnums=(0, 1))
def score(
    layout: Layout,
    model: SequenceModel,
    params: Params,
    batch: Sequences,
    fault: Corruption | None = None,
) -> Scores:
    """Each instance's scores."""
    given, true = run_free(layout, model, params, batch, fault=fault), batch.answer
    places = jnp.arange(true.values.shape[1])
    matches = given.values[:, : len(places)] == true.values
    hits = (matches & (places < jnp.minimum(given.length, true.length)[:, None])).sum(axis=1)
    right = (hits == true.length) & (given.length == true.length)
    share = jnp.where(true.length > 0, hits / jnp.maximum(1, true.length), right)
    if batch.read == batch.longest_prompt:  # it reads nothing that it wrote
        return Scores(right, share, right)
    with jax.default_matmul_precision("highest"):
        return Scores(right, share, _predicts_all(model, params, batch, batch.answer_at))


def accuracy_on_shortest(config: RunConfig, params: Params) -> float:
    """On the longest length of a primer, the share of sequences written without a fault."""
    batch = _probes(config.layout, config.on_shortest.lengths[-1])
    first = np.minimum(batch.prompt, batch.answer_at)
    right = cached_unoptimised(_predicts_all, 0)(config.model, params, batch, first)
    return float(np.mean(np.asarray(right)))


@functools.lru_cache(maxsize=8)
def _probes(layout: Layout, length: int) -> Sequences:
    def draw(key: Array) -> Sequences:
        keys, chances = key[None], jnp.ones((1, 1))
        return layout.spell(
            layout.source.training_examples(keys, _PROBES, (length,), chances, False)
        )

    return (jit_unoptimised(draw) if layout.compiles else draw)(jax.random.key(0))


def _predicts_all(model: SequenceModel, params: Params, batch: Sequences, first: Array) -> Array:
    """Whether, given the true tokens before it, the model writes each token from `first` on."""
    predicted, labels = model.apply(params, *batch.inputs()).argmax(axis=-1), batch.labels[:, :-1]
    counts = (labels != NO_LABEL) & (jnp.arange(1, batch.read + 1) >= first[:, None])
    return jnp.all(predicted == labels, axis=1, where=counts)
