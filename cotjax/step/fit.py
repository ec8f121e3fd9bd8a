"""Train step models, and other classifiers, on fixed examples."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from cotjax.choices import MAX_STEPS
from cotjax.errors import InputError, whole_number
from cotjax.step.loop import decode
from cotjax.step.model import Apply, Model, Params, evaluate, margins, names_symbols, one_row
from cotjax.step.snapshot import snapshot
from cotjax.step.table import true_rule
from cotjax.tasks.cells import lookup
from cotjax.tasks.task import Task
from cotjax.tasks.validation import checked_instances
from cotjax.training.loop import TrainState, init_train_state, train_loop

LEARNING_RATE = 0.03
DEFAULT_OPTIMIZER = optax.adam(LEARNING_RATE)
# Without `steps`, training looks up every few updates, and stops at this margin or this limit.
_UPDATES_BETWEEN_LOOKS = 10
_GOOD_MARGIN = 1.0
_MOST_UPDATES = 2000


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Examples:
    """Supervision for a model.

    Attributes:
        inputs: int32[rows, arity].
        targets: int32[rows].
        weights: how often each row occurs, [rows]. A row of weight 0 is left out.

    Examples:
        >>> task = cotjax.load_task("Z3")
        >>> model = cotjax.step_mlp(task)
        >>> wrong = cotjax.Examples(jnp.array([[0, 1]]), jnp.array([2]), jnp.ones(1))  # 0 + 1 = 2
        >>> params = cotjax.fit(jax.random.key(0), task, model, examples=wrong)
        >>> int(model.apply(params, wrong.inputs).argmax())
        2
    """

    inputs: Array
    targets: Array
    weights: Array


def whole_rule(task: Task) -> Examples:
    """Every reachable entry of the rule, once."""
    rule = task.rule
    weights = jnp.ones(len(rule.targets), jnp.int32)
    return Examples(jnp.asarray(rule.inputs), jnp.asarray(rule.targets), weights)


def harvest(task: Task, batches: Sequence[Any]) -> Examples:
    """Unfold batches of instances into single steps of the true rule.

    Each distinct step appears once, weighted by its count. The loss is the same as over all the
    steps, and far cheaper: 10,000 steps of S3 hold 30 distinct ones. A run that halts adds
    nothing for the idle rest of its budget.

    Examples:
        >>> task = cotjax.load_task("S3:nonidentity")
        >>> words = cotjax.sample(jax.random.key(0), task, count=500, length=6)
        >>> examples = cotjax.harvest(task, [words])
        >>> int(examples.weights.sum()), int((examples.weights > 0).sum())
        (3000, 30)
    """
    return _harvest(task, [checked_instances(task, instances) for instances in batches])


@functools.partial(jax.jit, static_argnums=0)
def _harvest(task: Task, batches: list[Array]) -> Examples:
    rule = whole_rule(task)
    counts = jnp.zeros(task.rule.table.shape, jnp.int32)
    for instances in batches:
        run = decode(task, *true_rule(task), instances, trace=True)
        reads = jnp.asarray(run.reads)
        taken = jnp.arange(reads.shape[-2]) < run.steps[..., None]
        counts = counts.at[tuple(jnp.moveaxis(reads, -1, 0))].add(taken.astype(jnp.int32))
    return Examples(rule.inputs, rule.targets, counts[tuple(rule.inputs.T)])


def fit(
    key: Array,
    task: Task,
    model: Model,
    *,
    optimizer: optax.GradientTransformation | None = None,
    steps: int | None = None,
    examples: Examples | None = None,
) -> Params:
    """Train a step model by cross-entropy, with all the examples as one batch.

    Args:
        key: for `model.init`; nothing else is random.
        optimizer: any optax optimizer. The default is Adam.
        steps: how many updates to make. By default training stops once every example is right
            by a logit margin of 1, or after 2,000 updates.
        examples: what to learn from, such as a `harvest`. The default is the whole rule.

    Returns:
        The parameters. Training may fall short, so `certify` them.

    Examples:
        >>> task = cotjax.load_task("S3")
        >>> model = cotjax.step_mlp(task)
        >>> params = cotjax.fit(jax.random.key(0), task, model)
        >>> bool(cotjax.certify(task, model, params).exact)
        True
    """
    if steps is not None:
        whole_number("steps", steps, most=MAX_STEPS)
    examples = whole_rule(task) if examples is None else examples
    init, row = snapshot(model.init, key), one_row(task.rule.table.ndim)
    apply = snapshot(model.apply, jax.eval_shape(_initial, init, key), row)
    optimizer = optimizer or DEFAULT_OPTIMIZER
    return _fit(key, examples, Model(init, apply), optimizer, steps, task.rule.symbols)


def _initial(init: Callable[[Array], Params], key: Array) -> Params:
    return init(key)


@functools.partial(jax.jit, static_argnums=(3, 4, 5))
def _fit(
    key: Array,
    examples: Examples,
    model: Model,
    optimizer: optax.GradientTransformation,
    steps: int | None,
    symbols: int,
) -> Params:
    state = init_train_state(optimizer, model.init(key))

    def train(state: TrainState, updates: int) -> TrainState:
        def objective(params: Params, _: None) -> Array:
            return _loss(model.apply, symbols, params, examples)

        return train_loop(objective, optimizer, state, updates=updates)[0]

    if steps is not None:
        return train(state, steps)[0]

    def look(carry: tuple[Array, Array, TrainState]) -> tuple[Array, Array, TrainState]:
        done, _, state = carry
        state = train(state, _UPDATES_BETWEEN_LOOKS)
        logits = evaluate(model.apply, state[0], examples.inputs, symbols)
        short = (margins(logits, examples.targets) < _GOOD_MARGIN) & (examples.weights > 0)
        done += _UPDATES_BETWEEN_LOOKS
        return done, short.any() & (done < _MOST_UPDATES), state

    _, _, state = lax.while_loop(lambda c: c[1], look, (jnp.int32(0), jnp.bool_(True), state))
    return state[0]


def fit_in_batches(
    model: Model,
    optimizer: optax.GradientTransformation,
    classes: int,
    params: Params,
    examples: Examples,
    batches: Array,
) -> Params:
    """Train any classifier from `params`, with an update for each row of example numbers."""

    def objective(params: Params, rows: Array) -> Array:
        batch = jax.tree.map(lambda column: lookup(column, rows), examples)
        return _loss(model.apply, classes, params, batch)

    return train_loop(objective, optimizer, init_train_state(optimizer, params), batches)[0][0]


def _loss(apply: Apply, classes: int, params: Params, examples: Examples) -> Array:
    logits = evaluate(apply, params, examples.inputs, classes)
    if names_symbols(logits):
        raise InputError("this model returns symbols, not logits, so it cannot be trained")
    right = jax.nn.one_hot(examples.targets, classes, dtype=logits.dtype)
    losses = optax.softmax_cross_entropy(logits, right)
    return jnp.sum(losses * examples.weights) / jnp.sum(examples.weights)
