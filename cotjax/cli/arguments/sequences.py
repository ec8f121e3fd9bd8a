"""The arguments of the commands that train sequence models."""

import argparse
from pathlib import Path

from cotjax.choices import (
    ARCHITECTURE,
    BENCHMARKS,
    HARDEN_UPDATES,
    HORIZON_LIMIT,
    POSITIONS,
    PROOF_TRAIN_LENGTH,
    PROTOCOL_MODE,
    SEQUENCE_MODES,
    STRIDES,
    SUPERVISIONS,
)
from cotjax.cli.arguments import shared
from cotjax.sequence.settings import USUAL_STEPS, DecoderSettings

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


def compare(parser: argparse.ArgumentParser) -> None:
    """Train sequence models with and without a chain of thought, and score each by length."""
    shared.add_task(parser)
    parser.add_argument(
        "--modes",
        type=shared.names,
        required=True,
        metavar="M,M",
        help=f"of {', '.join(SEQUENCE_MODES)}, or FILE.py:NAME",
    )
    parser.add_argument(
        "--arch",
        type=shared.names,
        default=[ARCHITECTURE],
        metavar="A,A",
        help="names from `cotjax architectures`, or FILE.py:NAME; default: transformer",
    )
    parser.add_argument(
        "--supervision",
        type=shared.names,
        default=["trace"],
        metavar="S,S",
        help=f"what cot learns from, of {', '.join(SUPERVISIONS)}; default: trace",
    )
    parser.add_argument(
        "--traces", type=shared.number(0), default=0, metavar="N", help="learned before any reward"
    )
    shared.add_rewards(parser)
    shared.add_optimizer(parser)
    parser.add_argument("--train-length", type=shared.number(1), required=True, metavar="N")
    parser.add_argument("--test-lengths", type=shared.numbers(0), required=True, metavar="N,N")
    _add_settings(parser)
    parser.add_argument(
        "--horizon-limit",
        type=shared.number(0),
        metavar="N",
        help="the longest length to try for a horizon; default: the longest test length, "
        f"and at least {HORIZON_LIMIT:,} for a recurrent model",
    )
    _add_seeds(parser)
    shared.add_results_folder(parser, "save results.json, figures, and checkpoints to resume from")


def benchmark(parser: argparse.ArgumentParser) -> None:
    """Run a standard benchmark of length generalisation on any architecture."""
    add = parser.add_argument
    add(
        "name",
        choices=list(BENCHMARKS),
        help="Delétang et al.'s 15 tasks, or FLaRe's 18 languages",
    )
    add("--tasks", type=shared.names, metavar="T,T", help="default: all")
    add("--arch", type=shared.names, default=["lstm"], metavar="A,A", help="default: lstm")
    add(
        "--modes",
        type=shared.names,
        default=[PROTOCOL_MODE],
        metavar="M,M",
        help=f"default: {PROTOCOL_MODE}",
    )
    add("--data", type=Path, metavar="DIR", help="FLaRe's data, with a folder for each language")
    add = parser.add_argument_group(
        "sizes", "Each is the protocol's unless you give it."
    ).add_argument
    for size in "steps", "seeds", "batch", "width", "layers", "count":
        add(f"--{size}", type=shared.number(1), metavar="N")
    add("--learning-rates", type=lambda text: tuple(map(float, text.split(","))), metavar="R,R")
    add("--test-lengths", type=shared.numbers(1), metavar="N,N")
    shared.add_seed(parser, "the first seed")
    shared.add_results_folder(parser, "save results.json, and checkpoints to resume from")


def exchange(parser: argparse.ArgumentParser) -> None:
    """Find, for each depth, how few of its states a model needs to write."""
    shared.add_task(parser)
    add, number, numbers = parser.add_argument, shared.number(1), shared.numbers(1)
    add(
        "--layers",
        dest="depths",
        type=numbers,
        default=(1, 2, 3),
        metavar="N,N",
        help="default: 1,2,3",
    )
    add(
        "--every",
        type=numbers,
        default=STRIDES,
        metavar="K,K",
        help="tried in rising order until one fails; default: " + ",".join(map(str, STRIDES)),
    )
    add("--arch", metavar="A", help="a name from `cotjax architectures`; default: transformer")
    add("--train-length", type=number, default=12, metavar="N", help="default: %(default)s")
    add("--test-length", type=number, metavar="N", help="default: 8 times --train-length")
    _add_settings(parser, without=("layers", "direct_layers"))
    _add_seeds(parser)
    shared.add_results_folder(parser)


def prove(parser: argparse.ArgumentParser) -> None:
    """Prove a sequence model right at every length, or find a word that breaks it."""
    shared.add_task(parser)
    add, opened = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("--arch", metavar="A", help="the architecture to train, or FILE.py:NAME for a file's own")
    opened("--model", type=Path, metavar="FILE", help="a checkpoint from compare, or a proof")
    opened("--check", type=Path, metavar="FILE", help="only check this saved proof, with no search")
    add(
        "--mode",
        metavar="M",
        help="cot, every:K, halt or tree; default: cot, or tag if it is recurrent",
    )
    add("--harden", action="store_true", help="go on training until it can be proved")
    add(
        "--harden-updates",
        type=shared.number(1),
        metavar="N",
        help=f"harden, for at most this many updates; default: {HARDEN_UPDATES:,}",
    )
    add(
        "--train-length",
        type=shared.number(1),
        metavar="N",
        help=f"default: {PROOF_TRAIN_LENGTH}, or less for a chain",
    )
    unused = "direct_layers", "shortest", "count"
    _add_settings(parser, without=unused)
    add("--seeds", type=shared.number(1), metavar="K", help="make this many runs, and list them")
    shared.add_seed(parser, "the first seed")
    shared.add_results_folder(parser, "save results.json and each proof; or one proof to FILE.npz")


def architectures(parser: argparse.ArgumentParser) -> None:
    """List the sequence models that have names."""


def _add_settings(parser: argparse.ArgumentParser, *, without: tuple[str, ...] = ()) -> None:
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
                type=float if name in _RATES else shared.number(0 if name == "primer" else 1),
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
        type=shared.numbers(1),
        metavar="N,N",
        help="the longest training length in each of some equal stages",
    )


def _add_seeds(parser: argparse.ArgumentParser) -> None:
    """`--seeds` and `--seed`."""
    parser.add_argument(
        "--seeds", type=shared.number(1), default=1, metavar="K", help="runs a mode; default: 1"
    )
    shared.add_seed(parser, "the first seed")
