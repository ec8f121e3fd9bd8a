"""Modes: what a sequence model writes between its input and its answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cotjax.errors import InputError, listing, suggestion, whole_number
from cotjax.io.user_code import is_user_code, load_user_code
from cotjax.tasks.example import Example, Part, Tokens
from cotjax.tasks.sequence_task import token_rows

# Each mode, and the part of an example that it needs. A task has prefix answers only if one symbol
# holds its whole state, and only then can a chain leave states out.
MODES: dict[str, Part] = {
    "direct": "answer",
    "blanks": "answer",
    "hint": "prefix_answers",
    "filler": "trace",
    "const": "prefix_answers",
    "log": "prefix_answers",
    "tree": "prefix_answers",
    "every:K": "prefix_answers",
    "cot": "trace",
    "halt": "prefix_answers",
    "tag": "prefix_answers",
}


@dataclass(frozen=True)
class Mode:
    """A mode of your own, which `compare` takes beside the built-in names.

    A sequence is the input, two marks, what `write` returns, a mark that ends it, and the answer.
    Both functions are plain Python, and get the NumPy arrays of one example.

    Attributes:
        write: (input, trace, answer) -> the ids to write before the answer, of any number. The
            trace is None for a `SequenceTask`.
        ids: (input, count) -> position ids for the first `count` tokens of the sequence. By
            default they are 0, 1, 2, ...
        symbols: every written id is under this number. By default they are the task's own.

    Examples:
        >>> backwards = cotjax.Mode("backwards", lambda input, trace, answer: trace[::-1])
        >>> tiny = cotjax.DecoderSettings(width=8, steps=1, batch=4, count=8)
        >>> found = cotjax.compare(
        ...     cotjax.load_task("Z2"), [backwards], train_length=2, test_lengths=[1], settings=tiny
        ... )
        >>> found.rows[0].mode, found.rows[0].written
        ('backwards', 1)
    """

    name: str
    write: Callable[[np.ndarray, Any, np.ndarray], Any]
    ids: Callable[[np.ndarray, int], Any] | None = None
    symbols: int | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w -]+", str(self.name)) or self.name in MODES:
            raise InputError(
                f"a mode of your own needs a plain name that is not built in, not {self.name!r}"
            )
        if not callable(self.write) or not (self.ids is None or callable(self.ids)):
            raise InputError(f"the mode {self.name} needs functions for write and ids")
        if self.symbols is not None:
            whole_number("a mode's symbols", self.symbols, least=1)

    def __str__(self) -> str:
        return self.name

    def chains(self, examples: Example, symbols: int) -> Tokens:
        """What it writes for each example of a batch."""
        inputs, answers = examples.input.rows(), examples.answer.rows()
        traces = [None] * len(inputs) if examples.trace is None else examples.trace.rows()
        written = map(self.write, inputs, traces, answers)
        return token_rows(written, symbols, f"what the mode {self.name} writes")


def find_mode(given: str | Mode) -> str | Mode:
    """A built-in name as it is, or the `Mode` that FILE.py:NAME holds."""
    found: Any = load_user_code(given) if isinstance(given, str) and is_user_code(given) else given
    if isinstance(found, Mode):
        return found
    if not isinstance(found, str):
        raise InputError(f"a mode is a name or a cotjax.Mode, not {found!r:.60}")
    if found.startswith("every"):
        if not re.fullmatch(r"every:[1-9][0-9]{0,8}", found):
            raise InputError(f"in the mode every:K, K is a number from 1, not {found!r}")
    elif found not in MODES:
        near = suggestion(found, MODES) or f"; the modes are {listing(list(MODES))}"
        raise InputError(f"there is no mode {found!r}{near}")
    return found


def needed_part(mode: str | Mode) -> Part:
    """The part of an example without which a task cannot offer the mode."""
    return "answer" if isinstance(mode, Mode) else MODES[re.sub(r":\d+", ":K", mode)]
