"""From a kind of supervision to a run of training: its defaults, its checks, and its loop."""

import functools
import re
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from cotjax.choices import WORD_UPDATES
from cotjax.errors import InputError, positive, whole_number
from cotjax.step.fit import LEARNING_RATE, fit
from cotjax.step.mlp import MAX_ACTIVATIONS, default_width, step_mlp
from cotjax.step.model import Params
from cotjax.step.objectives import Learning, Words, loss, solved_words
from cotjax.tasks.automata.automaton import Automaton, require_automaton
from cotjax.tasks.automata.symbols import symbol_classes, with_symbols
from cotjax.tasks.automata.walk import shortest_words
from cotjax.tasks.automata.word_examples import training_words
from cotjax.tasks.task import Task
from cotjax.training.loop import init_train_state, train_loop
from cotjax.training.rewards import GROUP, Reward, Verifier, checked_reward, checked_supervision

_LEARNING_RATE, _LEAST_WIDTH = 0.01, 64
_FEWEST_WORDS, _MOST_WORDS, _LONGEST_WORD = 64, 1024, 1024
_SPARE_FACTOR, _MOST_SPARE = 4, 64
_EXPLORATION, _LIGHT_EXPLORATION = 0.2, 0.03


def plan_learning(
    task: Task,
    supervision: str,
    *,
    symbols: int | None = None,
    lengths: Any = None,
    curriculum: bool = False,
    reward: Reward | str | None = None,
    verifier: Verifier | None = None,
    width: int | None = None,
    steps: int | None = None,
    batch: int | None = None,
    exploration: float | None = None,
    initial_scale: float | None = None,
    stops: bool = False,
) -> Learning:
    """What `learn` trains. It refuses a setting that cannot work.

    Args:
        stops: the model will stop at some symbols, so each must have a row of its own in the rule.
    """
    true = require_automaton(task, f"learning from the supervision {supervision}")
    checked_supervision("supervision", supervision)
    own = _own_task(true, supervision, symbols, stops)
    if exploration is not None and supervision not in ("outcome", "process"):
        raise InputError("exploration goes with the supervision outcome or process")
    if steps is not None:
        whole_number("steps", steps, least=1)
    is_on_words = curriculum or any(x is not None for x in (lengths, batch, initial_scale))
    if supervision == "trace" and not is_on_words:
        checked_reward(supervision, reward, verifier, 1)
        return Learning(own, step_mlp(own, width=width), supervision, steps, LEARNING_RATE)

    if lengths is None:
        lengths = 1, 3 * max(1, *map(len, shortest_words(true))) + 1
    lengths = shortest, longest = checked_lengths("lengths", lengths)
    if batch is None:
        batch = max(_FEWEST_WORDS, longest, min(len(true.rule.targets), _MOST_WORDS))
    _require_room(
        own, supervision, longest * whole_number("batch", batch, least=longest - shortest + 1)
    )
    if verifier:
        verifier.accepts(own.rule)
    if exploration is None:  # an answer that many states share is a faint signal, easily drowned
        is_faint = supervision == "outcome" and not _answers_name_states(true)
        exploration = _LIGHT_EXPLORATION if is_faint else _EXPLORATION
    elif exploration:
        positive("exploration", exploration)
    return Learning(
        own,
        step_mlp(own, width=max(_LEAST_WIDTH, default_width(own.rule)) if width is None else width),
        supervision,
        steps or WORD_UPDATES,
        _LEARNING_RATE,
        lengths=lengths,
        batch=batch,
        curriculum=bool(curriculum),
        reward=checked_reward(supervision, reward, verifier, longest),
        verifier=verifier or Verifier(),
        exploration=exploration,
        initial_scale=1.0 if initial_scale is None else positive("initial_scale", initial_scale),
    )


def checked_lengths(name: str, given: Any) -> tuple[int, int]:
    """The shortest and the longest length, from a pair or from text such as "2-6"."""
    if isinstance(given, str) and re.fullmatch(r"\d+-\d+", given):
        given = [*map(int, given.split("-"))]
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError(
            f"{name} must be the shortest and the longest (in a grid, as 1-4), not {given!r}"
        )
    shortest = whole_number("the shortest length", given[0], least=1)
    longest = whole_number("the longest length", given[1], least=shortest, most=_LONGEST_WORD)
    return shortest, longest


def train_step(plan: Learning, key: Array, learning_rate: Any) -> tuple[Params, Array | None]:
    """The parameters, and on words each update's loss. It suits `jit` and `vmap`."""
    if plan.lengths is None:
        optimizer = optax.adam(learning_rate)
        return fit(key, plan.task, plan.model, optimizer=optimizer, steps=plan.steps), None
    return _train_on_words(plan, key, learning_rate)


def _own_task(true: Automaton, supervision: str, symbols: int | None, stops: bool) -> Automaton:
    """The task with as many symbols as the model writes."""
    if supervision in ("answer", "outcome"):
        return with_symbols(
            true, _usual_symbols(true) if symbols is None else symbols, as_moore=True
        )
    if symbols is None:
        symbols = len(true.state_of) if stops else true.rule.symbols
    if whole_number("symbols", symbols, least=1) < true.rule.symbols:
        raise InputError(
            f"the supervision {supervision} is in the {true.rule.symbols} symbols of {true.name}, "
            f"so a model needs at least that many, not {symbols}"
        )
    return with_symbols(true, symbols, as_moore=stops)


def _require_room(task: Automaton, supervision: str, tokens: int) -> None:
    symbols = task.rule.symbols
    rows = max(tokens * (symbols if supervision == "answer" else GROUP), task.rule.table.size)
    if rows * symbols > MAX_ACTIVATIONS:
        raise InputError(
            f"an update would need an array of {rows * symbols:,} numbers, and the limit is "
            f"{MAX_ACTIVATIONS:,}; use fewer symbols, shorter words or a smaller batch"
        )


def _usual_symbols(task: Automaton) -> int:
    """Where the answers do not name the states, a search without spare symbols often sticks."""
    states = int(symbol_classes(task).max()) + 1
    return (
        states if _answers_name_states(task) else min(_SPARE_FACTOR * states, states + _MOST_SPARE)
    )


def _answers_name_states(task: Automaton) -> bool:
    return len(set(symbol_classes(task).tolist())) == len(set(task.answer_of.tolist()))


@functools.partial(jax.jit, static_argnums=0)
def _train_on_words(plan: Learning, key: Array, learning_rate: Array) -> tuple[Params, Array]:
    """The rate falls to 0 over the last quarter of the updates, and exploration over all."""
    init_key, data_key = jax.random.split(key)
    steps = plan.steps or WORD_UPDATES

    def objective(params: Params, update: Array) -> Array:
        word_key, chain_key = jax.random.split(jax.random.fold_in(data_key, update))
        words = _draw_words(plan, word_key, update / steps)
        return loss(plan, params, words, chain_key, plan.exploration * (1 - update / steps))

    optimizer = optax.adam(lambda n: learning_rate * jnp.minimum(1, 4 * (1 - n / steps)), b2=0.99)
    first = jax.tree.map(lambda leaf: plan.initial_scale * leaf, plan.model.init(init_key))
    state = init_train_state(optimizer, first)
    (params, _), losses = train_loop(objective, optimizer, state, jnp.arange(steps))
    return params, losses


def _draw_words(plan: Learning, key: Array, progress: Array) -> Words:
    assert plan.lengths is not None
    shortest, longest = plan.lengths
    admitted: Any = longest - shortest + 1
    if plan.curriculum:
        admitted = jnp.minimum(admitted, 1 + jnp.int32(2 * admitted * progress))
    tokens = training_words(key, plan.task, plan.batch, longest).T
    return solved_words(plan.task, tokens, shortest + jnp.arange(plan.batch) % admitted)
