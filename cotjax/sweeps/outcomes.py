"""What the four figures that a sweep stores for each run can be, and what they mean."""

import math
from statistics import fmean
from typing import Any

import numpy as np

from cotjax.confidence import wilson_interval
from cotjax.step.certificate import WITHIN_ROUNDING, WRONG
from cotjax.sweeps.grid import Point
from cotjax.sweeps.records import Run
from cotjax.sweeps.trials import SequenceTrial, StepTrial
from cotjax.tasks.automata.automaton import Automaton

TEST_INSTANCES = 400
# A chunk holds no weights to certify again, so a stored margin must clear float32's rounding.
_LEAST_MARGIN = 2.0**-15


def is_possible(
    trial: StepTrial | SequenceTrial, exact: Any, correct: Any, margin: Any, right: Any
) -> bool:
    """Whether a run of this trial could have given these stored values."""
    if type(exact) is not bool or type(right) is not int or not 0 <= right <= TEST_INSTANCES:
        return False
    if isinstance(trial, SequenceTrial):
        return correct is None and margin is None and exact == (right == TEST_INSTANCES)
    pairs = len(trial.task.rule.targets)
    if type(correct) is not int or not 0 <= correct <= pairs:
        return False
    if margin is not None and not (type(margin) in (int, float) and math.isfinite(margin)):
        return False
    if correct == pairs and margin is not None and margin <= 0:
        return False
    if trial.doubt:
        return correct == pairs or not exact
    if exact and right < TEST_INSTANCES:
        return correct == pairs and _within_rounding(margin)
    if exact and correct < pairs:  # in symbols of its own, which needs two with one answer
        answers = trial.task.answer_of.tolist() if isinstance(trial.task, Automaton) else []
        return len(set(answers)) < len(answers) and (margin is None or margin > 0)
    return exact == (correct == pairs)


def as_run(
    trial: StepTrial | SequenceTrial,
    point: Point,
    seed: int,
    exact: bool,
    correct: int | None,
    margin: float | None,
    right: int,
) -> Run:
    """A run's record. Tests can show that a sequence model is not exact, and never that it is."""
    verdict: dict[str, Any] = {"exact": None if exact else False}
    if isinstance(trial, StepTrial):
        exact = exact and not trial.doubt and not _within_rounding(margin)
        close = margin is not None and margin >= 0
        reason = None if exact else trial.doubt or (WITHIN_ROUNDING if close else WRONG)
        verdict = {"exact": exact, "reason": reason}
    scores: dict[str, Any] = {
        "accuracy": right / TEST_INSTANCES,
        "perfect": right == TEST_INSTANCES,
    }
    return Run(**vars(point), seed=seed, correct=correct, margin=margin, **verdict, **scores)


def summary(runs: list[Run]) -> dict[str, Any]:
    """The fields of `Shares`."""
    exact, perfect = sum(bool(run.exact) for run in runs), sum(run.perfect for run in runs)
    is_certified = runs[0].correct is not None
    return {
        "exact_share": exact / len(runs) if is_certified else None,
        "perfect_share": perfect / len(runs),
        "interval": wilson_interval(exact if is_certified else perfect, len(runs)),
        "accuracy": fmean(run.accuracy for run in runs),
    }


def are_alike(rows: list[list[Any]], others: list[list[Any]]) -> bool:
    """Whether two runs of one chunk gave the same figures, but for rounding in a margin."""
    return np.allclose(np.array(rows, float), np.array(others, float), 0, 1e-3, equal_nan=True)


def _within_rounding(margin: float | None) -> bool:
    return margin is not None and margin <= _LEAST_MARGIN
