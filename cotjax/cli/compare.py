"""Train sequence models with and without a chain of thought, and score each by length."""

import argparse

from cotjax.cli import console, model_options, options
from cotjax.data.horizon import USUAL_LIMIT
from cotjax.reports.comparison import comparison_text, draw_comparison
from cotjax.sequence.architectures.registry import DEFAULT
from cotjax.sequence.modes import MODES
from cotjax.studies.comparison import compare
from cotjax.training.rewards import SUPERVISIONS


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument(
        "--modes",
        type=options.names,
        required=True,
        metavar="M,M",
        help=f"of {', '.join(MODES)}, or FILE.py:NAME",
    )
    parser.add_argument(
        "--arch",
        type=options.names,
        default=[DEFAULT],
        metavar="A,A",
        help="names from `cotjax architectures`, or FILE.py:NAME; default: transformer",
    )
    parser.add_argument(
        "--supervision",
        type=options.names,
        default=["trace"],
        metavar="S,S",
        help=f"what cot learns from, of {', '.join(SUPERVISIONS)}; default: trace",
    )
    parser.add_argument(
        "--traces", type=options.number(0), default=0, metavar="N", help="learned before any reward"
    )
    model_options.add_rewards(parser)
    model_options.add_optimizer(parser)
    parser.add_argument("--train-length", type=options.number(1), required=True, metavar="N")
    parser.add_argument("--test-lengths", type=options.numbers(0), required=True, metavar="N,N")
    model_options.add_settings(parser)
    parser.add_argument(
        "--horizon-limit",
        type=options.number(0),
        metavar="N",
        help="the longest length to try for a horizon; default: the longest test length, "
        f"and at least {USUAL_LIMIT:,} for a recurrent model",
    )
    model_options.add_seeds(parser)
    options.add_results_folder(parser, "save results.json, figures, and checkpoints to resume from")


def run(arguments: argparse.Namespace) -> console.Outcome:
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
    return console.Outcome(
        found,
        comparison_text(found),
        passed=not found.diverged,
        save=lambda: save(found, lambda to: draw_comparison(found, to)),
    )
