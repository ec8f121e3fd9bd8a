"""Check a model on the whole of a finite rule, which proves it right at every length."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cotjax.display import Displayed
from cotjax.step.bounds import missing_bound, sure_symbols
from cotjax.step.model import Apply, Model, Params, evaluate, margins, one_row
from cotjax.step.recorded import Recorded
from cotjax.step.renaming import answers_alike
from cotjax.step.snapshot import impurity, snapshot
from cotjax.step.table import entry_by_entry, in_blocks
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.built_in import has_built_in_wiring
from cotjax.tasks.task import Task
from cotjax.tasks.validation import is_traced

WRONG = "it writes a wrong symbol at some entries"
WITHIN_ROUNDING = (
    "at some entries its symbol is within rounding of another, or too large a value leaves no "
    "bound, so decoding may write either; `tabulate` it, and certify and run the table"
)
STRAYS = (
    "at some entries the right symbol is the likeliest, but greedy decoding may write other text"
)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Certificate(Displayed):
    """A model against every reachable entry of a rule. It is a pytree, so `vmap` can return it.

    Attributes:
        exact: whether decoding gives the right answer on every instance of every size, in any
            batch. It does if every entry is right and there is no `doubt`; and on an automaton
            also if the model is `renamed`. "Right" is what the task's wiring computes with its
            rule; `check_task` tests the wiring.
        pairs: how many entries are reachable.
        correct: how many of those are sure to be right. One that is `close` counts as wrong, since
            another batch size or device may reverse it.
        margin: the smallest lead of a right symbol's logit over the best other. If it is
            `renamed`, that is over the entries which it meets, and for the symbols that it writes.
        wrong: which entries are wrong; bool, in the shape of the rule's table.
        close: at how many entries the bound on rounding error leaves the symbol open.
        doubt: why the entries say nothing about decoding, whatever the parameters: the model is
            not a pure function. None for an ordinary model.
        strays: for a `language_step`, at how many entries the right symbol is the likeliest, and
            yet greedy decoding, token by token, is not sure to write it. Those count as wrong.
        tabulated: why the model's rounding error has no bound, if it has none. Then the certificate
            is of the model's table, as this device computes it, and decoding runs that table.

    Examples:
        >>> task = cotjax.load_task("parity")
        >>> model, table = cotjax.true_rule(task)
        >>> found = cotjax.certify(task, model, table.at[1, 1].set(1))
        >>> int(found.correct), found.pairs, np.argwhere(found.wrong).tolist()
        (3, 4, [[1, 1]])
    """

    exact: Array
    pairs: int = field(metadata={"static": True})
    correct: Array
    margin: Array
    wrong: Array = field(repr=False)
    close: Array | int = 0
    doubt: str | None = field(default=None, metadata={"static": True})
    strays: Array | int = 0
    tabulated: str | None = field(default=None, metadata={"static": True})

    @property
    def renamed(self) -> Array:
        """Whether it is exact in symbols of its own, so that its trace is not the task's."""
        return self.exact & (self.correct < self.pairs)

    @property
    def reason(self) -> str | None:
        """Why the model is not exact, or None if it is. Read it outside `jit` and `vmap`."""
        if self.exact or self.doubt:
            return self.doubt
        if self.pairs - self.correct > self.close + self.strays:
            return WRONG
        return STRAYS if self.strays else WITHIN_ROUNDING


def certify(task: Task, model: Model, params: Params) -> Certificate:
    """Compare a step model with the task's rule on every reachable entry.

    Where they differ on an automaton, it decides whether any word gets a wrong answer.

    Examples:
        >>> task = cotjax.load_task("parity")
        >>> bool(cotjax.certify(task, *cotjax.true_rule(task)).exact)
        True
    """
    given = _arguments(task, model, params)
    found = _certify(*given)
    if found.doubt or (not is_traced(found.exact) and found.exact):
        return found
    if not (isinstance(task, Automaton) and has_built_in_wiring(task)):
        return found  # other wiring may give a symbol more meaning than its answer
    return _up_to_renaming(*given, found)


def certify_entries(task: Task, model: Model, params: Params) -> Certificate:
    """`certify`, for which only the task's own symbols are right."""
    return _certify(*_arguments(task, model, params))


def _arguments(task: Task, model: Model, params: Params) -> tuple[Any, ...]:
    rule, row = task.rule, one_row(task.rule.table.ndim)
    apply = snapshot(model.apply, params, row)
    doubt = impurity(apply, params, row)
    tabulated = None if doubt else missing_bound(task, apply, params)
    spelt = None
    if isinstance(model.apply, Recorded):
        spelt = np.reshape(model.apply.greedy, rule.table.shape)[rule.reachable]
    return task, doubt, tabulated, apply, params, spelt


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _certify(
    task: Task,
    doubt: str | None,
    tabulated: str | None,
    apply: Apply,
    params: Params,
    spelt: Array | None,
) -> Certificate:
    rule = task.rule

    def examine(entries: Array) -> tuple[Array, Array, Array]:
        inputs, targets = entries[:, :-1], entries[:, -1]
        output = evaluate(apply, params, inputs, rule.symbols)
        leads = margins(output, targets)
        if doubt:
            return leads, leads > 0, jnp.zeros(len(leads), bool)
        written, is_sure = sure_symbols(rule.symbols, apply, params, inputs)
        # A model that returns NaN is plainly wrong, and rounding is not to blame.
        has_nan = jnp.isnan(output).reshape(len(output), -1).any(axis=1)
        return leads, is_sure & (written == targets) & (leads > 0), ~is_sure & ~has_nan

    if tabulated:
        leads = entry_by_entry(task, apply, params)[1][rule.reachable]
        right, close = leads > 0, jnp.zeros(len(leads), bool)
    else:
        leads, right, close = in_blocks(examine, jnp.asarray(np.c_[rule.inputs, rule.targets]))
    strays = jnp.zeros_like(right) if spelt is None else right & (spelt != rule.targets)
    right &= ~strays
    wrong = jnp.zeros(rule.table.shape, bool).at[tuple(rule.inputs.T)].set(~right)
    # Every reduction is a kernel to compile, so one serves four fields.
    correct, near, astray = jnp.stack([right, close, strays]).sum(axis=1)
    exact = (correct == len(right)) & (doubt is None)
    figures = exact, len(right), correct, leads.min(), wrong, near
    return Certificate(*figures, doubt, astray, tabulated)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _up_to_renaming(
    task: Automaton,
    doubt: None,
    tabulated: str | None,
    apply: Apply,
    params: Params,
    spelt: Array | None,
    found: Certificate,
) -> Certificate:
    rule = task.rule

    def examine(inputs: Array) -> tuple[Array, Array, Array]:
        written, is_sure = sure_symbols(rule.symbols, apply, params, inputs)
        return written, is_sure, margins(evaluate(apply, params, inputs, rule.symbols), written)

    if tabulated:
        written, _, leads = (each[rule.reachable] for each in entry_by_entry(task, apply, params))
        is_sure = jnp.ones(len(leads), bool)
    else:
        written, is_sure, leads = in_blocks(examine, jnp.asarray(rule.inputs))
    is_sure &= (leads > 0) & (True if spelt is None else spelt == written)
    is_alike, is_met = answers_alike(task, written, is_sure)
    margin = jnp.where(
        is_alike & ~found.exact, leads.min(where=is_met, initial=jnp.inf), found.margin
    )
    return replace(found, exact=found.exact | is_alike, margin=margin)
