"""The settings that a sweep may vary, and the runs that a grid of them makes."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cotjax.errors import InputError, listing, positive, probability, suggestion, whole_number
from cotjax.step.supervised import checked_lengths
from cotjax.training.rewards import checked_supervision

MAX_RUNS = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Point:
    """The settings of one run. None leaves the model's default.

    Attributes:
        coverage: the share of the rule's entries that training sees.
        noise: the probability that a label is uniformly wrong.
        supervision: as `learn` takes it; `symbols` and `curriculum` likewise.
        lengths: of the shortest and the longest training word, such as "1-4".
    """

    width: int | None = None
    steps: int | None = None
    learning_rate: float | None = None
    coverage: float = 1.0
    noise: float = 0.0
    supervision: str | None = None
    symbols: int | None = None
    lengths: str | None = None
    curriculum: bool | None = None


LEARNING = "supervision", "symbols", "lengths", "curriculum"
# These decide the compiled program, and the others go through vmap.
_SHAPING = (*LEARNING, "width", "steps")
_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "supervision": checked_supervision,
    "symbols": lambda name, value: whole_number(name, value, least=1),
    "lengths": lambda name, value: "{}-{}".format(*checked_lengths(name, value)),
    "curriculum": lambda name, value: bool(
        whole_number(name, int(value) if type(value) is bool else value, most=1)
    ),
    "width": lambda name, value: whole_number(name, value, least=1),
    "steps": whole_number,
    "learning_rate": positive,
    "coverage": lambda name, value: probability(name, positive(name, value)),
    "noise": probability,
}
_ALIASES = {"lr": "learning_rate", "label_noise": "noise"}


def checked_grid(grid: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    """The grid under its own names and in their order, with every value checked."""
    found: dict[str, list[Any]] = {}
    for given, values in grid.items():
        name = _ALIASES.get(given.replace("-", "_"), given.replace("-", "_"))
        if name not in _CHECKS:
            raise InputError(
                f"a grid may vary {listing(list(_CHECKS))}, not {given}{suggestion(name, _CHECKS)}"
            )
        if name in found or isinstance(values, str) or not len(values):
            raise InputError(f"a grid must name {name} once, with a list of at least one value")
        found[name] = list(dict.fromkeys(_CHECKS[name](name, value) for value in values))
    return {name: found[name] for name in _CHECKS if name in found}


def points_of(grid: dict[str, list[Any]], seeds: int) -> list[Point]:
    """Every combination. Those that compile alike stand together."""
    whole_number("the number of runs", seeds * math.prod(map(len, grid.values())), most=MAX_RUNS)
    combinations: Any = itertools.product(*grid.values())
    return [Point(**dict(zip(grid, values, strict=True))) for values in combinations]


def shape_of(point: Point) -> Point:
    """The part of a point that decides the compiled program."""
    return Point(**{name: getattr(point, name) for name in _SHAPING})
