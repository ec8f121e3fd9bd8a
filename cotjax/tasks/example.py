"""The record between a task and the code above it: all that a task knows about one instance."""

import functools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cotjax.errors import InputError
from cotjax.tasks.text import TaskText

Part: TypeAlias = Literal["input", "trace", "answer", "prefix_answers", "places"]

_CHANCE_SAMPLE = 1000


class Tokens(NamedTuple):
    """The first `length` of `values`. The rest is padding, so that a batch is one array."""

    values: Array
    length: Array

    @classmethod
    def whole(cls, values: Array) -> "Tokens":
        """All of one array, flattened."""
        return cls(values.ravel(), jnp.int32(values.size))

    @classmethod
    def stacked(cls, rows: Sequence[Any]) -> "Tokens":
        """A batch of rows of any lengths."""
        lengths = np.array([len(row) for row in rows], np.int32)
        values = np.zeros((len(rows), lengths.max(initial=1)), np.int32)
        values[np.arange(values.shape[1]) < lengths[:, None]] = np.concatenate(rows)
        return cls(*jax.device_put((values, lengths)))

    def rows(self) -> list[np.ndarray]:
        """A batch as rows without their padding."""
        values, lengths = jax.device_get(self)
        return [row[:length] for row, length in zip(values, lengths, strict=True)]


class Example(NamedTuple):
    """One instance, or a batch along a first axis. A part that the task lacks is None.

    Attributes:
        trace: the symbol that each step writes. Past a halt its padding holds the idle steps.
        budget: how many steps the instance is allowed, which its size alone decides.
        reads: the symbols that each step reads, [steps, arity].
        prefix_answers: the answer after each token of the input.
        places: for each token of the input, the step that reads it. Steps count from 0.
        answer_room: the longest that the answer to an input of this size can be, if that varies.
    """

    input: Tokens
    answer: Tokens
    trace: Tokens | None = None
    budget: Array | None = None
    reads: Array | None = None
    prefix_answers: Array | None = None
    places: Array | None = None
    answer_room: Array | None = None


class Stream(NamedTuple):
    """Random inputs drawn token by token, so that none is ever held whole.

    Attributes:
        start: the symbol that sums up the empty input.
        advance: (a key, each input's symbol) -> its next token, and the symbol after it.
        answer: symbols -> the answers.
    """

    start: int
    advance: Callable[[Array, Array], tuple[Array, Array]]
    answer: Callable[[Array], Array]


class ExampleSource(ABC):
    """What sequence models, data sets and prompts need of a task.

    `source_of` gives one for any task.

    Attributes:
        compiles: whether examples can be made under `jit`, and not only on the host.
    """

    compiles: bool = True

    @abstractmethod
    def has(self, part: Part) -> bool:
        """Whether its examples have this part."""

    @abstractmethod
    def varies(self, part: Part) -> bool:
        """Whether this part's length may differ between instances of one size."""

    @property
    @abstractmethod
    def symbols(self) -> int:
        """How many different symbols a trace may hold."""

    @abstractmethod
    def vocabulary(self, length: int) -> tuple[int, int]:
        """Bounds on the tokens, and on the answers, of random instances up to size `length`."""

    @abstractmethod
    def examples(self, key: Array, count: int, length: int) -> Example:
        """A batch of random examples of one size."""

    @abstractmethod
    def training_examples(
        self, keys: Array, count: int, lengths: tuple[int, ...], chances: Array, skew: bool
    ) -> Example:
        """`count` examples for each key, as one batch.

        Args:
            chances: for each key, the probability of each of `lengths`.
            skew: favour words that repeat a token, if the task has such a notion.
        """

    @abstractmethod
    def examples_of(self, instances: Any) -> Example:
        """A user's batch, checked. Only the input and what it decides need be right."""

    def solved_examples_of(self, instances: Any) -> Example:
        """A user's batch, with every part right."""
        raise InputError("this task has no rule, so the true states of given inputs are not known")

    @abstractmethod
    def answers_of(self, instances: Any, answers: Tokens) -> Any:
        """A batch of answers in the form in which the task gives its own."""

    @property
    def text(self) -> TaskText:
        """The task's statement, and the way to write and read each part."""
        return TaskText()

    def budget(self, length: int) -> int:
        """The most steps that a trace of this size may hold."""
        return 0

    def solved(self, key: Array, count: int, length: int) -> tuple[Any, Example]:
        """Random instances in the task's own form, and at least their traces and answers."""
        examples = self.examples(key, count, length)
        return examples.input.rows(), examples

    @functools.lru_cache(maxsize=256)  # noqa: B019 (compiled programs keep a source alive anyway)
    def shapes(self, length: int) -> Example:
        """The shapes in a batch of one example of this size, found without making it."""
        return jax.eval_shape(lambda: self.examples(jax.random.key(0), 1, length))

    def head_moves(self) -> Any:
        """Which cells the steps read, if they move heads over tapes: int[symbols, tapes, 2].

        For each symbol of a trace, it is how far each head shifts, and the offset from it of the
        cell that is written first, or -1. The first tape is the input, and the last the answer.
        None if the steps move no heads.
        """
        return None

    def stream(self) -> Stream | None:
        """None unless one symbol sums up an input."""
        return None

    def chance(self, key: Array, count: int, length: int) -> float:
        """The accuracy of the best constant answer, from batches of `count` examples.

        The answer is chosen on one sample and scored on another. On one alone it would run high.
        """
        chosen, scored = (
            Counter(
                row.tobytes()
                for batch in jax.random.split(half, -(-_CHANCE_SAMPLE // count))
                for row in self.examples(batch, count, length).answer.rows()
            )
            for half in jax.random.split(key)
        )
        return scored[chosen.most_common(1)[0][0]] / scored.total()
