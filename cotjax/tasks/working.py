"""A task worked out line by line, as a person would. Prompts ask for it, and audits check it."""

import functools
import itertools
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cotjax.errors import InputError, UndefinedAnswerError
from cotjax.tasks.spelling import symbol_name
from cotjax.tasks.task import Ints, Task
from cotjax.tasks.text import ASKS_FOR_A_CHAIN, EMPTY, ChainReader, Followed, Row, Template, quoted

# It yields each line's question and its right value, and is sent the value that was written. So
# a later line follows from the written ones. It returns the answer.
Lines: TypeAlias = Generator[tuple[str, str], str, Any]

MAX_STATED_ENTRIES = 20_000
_NO_LINE = -2  # due where a chain should have ended


def spaced(text: str) -> str:
    """Items with single spaces between them, whatever set them apart."""
    return " ".join(re.findall(r"""[^\s,\[\]"']+""", text)).lower()


def compact(text: str) -> str:
    """The text with no spaces or commas."""
    return re.sub(r"[\s,]", "", text).lower()


def as_number(text: str) -> str:
    """Digits with no spaces, and no leading zeros."""
    return re.sub(r"^(?:0b)?0*(?=.)", "", compact(text))


class Working(NamedTuple):
    """How a task is worked out.

    Attributes:
        statement: the task, and what each line holds.
        lines: for an instance.
        form: a pattern for any line's value. Text that does not match it is no state.
        tidy: brings a value, or an answer, to the one spelling in which they are compared.
    """

    statement: str
    lines: Callable[[Any], Lines]
    form: str
    tidy: Callable[[str], str] = spaced


def require_statable(name: str, entries: int) -> None:
    """Refuse a rule that is too large to be listed in a prompt."""
    if entries > MAX_STATED_ENTRIES:
        raise InputError(
            f"{name} has {entries:,} rules, and a prompt lists at most {MAX_STATED_ENTRIES:,}"
        )


def word_of(text: str) -> list[int]:
    """An instance's text as a word: its code points."""
    return [*map(ord, text)]


def text_of(word: Sequence[int]) -> str:
    """The other way round."""
    return "".join(map(chr, word))


class WorkingReader(ChainReader):
    """States, answers and questions are texts, which are numbered as they turn up."""

    tokens = "0", "1"  # a word is text, and each of its characters tells about a bit

    def __init__(self, task: Task, working: Working, instance: Callable[[Any], Ints]) -> None:
        self.task, self.working, self._instance = task, working, instance
        self._form, self._texts, self._numbers = (
            re.compile(working.form),
            list[str](),
            dict[str, int](),
        )
        self._true = functools.lru_cache(maxsize=4096)(self._follow)

    def fresh(self) -> "WorkingReader":
        return WorkingReader(self.task, self.working, self._instance)

    def word(self, given: Any) -> list[int]:
        is_text = isinstance(given, list) and len(given) == 1 and isinstance(given[0], str)
        return word_of(self.task.show(self._instance(given[0] if is_text else given)))

    def states(self, fields: Row) -> list[int] | None:
        listed = fields.get("states")
        listed = listed.split() if isinstance(listed, str) else listed
        if not isinstance(listed, list):
            return None
        texts = map(self._tidied, listed)
        return [self._number(text) if self._form.fullmatch(text) else -1 for text in texts]

    def answer(self, fields: Row, length: int) -> int | None:
        if "answer" not in fields:
            return None
        return EMPTY if fields["answer"] is None else self._number(self._tidied(fields["answer"]))

    def follow(self, word: Sequence[int], written: Sequence[int] = ()) -> Followed:
        true = self._true(text := text_of(word))
        if not len(written):
            return true
        found = self._follow(text, written, len(true.due))
        missing = len(true.due) - len(found.due)
        entries = found.entries + found.entries[-1:] * missing
        return found._replace(due=found.due + [_NO_LINE] * missing, entries=entries)

    def entry_names(self, entry: int) -> tuple[str, str]:
        return self._texts[entry], ""

    def text(self, number: int) -> str:
        """The state, the answer or the question that has this number."""
        return self._texts[number]

    def wrong_state(self, true: int, states: int, rng: np.random.Generator) -> int | None:
        """A state that differs in one character, or else any other that `form` spells out."""
        text, form = self._texts[true], self.working.form
        near = {
            text[:place] + other + text[place + cut :]
            for place in range(max(0, len(text) - 8), len(text) + 1)
            for other, cut in itertools.product([*"0123456789([", ""], (0, 1))
        }
        for texts in near, [re.sub(r"\\(.)", r"\1", each) for each in form.split("|")]:
            tidied = {self.working.tidy(each) for each in texts} - {text}
            shaped = [each for each in tidied if each.count(" ") == text.count(" ") or ";" in text]
            if others := sorted(filter(self._form.fullmatch, shaped)):
                return self._number(others[rng.integers(len(others))])
        return None

    def solution(self, word: Sequence[int]) -> Row:
        """The right final block."""
        lines = self.working.lines(self.task.parse(text_of(word)))
        states: list[str] = []
        try:
            while True:
                states.append(lines.send(states[-1] if states else None)[1])  # type: ignore[arg-type]
        except StopIteration as end:
            return {"states": states, "answer": end.value}

    def _follow(self, text: str, written: Sequence[int] = (), most: int | None = None) -> Followed:
        lines = self.working.lines(self.task.parse(text))
        due: list[int] = []
        entries: list[int] = []
        value: Any = None
        is_earned = True
        try:
            for state in itertools.chain(written, itertools.repeat(-1)):
                question, value = lines.send(value)
                if len(due) == most:
                    break
                due.append(self._number(self.working.tidy(value)))
                entries.append(self._number(question))
                if state >= 0 and self._fits(state, due[-1]):
                    value = self._texts[state]
                else:
                    is_earned = False
        except StopIteration as end:
            is_known = end.value is not None and -1 not in written[-1:]
            answer = self._number(self._tidied(end.value)) if is_known else None
            return Followed(due, entries, answer, is_earned or not written)
        except UndefinedAnswerError:
            pass
        return Followed(due, entries, None)

    def _fits(self, written: int, due: int) -> bool:
        """A row of numbers that is too long or too short cannot be worked on with."""
        texts = self._texts[written], self._texts[due]
        return ";" in texts[1] or texts[0].count(" ") == texts[1].count(" ")

    def _tidied(self, value: Any) -> str:
        return self.working.tidy(" ".join(_leaves(value)))

    def _number(self, text: str) -> int:
        if (number := self._numbers.setdefault(text, len(self._texts))) == len(self._texts):
            self._texts.append(text)
        return number


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [value[name] for name in sorted(value)]
    if isinstance(value, list | tuple):
        yield from itertools.chain.from_iterable(map(_leaves, value))
    else:
        yield symbol_name(value)


@dataclass(frozen=True)
class WorkingTemplate(Template):
    """The input is one text, which a reply need not copy."""

    def question(self, word: Sequence[int]) -> str:
        return f"Input: {quoted([text_of(word)])}"

    def request(self, chain: bool) -> str:
        if not chain:
            order = "Solve it for the input below. Do not reason aloud."
            return f'{order} Reply only with JSON: {{"answer": the answer}}'
        return (
            f"Solve it for the input below. {ASKS_FOR_A_CHAIN}"
            '{"states": [each step, as a string], "answer": the answer}'
        )

    def begun(self, word: Sequence[int], states: Sequence[int], reader: ChainReader) -> str:
        assert isinstance(reader, WorkingReader)
        return f'{{"states": {quoted([reader.text(state) for state in states])[:-1]}'

    def most_characters(self, word: Sequence[int], reader: ChainReader) -> tuple[int, int]:
        assert isinstance(reader, WorkingReader)
        block = reader.solution(word)
        return max(map(len, block["states"]), default=0), 2 * len(quoted(block["answer"]))
