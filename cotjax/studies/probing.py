"""Look inside a trained sequence model: its hidden states, and what a linear probe finds there."""

import functools
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cotjax.display import Displayed
from cotjax.errors import MAX_SEED, InputError, whole_number
from cotjax.sequence.checkpoints import TrainedModel
from cotjax.sequence.conformance import footprint
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.planning import MAX_NUMBERS
from cotjax.sequence.spelling import NO_LABEL, Sequences
from cotjax.step.model import Params
from cotjax.tasks.example import Example

NO_STATE = -1
_FEWEST_WORDS, _RIDGE, _NUMBERS_A_BLOCK = 4, 1e-3, 1 << 24


@dataclass(frozen=True)
class Activations(Displayed):
    """What a model computes as it reads whole sequences, with the true chain in them.

    Attributes:
        hidden: each layer's output, float32[layers, words, positions, width]. For a recurrent model
            that is its state.
        attention: float32[layers, words, heads, positions, positions], from a query to a key; None
            for a model without attention.
        tokens: what was read, int32[words, positions].
        states: the true state at each position, int32[words, positions]. At a token of the word it
            is the state after that token, in the chain it is the state to write next, and
            elsewhere the last. It is -1 where the task defines none.
        length: the positions before this one hold the input.
    """

    task: str
    hidden: np.ndarray = field(repr=False)
    attention: np.ndarray | None = field(repr=False)
    tokens: np.ndarray = field(repr=False)
    states: np.ndarray = field(repr=False)
    length: int


@dataclass(frozen=True)
class Probe(Displayed):
    """How well a linear function of a hidden state names the true state, on held-out words.

    Attributes:
        accuracy: float[layers, positions]; NaN where the task defines no state.
        control: the same with the states shuffled among the words, which is what chance gives.
        words: how many were held out.
        length: the positions before this one hold the input.
    """

    task: str
    accuracy: np.ndarray = field(repr=False)
    control: np.ndarray = field(repr=False)
    words: int
    length: int


def activations(run: TrainedModel, words: Any) -> Activations:
    """The hidden states and attention maps of a run from `compare`, beside the true states.

    Args:
        words: a batch of the task's instances, as `layout.request` takes one.

    Examples:
        >>> layout = cotjax.Layout(cotjax.load_task("Z2"), "cot", 3)
        >>> model = cotjax.Transformer(vocabulary=layout.vocabulary, width=8)
        >>> run = cotjax.TrainedModel("new", "cot", 0, model, model.init(jax.random.key(0)), layout)
        >>> seen = cotjax.activations(run, [[1, 0, 1]])
        >>> seen.attention.shape, seen.states.tolist()
        ((1, 1, 4, 8, 8), [[1, 1, 0, 0, 1, 1, 0, 0]])
    """
    return _activations(run, words, keeps_attention=True)


def probe(run: TrainedModel, words: Any, *, seed: int = 0) -> Probe:
    """Fit a probe for the state at each layer and position on half the words; score it on the rest.

    The probe is a ridge regression. It needs several times as many words as the model is wide.

    Args:
        seed: of the choice of halves, and of the control's shuffle.

    Examples:
        >>> layout = cotjax.Layout(cotjax.load_task("Z2"), "cot", 3)
        >>> model = cotjax.Transformer(vocabulary=layout.vocabulary, width=8)
        >>> run = cotjax.TrainedModel("new", "cot", 0, model, model.init(jax.random.key(0)), layout)
        >>> cotjax.probe(run, cotjax.sample(jax.random.key(1), layout.task, 64, 3)).accuracy[0, 0]
        np.float64(1.0)
    """
    random = np.random.default_rng(whole_number("seed", seed, most=MAX_SEED))
    seen = _activations(run, words, keeps_attention=False)
    layers, count, positions, _ = seen.hidden.shape
    if count < _FEWEST_WORDS:
        raise InputError(f"a probe needs at least {_FEWEST_WORDS} words, and a good one hundreds")
    order, scores = random.permutation(count), np.full((2, layers, positions), np.nan)
    for position in range(positions):
        rows = order[seen.states[order, position] != NO_STATE]
        if len(rows) >= _FEWEST_WORDS:
            states = seen.states[rows, position]
            for kind, labels in enumerate([states, random.permutation(states)]):
                scores[kind, :, position] = [
                    _held_out_accuracy(hidden, labels) for hidden in seen.hidden[:, rows, position]
                ]
    return Probe(seen.task, scores[0], scores[1], count - count // 2, seen.length)


def _held_out_accuracy(hidden: np.ndarray, labels: np.ndarray) -> float:
    half = len(labels) // 2
    hidden = hidden.astype(float) - hidden[:half].mean(axis=0)
    classes, targets = np.unique(labels[:half], return_inverse=True)
    onehot, gram = np.eye(len(classes))[targets], hidden[:half].T @ hidden[:half]
    ridge = (_RIDGE * np.trace(gram) / len(gram) + 1e-9) * np.eye(len(gram))
    weights = np.linalg.solve(gram + ridge, hidden[:half].T @ onehot)
    named = classes[(hidden[half:] @ weights + onehot.mean(axis=0)).argmax(axis=1)]
    return float(np.mean(named == labels[half:]))


def _activations(run: TrainedModel, words: Any, keeps_attention: bool) -> Activations:
    if not isinstance(run, TrainedModel):
        raise InputError("give one of a comparison's `runs`, or what load_run returns")
    layout, model = run.layout, run.model
    examples = layout.source.solved_examples_of(words)
    layout.require_known_tokens(examples)
    batch = layout.spell(examples)
    tokens, ids = np.broadcast_arrays(*batch.inputs())
    model.require_room(batch.read)
    read = functools.partial(_read, model, keeps_attention, run.params)
    kept = jax.tree.leaves(jax.eval_shape(read, tokens, ids))
    if (numbers := sum(part.size for part in kept)) > MAX_NUMBERS:
        raise InputError(
            f"these activations have {numbers:,} numbers, and the limit is {MAX_NUMBERS:,}; "
            "give fewer or shorter words"
        )
    size = max(1, _NUMBERS_A_BLOCK // footprint(model, batch.read))
    parts = [read(tokens[at : at + size], ids[at : at + size]) for at in range(0, len(ids), size)]
    hidden, attention = jax.tree.map(lambda *each: np.concatenate(each, axis=1), *parts)
    if not np.isfinite(hidden).all():
        raise InputError("the model's hidden states are not finite on these words")
    states, length = _true_states(layout, examples, batch), examples.input.values.shape[1]
    return Activations(layout.task.name, hidden, attention, np.array(tokens), states, length)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _read(
    model: SequenceModel, keeps_attention: bool, params: Params, tokens: Array, ids: Array
) -> tuple[Array, Array | None]:
    with jax.default_matmul_precision("highest"):
        hidden, attention = model.activations(params, tokens, ids)
    return hidden.astype(jnp.float32), attention if keeps_attention else None


def _true_states(layout: Layout, examples: Example, batch: Sequences) -> np.ndarray:
    labels = np.asarray(batch.labels[:, :-1])
    states = np.full(labels.shape, NO_STATE, np.int32)
    if examples.prefix_answers is not None and examples.trace and layout.mode != "tree":
        trace = np.asarray(examples.trace.values)
        if trace.size:
            states = trace[:, np.minimum(np.arange(batch.read), trace.shape[1] - 1)]
    return np.where((labels != NO_LABEL) & (labels < layout.offsets[0]), labels, states)
