"""The one decode loop: read, apply the model, take the argmax, let a fault strike, write."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.choices import MAX_STEPS
from cotjax.errors import InputError
from cotjax.io.user_code import definition
from cotjax.step.choosing import choose
from cotjax.step.faults import Corruption, Fault, Noise
from cotjax.step.guards import Accepts, Guard
from cotjax.step.model import Apply, Model, Params, evaluate, one_row
from cotjax.step.snapshot import snapshot
from cotjax.step.table import as_decoded
from cotjax.step.validation import checked_fault
from cotjax.tasks.built_in import has_built_in_wiring
from cotjax.tasks.cells import lookup
from cotjax.tasks.task import Paper, Rule, Task
from cotjax.tasks.validation import checked_instances, is_traced

INVALID = -1

# A chain's `misread` is the step at which its wiring read an entry that no certificate covers.
# Until then it is the first of these, and the second once a wrong symbol has excused the wiring.
NO_MISREAD, _EXCUSED = MAX_STEPS, -1

_Carry = tuple[Array, Paper, tuple[Array, ...], Array, Array]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Decoded:
    """What decoding found. The leading axes are those of the batch.

    Attributes:
        answer: int32. Under `jit` or `vmap`, where nothing can be raised, it is -1 for a bad token
            or fault position, and where the task's wiring read outside its rule.
        steps: the steps that counted. A run that halts leaves the rest of its budget idle.
        trace: with `trace=True`, the symbol that each step wrote, int32[..., budget].
        reads: with `trace=True`, the symbols that each step read, int32[..., budget, arity].
        rounds: under a guard, the draws made one after another; `passes`, the draws in all.

    Examples:
        >>> task = cotjax.load_task("Z3")
        >>> decoded = cotjax.decode(task, *cotjax.true_rule(task), np.array([1, 1, 2]), trace=True)
        >>> decoded.trace.tolist(), int(decoded.answer), int(decoded.steps)
        ([1, 2, 1], 1, 3)
    """

    answer: Array
    steps: Array
    trace: Array | None = None
    reads: Array | None = None
    rounds: Array | None = None
    passes: Array | None = None


class Advanced(NamedTuple):
    """What `advance` returns. The compiler drops whatever the caller does.

    Attributes:
        written: int32[steps, count].
        reads: int32[steps, count, arity].
        spent: under a guard, each chain's rounds and passes, uint32[2, count].
        misread: for each chain, as `has_misread` takes it.
    """

    paper: Paper
    written: Array
    reads: Array
    spent: Array
    misread: Array


def decode(
    task: Task,
    model: Model,
    params: Params,
    instances: Any,
    *,
    fault: Fault | None = None,
    guard: Guard | None = None,
    trace: bool = False,
) -> Decoded:
    """Unroll a step model over instances, in one `lax.scan` as long as their budget.

    Args:
        instances: one instance or a batch of them; for an automaton, words as int32[..., n].
        fault: what goes wrong on the way.
        guard: what is done about a `Noise`.
        trace: keep every step's symbols. Without it, memory does not grow with the budget.

    Examples:
        >>> task = cotjax.load_task("Z3")  # sums modulo 3
        >>> model, table = cotjax.true_rule(task)
        >>> cotjax.decode(task, model, table, np.array([[1, 1, 2], [2, 2, 2]])).answer.tolist()
        [1, 0]
    """
    instances = checked_instances(task, instances)
    batch = instances.shape[: instances.ndim - task.rank]
    if fault is not None:
        fault = checked_fault(fault, batch, task.budget(instances.shape[len(batch) :]))
    if guard is not None and not isinstance(fault, Noise):
        raise InputError("a guard works by drawing again, so it needs fault=Noise(...)")
    row = one_row(task.rule.table.ndim)
    if isinstance(fault, Noise) and fault.temperature is not None:
        step: tuple[Apply, Params] = snapshot(model.apply, params, row), params
    else:
        step = as_decoded(task, model, params)
    accepts = None
    if guard and callable(guard.verifier):
        draws = row.update(shape=(math.prod(batch),))
        accepts = snapshot(guard.verifier, row.update(shape=(draws.size, row.size)), draws)
    decoded, broken = _decode(task, *step, instances, fault, accepts, guard, trace)
    if broken is not None and not is_traced(broken) and np.asarray(broken).any():
        raise misread_error(task)
    return decoded


def has_misread(misread: Any, stop: Any) -> Any:
    """Whether a chain that had written only right symbols read outside the rule before `stop`."""
    return (misread != _EXCUSED) & (misread < stop)


def misread_error(task: Task) -> InputError:
    """The error for wiring that reads outside its rule."""
    return InputError(
        f"{task.name} does not conform: it reads outside its table, or entries that are not "
        f"marked reachable, which no certificate covers{definition(task.read)}"
    )


@functools.partial(jax.jit, static_argnums=(0, 6, 7))
def _decode(
    task: Task,
    apply: Apply,
    params: Params,
    instances: Array,
    fault: Fault | None,
    accepts: Accepts | None,
    guard: Guard | None,
    trace: bool,
) -> tuple[Decoded, Array | None]:
    if guard and accepts:
        guard = replace(guard, verifier=accepts)
    split = instances.ndim - task.rank
    batch, shape = instances.shape[:split], instances.shape[split:]
    count, budget = math.prod(batch), task.budget(shape)
    flat = instances.reshape(count, *shape)
    # With the batch last, what a step reads lies side by side in memory.
    instances = flat[0] if count == 1 else jnp.moveaxis(task.compact(flat), 0, -1)
    each = _mapped(task, instances)

    paper = each(lambda instance: task.widen(task.lay_out(instance), budget))(instances)
    if budget > 0 and count > 0:
        run = advance(task, apply, params, instances, paper, 0, budget, fault, guard)
        paper, written, reads, spent, misread = run
    else:
        written = jnp.zeros((budget, count), jnp.int32)
        reads = jnp.zeros((budget, count, task.rule.table.ndim), jnp.int32)
        spent, misread = jnp.zeros((2, count), jnp.uint32), jnp.full(count, NO_MISREAD)
    answer, stop = each(lambda *run: (task.answer(*run), task.stops_at(*run)))(instances, paper)
    answer = jnp.asarray(answer[None] if count == 1 else answer)
    if jnp.issubdtype(answer.dtype, jnp.integer):  # in bytes, INVALID would be 255
        answer = answer.astype(jnp.int32)

    valid = jax.vmap(lambda instance: task.allows(instance).all())(flat)
    if isinstance(fault, Corruption):
        valid &= jnp.greater(fault.after, 0) & jnp.less_equal(fault.after, budget)
    broken = None if has_built_in_wiring(task) else valid & has_misread(misread, stop)
    valid = valid if broken is None else valid & ~broken
    decoded = Decoded(
        jnp.where(valid, answer.T, INVALID).T,
        jnp.minimum(stop, budget).reshape(count),
        *((written.T, reads.swapaxes(0, 1)) if trace else (None, None)),
        *(spent if guard else ()),
    )
    return jax.tree.map(lambda array: array.reshape(*batch, *array.shape[1:]), decoded), broken


def advance(
    task: Task,
    apply: Apply,
    params: Params,
    instances: Array,
    paper: Paper,
    first: Array | int,
    steps: int,
    fault: Fault | None = None,
    guard: Guard | None = None,
    misread: Array | int = NO_MISREAD,
) -> Advanced:
    """Take `steps` steps, starting with number `first`. Call it under `jit`.

    Args:
        instances: one instance, or several along the last axis.
        paper: the paper for it, or for each along the first axis.
        misread: as the steps before `first` left it.
    """
    each, rule = _mapped(task, instances), task.rule

    # XLA updates an array in place only if the same trip has not read it first; otherwise it
    # copies the whole paper at every step. So each trip writes, and then reads for the next.
    # A paper of single symbols is cheaper to read directly.
    read_ahead = any(leaf.ndim > instances.ndim - task.rank for leaf in jax.tree.leaves(paper))

    def read(paper: Paper, step: Array) -> tuple[Array, ...]:
        return each(lambda instance, paper: task.read(instance, paper, step))(instances, paper)

    def write(paper: Paper, step: Array, written: Array) -> Paper:
        return each(lambda instance, paper, symbol: task.write(instance, paper, step, symbol))(
            instances, paper, written.reshape(instances.shape[task.rank :])
        )

    def carry_into(step: Array, paper: Paper, spent: Array, misread: Array) -> _Carry:
        return step, paper, read(paper, step) if read_ahead else (), spent, misread

    def one_step(carry: _Carry, _: Array | None) -> tuple[_Carry, tuple[Array, Array]]:
        step, paper, symbols, spent, misread = carry
        inputs = _as_inputs(rule, symbols if read_ahead else read(paper, step))
        output = evaluate(apply, params, inputs, rule.symbols)
        voting = None
        if guard and isinstance(fault, Noise):
            key = fault.step_key(step, "verifier")
            voting = functools.partial(guard.decide, key, rule, inputs)
        written, attempts = choose(step, output, rule.symbols, fault=fault, voting=voting)
        if attempts is not None:
            spent += jnp.stack([attempts.max(axis=0), attempts.sum(axis=0)]).astype(spent.dtype)
        if not has_built_in_wiring(task):
            misread = _watch_reads(rule, misread, step, inputs, written)
        return carry_into(step + 1, write(paper, step, written), spent, misread), (written, inputs)

    count = math.prod(instances.shape[task.rank :])
    nothing, misread = jnp.zeros((2, count), jnp.uint32), jnp.full(count, misread, jnp.int32)
    start = carry_into(jnp.asarray(first, jnp.int32), paper, nothing, misread)
    # Unlike `length`, the size of an array may be left open, as `jax.export` does.
    trips = (jnp.zeros((steps, 0)), None) if jax.export.is_symbolic_dim(steps) else (None, steps)
    (_, paper, _, spent, misread), (written, reads) = lax.scan(one_step, start, *trips)
    return Advanced(paper, written, reads, spent, misread)


def _as_inputs(rule: Rule, symbols: tuple[Array, ...]) -> Array:
    """What was read, as a certificate gives it to the model, whatever the paper's own type."""
    inputs = jnp.stack([jnp.atleast_1d(symbol) for symbol in symbols], axis=-1)
    if inputs.shape[-1] != rule.table.ndim or jnp.issubdtype(inputs.dtype, jnp.inexact):
        raise TypeError(f"`read` must return {rule.table.ndim} integers, one for each axis")
    return inputs.astype(jnp.int32)


def _watch_reads(rule: Rule, misread: Array, step: Array, inputs: Array, written: Array) -> Array:
    """JAX clamps an index out of range, and a network may do anything with one."""
    right = lookup(np.where(rule.reachable, rule.table.astype(np.int32), -1), *inputs.T)
    is_covered = ((inputs >= 0) & (inputs < np.array(rule.table.shape))).all(axis=1) & (right >= 0)
    now = jnp.where(is_covered, jnp.where(written == right, NO_MISREAD, _EXCUSED), step)
    return jnp.where(misread == NO_MISREAD, now, misread)


def _mapped(task: Task, instances: Array) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Lifts wiring to `instances`. A lone instance needs no `vmap`, and is faster without."""
    if instances.ndim == task.rank:
        return lambda wiring: wiring
    # A paper keeps its batch first. Otherwise XLA transposes all of it round each write.
    return lambda wiring: lambda *run: jax.vmap(wiring, (-1, *[0] * (len(run) - 1)))(*run)
