"""The arguments of the commands that run a whole experiment."""

import argparse
import contextlib
from pathlib import Path
from typing import Any

from cotjax.choices import CORRUPT_AFTER
from cotjax.cli.arguments import shared


def reproduce(parser: argparse.ArgumentParser) -> None:
    """Run the reference experiment on S3, and check it."""
    shared.add_seed(parser)
    shared.add_results_folder(parser)
    parser.add_argument(
        "--corrupt-after",
        type=shared.numbers(1),
        default=CORRUPT_AFTER,
        metavar="K,K",
        help="the steps, of 16, to corrupt in turn; default: 2,5,8,11,14",
    )


def ladder(parser: argparse.ArgumentParser) -> None:
    """Measure every rung of the ladder, from one pass to polynomially many steps."""
    shared.add_seed(parser)
    shared.add_results_folder(parser)


def study(parser: argparse.ArgumentParser) -> None:
    """Run the reference experiment on any task."""
    shared.add_task(parser)
    shared.add_seed(parser)
    shared.add_results_folder(parser)


def span(parser: argparse.ArgumentParser) -> None:
    """Read the serial rounds and gates of answering from the compiled HLO."""
    shared.add_task(parser, optional=True)
    shared.add_length(parser)
    parser.add_argument(
        "--schedule", choices=("chain", "tree"), default="chain", help="default: %(default)s"
    )
    parser.add_argument(
        "--arch", metavar="A", help="a sequence model, not a step: a name or FILE.py:NAME"
    )
    parser.add_argument("--mode", metavar="M", help="default: tag if it is recurrent, else cot")
    parser.add_argument("--model", type=Path, metavar="FILE", help="a step checkpoint")
    parser.add_argument("--lm", metavar="NAME", help="a language model that writes N tokens")
    parser.add_argument(
        "--platform",
        metavar="NAME",
        help="cpu, tpu (if attached), cuda, or a card such as cuda:t4; default: JAX's own",
    )
    parser.add_argument("--hlo", type=Path, metavar="FILE", help="save the HLO text")


def sweep(parser: argparse.ArgumentParser) -> None:
    """Train, certify and evaluate a model for each of many seeds and settings."""
    shared.add_task(parser, optional=True)
    add, number = parser.add_argument, shared.number
    add("--seeds", type=number(1), required=True, metavar="K", help="seeds at each point")
    shared.add_seed(parser, "the first seed")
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
    shared.add_optimizer(parser)
    add("--train-length", type=number(1), default=8, metavar="N", help="its longest; default: 8")
    shared.add_results_folder(parser, "keep each chunk, to resume from; save JSON and CSV")
    _add_cluster(parser)


def _axis(text: str) -> tuple[str, list[Any]]:
    name, _, values = (part.strip() for part in text.partition("="))
    listed = shared.names(values)
    if name in ("supervision", "lengths"):
        return name, listed
    with contextlib.suppress(ValueError):
        return name, [int(value) if value.isdecimal() else float(value) for value in listed]
    raise argparse.ArgumentTypeError(f"expected a name and numbers, like width=8,16, not {text!r}")


def _add_cluster(parser: argparse.ArgumentParser) -> None:
    """The arguments that `joined` reads."""
    add, number = parser.add_argument_group("several hosts").add_argument, shared.number
    add("--distributed", action="store_true", help="join a job that Slurm or the like launched")
    add("--coordinator", metavar="HOST:PORT", help="by hand: where process 0 listens")
    add("--processes", type=number(1), metavar="N", help="by hand: how many there are")
    add("--process-id", type=number(0), metavar="I", help="by hand: which this is, from 0")
    add(
        "--join-timeout",
        type=number(1, 86_400),
        default=30,
        metavar="SECONDS",
        help="how long to wait for the other processes; default: 30",
    )
