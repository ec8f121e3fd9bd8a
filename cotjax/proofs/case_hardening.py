"""Train a transformer on the bounds of its own proof, until they hold."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from cotjax.bounds.devices import function_error
from cotjax.errors import DivergedError
from cotjax.progress import Track
from cotjax.proofs.case_search import find_splits
from cotjax.proofs.checker.transformer.blocks import TransformerBounds
from cotjax.proofs.checker.transformer.cases import Contexts, Seen
from cotjax.proofs.checker.transformer.check import Splits, contexts_of
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.optimizers import build_optimizer
from cotjax.step.model import Params
from cotjax.training.loop import TrainState, init_train_state, train_loop

UPDATES_A_BLOCK = 250
_BATCH, _LEARNING_RATE = 32, 0.001
_FEW_CASES = 4_000  # listing more costs as much as another block
# With several blocks the bounds start so loose that they would teach only to say nothing. So the
# scores of unknown tokens start this much lower, which is taken back over so many updates.
_MUTING, _UNMUTING_UPDATES = 6.0, 200


def train_until_bounded(
    key: Array, layout: Layout, model: SequenceModel, params: Params, updates: int, track: Track
) -> tuple[Params, int]:
    """Weights that can be proved with few splits, or else the last; and the updates that it made.

    Raises:
        NoBoundError: the argument does not apply to this model.
    """
    blocks = _trained(key, contexts_of(layout, model, radius=1), params, updates)
    for begin in track(range(0, updates, UPDATES_A_BLOCK), "hardening"):
        params = next(blocks)
        if isinstance(find_splits(layout, model, params, _FEW_CASES), Splits):
            return params, min(begin + UPDATES_A_BLOCK, updates)
    return params, updates


def _rate(update: Array) -> Array:
    """It falls to 0 over each block, so that the weights have settled when a proof is tried."""
    return _LEARNING_RATE * (1 - update % UPDATES_A_BLOCK / UPDATES_A_BLOCK)


def _trained(key: Array, contexts: Contexts, params: Params, updates: int) -> Iterator[Params]:
    """The weights after each block of updates on the worst logits of random entries."""
    model, entries = contexts.model, contexts.entries
    anywhere = contexts.seen_anywhere() if model.layers > 1 else None
    is_tail, error = tuple(slot.is_tail for slot in contexts.slots), function_error()
    optimizer = optax.chain(
        optax.clip_by_global_norm(1.0),
        build_optimizer(None, _rate, 0.0, model, params),
    )

    def muted(seen: Any, by: Array) -> Any:
        is_open = np.array([options.shape[1] > 1 for options in seen.options])
        return seen._replace(biases=seen.biases + by * is_open[:, None])

    def loss(biases: Array, params: Params, row: tuple[list[Array], Array, Array]) -> Array:
        options, right, muting = row
        bounds = TransformerBounds(model, params, anywhere and muted(anywhere, muting), error)
        leads = bounds.leads(muted(Seen(options, biases, is_tail), muting), right)
        scale = jax.lax.rsqrt(jnp.mean(leads.hidden.centre**2, axis=1, keepdims=True))
        worst = jnp.where(right[:, None] == jnp.arange(model.vocabulary), 0, -leads.least * scale)
        return jnp.mean(jax.nn.logsumexp(worst, axis=1))

    @jax.jit
    def run_block(state: TrainState, biases: Array, rows: Any) -> tuple[TrainState, Array]:
        return train_loop(functools.partial(loss, biases), optimizer, state, rows)

    state = init_train_state(optimizer, params)
    for begin in range(0, updates, UPDATES_A_BLOCK):
        numbers = np.arange(begin, min(begin + UPDATES_A_BLOCK, updates))
        shape = len(numbers), _BATCH
        drawn = jax.random.randint(jax.random.fold_in(key, begin), shape, 0, len(entries.right))
        cases = entries.take(np.ravel(drawn))
        seen = contexts.seen(cases)
        options = [each.reshape(*shape, -1) for each in seen.options]
        right = cases.right.reshape(shape)
        muting = (model.layers > 1) * _MUTING * np.maximum(0, 1 - numbers / _UNMUTING_UPDATES)
        state, losses = run_block(state, seen.biases, (options, right, muting))
        if not np.isfinite(losses).all():
            raise DivergedError("the loss of hardening stopped being finite")
        yield state[0]
