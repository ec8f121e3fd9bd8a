"""Check one reply against a task's rule. `grade`, `audit` and `ask` all decide by `check_block`.

Only `bare_chains` goes round it, for speed, and must give the same verdicts.
"""

import functools
import json
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cotjax.audits.blocks import Question, chain_in, located_block
from cotjax.audits.places import state_places
from cotjax.audits.responses import last_question, unwrap
from cotjax.data.problems import short_fingerprint
from cotjax.data.prompts import asked_in
from cotjax.errors import InputError, printable
from cotjax.tasks.sources import AnyTask, chain_reader
from cotjax.tasks.text import ChainReader, Followed, Row

# What a model's text can provoke, as by a number too long to convert. `InputError` is among them.
UNREADABLE_ERRORS = ValueError, RecursionError


class Checked(NamedTuple):
    """A final block beside the rule.

    Attributes:
        true: the right chain.
        answer: the id of the block's answer, `UNREADABLE` or `EMPTY`; None if it has none.
        written: its states; None if its steps cannot be checked, and then `flaw` says why.
        followed: what the rule makes of them.
    """

    true: Followed
    answer: int | None = None
    written: list[int] | None = None
    followed: Followed | None = None
    flaw: str | None = None

    @property
    def is_right(self) -> bool:
        return self.answer is not None and self.answer == self.true.answer

    def steps(self) -> list[bool]:
        """Whether each step follows from the state written before it."""
        if self.written is None or self.followed is None:
            return []
        if self.followed is self.true:
            return [True] * len(self.written)
        return list(map(operator.eq, self.written, self.followed.due))


def check_block(reader: ChainReader, word: list[int], block: Row) -> Checked:
    """Check a block against the word that was asked, however the block copies it."""
    true, answer = reader.follow(word), None
    try:
        answer = reader.answer(block, len(word))
        written = reader.chain(block, len(true.due))
        followed = true if written == true.due else reader.follow(word, written)
    except UNREADABLE_ERRORS as error:
        return Checked(true, answer, flaw=str(error))
    if answer is None and followed.is_earned:  # or else the rule would answer for the model
        answer = followed.answer
    return Checked(true, answer, written, followed)


def require_same_task(reader: ChainReader, name: str, row: Mapping[str, Any]) -> None:
    """Refuse a row of `problems` whose solution is not right for this task."""
    if not isinstance(row.get("task"), str) or not isinstance(row.get("solution"), str):
        return
    other = printable(row["task"], 80)
    try:
        given, block = row["input"], located_block(row["solution"])[0]
    except (*UNREADABLE_ERRORS, KeyError):  # a user's own row, with the same names
        return
    try:
        checked = check_block(reader, reader.word(given), block)
    except InputError:
        if other == name:  # a user's script may have changed the row
            return
    else:
        if checked.is_right and checked.followed is checked.true:
            return
    if other == name:
        raise InputError(f"this problem was made for another version of {name}, or another start")
    raise InputError(f"this problem is of the task {other}, and not of {name}")


@dataclass(slots=True)
class Grade:
    """The verdict on one reply.

    Attributes:
        correct: whether its answer is right, whatever its steps are.
        first_error: its first wrong step, from 1; None if `steps` has none.
        steps: whether each step follows from the state written before it. It is empty if the reply
            has no chain of the right length, and then `flaw` says why.

    Examples:
        >>> verdict = cotjax.grade(cotjax.load_task("Z3"), {"input": [1, 1]}, '{"answer": 2}')
        >>> isinstance(verdict, cotjax.Grade), verdict.correct, verdict.steps, verdict.flaw
        (True, True, [], 'the input has 2 symbols, but there are no states')
    """

    correct: bool
    first_error: int | None
    steps: list[bool]
    flaw: str | None
    _text: str = field(repr=False)
    _block_start: int = field(repr=False)

    @property
    def places(self) -> list[tuple[int, int]]:
        """Where each step stands: `reply[start:end]` is its state, with any quotes round it."""
        return state_places(self._text, self._block_start, len(self.steps))


def grade(task: AnyTask, row: Mapping[str, Any], reply: Any) -> Grade:
    """Judge a reply as `audit` does. Nothing that a reply holds raises an error.

    For the library's tasks it takes no JAX device, and compiles nothing.

    Args:
        row: one of `problems`, or any dict with its "input" or its "prompt".
        reply: the model's text, a chat's message or messages, a whole completion, or a final
            block as a dict.

    Raises:
        InputError: if the row is no problem of this task.

    Examples:
        >>> reply = 'So: {"states": [1, 0, 2], "answer": 2}'  # 1 + 1 is not 0
        >>> verdict = cotjax.grade(cotjax.load_task("Z3"), {"input": [1, 1, 2]}, reply)
        >>> verdict.correct, verdict.first_error, verdict.steps
        (False, 2, [True, False, True])
        >>> start, end = verdict.places[1]
        >>> reply[:start], reply[start:end]
        ('So: {"states": [1, ', '0')
    """
    reader, digest = _grader(task)
    reader = reader.fresh()
    word, prompt = _question(reader, task.name, digest, row)
    try:
        if type(reply) is dict and chain_in(reply):  # structured output, already parsed
            reply = json.dumps(reply, default=str, skipkeys=True)
        text, hit_limit = (reply, False) if type(reply) is str else unwrap(reply)
        block, start = located_block(text, hit_limit, Question(reader, word, prompt))
    except UNREADABLE_ERRORS as error:
        return Grade(False, None, [], str(error), "", 0)
    checked = check_block(reader, word, block)
    steps = checked.steps()
    first_error = None if all(steps) else steps.index(False) + 1
    return Grade(checked.is_right, first_error, steps, checked.flaw, text, start)


@functools.lru_cache(maxsize=32)
def _grader(task: AnyTask) -> tuple[ChainReader, str]:
    return chain_reader(task, "grade"), short_fingerprint(task)


def _question(
    reader: ChainReader, name: str, digest: str, row: Mapping[str, Any]
) -> tuple[list[int], str]:
    """The word that a row asks about, and the text that asks it."""
    if not hasattr(row, "get"):
        raise InputError(f"grade takes a row of `problems`, and then a reply; not {row!r:.60}")
    if row.get("fingerprint") != digest:
        require_same_task(reader, name, row)
    given, prompt = row.get("input"), row.get("prompt")
    prompt = prompt if type(prompt) is str else last_question(prompt)
    try:
        if given is not None:
            return reader.word(given.tolist() if hasattr(given, "tolist") else given), prompt
    except InputError:  # as when a list has been through a CSV file
        if asked_in(prompt) is None:
            raise
    if (given := asked_in(prompt)) is None:
        raise InputError('the row has no "input", and no prompt from `problems`')
    return reader.word(given), prompt
