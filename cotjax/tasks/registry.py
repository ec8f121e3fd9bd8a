"""From a task's name, or its file, to the task."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import cast

from cotjax.errors import InputError, suggestion
from cotjax.io.reading import read_text
from cotjax.io.user_code import is_user_code
from cotjax.tasks.algorithms.arithmetic import Arithmetic
from cotjax.tasks.algorithms.circuit import Circuit
from cotjax.tasks.algorithms.grids import EditDistance, IncreasingSubsequence
from cotjax.tasks.algorithms.horn import Horn
from cotjax.tasks.algorithms.linear import Linear
from cotjax.tasks.automata import regular
from cotjax.tasks.automata.flare import flare_task
from cotjax.tasks.automata.groups import GROUP_NAME, group_task
from cotjax.tasks.catalogue import CATALOGUE
from cotjax.tasks.formats.att import read_att
from cotjax.tasks.formats.cfg import grammar_task
from cotjax.tasks.formats.dot import read_dot
from cotjax.tasks.formats.draft import Draft
from cotjax.tasks.formats.jflap import read_jflap
from cotjax.tasks.formats.regex import regex_task
from cotjax.tasks.machines.chomsky import chomsky_task
from cotjax.tasks.machines.hanoi import Hanoi
from cotjax.tasks.machines.languages import FLARE, flare_language, unbounded_dyck
from cotjax.tasks.machines.tapes import TapeMachine
from cotjax.tasks.machines.turing import TuringMachine
from cotjax.tasks.own import own_task
from cotjax.tasks.spelling import symbol_name
from cotjax.tasks.task import Task

_READERS: dict[str, Callable[[str, str], Draft | Task]] = {
    ".dot": read_dot,
    ".gv": read_dot,
    ".jff": read_jflap,
    ".jflap": read_jflap,
    ".att": read_att,
}


def _dyck(kinds: str | None, depth: str | None) -> Task:
    if kinds and not depth:
        return unbounded_dyck(int(kinds))
    return regular.dyck(int(kinds or 2), int(depth or 3))


def _flare(name: str) -> Task:
    spelt = name.replace("_", "-")
    return flare_language(spelt) if spelt in FLARE else flare_task(name, others=FLARE)


# For each name in the catalogue up to its colon: what builds the task, and a pattern for the rest
# of the name, whose groups go to that.
_FAMILIES: dict[str, tuple[Callable[..., Task], str]] = {
    "parity": (regular.parity, ""),
    "even-pairs": (regular.even_pairs, ""),
    "cycle-navigation": (regular.cycle_navigation, ""),
    "modular-arithmetic": (
        lambda order: regular.modular_arithmetic(precedence=not order),
        r"(:left-to-right)?",
    ),
    "flip-flop": (regular.flip_flop, ""),
    "gridworld": (lambda cells: regular.gridworld(int(cells or 9)), r"(?::(\d{1,9}))?"),
    "dyck": (_dyck, r"(?::(\d{1,9})(?:,(\d{1,9}))?)?"),
    "flare": (_flare, r":(.+)"),
    "chomsky": (chomsky_task, r":(.+)"),
    "hanoi": (Hanoi, ""),
    "regex": (regex_task, r":(.*)"),
    "tm": (TuringMachine, r":(.*)"),
    "circuit": (Circuit, ""),
    "horn": (Horn, ""),
    "arithmetic": (lambda prime: Arithmetic(int(prime)), r":(\d{1,9})"),
    "linear": (lambda prime: Linear(int(prime)), r":(\d{1,9})"),
    "cfg": (grammar_task, r":(.+)"),
    "edit-distance": (EditDistance, ""),
    "lis": (IncreasingSubsequence, ""),
}


def load_task(
    name: str | os.PathLike[str], *, start: str | None = None, max_steps: int | None = None
) -> Task:
    """The task with this name, or the machine in this DOT, JFLAP or AT&T file.

    `FILE.py:NAME` runs that file, and takes NAME from it: a `Task` or a `SequenceTask`, a
    subclass of `Task`, or a function of no arguments that returns a task. Pass such a `Task` to
    `check_task` before use.

    Args:
        start: for a file, the start state, in place of the one that the file marks.
        max_steps: for a Turing machine or a deterministic pushdown automaton, its budget.

    Examples:
        >>> cotjax.load_task("S3").rule.table.shape
        (6, 6)
    """
    text = os.fspath(name)
    task = _named(text) if isinstance(name, str) else None
    if task is None and is_user_code(text):
        task = cast(Task, own_task(text))  # or a SequenceTask, which refuses to give a rule
    path = Path(text)
    if task is None and (reader := _READERS.get(path.suffix.lower())):
        found = reader(text, read_text(path))
        if isinstance(found, Draft):
            found, start = found.build(start and symbol_name(start)), None
        task = found
    if task is not None:
        if start is not None:
            raise InputError(
                f"--start is for a finite automaton in a file; {text} has its own start"
            )
        if max_steps is None:
            return task
        if not (isinstance(task, TapeMachine) and task.is_unbounded):
            raise InputError(f"--max-steps is for a Turing machine; {text} has its own budget")
        return task.with_budget(max_steps)
    if os.path.isfile(text):  # noqa: PTH113 (Path.is_file raises on an overlong name)
        raise InputError(f"cannot tell the format of {text}; name it {', '.join(_READERS)}")
    shouted = text.upper().replace("_X_", "X").replace("X", "_x_")
    known = [shouted] if GROUP_NAME.fullmatch(shouted) and ":" not in text else []
    hint = suggestion(text, known or [entry.name for entry in CATALOGUE])
    raise InputError(f"there is no task or file {text!r}{hint or '; `cotjax tasks` lists them'}")


def _named(name: str) -> Task | None:
    if GROUP_NAME.fullmatch(name):
        return group_task(name)
    head, colon, rest = name.partition(":")
    if (head := head.replace("_", "-")) not in _FAMILIES:
        return None
    build, pattern = _FAMILIES[head]
    if found := re.fullmatch(pattern, colon + rest, re.DOTALL | re.ASCII):
        return build(*found.groups())
    like = next(entry for entry in CATALOGUE if entry.name.partition(":")[0] == head)
    raise InputError(
        f"cannot read the task {name!r}; write it like {like.name} ({like.description})"
    )
