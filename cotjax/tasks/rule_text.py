"""The text of a task on paper: its instances as a person writes them, and its trace as ids."""

import contextlib
import functools
import json
from dataclasses import dataclass
from typing import Any

from cotjax.errors import InputError
from cotjax.tasks.algorithms.grids import EditDistance
from cotjax.tasks.algorithms.workings import paper_working
from cotjax.tasks.machines.machine_working import turing_working
from cotjax.tasks.machines.turing import TuringMachine
from cotjax.tasks.task import Ints, Task, checked_budget
from cotjax.tasks.text import Row, TaskText, Template
from cotjax.tasks.working import Working, WorkingReader, WorkingTemplate, text_of, word_of


@dataclass(frozen=True)
class RuleText(TaskText):
    """A language model is asked for the task's `working`, and not for its trace."""

    task: Task

    def row(self, instance: Ints, trace: Ints | None, answer: Any) -> Row:
        shown = {"input": self.given(instance), "answer": self.task.label(answer)}
        return super().row(instance, trace, answer) | shown

    def prompt_row(self, block: Row, instance: Ints, trace: Ints | None, answer: Any) -> Row:
        return {"input": self.given(instance)} | block

    def given(self, instance: Ints) -> Any:
        """An instance as a row holds it."""
        return self.task.show(instance)

    def working(self) -> Working:
        """How a person works the task out."""
        task = self.task
        return turing_working(task) if isinstance(task, TuringMachine) else paper_working(task)

    def template(self, style: str) -> Template:
        if style != "table":
            raise InputError(f"{self.task.name} cannot be told as a story; leave out the style")
        return WorkingTemplate(self.working().statement, (), (), ())

    def block(self, template: Template, instance: Ints, trace: Ints | None, answer: Any) -> Row:
        return self._reader.solution(self.word(instance))

    def word(self, instance: Ints) -> list[int]:
        # Parsing may rename things, and the lines must use the names that the prompt shows.
        return word_of(self.task.show(self.task.parse(self.task.show(instance))))

    def names(self, instance: Ints, trace: Ints | None, answer: Any) -> list[str]:
        return [text_of(self.word(instance))]

    def chain_reader(self) -> WorkingReader:
        return WorkingReader(self.task, self.working(), self.instance)

    def read(self, fields: Row) -> tuple[Ints, Any]:
        """A row's instance, and its answer as `task.label` would give it."""
        if fields.get("answer") is None:
            raise InputError("the row has no answer to score")
        return self.instance(fields["input"]), self.label(fields["answer"])

    def instance(self, given: Any) -> Ints:
        """The instance that a row's input stands for."""
        instance = self.task.parse(_instance_text(self.task, given))
        checked_budget(self.task, instance.shape)
        return instance

    def label(self, given: Any) -> Any:
        """What a row's answer stands for."""
        if not isinstance(given, str):
            return given
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(given.lower())
        raise InputError(f"cannot read the answer {given!r}; write it as JSON")

    @functools.cached_property
    def _reader(self) -> WorkingReader:
        return self.chain_reader()


def _instance_text(task: Task, given: Any) -> str:
    """A list holds an instance's pieces, or its rows, or the two strings of an edit distance."""
    if not isinstance(given, list):
        return str(given)
    if isinstance(task, EditDistance):
        if len(given) == 2 and all(isinstance(part, str) for part in given):
            return json.dumps(given)
        raise InputError('write the input as "kitten | sitting", or as a list of the two strings')
    if given and all(isinstance(row, list) for row in given):
        return " ; ".join(" ".join(map(str, row)) for row in given)
    return " ".join(map(str, given))
