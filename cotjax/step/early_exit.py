"""Stop reading a word once no continuation can change its answer."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.errors import InputError
from cotjax.step.certificate import certify_entries
from cotjax.step.loop import Decoded, advance
from cotjax.step.model import Apply, Model, Params
from cotjax.step.table import as_decoded, tabulate
from cotjax.tasks.automata.automaton import Automaton, require_automaton
from cotjax.tasks.automata.settled import settled_symbols
from cotjax.tasks.cells import lookup
from cotjax.tasks.task import Task
from cotjax.tasks.validation import checked_instances

_STEPS_BETWEEN_LOOKS = 16


def decode_early(
    task: Task, model: Model, params: Params, words: Any, *, halts: Any = None
) -> Decoded:
    """`decode`'s answers, with `.steps` cut to the first step at which each was certain.

    The guarantee comes from the model's own table, so it holds for an inexact model too. The batch
    stops within 16 steps of its last word settling. This cannot be put under `jit`.

    Args:
        halts: for each symbol whether to stop there instead, such as a learned `halting.halts`.

    Examples:
        >>> task = cotjax.load_task("regex:a[ab]*")  # the first letter decides
        >>> words = np.stack([task.parse("b a a b a")])
        >>> cotjax.decode_early(task, *cotjax.true_rule(task), words).steps.tolist()
        [1]
    """
    machine = require_automaton(task, "early exit")
    words = checked_instances(machine, words)
    if words.ndim != 2 or len(words) == 0:
        raise InputError(f"early exit takes words as [count, length], not {words.shape}")
    if halts is None:
        table = np.asarray(tabulate(machine, model, params)[1])
        found = certify_entries(machine, model, params)
        # Where rounding decides between two symbols, the model may not write what its table holds.
        halts = settled_symbols(machine, table, np.asarray(found.wrong) & bool(found.close))
    elif np.shape(halts) != machine.state_of.shape:
        raise InputError(f"halts must say yes or no for each of {len(machine.state_of)} symbols")
    settled = np.asarray(halts, bool)
    return _decode_early(machine, *as_decoded(machine, model, params), words, settled)


@functools.partial(jax.jit, static_argnums=0)
def _decode_early(
    task: Automaton, apply: Apply, params: Params, words: Array, settled: Array
) -> Decoded:
    (count, length), columns = words.shape, words.T

    def is_open(symbols: Array, steps: Array) -> Array:
        return ~lookup(settled, symbols) & (steps < length)

    def look(run: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        first, paper, steps = run
        written = advance(task, apply, params, columns, paper, first, _STEPS_BETWEEN_LOOKS).written
        for symbols in written:
            going = is_open(paper, steps)
            paper, steps = jnp.where(going, symbols, paper), steps + going
        return first + _STEPS_BETWEEN_LOOKS, paper, steps

    run = jnp.int32(0), jnp.full(count, task.start, jnp.int32), jnp.zeros(count, jnp.int32)
    if length:
        run = lax.while_loop(lambda run: is_open(*run[1:]).any(), look, run)
    return Decoded(lookup(task.answer_of, run[1]), run[2])
