"""The exchange rate between layers and tokens: how few states a model needs to write."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cotjax.choices import STRIDES
from cotjax.data.horizon import HOLDS
from cotjax.display import Displayed
from cotjax.errors import InputError, whole_number
from cotjax.progress import Track, silently
from cotjax.sequence.architectures.registry import ArchitectureLike, find_architecture
from cotjax.sequence.planning import plan_run
from cotjax.sequence.settings import DecoderSettings
from cotjax.studies.comparison import compare
from cotjax.studies.comparison_records import Divergence, ModeRow
from cotjax.tasks.task import Task
from cotjax.training.seeds import seed_list


@dataclass(frozen=True)
class Attempt:
    """One depth in the mode `every:K`, scored at the test length.

    Attributes:
        holds: every seed learned the shortest lengths, and their mean accuracy is 0.9 or more.
    """

    layers: int
    k: int
    holds: bool
    score: ModeRow


@dataclass(frozen=True)
class Rate:
    """The largest K that a depth held, and what it then pays at the test length; None if none."""

    layers: int
    k: int | None
    tokens: int | None
    gates: int | None


@dataclass(frozen=True)
class ExchangeRate(Displayed):
    """What `exchange_rate` found: each attempt, and each depth's rate."""

    task: str
    train_length: int
    test_length: int
    seeds: list[int]
    attempts: list[Attempt]
    rates: list[Rate]
    diverged: list[Divergence]


def exchange_rate(
    task: Task,
    layers: Sequence[int] = (1, 2, 3),
    *,
    strides: Sequence[int] = STRIDES,
    train_length: int = 12,
    test_length: int | None = None,
    architecture: ArchitectureLike | None = None,
    settings: DecoderSettings | None = None,
    seeds: int | Sequence[int] = 1,
    seed: int = 0,
    track: Track = silently,
) -> ExchangeRate:
    """For each depth, the largest K at which a model that writes every K-th state generalises.

    It is what training found within its budget, and so a lower bound on what the depth can do.

    Args:
        strides: the values of K, which are tried in rising order until one fails.
        test_length: by default eight times the training length.
        architecture: as `compare` takes one, if it takes `layers`; by default the transformer.
        seeds: how many, counted from `seed`; or a list of them.

    Examples:
        >>> tiny = cotjax.DecoderSettings(width=8, steps=50, batch=4, count=8)
        >>> found = cotjax.exchange_rate(
        ...     cotjax.load_task("Z2"), [1], strides=[2], train_length=2, settings=tiny
        ... )
        >>> [(each.layers, each.k, each.score.written) for each in found.attempts]
        [(1, 2, 8)]
    """
    chosen, settings = find_architecture(architecture), settings or DecoderSettings()
    chosen.require_size("layers")
    depths = sorted({whole_number("layers", each, least=1) for each in layers})
    strides = sorted({whole_number("K", each, least=1) for each in strides})
    if not (depths and strides):
        raise InputError("an exchange rate needs a number of layers and a value of K")
    length = 8 * train_length if test_length is None else test_length
    for k in strides:  # so that nothing is refused after some training
        plan_run(task, f"every:{k}", train_length, length, settings, chosen)

    seeds = list(seed_list(seeds, seed))
    found = ExchangeRate(task.name, train_length, length, seeds, [], [], [])
    for depth in depths:
        rate = Rate(depth, None, None, None)
        for k in strides:
            compared = compare(
                task,
                [f"every:{k}"],
                train_length=train_length,
                test_lengths=[length],
                architectures={chosen.name: chosen.own or chosen.name},
                settings=replace(settings, layers=depth),
                seeds=seeds,
                horizon_limit=0,
                track=_labelled(track, f"{depth}-layer"),
            )
            (score,) = compared.rows
            holds = score.accuracy >= HOLDS and not (score.undertrained or compared.diverged)
            found.attempts.append(Attempt(depth, k, holds, score))
            found.diverged.extend(compared.diverged)
            if not holds:
                break
            rate = Rate(depth, k, score.written, score.gates)
        found.rates.append(rate)
    return found


def _labelled(track: Track, prefix: str) -> Track:
    return lambda items, label: track(items, f"{prefix} {label}")
