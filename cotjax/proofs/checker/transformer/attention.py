"""Bounds on what attention gathers in each case. They run in NumPy to check, and in JAX to train.

Shapes: C cases, O options of a slot, R rows, H heads, D per head, W = H D.

Take any reference weights r, and let c be the mean of the values under them. Then a head's output
is c + the sum over tokens of (w − r) / (the sum of all w) × (v − c). A slot whose token is known
gets its least weight as r, and so adds next to nothing. Every other slot gets 0.
"""

import math
from typing import Any, NamedTuple

from cotjax.bounds.rounding import UNDERFLOW, UNIT
from cotjax.proofs.checker.transformer.cases import ABSENT, Seen

# A weight whose logarithm is this far under the largest is exactly 0 in float32.
_VANISHES = 128
# Logarithms of weights are cut off here. Lowering a lower bound is sound, and past the second a
# share is 1 to within e⁻³⁰, which the spare half of UNIT pays for.
_MOST_LOWER, _MOST_UPPER = 8.0, 40.0
_LEAST_SLOPE = 2
_MOST_ERROR = 1 / 16


class Box(NamedTuple):
    """Each number lies within `radius` of `centre`."""

    centre: Any
    radius: Any

    @property
    def size(self) -> Any:
        """The largest absolute value."""
        return abs(self.centre) + self.radius


class Gathered(NamedTuple):
    """It is `centre`, plus one of each slot's `shifts`, plus a vector in each head's ball.

    Attributes:
        centre: [C, W].
        shifts: for some slots, [C, O, W].
        radii: of the balls, [C, H]. NaN where rounding has no bound.
        shares: [C, S, H], the most attention that a slot can get beyond its reference.
    """

    centre: Any
    shifts: list[Any]
    radii: Any
    shares: Any


def sum_error(terms: Any) -> Any:
    """How far float32 may miss a sum of products and the steps around it, relative to its terms."""
    return 1 / (1 - (terms + 8) * UNIT) - 1


def length(x: Any) -> Any:
    """At least the Euclidean length along the last axis, with a gradient at 0."""
    return ((x * x).sum(axis=-1) + UNDERFLOW) ** 0.5


def gather(seen: Seen, query: Box, keys: Box, values: Box, function_error: float) -> Gathered:
    """Attention from queries [H, C, D] over keys and values [H, R, D], as float32 computes it."""
    xp = query.centre.__array_namespace__()
    _, count, width = query.centre.shape
    scores, sizes = _scores(query, keys)

    def at(table: Any, options: Any) -> Any:
        return table[:, xp.arange(count)[:, None], options]

    def logarithms(table: Any) -> list[Any]:
        return [
            xp.where(options == ABSENT, -xp.inf, at(table, options) - bias[:, None, None])
            for options, bias in zip(seen.options, seen.biases, strict=True)
        ]

    lows, highs = (logarithms(scores.centre + sign * scores.radius) for sign in (-1, 1))
    # Relative to the greatest weight that is surely there, all weights sum to 1 at least.
    floor = xp.stack([low.min(axis=2) for low in lows]).max(axis=0)[..., None]
    lows = [xp.exp(xp.minimum(low - floor, _MOST_LOWER)) for low in lows]
    highs = [xp.exp(xp.minimum(high - floor, _MOST_UPPER)) for high in highs]
    others = 1 - xp.eye(len(lows))
    least_others = xp.tensordot(others, xp.stack([low.min(axis=2) for low in lows]), 1)
    most_others = xp.tensordot(others, xp.stack([high.max(axis=2) for high in highs]), 1)

    known = [(options == options[:, :1]).all(axis=1) for options in seen.options]
    references = [low[..., 0] * is_known for low, is_known in zip(lows, known, strict=True)]
    firsts = [values.centre[:, options[:, 0]] for options in seen.options]
    total = xp.stack(references).sum(axis=0)[..., None]
    centre = sum(r[..., None] * v for r, v in zip(references, firsts, strict=True))
    centre = centre / xp.maximum(total, UNDERFLOW**0.5)

    shifts, shares, radii, doubts = [], [], xp.zeros(floor.shape[:2]), length(values.radius)
    for slot, options in enumerate(seen.options):
        low, high, reference = lows[slot], highs[slot], references[slot][..., None]
        most = (high - reference) / (high + least_others[slot][..., None])
        apart = values.centre[:, options] - centre[:, :, None]
        if seen.is_tail[slot] or options.shape[1] == 1:
            # A tail is a blend of tokens, which moves a head no further than the worst one alone.
            middle = 0
        else:
            middle = (most + (low - reference) / (low + most_others[slot][..., None])) / 2
            shifts.append(_joined_heads(middle[..., None] * apart))
        whole = high / (high + least_others[slot][..., None])
        radii += ((most - middle) * length(apart) + whole * doubts[:, options]).max(axis=2)
        shares.append(most.max(axis=2).T)

    rows = xp.concatenate(seen.options, axis=1)
    size, value = (
        xp.where(rows == ABSENT, 0, each).max(axis=2)
        for each in (at(sizes, rows), length(values.size)[:, rows])
    )
    error = _softmax_error(seen, size, width, function_error)
    radii += xp.where(error <= _MOST_ERROR, 3 * error * value + UNDERFLOW, xp.nan)
    return Gathered(_joined_heads(centre), shifts, radii.T, xp.stack(shares, axis=1))


def _scores(query: Box, keys: Box) -> tuple[Box, Any]:
    """The exact scores [H, C, R] of any vectors in the boxes, and the size of their terms."""

    def times(a: Any, b: Any) -> Any:
        return a @ b.mT / math.sqrt(a.shape[-1])

    sizes = times(query.size, keys.size)
    radius = times(query.radius, keys.size) + times(abs(query.centre), keys.radius)
    return Box(times(query.centre, keys.centre), radius), sizes


def _softmax_error(seen: Seen, size: Any, width: int, function_error: float) -> Any:
    """The relative error of each term, in the weighted sum of values and in the sum of weights.

    No score exceeds `size`, and some token has no bias. So a token with a bias past `reach` has a
    weight of exactly 0, and adds no rounding. That leaves a number of terms which no length
    changes. A distance, its product with a slope, and the two subtractions each round relatively.
    """
    reach = 2 * size + _VANISHES
    terms = len(seen.is_tail) + sum(seen.is_tail) * reach / _LEAST_SLOPE
    return sum_error(width) * size + (8 * reach + 2 * terms) * UNIT + 2 * function_error


def _joined_heads(x: Any) -> Any:
    """[H, ..., D] as [..., W]."""
    moved = x.__array_namespace__().moveaxis(x, 0, -2)
    return moved.reshape(*moved.shape[:-2], -1)
