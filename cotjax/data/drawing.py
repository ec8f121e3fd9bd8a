"""Random instances for prompts and data sets, and the split that each belongs to."""

import contextlib
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from cotjax.choices import SPLITS
from cotjax.errors import InputError, whole_number
from cotjax.step.conformance import check_answers, check_wiring
from cotjax.tasks.host.interpreter import evaluate
from cotjax.tasks.sources import AnyTask, source_of
from cotjax.tasks.task import Ints, Task, is_library_task, sample

# A row is built whole, at some 50 bytes a step.
MAX_ROW_STEPS = 1 << 25

_BLOCK_STEPS = 1 << 19
_MOST_REJECTED = 1000  # in a row, before a split is taken to be empty


class Solved(NamedTuple):
    """One example without its padding. A part that was not worked out is None."""

    instance: Ints
    trace: Ints | None
    answer: Ints | None


def draw_solved(
    task: AnyTask, seeds: Sequence[int], count: int, length: int, *, on_host: bool = True
) -> list[Solved]:
    """Random examples of one size. The instances are the same wherever they are drawn.

    Args:
        seeds: the key's seed, and then what is folded into it.
        on_host: use no device for the library's tasks, and work out only what a prompt needs.
    """

    def key() -> Array:
        found = jax.random.key(seeds[0])
        for seed in seeds[1:]:
            found = jax.random.fold_in(found, np.uint32(seed))
        return found

    if on_host and isinstance(task, Task) and is_library_task(task):
        # A later JAX may trace to other operations. Its device then draws the same instances.
        with contextlib.suppress(NotImplementedError):
            drawn = evaluate(lambda: sample(key(), task, count, length))
            return list(map(Solved, drawn, *source_of(task).solved_on_host(drawn)))
    source = source_of(task)
    instances, examples = jax.device_get(source.solved(key(), count, length))
    answers = jax.device_get(source.answers_of(instances, examples.answer))
    check_answers(task, instances, answers, length)
    traces = [None] * count if examples.trace is None else examples.trace.rows()
    return list(map(Solved, instances, traces, answers))


def draw_many(
    task: AnyTask, seed: int, count: int, length: int, split: str | None, *, on_host: bool = True
) -> Iterator[Solved]:
    """`count` examples of one size and split, drawn a block at a time."""
    steps = max(1, whole_number("length", length), source_of(task).budget(length))
    if steps > MAX_ROW_STEPS:
        raise InputError(
            f"a row of {task.name} at length {length:,} would hold {steps:,} symbols; "
            f"the limit is {MAX_ROW_STEPS:,}"
        )
    check_wiring(task, [length])
    size = min(2 * count + 32 if split else count, max(1, _BLOCK_STEPS // steps))
    # With one key, a short word would be the start of a long one, and leak between data sets.
    blocks = (
        draw_solved(task, (seed, length, first), size, length, on_host=on_host)
        for first in itertools.count(0, size)
    )
    examples = itertools.chain.from_iterable(blocks)
    return itertools.islice(_within(task, examples, split, length) if split else examples, count)


def split_of(word: Sequence[int]) -> str:
    """It depends on the word alone, and so not on the seed.

    The last token is added to the digest, so that even a few short words fall on both sides.
    """
    digest = hashlib.sha256(np.array(word[:-1], "<i4").tobytes()).digest()
    return SPLITS[(digest[0] + sum(word[-1:])) % 2]


def _within(task: AnyTask, examples: Iterator[Solved], split: str, length: int) -> Iterator[Solved]:
    text, rejected = source_of(task).text, 0
    for example in examples:
        if split_of(text.word(example.instance)) == split:
            rejected = 0
            yield example
        elif (rejected := rejected + 1) == _MOST_REJECTED:
            raise InputError(
                f"{task.name} has so few instances of length {length:,} that none is in the "
                f"split {split}; use another length, or no split"
            )
