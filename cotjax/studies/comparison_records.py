"""What a comparison finds."""

from dataclasses import dataclass, field
from typing import Any

from cotjax.data.horizon import Horizon
from cotjax.display import Displayed
from cotjax.sequence.checkpoints import TrainedModel
from cotjax.sequence.settings import DecoderSettings
from cotjax.step.model import Params

_SHARED_BY_SEEDS = (
    "chance",
    "written",
    "rounds",
    "gates",
    "positions",
    "width",
    "parameters",
    "supervision",
)


def run_name(mode: str, supervision: str | None) -> str:
    """A mode, with what it learned from if that was not traces."""
    return mode if supervision in (None, "trace") else f"{mode} from {supervision}"


@dataclass(frozen=True)
class TrainingEvent:
    """What `compare`'s callback gets after a block of updates.

    Attributes:
        update: how many the run has made.
        loss: the mean over that block. Under a reward, it is 1 less the mean reward.

    Examples:
        >>> task, tiny = cotjax.load_task("Z2"), cotjax.DecoderSettings(width=8, steps=50, batch=4)
        >>> _ = cotjax.compare(
        ...     task, ["cot"], train_length=1, test_lengths=[1], settings=tiny,
        ...     callback=lambda event: print(event.mode, event.seed, event.update),
        ... )
        cot 0 50
    """

    arch: str
    mode: str
    seed: int
    update: int
    loss: float
    params: Params = field(repr=False)
    supervision: str = "trace"


@dataclass(frozen=True)
class ModeRow:
    """One model and mode at one length. Scores are means over seeds, the first with a 95% interval.

    Attributes:
        written: tokens that stand between the instance and the answer; a mean, if that varies.
        rounds: the serial rounds of answering, from the compiled HLO; `gates` likewise.
        chance: the accuracy of the best constant answer.
        by_seed: None for a seed that diverged, which the means leave out.
        undertrained: some seed did not learn the shortest lengths, so a failure at this one says
            nothing about the architecture.
        updates: the most that a seed spent.
        token_accuracy: the share of an answer's tokens that are right.
        proved: for each seed, whether `prove` proves its run right at every length, as it is.
        reward: under one, its mean over the last block of updates.
        planted: the accuracy when one written state, at a random step, is replaced by another.
            What is lost rests on the chain. It is measured if some run did not learn from traces.
        converged: for each seed, whether it stopped early because it was proved already.
    """

    mode: str
    n: int
    accuracy: float
    interval: tuple[float, float]
    teacher_forced: float
    by_seed: list[float | None]
    written: int
    rounds: int | None
    arch: str
    positions: str
    parameters: int
    gates: int | None
    chance: float
    undertrained: bool = False
    updates: int | None = None
    token_accuracy: float | None = None
    token_accuracy_by_seed: list[float | None] = field(default_factory=list)
    width: int | None = None
    proved: list[bool | None] = field(default_factory=list)
    supervision: str = "trace"
    reward: float | None = None
    planted: float | None = None
    converged: list[bool | None] = field(default_factory=list)


@dataclass(frozen=True)
class Curve:
    """One run's training loss, as a mean over each `every` updates.

    Attributes:
        primer: the updates on the shortest lengths alone, which came before those.
        mastery: its accuracy at the end on the shortest lengths, every written token counted.
    """

    mode: str
    seed: int
    positions: str
    layers: int | None
    every: int
    losses: list[float]
    arch: str
    primer: int = 0
    mastery: float | None = None
    supervision: str = "trace"


@dataclass(frozen=True)
class Divergence:
    """A run whose loss stopped being finite."""

    arch: str
    mode: str
    seed: int
    reason: str
    supervision: str = "trace"


@dataclass(frozen=True)
class Comparison(Displayed):
    """What `compare` found.

    Attributes:
        runs: the trained model of each architecture, mode and seed.

    Examples:
        >>> task, tiny = cotjax.load_task("Z2"), cotjax.DecoderSettings(width=8, steps=50, batch=4)
        >>> found = cotjax.compare(task, ["cot"], train_length=1, test_lengths=[1], settings=tiny)
        >>> list(found.records()[0])[:7]
        ['task', 'arch', 'mode', 'seed', 'n', 'accuracy', 'token_accuracy']
    """

    task: str
    train_length: int
    seeds: list[int]
    settings: DecoderSettings
    rows: list[ModeRow]
    curves: list[Curve]
    runs: list[TrainedModel] = field(
        default_factory=list, repr=False, compare=False, metadata={"json": False}
    )
    horizons: list[Horizon] = field(default_factory=list)
    diverged: list[Divergence] = field(default_factory=list)

    def records(self) -> list[dict[str, Any]]:
        """One plain row for each model, mode, length and seed. A run that diverged scores None."""
        return [
            {"task": self.task, "arch": row.arch, "mode": row.mode, "seed": seed, "n": row.n}
            | {"accuracy": accuracy, "token_accuracy": share, "proved": proved}
            | {name: getattr(row, name) for name in _SHARED_BY_SEEDS}
            for row in self.rows
            for seed, accuracy, share, proved in zip(
                self.seeds, row.by_seed, row.token_accuracy_by_seed, row.proved, strict=True
            )
        ]
