"""Train, certify and evaluate a model for each of many seeds and settings."""

import argparse
import contextlib
from typing import Any

import jax

from cotjax.cli import cluster, console, options
from cotjax.cli.model_options import add_optimizer
from cotjax.errors import InputError
from cotjax.io.writing import write_text
from cotjax.reports.sweep import sweep_csv, sweep_text
from cotjax.sequence.architectures.registry import DEFAULT
from cotjax.sweeps.devices import use_every_core
from cotjax.sweeps.sweep import sweep


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_task(parser, optional=True)
    add, number = parser.add_argument, options.number
    add("--seeds", type=number(1), required=True, metavar="K", help="seeds at each point")
    options.add_seed(parser, "the first seed")
    add(
        "--grid",
        type=_axis,
        action="append",
        default=[],
        metavar="NAME=V,V",
        help="vary width, steps, learning_rate, coverage, noise, supervision, symbols, "
        "lengths (as 1-4) or curriculum (0 or 1); may be repeated",
    )
    add("--length", type=number(0), metavar="N", help="of the test instances; default: 32 or less")
    which = parser.add_mutually_exclusive_group().add_argument
    which("--arch", metavar="A", help="sweep a sequence model: a name or FILE.py:NAME")
    which("--transformer", action="store_true", help="the same as --arch transformer")
    add("--mode", metavar="M", help="what it learns; default: tag if it is recurrent, else cot")
    add_optimizer(parser)
    add("--train-length", type=number(1), default=8, metavar="N", help="its longest; default: 8")
    options.add_results_folder(parser, "keep each chunk, to resume from; save JSON and CSV")
    cluster.add_cluster(parser)


def run(arguments: argparse.Namespace) -> console.Outcome:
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
            architecture=DEFAULT if arguments.transformer else arguments.arch,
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

    return console.Outcome(result, sweep_text(result), save=save_once)


def _axis(text: str) -> tuple[str, list[Any]]:
    name, _, values = (part.strip() for part in text.partition("="))
    listed = options.names(values)
    if name in ("supervision", "lengths"):
        return name, listed
    with contextlib.suppress(ValueError):
        return name, [int(value) if value.isdecimal() else float(value) for value in listed]
    raise argparse.ArgumentTypeError(f"expected a name and numbers, like width=8,16, not {text!r}")
