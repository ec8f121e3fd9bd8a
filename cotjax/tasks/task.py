"""What every task is: a finite rule plus wiring."""

import functools
import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

from cotjax.choices import MAX_STEPS
from cotjax.errors import InputError, whole_number
from cotjax.values import frozen_attributes

# Any pytree of integer arrays: an automaton's state, a tape, a table.
Paper: TypeAlias = Any
Ints: TypeAlias = NDArray[np.integer[Any]]

MAX_ENTRIES = 1 << 22


@dataclass(frozen=True, eq=False)
class Rule:
    """A table from a few symbols read to one symbol written.

    Attributes:
        table: the symbol to write, with one axis for each symbol read.
        symbols: how many different symbols a step may write.
        reachable: the entries of `table` that decoding can meet; bool, of the same shape.

    Examples:
        >>> xor = cotjax.Rule.total([[0, 1], [1, 0]], symbols=2)
        >>> xor.targets.tolist()
        [0, 1, 1, 0]
    """

    table: Ints
    symbols: int
    reachable: NDArray[np.bool_]

    @classmethod
    def total(cls, table: ArrayLike, symbols: int) -> "Rule":
        """A rule whose every entry is reachable."""
        entries = np.array(table, np.int32)
        return cls(entries, symbols, np.ones(entries.shape, bool))

    @functools.cached_property
    def inputs(self) -> Ints:
        """The symbols read at each reachable entry, int32[entries, arity]."""
        return np.argwhere(self.reachable).astype(np.int32)

    @functools.cached_property
    def targets(self) -> Ints:
        """The symbol written at each reachable entry, int32[entries]."""
        return self.table[self.reachable].astype(np.int32)


class Task(ABC):
    """A rule, and pure functions that say where on the paper it applies.

    The wiring handles one instance, an int32 array with `rank` axes; `decode` maps it over a
    batch. Steps are counted from 0 here.

    Equal tasks share their compiled programs, so a task must not change once it is used. The
    library's tasks, and dataclasses, are equal when their attributes are. Any other subclass may
    depend on more than its attributes, and equals only itself.

    A subclass may define `reference(instance)`: the right answer by plain Python, from a NumPy
    instance, in the form of `answer`. `check_task` then holds the wiring to it. Without one,
    nothing shows that the wiring computes what it was meant to.

    Examples:
        >>> class Largest(cotjax.Task):
        ...     name, rule = "largest", cotjax.Rule.total(np.maximum(*np.indices((4, 4))), 4)
        ...     def budget(self, shape): return shape[0]
        ...     def lay_out(self, word): return jnp.int32(0)
        ...     def read(self, word, paper, step): return paper, word[step]
        ...     def write(self, word, paper, step, symbol): return symbol
        ...     def answer(self, word, paper): return paper
        ...     def draw(self, key, length): return jax.random.randint(key, (length,), 0, 4)
        ...     def allows(self, word): return (word >= 0) & (word < 4)
        ...     def reference(self, word): return max(word)
        >>> task = Largest()
        >>> cotjax.check_task(task, lengths=[3])
        >>> int(cotjax.decode(task, *cotjax.true_rule(task), [1, 3, 2]).answer)
        3
    """

    name: str
    rule: Rule
    rank: int = 1

    def __new__(cls, *args: Any, **options: Any) -> Self:
        # A dataclass's own methods cannot compare arrays, and a plain one has no hash at all.
        compares = next(kind for kind in cls.__mro__ if "__eq__" in vars(kind))
        if getattr(vars(compares).get("__dataclass_params__"), "eq", False):
            for method in "__eq__", "__hash__":
                setattr(cls, method, getattr(Task, method))
        return super().__new__(cls)

    @functools.cached_property
    def _value(self) -> Hashable:
        is_plain = is_library_task(self) or "__dataclass_params__" in vars(type(self))
        return frozen_attributes(self) if is_plain else id(self)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Task) and self._value == other._value)

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash(self._value)

    def __getstate__(self) -> dict[str, Any]:
        """A copy may be changed before its first use, so it finds its own value."""
        return {name: item for name, item in vars(self).items() if name not in ("_value", "_hash")}

    @abstractmethod
    def budget(self, shape: tuple[int, ...]) -> int:
        """How many steps an instance of this shape gets."""

    @abstractmethod
    def lay_out(self, instance: Array) -> Paper:
        """The paper before the first step."""

    @abstractmethod
    def read(self, instance: Array, paper: Paper, step: Array) -> tuple[Array, ...]:
        """The rule's inputs at `step`. The loop also reads one step past the budget, in vain."""

    @abstractmethod
    def write(self, instance: Array, paper: Paper, step: Array, symbol: Array) -> Paper:
        """The paper after `step` has written `symbol`."""

    @abstractmethod
    def answer(self, instance: Array, paper: Paper) -> Array:
        """The answer on the finished paper, as non-negative int32."""

    @abstractmethod
    def draw(self, key: Array, length: int) -> Array:
        """One random instance of the given size."""

    @abstractmethod
    def allows(self, instance: Array) -> Array:
        """Which of the instance's tokens are legal where they stand; bool, of the same shape."""

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Whether an instance may have this shape, which has `rank` axes."""
        return True

    def vocabulary(self, length: int) -> tuple[int, int] | None:
        """Bounds on the tokens, and on the answers, of random instances up to size `length`.

        Without them the largest in a sample are used, and training stops if it meets a larger.
        """
        return None

    def token_places(self, instance: Array) -> Array | None:
        """For each token, the step that reads it, which coupled positions need.

        Without it the task is tried on random instances, to see if its steps read them in order.
        """
        return None

    def compact(self, instances: Array) -> Array:
        """A batch in a narrower integer type, if the wiring can read one. It only saves time."""
        return instances

    def stops_at(self, instance: Array, paper: Paper) -> Array:
        """The step from which `write` changes no answer, as far as the paper shows yet."""
        return jnp.int32(MAX_STEPS)

    def room(self, paper: Paper) -> int:
        """How many more steps are sure to fit on this concrete paper. Only a tape runs out."""
        return MAX_STEPS

    def widen(self, paper: Paper, steps: int) -> Paper:
        """The paper with room for `steps` more steps."""
        return paper

    def parse(self, text: str) -> Ints:
        """The instance that a person wrote as `text`."""
        try:
            if self.rank > 2:
                return np.array(json.loads(text), np.int32)
            rows = np.array([row.split() for row in text.split(";")], np.int32)
            return rows.reshape(rows.shape[-self.rank :])
        except (ValueError, TypeError, OverflowError):
            form = "integers between spaces" + ", with ; between rows" * (self.rank > 1)
            form = "a JSON array of integers" if self.rank > 2 else form
            raise InputError(f"{self.name} reads {form}, not {text!r}") from None

    def show(self, instance: Ints) -> str:
        """An instance as text that `parse` reads back."""
        if self.rank > 2:
            return json.dumps(instance.tolist())
        return " ; ".join(" ".join(map(str, row)) for row in np.atleast_2d(instance))

    def label(self, answer: Ints) -> Any:
        """An answer as a person would give it, in values that JSON can hold."""
        return answer.tolist()

    def show_work(self, text: str, written: Ints) -> list[str]:
        """The lines that a person would write, given the first symbols that a run wrote."""
        return [" ".join(map(str, written))]

    def replay(self, instance: Ints, written: Ints) -> Iterator[Paper]:
        """The paper at first and after each written symbol, in NumPy arrays, for `show_work`."""
        given, write = jnp.asarray(instance), jax.jit(self.write)
        paper = self.widen(self.lay_out(given), len(written))
        yield jax.device_get(paper)
        for step, symbol in enumerate(written):
            paper = write(given, paper, np.int32(step), symbol)
            yield jax.device_get(paper)

    def meaning(self) -> Any:
        """What the rule's symbols stand for, in JSON values. It enters the fingerprint."""
        return self.name

    def setup(self) -> dict[str, Any]:
        """What else decides the answers, in JSON values. A resumed run must find it unchanged."""
        return {}

    @property
    def fingerprint(self) -> str:
        """A digest of the rule and its meaning. Checkpoints store it, so it must never change."""
        rule = self.rule
        digest = hashlib.sha256(json.dumps([rule.table.shape, self.meaning()]).encode())
        digest.update(np.where(rule.reachable, rule.table, -1).astype("<i4").tobytes())
        return digest.hexdigest()

    def describe_tokens(self) -> str:
        """The legal tokens, in words, for an error message."""
        return f"the tokens that {self.name} allows there"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


TaskClass = TypeVar("TaskClass", bound=type[Task])
_LIBRARY_TASKS: set[type[Task]] = set()


def library_task(kind: TaskClass) -> TaskClass:
    """Mark one of cotjax's own classes. A user's subclass does not inherit the mark."""
    _LIBRARY_TASKS.add(kind)
    return kind


def is_library_task(task: Task) -> bool:
    """Whether its class was marked by `library_task`."""
    return type(task) in _LIBRARY_TASKS


def check_table_size(name: str, entries: int) -> None:
    """Refuse a rule that is too large, before anything of its size is built."""
    if entries > MAX_ENTRIES:
        size = f"{entries:,}" if entries < 10**15 else "over 10^15"
        raise InputError(f"the rule of {name} has {size} entries; the limit is {MAX_ENTRIES:,}")


def checked_budget(task: Task, shape: tuple[int, ...]) -> int:
    """The budget of an instance, refusing a shape that is wrong or needs too many steps."""
    if not task.fits(shape):
        raise InputError(f"an instance of {task.name} cannot have the shape {shape}")
    budget = task.budget(shape)
    if budget > MAX_STEPS:
        raise InputError(
            f"this instance of {task.name} has a budget of {budget:,} steps; "
            f"the limit is {MAX_STEPS:,}"
        )
    return budget


def budget_at(task: Task, length: int) -> int:
    """The budget of a random instance of size `length`, found without drawing one."""
    whole_number("length", length, most=MAX_STEPS)
    drawn = jax.eval_shape(lambda: task.draw(jax.random.key(0), length))
    return checked_budget(task, drawn.shape)


def sample(key: Array, task: Task, count: int, length: int) -> Array:
    """Draw `count` random instances of size `length`: int32[count, length] for an automaton.

    Examples:
        >>> cotjax.sample(jax.random.key(0), cotjax.load_task("parity"), 4, 10).shape
        (4, 10)
    """
    count = whole_number("count", count)
    return _sample(key, task, count, whole_number("length", length, most=MAX_STEPS))


@functools.partial(jax.jit, static_argnums=(1, 2, 3))
def _sample(key: Array, task: Task, count: int, length: int) -> Array:
    return jax.vmap(lambda key: task.draw(key, length))(jax.random.split(key, count))
