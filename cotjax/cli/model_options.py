"""Arguments that size a sequence model and its training."""

import argparse
import dataclasses
from typing import Any

from cotjax.cli import options
from cotjax.sequence.architectures.transformer import POSITIONS
from cotjax.sequence.settings import USUAL_STEPS, DecoderSettings
from cotjax.training.rewards import Verifier

_SIZES = {
    "layers": "default: 1 for an automaton, 2 otherwise",
    "direct_layers": "layers for direct and hint; default: --layers",
    "width": "default: 64, or your architecture's own",
    "heads": "default: 4, or for the delta rule one for each 4 of the width",
    "max_positions": "the size of the absolute table; default: 512",
    "steps": f"updates; default: as many as see the tokens of {USUAL_STEPS:,} updates of cot",
    "primer": "the most updates spent first, until the shortest lengths are learned; default: 0",
    "batch": "default: %(default)s",
    "shortest": "the shortest training length; default: %(default)s",
    "count": "test instances a length; default: %(default)s",
}
_RATES = {
    "learning_rate": "default: %(default)s",
    "smoothing": "of the labels; default: 0.1 for a recurrent model, else 0",
    "weight_decay": "default: 0.3 for rnn, gru, lstm and a recurrent model of your own, else 0",
}


def add_settings(parser: argparse.ArgumentParser, *, without: tuple[str, ...] = ()) -> None:
    """A flag for each of `DecoderSettings`."""
    if "positions" not in without:
        parser.add_argument(
            "--positions",
            choices=POSITIONS,
            help="default: coupled if the steps read the tokens in order, else absolute",
        )
    for name, meaning in (_SIZES | _RATES).items():
        if name not in without:
            parser.add_argument(
                f"--{name.replace('_', '-')}",
                type=float if name in _RATES else options.number(0 if name == "primer" else 1),
                default=getattr(DecoderSettings, name),
                metavar="R" if name in _RATES else "N",
                help=meaning,
            )
    parser.add_argument(
        "--equal-tokens",
        action="store_const",
        const=True,
        help="count --steps as updates of cot, and let every mode see as many tokens",
    )
    parser.add_argument(
        "--curriculum",
        type=options.numbers(1),
        metavar="N,N",
        help="the longest training length in each of some equal stages",
    )


def settings(arguments: argparse.Namespace) -> DecoderSettings:
    """What `add_settings`'s arguments say."""
    names = {field.name for field in dataclasses.fields(DecoderSettings)}
    return DecoderSettings(**{k: v for k, v in vars(arguments).items() if k in names})


def add_seeds(parser: argparse.ArgumentParser) -> None:
    """`--seeds` and `--seed`."""
    parser.add_argument(
        "--seeds", type=options.number(1), default=1, metavar="K", help="runs a mode; default: 1"
    )
    options.add_seed(parser, "the first seed")


def seeds(arguments: argparse.Namespace) -> range:
    """What `add_seeds`'s arguments say."""
    return range(arguments.seed, arguments.seed + arguments.seeds)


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


def verifier(arguments: argparse.Namespace) -> Verifier | None:
    """What `add_rewards`'s arguments say."""
    shares = {"recall": arguments.verifier, "precision": arguments.precision}
    given = {name: share for name, share in shares.items() if share is not None}
    return Verifier(**given) if given else None
