"""`cotjax exchange`: from its arguments to its outcome."""

import argparse

from cotjax.cli import console, model_options, options
from cotjax.cli.outcome import Outcome
from cotjax.reports.canvas import save_figure
from cotjax.reports.exchange import exchange_figure, exchange_text
from cotjax.studies.exchange import exchange_rate


def run(arguments: argparse.Namespace) -> Outcome:
    task = options.task(arguments)
    save = console.results_folder(arguments, task)
    found = exchange_rate(
        task,
        arguments.depths,
        strides=arguments.every,
        train_length=arguments.train_length,
        test_length=arguments.test_length,
        architecture=arguments.arch,
        settings=model_options.settings(arguments),
        seeds=model_options.seeds(arguments),
        track=console.track,
    )
    return Outcome(
        found,
        exchange_text(found),
        passed=not found.diverged,
        save=lambda: save(
            found, lambda to: save_figure(exchange_figure(found), to / "exchange.png")
        ),
    )
