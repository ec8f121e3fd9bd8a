"""What a command's arguments say of a model's size and its training."""

import argparse
import dataclasses

from cotjax.sequence.settings import DecoderSettings
from cotjax.training.rewards import Verifier


def settings(arguments: argparse.Namespace) -> DecoderSettings:
    """A flag that the command lacks keeps its default."""
    names = {field.name for field in dataclasses.fields(DecoderSettings)}
    return DecoderSettings(**{k: v for k, v in vars(arguments).items() if k in names})


def seeds(arguments: argparse.Namespace) -> range:
    """From `--seed` and `--seeds`."""
    return range(arguments.seed, arguments.seed + arguments.seeds)


def verifier(arguments: argparse.Namespace) -> Verifier | None:
    """From `--verifier` and `--precision`."""
    shares = {"recall": arguments.verifier, "precision": arguments.precision}
    given = {name: share for name, share in shares.items() if share is not None}
    return Verifier(**given) if given else None
