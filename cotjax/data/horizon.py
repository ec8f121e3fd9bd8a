"""The horizon: the longest length up to which a model's accuracy stays at 0.9 or more."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

from cotjax.confidence import mean_interval

HOLDS = 0.9


@dataclass(frozen=True)
class Horizon:
    """The last length that was tried up to which accuracy stays at 0.9 or more.

    Attributes:
        arch: the architecture, or the language model's name.
        length: 0 if even the shortest falls below; None if that one was not measured.
        limit: the longest length that could be tried.
        by_seed: the same for each trained model; None for one that diverged.
        interval: a 95% one for the true horizon, which may lie between the lengths that were
            tried. It has no upper end, None, unless the longest of them is surely too long.
        is_lower_bound: the measurements end before the accuracy falls below.
        predicted: the horizon of independent errors at the measured rate, among all lengths; None
            if there is none. `predicted_interval` is that at the ends of the rate's interval.
        supervision: what a model of `compare` learned from.
    """

    arch: str
    mode: str
    length: int | None
    limit: int
    by_seed: list[int | None] = field(default_factory=list)
    interval: tuple[int, int | None] = (0, None)
    is_lower_bound: bool = False
    predicted: int | None = None
    predicted_interval: tuple[int | None, int | None] | None = None
    supervision: str | None = None


class Accuracy(NamedTuple):
    """At one length, with its 95% interval. The share is None if nothing measured it."""

    n: int
    share: float | None
    interval: tuple[float, float]


def horizon_of(arch: str, mode: str, tried: Sequence[Accuracy]) -> Horizon:
    """From the accuracies at rising lengths.

    An end of the interval needs all the lengths beyond it to agree. So it is wrong only if the
    length next to the true horizon misleads, however many are tried.
    """
    held = list(itertools.takewhile(lambda at: _holds(at.share), tried))
    surely_held = itertools.takewhile(lambda at: _holds(at.interval[0]), tried)
    surely_lost = itertools.takewhile(lambda at: not _holds(at.interval[1]), reversed(tried))
    least = max((at.n for at in surely_held), default=0)
    most = min((at.n - 1 for at in surely_lost), default=None)
    has_fallen = len(held) < len(tried) and tried[len(held)].share is not None
    length = held[-1].n if held else 0 if has_fallen else None
    is_lower_bound = bool(held) and not has_fallen
    return Horizon(arch, mode, length, tried[-1].n, [], (least, most), is_lower_bound)


def search_horizon(
    arch: str, mode: str, accuracies: Callable[[int], Sequence[float]], *, limit: int, count: int
) -> Horizon:
    """Try the lengths 1, 2, 4, ..., `limit`, until every seed has failed and their mean surely has.

    Args:
        accuracies: at one length, each seed's share of the same `count` instances.
    """
    means: list[Accuracy] = []
    seeds: list[list[Accuracy]] = []
    for n in [*(2**k for k in range((limit - 1).bit_length())), limit]:
        shares = accuracies(n)
        means.append(Accuracy(n, fmean(shares), mean_interval(shares, count)))
        seeds.append([Accuracy(n, share, (0, 1)) for share in shares])
        by_seed = [horizon_of(arch, mode, own).length for own in zip(*seeds, strict=True)]
        if n not in by_seed and not _holds(means[-1].interval[1]):
            break
    return replace(horizon_of(arch, mode, means), limit=limit, by_seed=by_seed)


def _holds(share: float | None) -> bool:
    # A share of exactly nine tenths may round to just under 0.9.
    return share is not None and share >= HOLDS - 1e-6
