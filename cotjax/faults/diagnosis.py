"""What an inexact step does to an automaton's answers, computed rather than sampled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cotjax.display import Displayed
from cotjax.errors import InputError, whole_number
from cotjax.faults.pairs import PairChain
from cotjax.step.certificate import certify
from cotjax.step.model import Model, Params
from cotjax.step.table import tabulate
from cotjax.tasks.automata.automaton import require_automaton
from cotjax.tasks.automata.symbols import symbol_text
from cotjax.tasks.task import Task


@dataclass(frozen=True)
class WrongEntry:
    """In `state`, on `token`, the model writes `written` where the rule writes `expected`."""

    state: str
    token: str
    expected: str
    written: str


@dataclass(frozen=True)
class Diagnosis(Displayed):
    """A learned table against the true one.

    Attributes:
        wrong_entries: in each `.state`, on `.token`, the model's `.written` is not `.expected`.
        shortest_wrong_word: None if no word of any length gets a wrong answer, which can be so
            even with wrong entries.
        accuracy: by length, the exact probability of a right answer on the task's random words.

    Examples:
        >>> task = cotjax.load_task("parity")
        >>> model, table = cotjax.true_rule(task)
        >>> cotjax.diagnose(task, model, table.at[1, 1].set(1), lengths=[1, 2]).accuracy
        {1: 1.0, 2: 0.75}
    """

    wrong_entries: list[WrongEntry]
    shortest_wrong_word: list[str] | None
    accuracy: dict[int, float]


def diagnose(
    task: Task, model: Model, params: Params, *, lengths: Sequence[int] = (1, 2, 4, 8, 16, 32, 64)
) -> Diagnosis:
    """Run the true and the learned machine side by side, on all words at once.

    A model is refused if no table can stand for it, or if its table cannot say whether it errs.

    Examples:
        >>> task = cotjax.load_task("parity")
        >>> model, table = cotjax.true_rule(task)
        >>> cotjax.diagnose(task, model, table.at[1, 1].set(1)).shortest_wrong_word
        ['1', '1']
    """
    machine = require_automaton(task, "a diagnosis")
    wanted = sorted({whole_number("a length", length) for length in lengths})
    rule, table = machine.rule, np.asarray(tabulate(machine, model, params)[1])
    chain = PairChain(machine, table)
    entries = [
        WrongEntry(
            machine.states[state],
            machine.tokens[token],
            symbol_text(machine, rule.table[state, token]),
            symbol_text(machine, table[state, token]),
        )
        for state, token in np.argwhere(rule.reachable & (table != rule.table))
    ]
    distribution, accuracy = chain.start(), {}
    for shorter, length in zip([0, *wanted], wanted, strict=False):
        distribution = chain.step(distribution, length - shorter)
        accuracy[length] = chain.accuracy(distribution)
    word = chain.shortest_disagreement()
    if word is None and not (certificate := certify(machine, model, params)).exact:
        raise InputError(f"cannot tell whether any word gets a wrong answer: {certificate.reason}")
    spelt = None if word is None else [machine.tokens[token] for token in word]
    return Diagnosis(entries, spelt, accuracy)
