"""The arguments of the commands on tasks and step models."""

import argparse
import functools
from pathlib import Path

from cotjax.choices import (
    MAX_LEAD,
    MAX_RETRIES,
    MAX_VOTES,
    SUPERVISIONS,
    WORD_TEST_LENGTH,
    WORD_UPDATES,
)
from cotjax.cli.arguments import shared


def tasks(parser: argparse.ArgumentParser) -> None:
    """List the tasks that have names."""


def inspect(parser: argparse.ArgumentParser) -> None:
    """Report an automaton's size, monoid and rung, and draw it."""
    shared.add_task(parser)
    parser.add_argument("--model", type=Path, metavar="FILE", help="also certify this checkpoint")
    parser.add_argument(
        "--draw", type=Path, metavar="FILE", help="draw the machine, as .svg, .png, .pdf or .dot"
    )


def train(parser: argparse.ArgumentParser) -> None:
    """Train a step model on a task's rule, its answers or rewards; certify it, and save it."""
    shared.add_task(parser)
    add, number = parser.add_argument, shared.number
    add("--out", type=Path, metavar="FILE", help="the checkpoint to write (.npz)")
    add("--width", type=number(1), help="hidden units; default: by rule")
    add(
        "--steps",
        type=number(0),
        help=f"updates; default: until exact, or on words {WORD_UPDATES:,}",
    )
    shared.add_seed(parser)
    group = parser.add_argument_group("for an automaton")
    add = group.add_argument
    flag = functools.partial(add, action="store_const", const=True)
    add("--supervision", choices=SUPERVISIONS, help="what it learns from; default: trace")
    add("--symbols", type=number(1), metavar="K", help="how many it may write")
    add("--lengths", type=shared.numbers(1), metavar="LO,HI", help="of the training words")
    flag("--curriculum", help="admit those lengths one by one")
    shared.add_rewards(group)
    add("--batch", type=number(1), metavar="N", help="words an update; default: by rule")
    add("--learning-rate", type=float, metavar="R", help="of Adam")
    add("--exploration", type=float, metavar="R", help="the bonus that keeps each symbol possible")
    add("--initial-scale", type=float, metavar="R", help="multiplies the first weights")
    add("--step-cost", type=float, metavar="C", help="also learn to stop; a wrong answer costs 1")
    flag("--keep-unsafe-stops", help="and not only those that are proved safe")
    add(
        "--length",
        type=number(1),
        metavar="N",
        help=f"of words to test and to stop on; default: {WORD_TEST_LENGTH}",
    )
    add("--draw", type=Path, metavar="FILE", help="draw its machine, as .svg, .png, .pdf or .dot")


def run(parser: argparse.ArgumentParser) -> None:
    """Answer instances, or score a data set, with a learned step."""
    shared.add_task(parser)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--input",
        action="append",
        metavar="TEXT",
        help="an instance; a word is symbols between spaces, or a JSON array; may be repeated",
    )
    source.add_argument("--data", type=Path, metavar="PATH", help="CSV, JSON Lines or FLaRe folder")
    model = parser.add_mutually_exclusive_group()
    model.add_argument("--model", type=Path, metavar="FILE", help="default: train one now")
    _add_language_step(model)
    parser.add_argument("--trace", action="store_true", help="show what each --input wrote")
    parser.add_argument(
        "--draw",
        type=Path,
        metavar="FILE",
        help="draw a Turing machine's run (.png)",
    )
    parser.add_argument(
        "--early-exit", action="store_true", help="stop each --input once its answer is certain"
    )
    shared.add_seed(parser)


def faults(parser: argparse.ArgumentParser) -> None:
    """Predict and simulate a noisy chain, and price the guards that protect it."""
    shared.add_task(parser)
    shared.add_length(parser)
    add = parser.add_argument
    add("--error-rate", type=float, metavar="E", help="the chance that a draw is uniformly wrong")
    add("--temperature", type=float, metavar="T", help="sample the model instead of its argmax")
    add("--votes", type=shared.number(1, MAX_VOTES), metavar="K", help="draws at each step")
    add(
        "--lead",
        type=shared.number(1, MAX_LEAD),
        metavar="K",
        help="draw until one leads by K",
    )
    add("--verifier", type=float, metavar="RECALL", help="the chance that a wrong draw is caught")
    add(
        "--retries",
        type=shared.number(0, MAX_RETRIES),
        metavar="R",
        help="the most redraws",
    )
    add(
        "--chains",
        type=shared.number(1, MAX_VOTES),
        metavar="M",
        help="whole chains that vote",
    )
    add("--target", type=float, metavar="A", help="find the cheapest guard for this accuracy")
    add("--model", type=Path, metavar="FILE", help="a step checkpoint; default: an exact step")
    _add_language_step(parser)
    add("--count", type=shared.number(1), metavar="K", help="instances to simulate")
    shared.add_seed(parser)
    shared.add_results_folder(parser)


def _add_language_step(parser: argparse._ActionsContainer) -> None:
    """`--lm`."""
    parser.add_argument(
        "--lm", metavar="NAME", help="a language model as the step: a name on the hub, or a folder"
    )
