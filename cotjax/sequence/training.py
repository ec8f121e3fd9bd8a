"""One run's training, as pure functions: draw a block of batches, and update on each."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from cotjax.errors import positive, probability, whole_number
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel, at_places
from cotjax.sequence.optimizers import Optimizer, build_optimizer
from cotjax.sequence.rollouts import Feedback, feedback_loss
from cotjax.sequence.spelling import NO_LABEL, Sequences
from cotjax.step.model import Params
from cotjax.tasks.example import Example
from cotjax.training.loop import init_train_state, train_loop

UPDATES_A_BLOCK = 50
# Tokens, position ids and labels, each [updates, batch, width]. Plain ids are None. Last come the
# places in each row that may have a label, or None if any may.
Batches = tuple[Array, Array | None, Array, Array | None]


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """All that decides a run but its seed.

    The learning rate has a short warm-up, and a linear decay over the last 40%.

    Attributes:
        lengths: the sizes that it trains on, in rising order.
        steps: the number of updates.
        favours_short: draw a length n in proportion to 1/n, and admit the lengths one by one over
            the first 60% of the updates. A model without a chain must learn short ones first.
        curriculum: in its place, the longest length of each of some equal stages.
        optimizer: None leaves the choice to `build_optimizer`.
        primer: the most updates that come first, on the shortest lengths alone.
        steady: keep the rate at its peak, for a run whose end is not known in advance.
        feedback: what it learns from, if not from traces.
    """

    layout: Layout
    model: SequenceModel
    lengths: tuple[int, ...]
    steps: int
    batch: int
    learning_rate: float
    favours_short: bool = False
    curriculum: tuple[int, ...] | None = None
    smoothing: float = 0.0
    weight_decay: float = 0.0
    optimizer: Optimizer | None = None
    primer: int = 0
    steady: bool = False
    feedback: Feedback | None = None

    def __post_init__(self) -> None:
        for name in "steps", "batch":
            whole_number(name, getattr(self, name), least=1)
        whole_number("the shortest training length", min(self.lengths, default=0), least=1)
        whole_number("primer", self.primer)
        positive("the learning rate", self.learning_rate)
        probability("smoothing", self.smoothing)
        if self.weight_decay:
            positive("the weight decay", self.weight_decay)

    @property
    def blocks(self) -> int:
        """How many blocks of updates there are. A run can stop and resume between them."""
        return -(-self.steps // UPDATES_A_BLOCK)

    def updates_in(self, blocks: Any) -> int:
        """How many updates the first blocks hold. Only the last of all may be short."""
        return min(self.steps, int(blocks) * UPDATES_A_BLOCK)

    @property
    def on_shortest(self) -> "RunConfig":
        """Its primer: the same model on the lengths that take up to two steps of its mode."""
        two_steps = 2 * (self.layout.stride or 1)
        lengths = tuple(n for n in self.lengths if n <= two_steps) or self.lengths[:1]
        if self.layout.mode == "tag":  # a word's prefixes are labelled too
            lengths = (min(two_steps, *self.lengths),)
        plain: dict[str, Any] = {"favours_short": False, "curriculum": None, "primer": 0}
        return replace(self, lengths=lengths, steps=self.primer or 1, steady=True, **plain)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RunState:
    """A run after `done` blocks, with each block's mean loss in `losses[:done]`.

    Attributes:
        primed: the blocks of its primer, which come before those.
    """

    params: Params
    optimizer_state: optax.OptState
    done: Array
    losses: Array
    primed: Array

    def updates(self, config: RunConfig) -> int:
        """How many have been spent, the primer's included."""
        return config.on_shortest.updates_in(self.primed) + config.updates_in(self.done)


@functools.partial(jax.jit, static_argnums=0)
def start_run(config: RunConfig, key: Array, params: Params | None = None) -> RunState:
    """A run before its first update, from the given parameters or from random ones."""
    params = config.model.init(key) if params is None else params
    state = init_train_state(run_optimizer(config, config.learning_rate, params), params)
    return RunState(*state, jnp.int32(0), jnp.zeros(config.blocks, jnp.float32), jnp.int32(0))


def draw_block(config: RunConfig, key: Array, block: Any, updates: int) -> Example:
    """The examples for all the updates of one block, as one batch."""
    keys, chances = _keys_and_chances(config, key, block, updates)
    skew = config.layout.mode == "tag"
    source = config.layout.for_training.source
    return source.training_examples(keys, config.batch, config.lengths, chances, skew)


@functools.partial(jax.jit, static_argnums=(0, 3))
def _keys_and_chances(
    config: RunConfig, key: Array, block: Array, updates: int
) -> tuple[Array, Array]:
    """For each update its key, and the probability of each length."""
    lengths = np.array(config.lengths)
    weights: Any = jnp.ones(len(lengths))
    if config.curriculum:
        update = block * UPDATES_A_BLOCK + jnp.arange(updates)
        stage = update * len(config.curriculum) // config.steps
        longest = jnp.array(config.curriculum)[stage, None]
        weights = lengths == longest if config.layout.mode == "tag" else lengths <= longest
    elif config.favours_short:
        admitted = jnp.maximum(2, (block + 1) / (0.6 * config.blocks) * len(lengths))
        weights = (jnp.arange(len(lengths)) < admitted) / np.maximum(lengths, 2)
    keys = jax.random.split(jax.random.fold_in(key, block), UPDATES_A_BLOCK)[:updates]
    chances = weights / weights.sum(axis=-1, keepdims=True)
    return keys, jnp.broadcast_to(chances, (updates, len(lengths)))


def as_batches(config: RunConfig, sequences: Sequences) -> Batches:
    """A block's sequences, with a batch for each update."""
    parts = jax.tree.map(lambda x: x[:, :-1], (sequences.tokens, sequences.ids, sequences.labels))
    places = None
    if config.layout.labels_follow_prompt and not config.layout.is_ragged:
        written = sequences.read + 1 - sequences.longest_prompt
        places = sequences.prompt[:, None] - 1 + jnp.arange(written)
    return jax.tree.map(lambda x: x.reshape(-1, config.batch, x.shape[1]), (*parts, places))


def update_block(
    config: RunConfig,
    state: RunState,
    batches: Batches,
    learning_rate: Array | None = None,
    key: Array | None = None,
) -> tuple[RunState, Array]:
    """The run after one block of updates, and whether all stayed finite.

    Args:
        key: for sampling chains, under feedback.
    """

    def objective(params: Params, row: tuple[Batches, Array]) -> Array:
        (tokens, ids, labels, places), key = row
        ids = jnp.arange(tokens.shape[1]) if ids is None else ids
        if config.feedback:
            subject = config.feedback, config.layout, config.model, params
            return feedback_loss(
                *subject, (tokens, ids, labels), key, (state.done + 1) / config.blocks
            )
        logits = config.model.labelled_logits(params, tokens, ids, places).astype(jnp.float32)
        labels = at_places(labels, places)
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, jnp.maximum(labels, 0))
        if share := config.smoothing:
            losses = (1 - share) * losses - share * jax.nn.log_softmax(logits).mean(axis=-1)
        return jnp.mean(losses, where=labels != NO_LABEL)

    peak = config.learning_rate if learning_rate is None else learning_rate
    optimizer = run_optimizer(config, peak, state.params)
    keys = None if key is None else jax.random.split(key, len(batches[0]))
    after, losses = train_loop(
        objective, optimizer, (state.params, state.optimizer_state), (batches, keys)
    )
    numbers = [
        x for x in jax.tree.leaves((losses, after[0])) if jnp.issubdtype(x.dtype, jnp.inexact)
    ]
    finite = jnp.array([jnp.isfinite(each).all() for each in numbers]).all()
    curve = state.losses.at[state.done].set(losses.mean())
    return RunState(*after, state.done + 1, curve, state.primed), finite


def run_optimizer(
    config: RunConfig, peak: Array | float, params: Params
) -> optax.GradientTransformation:
    """The run's optimizer, under its schedule for the learning rate."""

    def rate(step: Any) -> Array:
        if config.steady:
            return peak * jnp.minimum(1, (step + 0.5) / UPDATES_A_BLOCK)
        corners = np.array([0, 0.05, 0.6, 1]) * config.steps
        return peak * jnp.interp(step + 0.5, corners, np.array([0.0, 1, 1, 0]))

    return build_optimizer(config.optimizer, rate, config.weight_decay, config.model, params)
