"""`cotjax compare`: from its arguments to its outcome."""

import argparse

from cotjax.cli import console, model_options, options
from cotjax.cli.outcome import Outcome
from cotjax.reports.comparison import comparison_text, draw_comparison
from cotjax.studies.comparison import compare


def run(arguments: argparse.Namespace) -> Outcome:
    task, folder = options.any_task(arguments), arguments.out
    save = console.results_folder(arguments, task)
    found = compare(
        task,
        arguments.modes,
        train_length=arguments.train_length,
        test_lengths=arguments.test_lengths,
        architectures=arguments.arch,
        supervision=arguments.supervision,
        traces=arguments.traces,
        reward=arguments.reward,
        verifier=model_options.verifier(arguments),
        optimizer=arguments.optimizer,
        settings=model_options.settings(arguments),
        seeds=model_options.seeds(arguments),
        horizon_limit=arguments.horizon_limit,
        out=folder,
        track=console.track,
    )
    return Outcome(
        found,
        comparison_text(found),
        passed=not found.diverged,
        save=lambda: save(found, lambda to: draw_comparison(found, to)),
    )
