"""The same task with another number of symbols, for a model that chooses its own."""

from dataclasses import replace

import numpy as np

from cotjax.errors import InputError, whole_number
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.minimal import minimise
from cotjax.tasks.automata.walk import walk
from cotjax.tasks.built_in import has_built_in_wiring
from cotjax.tasks.spelling import symbol_name
from cotjax.tasks.task import Ints, Rule, check_table_size


def symbol_classes(task: Automaton) -> Ints:
    """Equal numbers for the symbols that no word tells apart."""
    return minimise(task.rule.table[task.state_of][:, task.alphabet], task.answer_of)[1]


def with_symbols(task: Automaton, count: int, *, as_moore: bool = False) -> Automaton:
    """A machine of `count` states that answers as `task` does, and so fixes what each one answers.

    With fewer than the task has, it starts from the smallest machine. Spare states are copies of
    the others in turn, and its own rule never enters them.

    Args:
        as_moore: give each symbol of a Mealy machine a state of its own, even if none is added.
    """
    whole_number("symbols", count, least=1)
    if count == task.rule.symbols and not (as_moore and task.kind == "mealy"):
        return task
    if not has_built_in_wiring(task):
        raise InputError(f"{task.name} has wiring of its own, so its symbols cannot be changed")
    check_table_size(task.name, count * len(task.tokens))
    own = len(task.state_of)  # a Mealy machine starts from a symbol that it never writes
    classes = symbol_classes(task) if count < own else np.arange(own)
    kept = np.unique(classes, return_index=True)[1]
    if count < len(kept):
        raise InputError(
            f"the smallest machine for {task.name} has {len(kept)} states, so a model needs at "
            f"least that many symbols, not {count}"
        )
    copied = np.resize(kept, count)
    names = (
        symbol_text(task, symbol) + "'" * (at // len(kept))
        for at, symbol in enumerate(copied.tolist())
    )
    table = classes[task.rule.table[task.state_of[copied]]]
    return _over_symbols(task, copied, table, int(classes[task.start]), tuple(names))


def reachable_machine(task: Automaton, table: Ints) -> Automaton:
    """The machine that a step's `table` spells out. A state is named by its symbol's number."""
    rows = table[task.state_of]
    kept = np.sort(walk([task.start], rows[:, task.alphabet].tolist().__getitem__).nodes)
    number = np.zeros(len(rows), int)
    number[kept] = range(len(kept))
    names = tuple(f"s{symbol}" for symbol in kept)
    machine = _over_symbols(task, kept, number[rows[kept]], int(number[task.start]), names)
    return replace(machine, name=f"the machine learned for {task.name}")


def symbol_text(machine: Automaton, symbol: int) -> str:
    """A symbol as reports name it: its state, and in a Mealy machine its output."""
    state = machine.states[machine.state_of[symbol]]
    output = symbol_name(machine.answers[machine.answer_of[symbol]])
    return f"{state} / {output}" if machine.kind == "mealy" else state


def _over_symbols(
    task: Automaton, symbols: Ints, table: Ints, start: int, names: tuple[str, ...]
) -> Automaton:
    """A machine whose states answer, and draw their next token, as these symbols of `task` do."""
    states = task.state_of[symbols]
    return Automaton(
        task.name,
        "moore" if task.kind == "mealy" else task.kind,
        Rule(table.astype(np.int32), len(symbols), task.rule.reachable[states]),
        states=names,
        tokens=task.tokens,
        start=start,
        state_of=np.arange(len(symbols), dtype=np.int32),
        answer_of=task.answer_of[symbols],
        answers=task.answers,
        moves=None if task.moves is None else task.moves[states],
    )
