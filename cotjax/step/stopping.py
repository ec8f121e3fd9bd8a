"""Learn at which symbols a step stops, when each step has a cost and a wrong answer costs 1."""

import functools

import jax
import jax.numpy as jnp
import optax
from jax import Array

from cotjax.step.loop import decode
from cotjax.step.table import true_rule
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.word_examples import training_words
from cotjax.tasks.cells import lookup
from cotjax.training.loop import init_train_state, train_loop

_WORDS, _UPDATES, _LEARNING_RATE, _FIRST_LOGIT = 2048, 300, 0.1, -2.0


@functools.partial(jax.jit, static_argnums=(0, 1))
def learn_stops(task: Automaton, length: int, key: Array, table: Array, cost: Array) -> Array:
    """bool[symbols], for the step that `table` holds. It sees random words and their answers."""
    words, (model, true) = training_words(key, task, _WORDS, length), true_rule(task)
    chains = jnp.asarray(decode(task, model, table, words, trace=True).trace, jnp.int32)
    chains = jnp.pad(chains, ((0, 0), (1, 0)), constant_values=task.start)
    is_wrong = lookup(task.answer_of, chains) != decode(task, model, true, words).answer[:, None]
    losses = is_wrong + cost * jnp.arange(length + 1)

    def objective(logits: Array, _: None) -> Array:
        return expected_loss(lookup(logits, chains[:, :-1]), losses)

    optimizer = optax.adam(_LEARNING_RATE, eps=1e-16)
    state = init_train_state(optimizer, jnp.full(task.rule.symbols, _FIRST_LOGIT))
    return train_loop(objective, optimizer, state, updates=_UPDATES)[0][0] > 0


def expected_loss(logits: Array, losses: Array) -> Array:
    """Over where each word stops, by `logits` [words, L] before each step, or else at its end."""
    going = jnp.exp(jnp.cumsum(jax.nn.log_sigmoid(-logits), axis=1))
    return jnp.mean(losses[:, 0] + jnp.sum(going * jnp.diff(losses, axis=1), axis=1))
