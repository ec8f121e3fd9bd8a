"""The settings and the findings of a study: a step model against a fixed-depth opponent."""

from dataclasses import dataclass, field

from cotjax.choices import CORRUPT_AFTER
from cotjax.display import Displayed
from cotjax.faults.verdict import Verdict


@dataclass(frozen=True)
class Harvest:
    """The step model's supervision and training: single steps of short words, SGD with momentum."""

    words_per_length: int = 500
    learning_rate: float = 0.3
    momentum: float = 0.9
    updates: int = 400


@dataclass(frozen=True)
class OpponentSettings:
    """The fixed-depth network, and its end-to-end training by SGD with momentum."""

    longest: int = 16
    layers: int = 3
    width: int = 96
    words_per_length: int = 2000
    learning_rate: float = 0.05
    momentum: float = 0.9
    batch: int = 128
    epochs: int = 100


@dataclass(frozen=True)
class Settings:
    """Everything that decides a study's result. The defaults are the reference protocol.

    Attributes:
        harvest: None trains the step model on the whole rule, as `fit` does by default.
    """

    seed: int = 0
    train_lengths: tuple[int, ...] = (2, 3, 4, 5, 6)
    test_lengths: tuple[int, ...] = tuple(range(2, 33))
    test_words: int = 400
    corruption_length: int = 16
    corrupt_after: tuple[int, ...] = CORRUPT_AFTER
    persistence_after: int = 8
    persistence_seeds: int = 5
    harvest: Harvest | None = Harvest()
    opponent: OpponentSettings = OpponentSettings()


@dataclass(frozen=True)
class Row:
    """Both models at one length. The opponent's entries are None where the words do not fit.

    Attributes:
        seen_share: the share of the test words that were among the opponent's training words.
        fixed_seen: its accuracy on those, None if there are none; `fixed_unseen`, on the rest.
        chance: the accuracy of the best constant answer; exact for an automaton.
    """

    n: int
    budget: int
    step: float
    step_rounds: int | None
    fixed: float | None = None
    fixed_rounds: int | None = None
    seen_share: float | None = None
    fixed_seen: float | None = None
    fixed_unseen: float | None = None
    chance: float | None = None


@dataclass(frozen=True)
class CorruptionRow:
    """The accuracy when the symbol of step `after` is replaced, and its exact expectation."""

    after: int
    accuracy: float
    predicted: float | None = None


@dataclass(frozen=True)
class PersistenceRow:
    """A model trained from `seed`: its accuracy, and the share of answers that a fault changes."""

    seed: int
    clean: float
    persists: float


@dataclass(frozen=True)
class CorruptedTrace:
    """The symbols written for one word, without a fault and with one after step `after`."""

    after: int
    true: list[int]
    corrupted: list[int]


@dataclass(frozen=True)
class Check:
    """A claim, whether it held, and the figures behind that."""

    name: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Study(Displayed):
    """A study's findings. If the certificate fails nothing is unrolled, and the lists are empty.

    Examples:
        >>> found = cotjax.study(cotjax.load_task("parity"))
        >>> found.rows[-1].n, found.rows[-1].step, found.rows[-1].chance
        (32, 1.0, 0.5)
    """

    task: str
    settings: Settings
    step_table: Verdict
    supervised_steps: int
    rows: list[Row] = field(default_factory=list)
    corruption: list[CorruptionRow] = field(default_factory=list)
    persistence: list[PersistenceRow] = field(default_factory=list)
    example: CorruptedTrace | None = None
    checks: list[Check] = field(default_factory=list)
