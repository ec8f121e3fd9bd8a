"""One run of a sweep, as a pure function of its seed and its settings."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from cotjax.errors import InputError
from cotjax.sequence.conformance import footprint
from cotjax.sequence.evaluation import score
from cotjax.sequence.own_programs import own_programs
from cotjax.sequence.spelling import NO_LABEL
from cotjax.sequence.training import (
    UPDATES_A_BLOCK,
    RunConfig,
    RunState,
    as_batches,
    draw_block,
    start_run,
    update_block,
)
from cotjax.step.certificate import Certificate, certify
from cotjax.step.digests import Program
from cotjax.step.faults import Noise
from cotjax.step.fit import LEARNING_RATE, Examples, fit, whole_rule
from cotjax.step.guards import Guard
from cotjax.step.loop import decode
from cotjax.step.mlp import step_mlp
from cotjax.step.model import Model
from cotjax.step.objectives import Learning
from cotjax.step.supervised import train_step
from cotjax.step.table import tabulate, true_rule
from cotjax.sweeps.grid import Point
from cotjax.tasks.sources import source_of
from cotjax.tasks.task import Task

LABELS_AN_ENTRY = 5
_MOST_ACTIVATIONS, _LARGEST_CHUNK = 1 << 21, 256


class Hyperparameters(NamedTuple):
    """A run's settings that keep shapes, and so go through `vmap`."""

    seed: Array
    learning_rate: Array
    coverage: Array
    noise: Array


class TrialResult(NamedTuple):
    """`right` counts test instances. Without a certificate, `correct` is -1 and `margin` NaN."""

    exact: Array
    correct: Array
    margin: Array
    right: Array


@dataclass(frozen=True)
class StepTrial:
    """Train a step model, certify it, and run its table on the test instances.

    Attributes:
        learning: how it learns, if not from the task's rule. `task` then has the model's symbols.
    """

    task: Task
    model: Model | None
    shape: Point
    imperfect: bool
    learning: Learning | None = None

    def __post_init__(self) -> None:
        if self.model is not None and self.shape.width is not None:
            raise InputError("a grid cannot vary the width of a model that is given")

    @functools.cached_property
    def _model(self) -> Model:
        if self.learning:
            return self.learning.model
        return self.model or step_mlp(self.task, width=self.shape.width)

    @property
    def learning_rate(self) -> float:
        """The rate of a run whose point names none."""
        return self.learning.learning_rate if self.learning else LEARNING_RATE

    @property
    def largest_chunk(self) -> int:
        """How many runs fit in memory at once."""
        params = jax.eval_shape(self._model.init, jax.random.key(0))
        widest = max(max(leaf.shape, default=1) for leaf in jax.tree.leaves(params))
        return min(_LARGEST_CHUNK, _MOST_ACTIVATIONS // (len(self.task.rule.targets) * widest))

    @functools.cached_property
    def doubt(self) -> str | None:
        """Why no run can be exact, whatever it learns; None for an ordinary model."""
        params = jax.eval_shape(self._model.init, jax.random.key(0))
        found: Certificate = jax.eval_shape(lambda p: certify(self.task, self._model, p), params)
        return found.doubt

    def own_programs(self) -> dict[str, Program | None]:
        """What the user's own code computes."""
        model, inputs = self.model, self.task.rule.inputs
        return {"model": model and (lambda key: model.apply(model.init(key), jnp.asarray(inputs)))}

    def __call__(self, given: Hyperparameters, instances: Array) -> TrialResult:
        task, model, key = self.task, self._model, jax.random.key(given.seed)
        if self.learning:
            params, _ = train_step(self.learning, key, given.learning_rate)
        else:
            examples = _taught(task, given) if self.imperfect else whole_rule(task)
            optimizer = optax.adam(given.learning_rate)
            params = fit(
                key, task, model, optimizer=optimizer, steps=self.shape.steps, examples=examples
            )
        found = certify(task, model, params)
        runs = (model, params) if found.doubt else tabulate(task, model, params)
        learned, true = (
            decode(task, step[0], step[1], instances).answer.reshape(len(instances), -1)
            for step in (runs, true_rule(task))
        )
        return TrialResult(found.exact, found.correct, found.margin, (learned == true).all(1).sum())


@dataclass(frozen=True)
class SequenceTrial:
    """Train a sequence model, and let it run free. Its methods are those of `StepTrial`.

    It has no certificate, so in its result `exact` says only that it missed no instance.
    """

    task: Task
    config: RunConfig
    is_own: bool
    imperfect: bool

    @property
    def learning_rate(self) -> float:
        return self.config.learning_rate

    @property
    def largest_chunk(self) -> int:
        config = self.config
        read = config.layout.shapes(config.lengths[-1]).read
        numbers = config.batch * footprint(config.model, read)
        return min(_LARGEST_CHUNK, _MOST_ACTIVATIONS // numbers)

    def own_programs(self) -> dict[str, Program | None]:
        return own_programs(self.config, own_model=self.is_own)

    def __call__(self, given: Hyperparameters, instances: Array) -> TrialResult:
        config, layout = self.config, self.config.layout
        init_key, data_key = jax.random.split(jax.random.key(given.seed))

        def block(updates: int, state: RunState, _: None) -> tuple[RunState, Array]:
            examples, taught = draw_block(config, data_key, state.done, updates), None
            if self.imperfect:
                taught = _labels(self.task, given, state.done, examples)
            batches = as_batches(config, layout.for_training.spell(examples, taught))
            return update_block(config, state, batches, given.learning_rate)

        state = start_run(config, init_key)
        whole, rest = divmod(config.steps, UPDATES_A_BLOCK)
        for blocks, updates in (whole, UPDATES_A_BLOCK), (1, rest):
            if blocks and updates:
                state, _ = lax.scan(functools.partial(block, updates), state, length=blocks)

        def is_right(instance: Array) -> Array:
            batch = layout.spell(jax.vmap(source_of(self.task).example)(instance[None]))
            return score(layout, config.model, state.params, batch).accuracy[0]

        right = lax.map(is_right, instances, batch_size=8)
        return TrialResult(right.all(), jnp.int32(-1), jnp.float32(jnp.nan), right.sum())


def _key(given: Hyperparameters, purpose: int) -> Array:
    # Splitting the seed's key gives the same keys as folding small numbers into it.
    return jax.random.fold_in(jax.random.key(given.seed), 1_000_000 + purpose)


def _seen(task: Task, given: Hyperparameters) -> Array:
    """A random share of the reachable entries. For one seed, a larger share holds a smaller."""
    entries = len(task.rule.targets)
    return jax.random.permutation(_key(given, 0), entries) < jnp.round(given.coverage * entries)


def _taught(task: Task, given: Hyperparameters) -> Examples:
    """Each entry is labelled five times, and the plurality stands: cross-entropy would learn it."""
    rule, key = whole_rule(task), _key(given, 1)
    labels = jnp.broadcast_to(rule.targets, (1, LABELS_AN_ENTRY, len(rule.targets)))
    labels = Noise(key, given.noise).strike(jnp.int32(0), labels, task.rule.symbols)
    targets, _ = Guard(votes=LABELS_AN_ENTRY).settle(key, task.rule, rule.inputs, labels)
    return Examples(rule.inputs, targets, _seen(task, given).astype(jnp.int32))


def _labels(task: Task, given: Hyperparameters, block: Array, examples: Any) -> Array:
    """The labels of a block's traces: drawn afresh under noise, and none at an unseen entry."""
    rule, noise = task.rule, Noise(jax.random.fold_in(_key(given, 1), block), given.noise)
    seen = jnp.zeros(rule.table.shape, bool).at[tuple(rule.inputs.T)].set(_seen(task, given))
    noisy = noise.strike(jnp.int32(0), examples.trace.values, rule.symbols)
    return jnp.where(seen[tuple(jnp.moveaxis(examples.reads, -1, 0))], noisy, NO_LABEL)
