"""`cotjax ladder`: from its arguments to its outcome."""

import argparse

from cotjax.cli import console
from cotjax.cli.outcome import Outcome
from cotjax.reports.ladder import draw_ladder, ladder_text
from cotjax.studies.ladder import ladder


def run(arguments: argparse.Namespace) -> Outcome:
    save = console.results_folder(arguments)
    found = ladder(seed=arguments.seed, track=console.track)
    return Outcome(
        found,
        ladder_text(found),
        save=lambda: save(found, lambda to: draw_ladder(found, to)),
    )
