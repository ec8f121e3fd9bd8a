"""Arguments that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cotjax.choices import MAX_STEPS
from cotjax.errors import MAX_SEED, InputError, whole_number

DEFAULT_TASK = "S3:nonidentity"


class StoreOnce(argparse.Action):
    """argparse's usual action, except that a second value is refused and not silently taken."""

    _is_given = False

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if self._is_given and value != getattr(namespace, self.dest):
            is_list = "," in str(self.metavar)
            remedy = "put commas between its values" if is_list else "it takes one value"
            raise argparse.ArgumentError(self, f"given twice; {remedy}")
        self._is_given = True
        setattr(namespace, self.dest, value)


def number(least: int, most: int = MAX_STEPS) -> Callable[[str], int]:
    """An argument type: a whole number within bounds."""

    def parse(text: str) -> int:
        try:
            return whole_number("it", int(text), least=least, most=most)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        except ValueError:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number") from None

    return parse


def numbers(least: int) -> Callable[[str], tuple[int, ...]]:
    """An argument type: whole numbers separated by commas."""
    return lambda text: tuple(map(number(least), text.split(",")))


def names(text: str) -> list[str]:
    """An argument's type: names between commas."""
    return [name.strip() for name in text.split(",")]


def add_task(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    """The task, by name or as a file."""
    if optional:
        parser.add_argument(
            "task", metavar="TASK", nargs="?", default=DEFAULT_TASK, help="default: %(default)s"
        )
    else:
        parser.add_argument(
            "task",
            metavar="TASK",
            help="a name from `cotjax tasks`, a machine's file, or FILE.py:NAME",
        )
    parser.add_argument("--start", metavar="STATE", help="the start state of a machine in a file")
    parser.add_argument(
        "--max-steps", type=number(0), metavar="N", help="a Turing machine's budget"
    )


def add_length(parser: argparse.ArgumentParser) -> None:
    """`--length`."""
    parser.add_argument(
        "--length", type=number(0), required=True, metavar="N", help="the size of an instance"
    )


def add_seed(parser: argparse.ArgumentParser, meaning: str = "the random seed") -> None:
    """`--seed`."""
    parser.add_argument(
        "--seed", type=number(0, MAX_SEED), default=0, help=f"{meaning}; default: 0"
    )


def add_results_folder(
    parser: argparse.ArgumentParser, meaning: str = "save results.json and figures"
) -> None:
    """`--out DIR`."""
    parser.add_argument("--out", type=Path, metavar="DIR", help=meaning)


def add_optimizer(parser: argparse.ArgumentParser) -> None:
    """`--optimizer`."""
    parser.add_argument(
        "--optimizer",
        metavar="NAME",
        help="adam, adamw, sgd or FILE.py:NAME; default: Muon for transformers, else Adam",
    )


def add_rewards(parser: Any) -> None:
    """`--reward`, and the verifier of `process`."""
    add = parser.add_argument
    add("--reward", metavar="FILE.py:NAME", help="a reward function of your own")
    add("--verifier", type=float, metavar="RECALL", help="judge steps by a verifier, not the rule")
    add("--precision", type=float, metavar="P", help="that verifier's; default: 1")
