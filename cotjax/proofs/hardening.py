"""Train a model until it can be proved right."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import optax
from jax import Array

from cotjax.bounds.rounding import Interval, NoBoundError
from cotjax.choices import HARDEN_UPDATES
from cotjax.errors import DivergedError, InputError, whole_number
from cotjax.progress import Track, silently
from cotjax.proofs.box_loss import box_loss, initial_boxes
from cotjax.proofs.box_search import find_boxes
from cotjax.proofs.case_hardening import train_until_bounded
from cotjax.proofs.case_search import find_splits
from cotjax.proofs.checker.network import Network, checked_params
from cotjax.proofs.checker.reach import BoxSteps, SoundBounds
from cotjax.proofs.checker.transformer.check import Splits
from cotjax.proofs.hidden_states import sample_hidden_states
from cotjax.proofs.proof import has_boxes, proof_layout
from cotjax.proofs.transition_loss import transition_loss, with_probe
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.step.model import Params
from cotjax.tasks.task import Task
from cotjax.training.loop import Objective, init_train_state, train_loop

_BLOCK = 250  # updates between tries at a proof
_FIRST_BLOCKS, _FIRST_PENALTY = 4, 10.0
_LEARNING_RATE, _WEIGHT_DECAY = 0.01, 0.1


def harden(
    key: Array,
    task: Task,
    model: SequenceModel,
    params: Params,
    *,
    layout: Layout | None = None,
    updates: int = HARDEN_UPDATES,
    track: Track = silently,
) -> Params:
    """Other weights for the same model, trained until `prove` can prove them.

    A recurrent model's weights learn together with a box for each transition, so that each box is
    stepped well inside the next. A transformer learns to make the bounds of its proof hold.
    Weights that can be proved already come back as they are. After `updates` it gives up and
    returns the last weights, so always `prove`.

    Args:
        layout: that of a transformer's run.

    Examples:
        >>> task, rnn = cotjax.load_task("flip-flop"), cotjax.architecture("rnn", 3, width=8)
        >>> params = cotjax.harden(jax.random.key(0), task, rnn, rnn.init(jax.random.key(1)))
        >>> cotjax.prove(task, rnn, params).status
        'proved'
    """
    whole_number("updates", updates)
    params = checked_params(params)
    layout = proof_layout(task, model, layout)
    try:
        if not has_boxes(layout, model):
            if isinstance(find_splits(layout, model, params), Splits):
                return params
            return train_until_bounded(key, layout, model, params, updates, track)[0]
        network = Network(task, model, params)
        network.require_provable_size()
        return train_until_provable(key, SoundBounds(network, params), params, updates, track)[0]
    except NoBoundError as error:
        raise InputError(f"this model cannot be hardened, since {error}") from None


def train_until_provable(
    key: Array, bounds: SoundBounds, params: Params, updates: int, track: Track
) -> tuple[Params, int]:
    """The weights that `harden` returns, and the updates that it made."""
    if isinstance(find_boxes(bounds, params), Interval):
        return params, 0
    begins = range(0, updates, _BLOCK)
    keys = (
        jax.random.split(jax.random.fold_in(key, block), min(_BLOCK, updates - begin))
        for block, begin in enumerate(begins)
    )
    blocks = _alternate_losses(keys, bounds.steps, params)
    for begin in track(begins, "hardening"):
        params = next(blocks)
        if isinstance(find_boxes(bounds, params), Interval):
            return params, min(begin + _BLOCK, updates)
    return params, updates


def _alternate_losses(keys: Iterator[Array], steps: BoxSteps, params: Params) -> Iterator[Params]:
    """The weights after each block of updates, where `keys` has a key for each update of a block.

    The box loss can get stuck on saturated units. So each phase of it follows one of the transition
    loss, in which weights decay. Each pair of phases doubles in length and in its penalty on noise.
    """
    network = steps.network
    fit_boxes = _trainer(partial(box_loss, steps), 0.0, keys)
    for turn in itertools.count():
        penalty, blocks = _FIRST_PENALTY * 2**turn, _FIRST_BLOCKS << turn
        fit_transitions = _trainer(partial(transition_loss, network, penalty), _WEIGHT_DECAY, keys)
        for fitted in fit_transitions(with_probe(network, params), blocks):
            yield fitted
        for params in fit_boxes(
            initial_boxes(network, fitted, sample_hidden_states(network, fitted)), blocks
        ):
            yield params


def _trainer(
    objective: Objective, decay: float, keys: Iterator[Array]
) -> Callable[[Any, int], Iterator[Params]]:
    adam = optax.adamw(_LEARNING_RATE, b2=0.99, weight_decay=decay, mask=_only_weights)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), adam)
    run_block = jax.jit(partial(train_loop, objective, optimizer))

    def train(learned: Any, blocks: int) -> Iterator[Params]:
        state = init_train_state(optimizer, learned)
        for block in itertools.islice(keys, blocks):
            state, losses = run_block(state, block)
            if not np.isfinite(losses).all():
                raise DivergedError("the loss of hardening stopped being finite")
            yield state[0].params

    return train


def _only_weights(learned: Any) -> Any:
    return type(learned)(True, *[False] * (len(learned) - 1))
