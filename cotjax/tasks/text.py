"""A task's text: how it is stated, and how each part of an example is written and read."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cotjax.errors import InputError
from cotjax.tasks.task import Ints

# An example in values that JSON can hold, under "input", "states", "outputs" and "answer".
Row: TypeAlias = dict[str, Any]

# In place of an answer's id: one that the task does not have, and one that is left empty.
UNREADABLE, EMPTY = -1, -2
ASKS_FOR_A_CHAIN = "Reason as you like, then end your reply with this JSON: "
THINKING_TOKENS = 4096  # allowed to a model that thinks before it replies


@dataclass(frozen=True)
class Template:
    """A task's rule as a prompt states it, and what the prompt calls each id.

    Attributes:
        is_story: each token is a sentence, which a reply is not asked to copy.
        long_states: another spelling of each state, which replies tend to use.
    """

    rule: str
    states: Sequence[str]
    tokens: Sequence[str]
    answers: Sequence[Any]
    is_story: bool = False
    long_states: Sequence[str] = ()

    def question(self, word: Sequence[int]) -> str:
        """The end of a prompt, which gives the input."""
        names = [self.tokens[token] for token in word]
        if not self.is_story:
            return f"Input: {quoted(names)}"
        return "\n".join(["Events:", *(f"{i}. {name}" for i, name in enumerate(names, start=1))])

    def request(self, chain: bool) -> str:
        """What a prompt asks for: the chain, or nothing but the answer."""
        order = "Follow the events below." if self.is_story else "Run it on the input below."
        if not chain:
            return f'{order} Do not reason aloud. Reply only with JSON: {{"answer": the answer}}'
        parts = '"input": [the input], "states": [the state after each symbol]'
        parts = '"states": [the state after each event]' if self.is_story else parts
        return f'{order} {ASKS_FOR_A_CHAIN}{{{parts}, "answer": the answer}}'

    def begun(self, word: Sequence[int], states: Sequence[int], reader: "ChainReader") -> str:
        """A final block as far as these states."""
        copy = [self.tokens[token] for token in word]
        start = "{" if self.is_story else f'{{"input": {quoted(copy)}, '
        return f'{start}"states": {quoted([self.states[state] for state in states])[:-1]}'

    def reply_tokens(self, word: Sequence[int], reader: "ChainReader") -> int:
        """Enough to reason about each step in a line of its own, and then for the final block."""
        line, answer = self.most_characters(word, reader)
        return 256 + len(reader.follow(word).due) * (32 + 3 * line) + max(0, answer - 128)

    def most_characters(self, word: Sequence[int], reader: "ChainReader") -> tuple[int, int]:
        """The most that a right reply needs for each step, and for its answer."""
        copied = 0 if self.is_story else max(map(len, self.tokens))
        return max(map(len, self.states)) + copied, max(len(str(each)) for each in self.answers)


class Followed(NamedTuple):
    """What the rule makes of a chain.

    Attributes:
        due: the state that each step should write, given those before it.
        entries: a number for the entry of the rule that each step uses.
        answer: the id of the answer that the chain leads to; None if it ends in no state.
        is_earned: that answer rests on written states alone, and on none that the rule supplied.
    """

    due: list[int]
    entries: list[int]
    answer: int | None
    is_earned: bool = True


class ChainReader(ABC):
    """Reads a model's chain, in which a name that is no state is a mistake like any other.

    Attributes:
        tokens: the names that an input may hold.
    """

    tokens: Collection[str]

    @abstractmethod
    def word(self, given: Any) -> list[int]:
        """The ids of an input's tokens. `InputError` says why it is no input."""

    @abstractmethod
    def states(self, fields: Row) -> list[int] | None:
        """The states that a row lists, with -1 for a name that is no state."""

    @abstractmethod
    def answer(self, fields: Row, length: int) -> int | None:
        """The id of the answer to `length` tokens, `UNREADABLE` or `EMPTY`; None if not stated."""

    @abstractmethod
    def follow(self, word: Sequence[int], written: Sequence[int] = ()) -> Followed:
        """Run the rule, going on from each `written` state. After a -1, go on from the due one."""

    @abstractmethod
    def entry_names(self, entry: int) -> tuple[str, str]:
        """The state and the token of one of `Followed.entries`."""

    def chain(self, fields: Row, length: int) -> list[int]:
        """A state for each of `length` steps. `InputError` says why the row has no such list."""
        states = self.states(fields)
        if states is None or len(states) != length:
            found = "no" if states is None else len(states)
            raise InputError(f"the input has {length} symbols, but there are {found} states")
        return states

    def wrong_state(self, true: int, states: int, rng: np.random.Generator) -> int | None:
        """Any of the `states` but the true one; None if there is no other."""
        return (true + int(rng.integers(1, states))) % states if states > 1 else None

    def copied(self, copy: Any) -> list[int] | None:
        """The word that a reply gives as its input, if that is a word."""
        try:
            return None if copy is None else self.word(copy)
        except (InputError, RecursionError):
            return None

    def is_copy(self, copy: Any, word: list[int]) -> bool:
        """Whether a reply's input is `word`."""
        return self.copied(copy) == word

    def fresh(self) -> "ChainReader":
        """A reader that holds nothing of the chains that this one has read."""
        return self

    def untaught(self, block: Row, prompt: str) -> str | None:
        """A state that `block` calls by the task's own name, where `prompt` teaches another."""
        return None


class TaskText:
    """The text that every task has: its examples as lists of ids. Subclasses add the rest."""

    def row(self, instance: Ints, trace: Ints | None, answer: Any) -> Row:
        """An example as a data set holds it."""
        states = {} if trace is None else {"states": trace.tolist()}
        return {"input": instance.tolist(), **states, "answer": answer.tolist()}

    def prompt_row(self, block: Row, instance: Ints, trace: Ints | None, answer: Any) -> Row:
        """The same beside a prompt. A model may be tuned on it, so it takes `block`'s names."""
        row = self.row(instance, trace, answer)
        return row | {
            key: block[key] for key in ("states", "answer") if str(block[key]) != str(row[key])
        }

    def cells(self, row: Row) -> dict[str, str]:
        """A row in the columns of a CSV file."""
        lists = {"input": row["input"], "target": row.get("states")}
        cells = {
            name: value if isinstance(value, str) else " ".join(map(str, value))
            for name, value in lists.items()
            if value is not None
        }
        return cells | {"answer": json.dumps(row["answer"])}

    def read(self, fields: Row) -> Any:
        """What a data set's row means. `InputError` says what is wrong with it."""
        raise InputError("this task cannot read a data set")

    def template(self, style: str) -> Template | None:
        """The statement in one of `STYLES`, if the task has a statement."""
        return None

    def block(self, template: Template, instance: Ints, trace: Ints | None, answer: Any) -> Row:
        """An example in the names of `template`."""
        parts = {"input": (instance, template.tokens), "states": (trace, template.states)}
        return {
            name: [names[i] for i in ids.ravel().tolist()] if ids.ndim else names[int(ids)]
            for name, (ids, names) in (parts | {"answer": (answer, template.answers)}).items()
            if ids is not None
        }

    def word(self, instance: Ints) -> list[int]:
        """An instance as its template and its reader of chains take it."""
        return instance.ravel().tolist()

    def names(self, instance: Ints, trace: Ints | None, answer: Any) -> list[str]:
        """An example's input, in texts that its reader of chains takes."""
        return [*map(str, self.row(instance, trace, answer)["input"])]

    def chain_reader(self) -> ChainReader | None:
        """What reads and checks the chains that others wrote, if the task has that."""
        return None


def quoted(value: object) -> str:
    """A name as a reply should write it."""
    return json.dumps(value, ensure_ascii=False)
