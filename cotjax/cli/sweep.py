"""`cotjax sweep`: from its arguments to its outcome."""

import argparse

import jax

from cotjax.choices import ARCHITECTURE
from cotjax.cli import cluster, console, options
from cotjax.cli.outcome import Outcome
from cotjax.errors import InputError
from cotjax.io.writing import write_text
from cotjax.reports.sweep import sweep_csv, sweep_text
from cotjax.sweeps.devices import use_every_core
from cotjax.sweeps.sweep import sweep


def run(arguments: argparse.Namespace) -> Outcome:
    grid = dict(arguments.grid)
    if len(grid) < len(arguments.grid):
        raise InputError("--grid names a setting twice; give its values once, between commas")
    use_every_core()
    with cluster.joined(arguments):
        task = options.task(arguments)  # only now, since a user's file may start JAX
        save = console.results_folder(arguments, task)
        result = sweep(
            task,
            arguments.seeds,
            grid=grid,
            architecture=ARCHITECTURE if arguments.transformer else arguments.arch,
            mode=arguments.mode,
            optimizer=arguments.optimizer,
            first_seed=arguments.seed,
            length=arguments.length,
            train_length=arguments.train_length,
            out=arguments.out,
            track=console.track,
        )

    def save_once() -> None:
        if jax.process_index() == 0:
            save(result, tables=lambda to: write_text(to / "runs.csv", sweep_csv(result)))

    return Outcome(result, sweep_text(result), save=save_once)
