"""Whether a step answers as an automaton does on every word, in symbols of its own."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.symbols import symbol_classes
from cotjax.tasks.cells import lookup


def answers_alike(task: Automaton, written: Array, is_sure: Array) -> tuple[Array, Array]:
    """The verdict, and the entries that words lead the step to. It suits `jit` and `vmap`.

    It walks the product of the step and the task's smallest machine. They answer alike exactly if
    each symbol meets one state of that machine alone, and gives that state's answer.

    Args:
        written: the step's symbol at each of the rule's reachable entries; `is_sure` likewise.
    """
    classes = symbol_classes(task)
    first = np.unique(classes, return_index=True)[1]
    true = classes[task.rule.table[task.state_of[first]][:, task.alphabet]]
    is_sure &= (written >= 0) & (written < task.rule.symbols)
    written, is_sure = (
        x.reshape(-1, len(task.alphabet))[task.state_of] for x in (written, is_sure)
    )

    def meet(walked: tuple[Array, Array]) -> tuple[Array, Array]:
        met, _ = walked
        after = jnp.where(met[:, None] < 0, -1, lookup(true, met))
        more = jnp.where(met < 0, met.at[written].max(after, mode="drop"), met)
        return more, (more != met).any()

    start = jnp.full(len(classes), -1, jnp.int32).at[task.start].set(classes[task.start])
    met, _ = lax.while_loop(lambda walked: walked[1], meet, (start, jnp.bool_(True)))
    agrees = (is_sure & (lookup(met, written) == lookup(true, met))).all(axis=1)
    agrees &= lookup(task.answer_of[first], met) == task.answer_of
    is_met = jnp.zeros(len(task.rule.table), bool).at[task.state_of].max(met >= 0)
    return jnp.all(agrees | (met < 0)), jnp.repeat(is_met, len(task.alphabet))
