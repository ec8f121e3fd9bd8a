"""The symbols at which an automaton's answer can no longer change."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.walk import walk
from cotjax.tasks.task import Ints


def settled_symbols(
    task: Automaton, table: Ints | None = None, unsure: NDArray[np.bool_] | None = None
) -> NDArray[np.bool_]:
    """Those from which every word leads to the same answer, and past no `unsure` entry.

    Args:
        table: what runs in place of the task's own rule.
    """
    entries = np.ix_(task.state_of, task.alphabet)
    successors = (task.rule.table if table is None else table)[entries]
    differs = task.answer_of[successors] != task.answer_of[:, None]
    changes = (differs if unsure is None else differs | unsure[entries]).any(axis=1)
    predecessors = defaultdict(list)
    for symbol in np.flatnonzero(~changes).tolist():
        for successor in set(successors[symbol].tolist()):
            predecessors[successor].append(symbol)
    unsettled = walk(np.flatnonzero(changes).tolist(), predecessors.__getitem__).nodes
    return ~np.isin(np.arange(len(successors)), unsettled)
