"""A certificate as every report gives it."""

import contextlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cotjax.errors import InputError
from cotjax.faults.diagnosis import Diagnosis, diagnose
from cotjax.step.certificate import Certificate, certify, certify_entries
from cotjax.step.model import Model, Params
from cotjax.step.table import tabulate
from cotjax.step.wiring import Wiring, wiring_of
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.task import Task


@dataclass(frozen=True)
class Verdict:
    """A `Certificate`, whose arrays suit `jit` and `vmap`, in plain values that suit JSON.

    Attributes:
        diagnosis: for an inexact model, unless `diagnose` refuses it or its task.
        reason: why the model is not exact.
        wiring: what is known of the task's wiring, which `exact` takes as given.
    """

    task: str
    exact: bool
    pairs: int
    correct: int
    margin: float
    diagnosis: Diagnosis | None = None
    reason: str | None = None
    wiring: Wiring = "unchecked"

    @property
    def renamed(self) -> bool:
        """As a certificate's."""
        return self.exact and self.correct < self.pairs

    @classmethod
    def of(cls, task: Task, found: Certificate) -> Self:
        """The certificate's own figures, without a diagnosis."""
        figures = bool(found.exact), found.pairs, int(found.correct), float(found.margin)
        return cls(task.name, *figures, reason=found.reason, wiring=wiring_of(task))


def judge(task: Task, model: Model, params: Params) -> Verdict:
    """Certify a model, and say what follows from its mistakes."""
    found = certify(task, model, params)
    verdict = Verdict.of(task, found)
    if not found.exact and not found.doubt:
        with contextlib.suppress(InputError):
            return replace(verdict, diagnosis=diagnose(task, model, params))
    return verdict


def faithful_table(task: Task, model: Model, params: Params) -> tuple[Model, Params] | None:
    """The model as a table, or None if the table might write something else than the model."""
    found = certify_entries(task, model, params)
    return None if found.doubt or found.close else tabulate(task, model, params)


def in_own_symbols(task: Task, model: Model, params: Params) -> Task:
    """The task with a renamed model's table as its rule, so that its symbols count as right."""
    if not (isinstance(task, Automaton) and certify(task, model, params).renamed):
        return task
    table = np.asarray(tabulate(task, model, params)[1])
    return replace(task, rule=replace(task.rule, table=table), sink=None)
