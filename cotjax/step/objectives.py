"""The losses of an automaton's step on words: from their traces, their answers, or rewards.

A step is finite, so each update runs the model once on every entry. All that follows is lookups in
that table of log-probabilities. Shapes: B words, G chains a word, L steps, K symbols, T tokens.
"""

from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.errors import InputError
from cotjax.step.model import Model, Params, evaluate, names_symbols
from cotjax.step.table import every_entry
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.cells import lookup
from cotjax.training.rewards import (
    GROUP,
    Reward,
    Rollout,
    Verifier,
    advantages,
    own_rewards,
    reporting,
)


@dataclass(frozen=True)
class Learning:
    """All that decides a run but its key.

    Attributes:
        task: with as many symbols as the model writes.
        learning_rate: the default. The one in use is data, so that `vmap` can vary it.
        lengths: of the shortest and the longest word; None for the whole rule in place of words.
        curriculum: admit the lengths one by one, over the first half of the updates.
        exploration: the weight, at the first update, of each visited entry's mean log-probability.
            Unlike entropy, that keeps its pull on a symbol which has become very unlikely.
    """

    task: Automaton
    model: Model
    supervision: str
    steps: int | None
    learning_rate: float
    _: KW_ONLY
    lengths: tuple[int, int] | None = None
    batch: int = 0
    curriculum: bool = False
    reward: Reward | None = None
    verifier: Verifier = field(default_factory=Verifier)
    exploration: float = 0.0
    initial_scale: float = 1.0
    group: int = GROUP


class Words(NamedTuple):
    """A batch, with the steps first.

    Attributes:
        tokens: [L, B].
        is_real: [L, B], false past a word's end.
        trace: the true symbols, [L, B]. Past a word's end its last one stands.
        weights: [B], which sum to 1. Each answer counts alike, however seldom words have it.
    """

    tokens: Array
    is_real: Array
    trace: Array
    weights: Array


def loss(plan: Learning, params: Params, words: Words, key: Array, exploration: Array) -> Array:
    """One update's objective."""
    table = log_probabilities(plan.task, plan.model, params)
    if plan.supervision == "trace":
        read = _before(plan.task, words.trace)
        return -jnp.sum(
            lookup(table, read, words.tokens, words.trace) * words.is_real * words.weights
        )
    if plan.supervision == "answer":
        return _answer_loss(plan.task, table, words)
    return _policy_loss(plan, table, words, key, exploration)


def log_probabilities(task: Automaton, model: Model, params: Params) -> Array:
    """Of the next symbol, after each symbol and token: [K, T, K]."""
    logits = evaluate(model.apply, params, every_entry(task), task.rule.symbols)
    if names_symbols(logits):
        raise InputError("this model returns symbols, not logits, so it cannot be trained")
    table = jax.nn.log_softmax(logits).reshape(*task.rule.table.shape, -1)
    return table[task.state_of] if task.kind == "mealy" else table


def solved_words(task: Automaton, tokens: Array, lengths: Array) -> Words:
    """The batch of these words [L, B], each cut to its length."""
    is_real = jnp.arange(len(tokens))[:, None] < lengths

    def step(symbols: Array, column: tuple[Array, Array]) -> tuple[Array, Array]:
        moved = lookup(task.rule.table[task.state_of].astype(np.int32), symbols, column[0])
        return (symbols := jnp.where(column[1], moved, symbols)), symbols

    last, trace = lax.scan(step, jnp.full(len(lengths), task.start, jnp.int32), (tokens, is_real))
    answers = lookup(task.answer_of, last)
    weights = 1 / (answers == answers[:, None]).sum(axis=1)
    return Words(tokens, is_real, trace, weights / weights.sum())


def _before(task: Automaton, chains: Array) -> Array:
    """The symbol that each step reads."""
    return jnp.concatenate([jnp.full_like(chains[:1], task.start), chains[:-1]])


def _answer_loss(task: Automaton, table: Array, words: Words) -> Array:
    """The forward algorithm sums over all chains."""
    chances = jnp.exp(table).swapaxes(0, 1)

    def step(belief: Array, column: tuple[Array, Array]) -> tuple[Array, None]:
        moved = (belief[:, :, None] * lookup(chances, column[0])).sum(axis=1)
        return jnp.where(column[1][:, None], moved, belief), None

    first = jax.nn.one_hot(jnp.full(len(words.weights), task.start), len(table))
    belief, _ = lax.scan(step, first, (words.tokens, words.is_real))
    is_right = lookup(task.answer_of, words.trace[-1])[:, None] == task.answer_of
    return -jnp.log(jnp.sum(belief * is_right, axis=1) + 1e-30) @ words.weights


def _policy_loss(
    plan: Learning, table: Array, words: Words, key: Array, exploration: Array
) -> Array:
    task = plan.task
    chains = _sampled_chains(task, lax.stop_gradient(table), words, key, plan.group)
    read, tokens = _before(task, chains), words.tokens[:, None]
    rewards = _rewards(plan, words, read, chains)
    counts = words.is_real[:, None] * words.weights / plan.group
    credit = jax.vmap(advantages)(rewards) * counts
    # Summed by entry, the gradient is one scatter.
    weights = jnp.zeros_like(table).at[read, tokens, chains].add(credit)
    visits = jnp.zeros(table.shape[:2]).at[read, tokens].add(jnp.broadcast_to(counts, read.shape))
    surrogate = -jnp.sum((weights + exploration * visits[..., None] / table.shape[-1]) * table)
    shares = words.is_real / words.is_real.sum(axis=0)
    return reporting(1 - jnp.mean((rewards * shares[:, None]).sum(axis=0)), surrogate)


def _sampled_chains(task: Automaton, table: Array, words: Words, key: Array, group: int) -> Array:
    """[L, G, B]. One uniform number picks a symbol, where `categorical` would draw K."""
    bounds = jnp.cumsum(jnp.exp(table), axis=-1)[..., :-1]

    def step(symbols: Array, column: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        tokens, is_real, chance = column
        drawn = (lookup(bounds, symbols, tokens) <= chance[..., None]).sum(axis=-1, dtype=jnp.int32)
        return (symbols := jnp.where(is_real, drawn, symbols)), symbols

    steps, count = words.tokens.shape
    chances = jax.random.uniform(key, (steps, group, count))
    first = jnp.full((group, count), task.start, jnp.int32)
    return lax.scan(step, first, (words.tokens, words.is_real, chances))[1]


def _rewards(plan: Learning, words: Words, read: Array, chains: Array) -> Array:
    """[L, G, B] for each step, or [1, G, B] for a whole chain."""
    task, reward = plan.task, plan.reward
    answers, true = lookup(task.answer_of, chains[-1]), lookup(task.answer_of, words.trace[-1])
    if reward:
        rollouts = Rollout(
            words.tokens.T, chains.transpose(1, 2, 0), words.is_real.sum(axis=0), answers, true
        )
        return own_rewards(reward, rollouts).transpose(2, 0, 1)
    if plan.supervision == "outcome":
        return (answers == true)[None].astype(float)
    accepts = plan.verifier.accepts(task.rule)[task.state_of]
    return lookup(accepts, read, words.tokens[:, None], chains).astype(float)
