"""What a sweep finds."""

from dataclasses import dataclass
from typing import Any

from cotjax.display import Displayed
from cotjax.step.wiring import Wiring
from cotjax.sweeps.grid import Point


@dataclass(frozen=True, kw_only=True)
class Run(Point):
    """One model. For a step model, `correct` and `margin` are its certificate's.

    Attributes:
        exact: a sequence model has no certificate, so this is None unless it missed a test.
        perfect: it missed no test instance, which is no proof.
        reason: why a step model is not exact.
    """

    seed: int
    exact: bool | None
    correct: int | None
    margin: float | None
    accuracy: float
    reason: str | None = None
    perfect: bool = False


@dataclass(frozen=True, kw_only=True)
class Shares:
    """What a set of runs found.

    Attributes:
        exact_share: None for sequence models.
        interval: Wilson's, at 95%; for the exact share, or if there is none for the perfect share.
        accuracy: the mean on the test instances.
    """

    exact_share: float | None
    perfect_share: float
    interval: tuple[float, float]
    accuracy: float


@dataclass(frozen=True, kw_only=True)
class Cell(Shares, Point):
    """All seeds at one point of the grid."""


@dataclass(frozen=True)
class Sweep(Shares, Displayed):
    """Every run, each point's summary, and the shares among all runs.

    Attributes:
        model: "step", "custom" for a step model that was given, or an architecture's name.
        mode: what a sequence model was trained in; None for a step model.
        wiring: what is known of the task's wiring, which every score takes as given.

    Examples:
        >>> found = cotjax.sweep(cotjax.load_task("Z2"), 3, length=4)
        >>> [(row["seed"], row["exact"]) for row in found.records()]
        [(0, True), (1, True), (2, True)]
    """

    task: str
    model: str
    pairs: int
    length: int
    grid: dict[str, list[Any]]
    runs: list[Run]
    cells: list[Cell]
    mode: str | None = None
    wiring: Wiring = "built-in"

    def records(self) -> list[dict[str, Any]]:
        """One plain row for each run."""
        shared = {"task": self.task, "arch": self.model, "mode": self.mode, "n": self.length}
        return [shared | vars(run) for run in self.runs]
