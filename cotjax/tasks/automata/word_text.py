"""The text of an automaton, which has a name for each token, state and answer."""

import functools
from dataclasses import dataclass
from typing import Any

from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.templates import template_of
from cotjax.tasks.automata.word_reader import WordReader
from cotjax.tasks.spelling import join_symbols, symbol_name
from cotjax.tasks.task import Ints
from cotjax.tasks.text import Row, TaskText, Template


@dataclass(frozen=True)
class WordText(TaskText):
    """A Mealy machine's symbol is written in two parts, under "states" and "outputs"."""

    task: Automaton

    def row(self, instance: Ints, trace: Ints | None, answer: Any) -> Row:
        task = self.task
        row: Row = {
            "input": [task.tokens[i] for i in instance.tolist()],
            "states": [task.states[i] for i in task.state_of[trace].tolist()],
        }
        if task.has_outputs:
            row["outputs"] = [task.answers[i] for i in task.answer_of[trace].tolist()]
        return row | {"answer": task.label(answer)}

    def cells(self, row: Row) -> dict[str, str]:
        cells = {"input": join_symbols(row["input"]), "target": join_symbols(row["states"])}
        if self.task.has_outputs:
            cells["outputs"] = join_symbols([symbol_name(output) for output in row["outputs"]])
        if self.task.kind != "semiautomaton":  # there the last state is the answer
            cells["answer"] = join_symbols([symbol_name(row["answer"])])
        return cells

    def read(self, fields: Row) -> Any:
        return self._reader.read(fields)

    def template(self, style: str) -> Template:
        return template_of(self.task, style)

    def block(self, template: Template, instance: Ints, trace: Ints | None, answer: Any) -> Row:
        return super().block(template, instance, self.task.state_of[trace], answer)

    def chain_reader(self) -> WordReader:
        return WordReader(self.task)

    @functools.cached_property
    def _reader(self) -> WordReader:
        return self.chain_reader()
