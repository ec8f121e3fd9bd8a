"""Confidence intervals. SciPy is imported on first use, since most commands need none of it."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from statistics import NormalDist, fmean, stdev

import numpy as np


def wilson_interval(
    successes: float, trials: float, confidence: float = 0.95
) -> tuple[float, float]:
    """Wilson's score interval for a share. It keeps a width when every trial succeeds."""
    from scipy.special import ndtri

    z = float(ndtri((1 + confidence) / 2))
    centre = (successes + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return (centre - half if successes else 0.0), (centre + half if successes < trials else 1.0)


def clustered_interval(
    clusters: Mapping[tuple[int, int], int], most: int | None = None
) -> tuple[float, float]:
    """A 95% interval for a share of trials that come in independent clusters.

    The steps of every reply to one prompt are such a cluster. This is Wilson's interval at the
    effective sample size, which is smaller where successes gather in some clusters, or where few
    clusters show how they spread. It lies between the number of clusters and that of trials.

    Args:
        clusters: how many there are with each pair of trials and successes.
        most: a limit on the effective sample size, where the trials only repeat so many facts.
    """
    from scipy.special import ndtri, stdtrit

    sizes, hits, counts = np.array([(*pair, n) for pair, n in clusters.items() if pair[0]], float).T
    trials, number = counts @ sizes, counts.sum()
    share = counts @ hits / trials
    # If all trials went one way, nothing shows that a cluster is worth more than one of them.
    effective = trials**2 / (counts @ sizes**2)
    if 0 < share < 1 and number > 1:
        squares = (hits - share * sizes) ** 2
        spread, independent = counts @ squares * number / (number - 1), share * (1 - share) * trials
        freedom = number - 1
        if spread > independent:
            # Satterthwaite's rule: a spread that rests on a few clusters is itself uncertain.
            freedom = min(freedom, 2 * (counts @ squares) ** 2 / (counts @ squares**2))
        caution = (ndtri(0.975) / stdtrit(freedom, 0.975)) ** 2
        effective = max(effective, caution * trials * independent / max(spread, independent))
    effective = min(effective, most or effective)
    return wilson_interval(float(share * effective), float(effective))


class ClusteredShare:
    """A running share of trials, which depend on each other within a cluster."""

    def __init__(self) -> None:
        self._clusters: dict[Hashable, tuple[int, int, int]] = {}

    def add(self, cluster: Hashable, trials: int, hits: int = 0, unknown: int = 0) -> None:
        """Count `trials`, of which some are `hits` and some have an `unknown` outcome."""
        n, least, most = self._clusters.get(cluster, (0, 0, 0))
        self._clusters[cluster] = n + trials, least + hits, most + hits + unknown

    def add_each(self, clusters: Sequence[Hashable], trials: int, hits: Sequence[int]) -> None:
        """`add` to each of many clusters, which is quick if they are all new."""
        new = {cluster: (trials, n, n) for cluster, n in zip(clusters, hits, strict=True)}
        if len(new) == len(clusters) and self._clusters.keys().isdisjoint(clusters):
            self._clusters |= new
        else:
            for cluster, n in zip(clusters, hits, strict=True):
                self.add(cluster, trials, n)

    def interval(self, most: int | None = None) -> tuple[float, float]:
        """At 95%, whichever way the unknown trials went. There must have been a trial."""
        lows, highs = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
        for (trials, least, greatest), count in sorted(Counter(self._clusters.values()).items()):
            lows[trials, least] += count
            highs[trials, greatest] += count
        return clustered_interval(lows, most)[0], clustered_interval(highs, most)[1]


def paired_interval(
    gains: int, losses: int, pairs: int, most: int | None = None
) -> tuple[float, float]:
    """A 95% interval for the difference of two shares on the same trials.

    It is Wald's, after one gain and one loss are added (Bonett and Price, 2012).

    Args:
        gains: the pairs in which only the second succeeds; in `losses` only the first does.
        most: as for `clustered_interval`.
    """
    size = min(pairs, most or pairs)
    gain, loss = ((count * size / pairs + 1) / (size + 2) for count in (gains, losses))
    half = NormalDist().inv_cdf(0.975) * math.sqrt((gain + loss - (gain - loss) ** 2) / (size + 2))
    return max(-1.0, gain - loss - half), min(1.0, gain - loss + half)


def mean_interval(shares: Sequence[float], trials: int) -> tuple[float, float]:
    """A 95% interval for the mean of several runs' shares, each of the same `trials` trials.

    It spans Student's interval over the runs and Wilson's over the trials, so neither seeds that
    agree nor a single seed make it vanish.
    """
    from scipy.special import stdtrit

    mean = fmean(shares)
    low, high = wilson_interval(mean * trials, trials)
    if len(shares) > 1:
        half = float(stdtrit(len(shares) - 1, 0.975)) * stdev(shares) / math.sqrt(len(shares))
        low, high = max(0.0, min(low, mean - half)), min(1.0, max(high, mean + half))
    return low, high


def binomial_tail(successes: int, trials: int, chance: float) -> float:
    """The probability of so few successes, or of so many, whichever is smaller."""
    from scipy.special import bdtr, bdtrc

    return float(min(bdtr(successes, trials, chance), bdtrc(successes - 1, trials, chance)))
