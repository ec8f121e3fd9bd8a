"""What a step's stops save and risk, computed over all words."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cotjax.faults.pairs import PairChain
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.settled import settled_symbols
from cotjax.tasks.task import Ints

Stops = NDArray[np.bool_]


@dataclass(frozen=True)
class Stopping:
    """One choice of symbols to stop at.

    Attributes:
        safe: wherever it stops, its answer is right however the word goes on.
        word: if not, the token ids of a shortest word in which it stops and is wrong.
        halts: for each symbol, whether the model stops there.
        saved: the expected steps that it saves on a random word.
        accuracy: the probability of a right answer on one.
    """

    safe: bool
    word: list[int] | None
    halts: list[bool]
    saved: float
    accuracy: float


@dataclass(frozen=True)
class Halting(Stopping):
    """The stops that a model keeps, beside those that it learned.

    Attributes:
        best_saved: the most that any safe rule could save.
        unsafe_cost: the accuracy that the learned stops which are not safe would take away.
        length: of the random words.
    """

    best_saved: float
    unsafe_cost: float
    learned: Stopping
    length: int


def judge_stops(
    task: Automaton, table: Ints, learned: Stops, length: int, keeps_unsafe: bool
) -> Halting:
    """The certificate of the stops that the step in `table` learned, or of the safe ones."""
    chain, is_settled = PairChain(task, table), settled_symbols(task)
    is_risky = ~(chain.agree & is_settled[chain.true])
    symbols = np.arange(task.rule.symbols)
    learned = learned & np.isin(symbols, chain.written)
    safe = learned & ~np.isin(symbols, chain.written[is_risky])
    as_learned, pruned = (_stopping(task, table, stops, length) for stops in (learned, safe))
    return Halting(
        **vars(as_learned if keeps_unsafe else pruned),
        best_saved=_stopping(task, task.rule.table, is_settled, length).saved,
        unsafe_cost=pruned.accuracy - as_learned.accuracy,
        learned=as_learned,
        length=length,
    )


def stopped_table(table: Ints, stops: Stops) -> Ints:
    """A table with a row for each symbol, changed to repeat a stop to the end of the word."""
    return np.where(stops[:, None], np.arange(len(table), dtype=table.dtype)[:, None], table)


def _stopping(task: Automaton, table: Ints, stops: Stops, length: int) -> Stopping:
    chain = PairChain(task, stopped_table(table, stops))
    has_stopped = stops[chain.written]
    word = chain.walk.shortest_word(has_stopped & ~chain.agree)
    distribution, saved = chain.start(), 0.0
    for _ in range(length):
        saved += float(distribution @ has_stopped)
        distribution = chain.step(distribution)
    spelled = None if word is None else task.alphabet[word].tolist()
    return Stopping(word is None, spelled, stops.tolist(), saved, chain.accuracy(distribution))
