"""What a benchmark trains on, and its tests: fresh instances, or FLaRe's own files."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from cotjax.data.datasets import read_records
from cotjax.errors import MAX_SEED, InputError
from cotjax.sequence.layouts import Layout
from cotjax.sequence.spelling import Sequences
from cotjax.sizes import bucket
from cotjax.tasks.example import Example, Tokens
from cotjax.tasks.sequence_task import SequenceTask
from cotjax.tasks.sources import AnyTask, source_of
from cotjax.tasks.task import Ints, Task

_LEAST_ROOM = 64


class BenchmarkData(NamedTuple):
    """A task to train on, and its test batches for any layout."""

    task: AnyTask
    tests: Callable[[Layout], Iterator[Sequences]]


def drawn_data(task: Task, lengths: Sequence[int], count: int) -> BenchmarkData:
    """`count` random instances of each length, the same for every model."""

    def tests(layout: Layout) -> Iterator[Sequences]:
        for length in lengths:
            room = min(bucket(length, least=_LEAST_ROOM), max(lengths))
            key = jax.random.fold_in(jax.random.key(MAX_SEED), length)
            draw = _drawn_compiled if layout.compiles else _drawn
            yield draw(layout, count, room, key, np.eye(1, room, length - 1, np.float32))

    return BenchmarkData(task, tests)


def _drawn(layout: Layout, count: int, room: int, key: Array, chances: Any) -> Sequences:
    """The length is a matter of `chances`, so that many lengths share a program."""
    lengths = tuple(range(1, room + 1))
    return layout.spell(layout.source.training_examples(key[None], count, lengths, chances, False))


_drawn_compiled = jax.jit(_drawn, static_argnums=(0, 1, 2))


def flare_data(task: Task, folder: Path) -> BenchmarkData:
    """The strings and labels in a language's folder, and in its `datasets/test`."""
    training, test = (_labelled(task, each) for each in (folder, folder / "datasets" / "test"))

    def draw(rng: np.random.Generator, _: int) -> tuple[Ints, list[int]]:
        return training[rng.integers(len(training))]

    def room(row: tuple[Ints, list[int]]) -> int:
        return bucket(len(row[0]), least=_LEAST_ROOM)

    def tests(layout: Layout) -> Iterator[Sequences]:
        for _, rows in itertools.groupby(sorted(test, key=room), room):
            words, labels = map(Tokens.stacked, zip(*rows, strict=True))
            yield layout.spell(Example(words, labels))

    tokens = max(source_of(task).vocabulary(1)[0], 2)
    return BenchmarkData(SequenceTask(draw, tokens, name=task.name), tests)


def _labelled(task: Task, folder: Path) -> list[tuple[Ints, list[int]]]:
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}; --data names a copy of rycolab/flare")

    def read(fields: dict[str, str]) -> tuple[Ints, list[int]]:
        return task.parse(fields["input"]), [int(fields["answer"])]

    if not (rows := [record.read(read) for record in read_records(folder)]):
        raise InputError(f"{folder} holds no strings")
    return rows
