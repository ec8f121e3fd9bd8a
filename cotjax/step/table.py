"""Lookup tables as models: the true rule, or what a network makes of it."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.tree_util import Partial

from cotjax.errors import InputError
from cotjax.step.bounds import missing_bound
from cotjax.step.model import (
    Apply,
    Model,
    Params,
    evaluate,
    greedy,
    margins,
    one_row,
)
from cotjax.step.snapshot import built_in, impurity, snapshot
from cotjax.tasks.cells import lookup
from cotjax.tasks.task import Task

# Entries evaluated at once, which bounds the memory for their logits.
_BLOCK = 1 << 14


@built_in
def _look_up(table: Array, inputs: Array) -> Array:
    symbols = [inputs[:, position] for position in range(inputs.shape[1])]
    if len(inputs) > 1:
        return lookup(table, *symbols)
    # A lone chain waits for each lookup, and a mask is quicker than the clamp that it replaces.
    size = 1 << (table.size - 1).bit_length()
    place = jnp.ravel_multi_index(symbols, table.shape, mode="ignore") & (size - 1)
    # A pad is moved out of the loop, where a bare reshape would stay and count as a full read.
    padded = jnp.pad(table.ravel(), (0, size - table.size + 1))
    return lookup(padded, place[0])[None] if len(place) else place


def true_rule(task: Task) -> tuple[Model, Array]:
    """The task's own rule as a model, and its parameters: the table.

    Examples:
        >>> model, table = cotjax.true_rule(cotjax.load_task("Z3"))
        >>> table.tolist()
        [[0, 1, 2], [1, 2, 0], [2, 0, 1]]
    """
    table = jnp.asarray(task.rule.table, jnp.int32)
    return Model(lambda key: table, _look_up), table


def tabulate(task: Task, model: Model, params: Params) -> tuple[Model, Array]:
    """A lookup table that writes what `model` writes, mistakes included.

    Where two logits are within rounding, the table keeps one outcome; `certify` counts those.
    A model that is not a pure function is refused.

    Returns:
        The table's model, and its parameters: int32, in the shape of the task's rule.

    Examples:
        >>> task = cotjax.load_task("S3")
        >>> model = cotjax.step_mlp(task)
        >>> params = cotjax.fit(jax.random.key(0), task, model)
        >>> lookup, table = cotjax.tabulate(task, model, params)
        >>> np.array_equal(table, task.rule.table)
        True
    """
    row = one_row(task.rule.table.ndim)
    if doubt := impurity(snapshot(model.apply, params, row), params, row):
        raise InputError(f"no table can stand for this model: {doubt}; decode it as it is")
    table = _tabulate(task, *as_decoded(task, model, params))
    return Model(lambda key: table, _look_up), table


def as_decoded(task: Task, model: Model, params: Params) -> tuple[Apply, Params]:
    """What a certificate covers and greedy decoding runs. `jit` takes both parts as arguments.

    It is the model, if its rounding error has a bound. Otherwise nothing shows that it writes the
    same symbols in every batch, so it is the model's table, unless the model is not pure.
    """
    row = one_row(task.rule.table.ndim)
    apply = snapshot(model.apply, params, row)
    is_bounded = model.apply is _look_up or not missing_bound(task, apply, params)
    if is_bounded or impurity(apply, params, row):
        return apply, params
    return Partial(_look_up), entry_by_entry(task, apply, params)[0]


def in_blocks(fn: Callable[[Array], Any], inputs: Array) -> Any:
    """`fn(inputs)`, for a function that returns arrays with a row for each of its rows."""
    rows, arity = inputs.shape
    if rows <= _BLOCK:
        return fn(inputs)
    results = lax.map(fn, jnp.resize(inputs, (-(-rows // _BLOCK), _BLOCK, arity)))
    return jax.tree.map(lambda blocks: blocks.reshape(-1, *blocks.shape[2:])[:rows], results)


def every_entry(task: Task) -> Array:
    """Every entry, since a fault may lead decoding to one that the true rule never meets."""
    shape = task.rule.table.shape
    return jnp.indices(shape, jnp.int32).reshape(len(shape), -1).T


@functools.partial(jax.jit, static_argnums=0)
def _tabulate(task: Task, apply: Apply, params: Params) -> Array:
    def written(inputs: Array) -> Array:
        return greedy(evaluate(apply, params, inputs, task.rule.symbols))

    return in_blocks(written, every_entry(task)).reshape(task.rule.table.shape)


@functools.partial(jax.jit, static_argnums=0)
def entry_by_entry(task: Task, apply: Apply, params: Params) -> tuple[Array, ...]:
    """Each entry's symbol, the right symbol's margin, and that symbol's own.

    They come from a loop that no `jit` or `vmap` around it can change.
    """
    rule = task.rule

    def outputs(*given: Any) -> Any:
        # The barriers keep the compiler from folding constants or its neighbours into the model.
        apply, params, entries = lax.optimization_barrier(given)

        def examine(entry: Array) -> tuple[Array, ...]:
            output = lax.optimization_barrier(evaluate(apply, params, entry[None], rule.symbols))
            written, true = greedy(output), lookup(rule.table, *entry)[None]
            return written[0], margins(output, true)[0], margins(output, written)[0]

        return lax.map(examine, entries)

    one_at_a_time = jax.custom_batching.sequential_vmap(outputs)
    found = one_at_a_time(*lax.stop_gradient((apply, params)), every_entry(task))
    return tuple(each.reshape(rule.table.shape) for each in found)
