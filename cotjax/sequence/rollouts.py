"""Train a sequence model on chains that it samples itself. Shapes: B words, G chains, T tokens."""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
from jax import Array, lax

from cotjax.errors import InputError, whole_number
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel, State
from cotjax.sequence.spelling import NO_LABEL
from cotjax.step.model import Params
from cotjax.tasks.automata.automaton import Automaton, require_automaton
from cotjax.tasks.cells import lookup
from cotjax.training.rewards import (
    GROUP,
    Reward,
    Rollout,
    Verifier,
    advantages,
    checked_reward,
    own_rewards,
    reporting,
)

_MOST_TRACES = 1 << 16
# A whole chain is seldom right by luck, so much exploration would drown an outcome.
_EXPLORATION = {"outcome": 0.02, "process": 0.2}


@dataclass(frozen=True)
class Feedback:
    """What a model in the mode `cot` learns from, in place of traces.

    Attributes:
        traces: it first learns from this many whole ones, the same again and again.
    """

    supervision: str
    traces: int = 0
    reward: Reward | None = None
    verifier: Verifier | None = None
    group: int = GROUP


class _Sampled(NamedTuple):
    """Each [G, B, T]: the token that a position reads, the next one, and the true next one."""

    read: Array
    written: Array
    labels: Array


def plan_feedback(
    layout: Layout,
    longest: int,
    batch: int,
    supervision: str,
    traces: int,
    reward: Reward | str | None,
    verifier: Verifier | None,
) -> Feedback:
    """The feedback, if the task and the batch allow it."""
    if batch % GROUP:
        raise InputError(
            f"each word gets {GROUP} chains, so {GROUP} must divide the batch, {batch}"
        )
    if supervision == "process" or reward is not None:
        task = require_automaton(
            cast(Automaton, layout.task), "a reward for steps, or of your own,"
        )
        (verifier or Verifier()).accepts(task.rule)
    own = checked_reward(supervision, reward, verifier, longest)
    return Feedback(supervision, whole_number("traces", traces, most=_MOST_TRACES), own, verifier)


def feedback_loss(
    feedback: Feedback,
    layout: Layout,
    model: SequenceModel,
    params: Params,
    batch: tuple[Array, Array, Array],
    key: Array,
    progress: Array,
) -> Array:
    """One update's objective, on groups of chains for the first words of a batch.

    A chain is as long as the true one, and may hold any tokens. Under a reward, the value is 1
    less the mean reward, and a bonus that keeps every token possible fades as `progress` nears 1.
    """
    words = len(batch[0]) // feedback.group
    tokens, ids, labels = (
        jnp.tile(jnp.broadcast_to(rows, batch[0].shape)[:words], (feedback.group, 1))
        for rows in batch
    )
    written = sample_written(model, lax.stop_gradient(params), tokens, ids, labels, key)
    read = jnp.hstack([tokens[:, :1], written[:, :-1]])
    is_answer = labels >= layout.offsets[0]
    if feedback.supervision == "answer":
        read, written = _with_true_answers(read, written, tokens, labels, is_answer)
    logits = model.training_logits(params, read, ids).astype(jnp.float32)
    every = jax.nn.log_softmax(logits)
    chances = jnp.take_along_axis(every, written[..., None], axis=-1)[..., 0]

    def grouped(rows: Array) -> Array:
        return rows.reshape(feedback.group, words, -1)

    sampled = _Sampled(*map(grouped, (read, written, labels)))
    is_answer, is_written = grouped(is_answer), sampled.labels != NO_LABEL
    if feedback.supervision == "answer":
        return _likelihood_loss(grouped(chances), is_written & ~is_answer, is_answer)
    rewards = _rewards(feedback, layout, sampled, is_answer)
    bonus = _EXPLORATION[feedback.supervision] * (1 - progress) * grouped(every.mean(axis=-1))
    gains = advantages(rewards) * grouped(chances) + bonus
    mean = jnp.mean(jnp.broadcast_to(rewards, is_written.shape).mean(axis=-1, where=is_written))
    return reporting(1 - mean, -jnp.mean(gains, where=is_written))


def sample_written(
    model: SequenceModel, params: Params, tokens: Array, ids: Array, labels: Array, key: Array
) -> Array:
    """The token after each position: the model's sample where there is a label, else the given."""

    def choose(logits: Array, column: tuple[Array, ...]) -> Array:
        key, label, given = column
        drawn = jax.random.categorical(key, logits).astype(jnp.int32)
        return jnp.where(label == NO_LABEL, given, drawn)

    def step(carry: tuple[State, Array], each: tuple[Array, ...]) -> tuple[Any, Array]:
        state, logits = model.extend(params, carry[0], carry[1][:, None], each[0][:, None])
        return (state, token := choose(logits, each[1:])), token

    width = tokens.shape[1]
    columns = ids.T, jax.random.split(key, width), labels.T, jnp.roll(tokens, -1, axis=1).T
    state, logits = model.extend(params, None, tokens[:, :1], ids[:, :1])
    first = choose(logits, tuple(column[0] for column in columns[1:]))
    later = tuple(column[1:] for column in columns)
    _, rest = lax.scan(step, (model.with_room(state, width - 1), first), later)
    return jnp.vstack([first, rest]).T


def _with_true_answers(
    read: Array, written: Array, tokens: Array, labels: Array, is_answer: Array
) -> tuple[Array, Array]:
    follows_answer = jnp.pad(is_answer[:, :-1], ((0, 0), (1, 0)))
    return jnp.where(follows_answer, tokens, read), jnp.where(is_answer, labels, written)


def _likelihood_loss(chances: Array, is_chain: Array, is_answer: Array) -> Array:
    """All chains are too many to sum over, so the group's stand for them."""
    of_answer, of_chain = (chances.sum(axis=-1, where=part) for part in (is_answer, is_chain))
    posterior = lax.stop_gradient(jax.nn.softmax(of_answer, axis=0))
    gains = posterior * of_answer + (posterior - 1 / len(chances)) * of_chain
    likelihood = jax.nn.logsumexp(of_answer, axis=0, b=1 / len(chances))
    return reporting(-likelihood.mean(), -gains.sum(axis=0).mean())


def _rewards(feedback: Feedback, layout: Layout, sampled: _Sampled, is_answer: Array) -> Array:
    """[G, B, T] for each token, or [G, B, 1] for a whole chain."""
    read, written, labels = sampled
    if feedback.supervision == "outcome" and not feedback.reward:
        return jnp.all(written == labels, axis=-1, where=is_answer, keepdims=True).astype(float)

    # An automaton's sequence is its n tokens, END, START and n states.
    task, (symbols, first_token, _) = cast(Automaton, layout.task), layout.offsets
    lengths = (labels[0] != NO_LABEL).sum(axis=-1) - 1
    step = jnp.arange(read.shape[-1]) - lengths[:, None] - 1
    if feedback.reward:
        steps = jnp.arange(read.shape[-1] // 2 - 1)
        chains = jnp.take_along_axis(written, (steps + lengths[:, None] + 1)[None], -1, mode="clip")
        answers, true = (x.sum(axis=-1, where=is_answer) - symbols for x in (written, labels))
        words = jnp.where(steps < lengths[:, None], read[0, :, : len(steps)] - first_token, 0)
        rewards = own_rewards(feedback.reward, Rollout(words, chains, lengths, answers, true[0]))
        if feedback.supervision == "outcome":
            return rewards
        passes = jnp.take_along_axis(rewards, step[None], axis=-1, mode="clip")
    else:
        tokens = jnp.take_along_axis(read, step[None], axis=-1, mode="clip") - first_token
        before = jnp.where(step == 0, task.start, read)
        accepts = (feedback.verifier or Verifier()).accepts(task.rule)[task.state_of]
        passes = lookup(accepts, before, tokens, written) & (written < symbols)
        passes &= (step == 0) | (read < symbols)
    reads_off = (read < symbols) & (written == symbols + lookup(task.answer_of, read))
    return jnp.where(is_answer, reads_off, passes).astype(float)
