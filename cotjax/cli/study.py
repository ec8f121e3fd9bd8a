"""`cotjax study`: from its arguments to its outcome."""

import argparse
from collections.abc import Callable

from cotjax.cli import console, options
from cotjax.cli.outcome import Outcome
from cotjax.reports.study import study_text
from cotjax.reports.study_figures import draw_study
from cotjax.studies.reference_experiment.on_any_task import study
from cotjax.studies.reference_experiment.on_s3 import ReferenceFigures
from cotjax.studies.reference_experiment.records import Study


def run(arguments: argparse.Namespace) -> Outcome:
    task = options.task(arguments)
    save = console.results_folder(arguments, task)
    return outcome(study(task, seed=arguments.seed, track=console.track), save)


def outcome(
    found: Study, save: Callable[..., None], reference: ReferenceFigures | None = None
) -> Outcome:
    """A study's report, which passes if all its checks do."""
    return Outcome(
        found,
        study_text(found, reference),
        passed=all(check.passed for check in found.checks),
        save=lambda: save(found, lambda to: draw_study(found, to, reference)),
    )
