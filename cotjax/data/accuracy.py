"""Score a data set with a learned step, as a stream."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cotjax.data.datasets import Record, read_records
from cotjax.data.mixed_sizes import Step, solve_padded, solve_words
from cotjax.errors import InputError
from cotjax.progress import Track, silently
from cotjax.step.model import Model, Params
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.word_reader import WordReader
from cotjax.tasks.sources import source_of
from cotjax.tasks.spelling import symbol_name
from cotjax.tasks.task import Task

_ROWS_AT_ONCE = 4096

# Where a row stands, whether its answer is matched, and whether its trace is, if it has one.
_Mark = tuple[str, bool, bool | None]


@dataclass(frozen=True)
class Score:
    """A data set's result.

    Attributes:
        trace_accuracy: among an automaton's rows that give every state or output, the share in
            which all are matched; None if there are no such rows.
        first_wrong: where the first row with a wrong answer stands; `wrong` lists them all.
    """

    rows: int
    accuracy: float
    trace_accuracy: float | None
    first_wrong: str | None
    wrong: list[str]


def check_dataset(task: Task, path: Path) -> None:
    """Refuse a data set that is empty or begins badly, before any training."""
    reader = source_of(task).text.read
    if not [record.read(reader) for record in itertools.islice(read_records(path), _ROWS_AT_ONCE)]:
        raise InputError(f"{path} holds no rows")


def score_dataset(
    task: Task, model: Model, params: Params, path: Path, track: Track = silently
) -> Score:
    """Run every row of a data set that `check_dataset` has passed."""
    records = read_records(path)
    if isinstance(task, Automaton):
        marks = _mark_words(task, (model, params), records)
    else:
        marks = _mark_instances(task, (model, params), records, track)
    rows = right = traced = followed = 0
    wrong = []
    for place, is_right, follows in marks:
        rows, right = rows + 1, right + is_right
        traced, followed = traced + (follows is not None), followed + bool(follows)
        wrong += [place] * (not is_right)
    return Score(
        rows, right / rows, followed / traced if traced else None, next(iter(wrong), None), wrong
    )


def _mark_words(task: Automaton, step: Step, records: Iterator[Record]) -> Iterator[_Mark]:
    reader = WordReader(task)
    answer_of = np.array(reader.answer_of)
    while block := list(itertools.islice(records, _ROWS_AT_ONCE)):
        rows = [record.read(reader.read) for record in block]
        solutions = solve_words(task, step, [row.word for row in rows])
        for record, row, found in zip(block, rows, solutions, strict=True):
            given = (row.states, task.state_of), (row.outputs, answer_of)
            same = [np.array_equal(ids, of[found.trace]) for ids, of in given if ids is not None]
            is_right = reader.answer_ids[symbol_name(found.answer)] == row.answer
            yield record.place, is_right, all(same) if same else None


def _mark_instances(
    task: Task, step: Step, records: Iterator[Record], track: Track
) -> Iterator[_Mark]:
    reader, done = source_of(task).text.read, 0
    while block := list(itertools.islice(records, _ROWS_AT_ONCE)):
        instances, answers = zip(*(record.read(reader) for record in block), strict=True)
        shown = track(block, f"rows {done + 1:,} to {done + len(block):,}")
        solved = solve_padded(task, step, instances)
        for record, found, answer in zip(shown, solved, answers, strict=True):
            yield record.place, found == answer, None
        done += len(block)
