"""Each check must fail when the thing that it checks is broken."""

from dataclasses import replace

import jax.numpy as jnp
import pytest

import cotjax
from cotjax.faults import pairs
from cotjax.faults.verdict import Verdict
from cotjax.reports.study import study_text
from cotjax.studies.reference_experiment import on_any_task as general
from cotjax.studies.reference_experiment import protocol as experiment
from cotjax.studies.reference_experiment.on_s3 import REFERENCE, reference_checks
from cotjax.studies.reference_experiment.records import (
    CorruptionRow,
    Harvest,
    OpponentSettings,
    PersistenceRow,
    Row,
    Settings,
    Study,
)

QUICK = Settings(
    test_lengths=(8,),
    persistence_seeds=1,
    opponent=OpponentSettings(epochs=1, words_per_length=50),
)
PASSING = Study(
    "S3:nonidentity",
    Settings(),
    Verdict("S3:nonidentity", True, 30, 30, 5.0),
    10_000,
    rows=[Row(n, n, 1.0, n, REFERENCE.fixed.get(n)) for n in range(2, 33)],
    persistence=[PersistenceRow(0, 1.0, 1.0)],
)


def failed(study):
    return [number for number, check in enumerate(reference_checks(study), 1) if not check.passed]


def with_rows(lengths, **figures):
    rows = [replace(row, **figures) if row.n in lengths else row for row in PASSING.rows]
    return replace(PASSING, rows=rows)


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        (PASSING, []),
        (replace(PASSING, step_table=Verdict("S3:nonidentity", False, 30, 29, -1.0)), [1]),
        (with_rows([2], fixed=0.94), [2]),
        (with_rows([5, 6], fixed=0.9), [2]),
        (with_rows(range(7, 17), fixed=0.22), [2]),
        (with_rows(range(7, 17), fixed=0.11), [2]),
        (with_rows([31], step=0.94), [3]),
        (with_rows([16], fixed=0.51), [4]),
        (with_rows([20], step_rounds=19), [5]),
        (with_rows([20], step_rounds=None), [5]),
        (replace(PASSING, persistence=[PersistenceRow(0, 0.94, 1.0)]), [6]),
        (replace(PASSING, persistence=[PersistenceRow(0, 1.0, 0.94)]), [6]),
    ],
)
def test_each_threshold(study, expected):
    assert failed(study) == expected


def test_an_undertrained_step_is_never_unrolled(s3):
    study = experiment.measure(s3.task, replace(QUICK, harvest=Harvest(updates=2)))
    assert study.rows == []
    assert failed(study) == [1, 2, 3, 4, 5, 6]
    assert "The reason: it writes a wrong symbol" in study_text(study)
    assert "right at every length" not in study_text(study)


@pytest.mark.slow
def test_a_model_that_breaks_after_its_certificate_fails_the_rest(s3, monkeypatch):
    """It forgets the state: it is wrong, its passes are independent, and faults heal."""

    def forgetful(params, inputs):
        return s3.model.apply(params, jnp.stack([0 * inputs[:, 1], inputs[:, 1]], axis=1))

    monkeypatch.setattr(experiment, "step_mlp", lambda task: s3.model._replace(apply=forgetful))
    monkeypatch.setattr(experiment, "certify_entries", lambda *_: cotjax.certify(*s3))
    study = experiment.measure(s3.task, replace(QUICK, test_lengths=tuple(range(2, 17))))
    assert failed(study) == [2, 3, 4, 5, 6]
    assert "not measured" not in [check.detail for check in reference_checks(study)]
    assert {row.step_rounds for row in study.rows} == {1}
    assert study.persistence[0].persists == 0


def test_a_check_without_its_prediction_fails_and_is_not_dropped(s3, monkeypatch):
    found = replace(PASSING, corruption=[CorruptionRow(2, 0.0)])
    monkeypatch.setattr(general, "measure", lambda *_: found)
    assert cotjax.study(s3.task).checks[-1].passed
    monkeypatch.setattr(pairs, "MAX_EDGES", 1)
    checks = cotjax.study(s3.task).checks
    assert [check.passed for check in checks] == [True, True, True, False]
    assert "not predicted" in checks[-1].detail
