"""Read an automaton's words, states and answers, in a data set's row or in a model's chain."""

import contextlib
import functools
import itertools
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cotjax.errors import InputError, listing
from cotjax.tasks.automata.automaton import Automaton, Label
from cotjax.tasks.automata.templates import renaming_templates
from cotjax.tasks.names import Names, looked_up, symbols_in
from cotjax.tasks.spelling import symbol_name
from cotjax.tasks.task import Ints
from cotjax.tasks.text import EMPTY, UNREADABLE, ChainReader, Followed, Row


@dataclass(frozen=True)
class LabelledWord:
    """A word and its answer, and the state and the output after each token if the row has them."""

    word: Ints
    answer: int
    states: Ints | None
    outputs: Ints | None


class WordReader(ChainReader):
    """Turns the names in rows into one task's ids."""

    def __init__(self, task: Automaton) -> None:
        self.task, self.tokens, self._start = task, task.token_ids, int(task.state_of[task.start])
        self.state_ids = {name: index for index, name in enumerate(task.states)}
        self.answer_ids = {symbol_name(label): index for index, label in enumerate(task.answers)}
        # A row can only spell an answer, so answers that are spelt alike share one id here. A
        # Mealy machine's output "null" is spelt like its answer to the empty word, for instance.
        spelt = np.array([self.answer_ids[symbol_name(label)] for label in task.answers])
        self.answer_of: list[int] = spelt[task.answer_of].tolist()
        if task.kind == "acceptor":
            self.answer_ids |= {"0": 0, "1": 1, "False": 0, "True": 1, "FALSE": 0, "TRUE": 1}
        self.templates = templates = renaming_templates(task)
        tokens = [(t.tokens[i], i) for t in templates for i in task.token_ids.values()]
        states = [
            (name, index)
            for t in templates
            for names in (t.states, t.long_states)
            for index, name in enumerate(names)
        ]
        self.token_names = Names(task.token_ids, tokens)
        self.state_names = Names(self.state_ids, states)
        # Wherever a prompt renames the states, it asks for the last of them as the answer.
        self.answer_names = Names(self.answer_ids, [(n, self.answer_of[i]) for n, i in states])

    def read(self, fields: Row) -> LabelledWord:
        """A data set's row in ids. Any name that the task does not have is refused."""
        task = self.task
        word = self.word(fields["input"])
        states = self._ids(fields.get("states"), self.state_names, "a state")
        outputs = self._ids(fields.get("outputs"), self.answer_names, "an output")
        # Older word-problem files give the last state alone.
        if states is not None and len(states) not in (1, len(word)):
            raise InputError(
                f"the input has {len(word)} symbols, but there are {len(states)} states"
            )
        if outputs is not None and len(outputs) != len(word):
            raise InputError(f"the input has {len(word)} symbols, but {len(outputs)} outputs")

        answer = self._stated_answer(fields, len(word))
        if answer is None and outputs is not None:
            answer = self.answer_of[task.start]
        elif answer is None and states is not None and task.kind != "mealy":
            answer = self.answer_of[states[-1] if len(states) else task.start]
        elif answer is None:
            raise InputError("the row has no answer to score")
        whole = states is not None and len(states) == len(word)
        return LabelledWord(np.array(word, np.int32), answer, states if whole else None, outputs)

    def word(self, given: Any) -> list[int]:
        task, ids = self.task, self.token_names.ids(given)
        if -1 not in ids:
            return ids
        names = zip(symbols_in(given, task.token_ids), ids, strict=True)
        return task.encode([name if i < 0 else task.tokens[i] for name, i in names]).tolist()

    def is_copy(self, copy: Any, word: list[int]) -> bool:
        unspaced = isinstance(copy, str) and "".join(self.task.tokens[token] for token in word)
        return (isinstance(copy, str) and copy == unspaced) or super().is_copy(copy, word)

    def states(self, fields: Row) -> list[int] | None:
        given = fields.get("states")
        return None if given is None else self.state_names.ids(given)

    def chain(self, fields: Row, length: int) -> list[int]:
        """The row may list the start too."""
        states = self.states(fields)
        if states and len(states) == length + 1 and states[0] == self._start:
            return states[1:]
        return states if states and len(states) == length else super().chain(fields, length)

    def answer(self, fields: Row, length: int) -> int | None:
        if type(name := fields.get("answer")) in (str, int) and name in self._taught_answers:
            return self._taught_answers[name]
        if "answer" in fields and fields["answer"] in (None, ""):
            # A null can be an answer: a Mealy machine gives it to the empty word.
            possible = self._answers_after_a_step if length else self.task.answers
            value = fields["answer"] if fields["answer"] in possible else None  # as CSV saves it
            return self.answer_ids[symbol_name(value)] if value in possible else EMPTY
        try:
            return self._stated_answer(fields, length)
        except InputError:
            return UNREADABLE

    def follow(self, word: Sequence[int], written: Sequence[int] = ()) -> Followed:
        task, n = self.task, len(word)
        entries = self._entries(word, written)
        due = looked_up(self._next_state, entries)
        if not n:
            return Followed(due, entries, self.answer_of[task.start])
        # A Mealy machine's last output is decided by the state before the last.
        deciding = n - 1 - (task.kind == "mealy")
        state = written[deciding] if 0 <= deciding < len(written) else due[-1]
        if state < 0:
            return Followed(due, entries, None)
        if task.kind != "mealy":
            return Followed(due, entries, self.answer_of[state])
        output = self.answer_of[task.rule.table.flat[entries[-1]]]
        return Followed(due, entries, output, len(written) < n or written[n - 1] == due[-1])

    def _entries(self, word: Sequence[int], written: Sequence[int]) -> list[int]:
        """The first two cases are the third, made quick."""
        row_of, row_after, entry = self._row_of, self._row_after, -1  # the last row is the start's
        if not written:
            return [entry := row_after[entry] + token for token in word]
        if len(written) == len(word) and -1 not in written:
            return list(map(operator.add, looked_up(row_of, [self._start, *written]), word))
        before = itertools.chain([-1], written, itertools.repeat(-1))
        return [
            entry := token + (row_after[entry] if state < 0 else row_of[state])
            for state, token in zip(before, word, strict=False)
        ]

    def entry_names(self, entry: int) -> tuple[str, str]:
        state, token = divmod(entry, len(self.task.tokens))
        return self.task.states[state], self.task.tokens[token]

    def untaught(self, block: Row, prompt: str) -> str | None:
        template = next((t for t in self.templates if t.rule in prompt), None)
        if template is None:
            return None
        names = symbols_in(block.get("states", [block.get("answer")]), self.state_ids)
        state = self.state_ids.get(names[-1]) if names else None
        return None if state is None or template.states[state] == names[-1] else names[-1]

    @functools.cached_property
    def _next_state(self) -> list[int]:
        return self.task.state_of[self.task.rule.table].ravel().tolist()

    @functools.cached_property
    def _row_of(self) -> list[int]:
        """The first entry of each state."""
        return list(range(0, self.task.rule.table.size, len(self.task.tokens)))

    @functools.cached_property
    def _row_after(self) -> list[int]:
        """For each entry, the first entry of the state that it leads to."""
        return looked_up(self._row_of, [*self._next_state, self._start])

    @functools.cached_property
    def _taught_answers(self) -> dict[Any, int]:
        names = [*self.answer_ids, *(name for each in self.templates for name in each.answers)]
        numbers = [int(name) for name in self.answer_ids if re.fullmatch("0|[1-9][0-9]{0,9}", name)]
        return {name: self._answer(name) for name in [*names, *numbers] if name != ""}

    @functools.cached_property
    def _answers_after_a_step(self) -> set[Label]:
        task = self.task
        return {task.answers[i] for i in np.unique(task.answer_of[task.rule.targets])}

    def _stated_answer(self, fields: Row, length: int) -> int | None:
        """The row's answer, or else its last output, or else that of a last state given alone."""
        if "answer" in fields:
            value = fields["answer"]
            if value not in (None, "") or symbol_name(value) in self.answer_ids:
                return self._answer(value)
        if fields.get("outputs") is not None:
            outputs = symbols_in(fields["outputs"], self.answer_ids)
            return self._answer(outputs[-1]) if outputs else None
        states = symbols_in(fields.get("states", []), self.state_ids)
        if len(states) != 1 or length == 1 or states == ["null"] or self.task.kind == "mealy":
            return None
        return self._answer_of_last(states[0])

    def _answer_of_last(self, name: str) -> int:
        as_answer = self.answer_ids.get(name) if self.task.kind != "semiautomaton" else None
        if as_answer is None and name not in self.state_ids:
            raise self._unknown(name, self.state_ids, "a state")
        as_state = self.answer_of[self.state_ids[name]] if name in self.state_ids else None
        if as_state is None or as_answer not in (None, as_state):
            raise InputError(
                f"{name!r} stands where the states belong, but may be an answer; "
                'put answers under "answer"'
            )
        return as_state

    def _answer(self, value: Any) -> int:
        """An answer, given by itself or as a list of one."""
        spellings = [[symbol_name(value)], symbols_in(value, self.answer_ids)]
        # Data frames save a column of whole numbers as 2.0 once one cell is empty.
        with contextlib.suppress(ValueError):
            spellings.append([symbol_name(float(symbol_name(value)))])
        for names in spellings:
            if len(names) == 1 and names[0] in self.answer_ids:
                return self.answer_ids[names[0]]
        if (found := self.answer_names.id(value)) < 0:
            raise self._unknown(value, self.answer_ids, "an answer")
        return found

    def _ids(self, value: Any, names: Names, what: str) -> Ints | None:
        if value is None:
            return None
        if -1 in (ids := names.ids(value)):
            raise self._unknown(symbols_in(value, names.own)[ids.index(-1)], names.own, what)
        return np.array(ids, np.int32)

    def _unknown(self, name: Any, ids: Mapping[str, int], what: str) -> InputError:
        return InputError(f"{name!r} is not {what} of {self.task.name}: {listing(list(ids))}")
