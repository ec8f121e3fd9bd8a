"""`cotjax reproduce`: from its arguments to its outcome."""

import argparse

from cotjax.cli import console
from cotjax.cli.outcome import Outcome
from cotjax.cli.study import outcome
from cotjax.studies.reference_experiment.on_s3 import REFERENCE, reproduce


def run(arguments: argparse.Namespace) -> Outcome:
    save = console.results_folder(arguments)
    study = reproduce(
        seed=arguments.seed, corrupt_after=arguments.corrupt_after, track=console.track
    )
    return outcome(study, save, REFERENCE)
