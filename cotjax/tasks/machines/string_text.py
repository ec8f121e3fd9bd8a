"""The rows of a task on strings: ids in JSON, as the benchmark has them, and text in CSV."""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from cotjax.errors import InputError
from cotjax.tasks.machines.programs import END
from cotjax.tasks.machines.strings import StringTask
from cotjax.tasks.machines.workings import string_working
from cotjax.tasks.rule_text import RuleText
from cotjax.tasks.spelling import join_symbols, split_symbols, symbol_name
from cotjax.tasks.task import Ints
from cotjax.tasks.text import Row
from cotjax.tasks.working import Working


@dataclass(frozen=True)
class StringText(RuleText):
    """A language's rows are text throughout, as FLaRe's are."""

    task: StringTask

    def working(self) -> Working:
        return string_working(self.task)

    def row(self, instance: Ints, trace: Ints | None, answer: Any) -> Row:
        row, task = super().row(instance, trace, answer), self.task
        if task.is_acceptor:
            return row
        scored = [entry for entry in answer.tolist() if entry < len(task.outputs)]
        if END in task.outputs:
            scored = scored[: scored.index(task.outputs.index(END)) + 1]
        return row | {"answer": scored}

    def given(self, instance: Ints) -> Any:
        return (
            super().given(instance) if self.task.is_acceptor else instance[instance >= 0].tolist()
        )

    def cells(self, row: Row) -> dict[str, str]:
        if not self.task.is_acceptor:
            shown = self.task.show(np.array(row["input"], int))
            row = row | {"input": shown, "answer": self.task.label(np.array(row["answer"], int))}
        # As a JSON array, an input that begins with a sign is no formula to a spreadsheet.
        return super().cells(row | {"input": join_symbols(split_symbols(row["input"], "[]"))})

    def instance(self, given: Any) -> Ints:
        return self.task.listed(given) if isinstance(given, list) else self.task.parse(str(given))

    def label(self, given: Any) -> Any:
        task = self.task
        if isinstance(given, list):
            ids = [*map(symbol_name, given)]
            if not set(ids) <= set(map(str, range(len(task.outputs)))):
                raise InputError(f"an answer's ids are 0..{len(task.outputs) - 1}")
            return task.label(np.array(ids, int)) if ids or task.strings.width else None
        if task.strings.width is None:
            return super().label(given)
        text = given if isinstance(given, str) else json.dumps(given)
        return re.sub(r"(?<=\d) (?=\d)", "", " ".join(symbol_name(text).strip('" ').split()))
