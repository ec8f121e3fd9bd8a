"""What `ask` returns. Each figure is a measurement, and None where nothing measured it."""

from dataclasses import dataclass, field

from cotjax.audits.step_errors import PositionErrors, StepErrors, TransitionErrors
from cotjax.data.horizon import Horizon
from cotjax.display import Displayed

Interval = tuple[float, float]


@dataclass(frozen=True)
class AskedRow:
    """One mode at one length.

    Attributes:
        count: the chains that are scored. One whose request `failed` is not among them.
        interval: it covers both outcomes for the failed chains, as `step_interval` does for their
            steps and for those of malformed ones.
        chance: the accuracy of always giving the commonest answer.
        predicted: the accuracy, if errors were independent and uniform at the mode's rate.
        tokens: of the row's prompts and replies. A shared one counts in the first row that has it.
        unreadable: chains with no answer that can be read. They count as wrong.
        cut_short: those of them in which the model ran out of tokens.
        malformed: chains whose steps cannot be checked; None in the mode `direct`.
        prompts: the distinct ones, in greedy `step`. No interval rests on more trials than these.
    """

    mode: str
    n: int
    count: int
    accuracy: float | None
    interval: Interval
    chance: float
    predicted: float | None
    step_error_rate: float | None
    step_interval: Interval | None
    tokens: int | None
    prompt_tokens: int | None
    reply_tokens: int | None
    unreadable: int
    cut_short: int
    malformed: int | None
    miscopied: int
    failed: int
    prompts: int | None = None


@dataclass(frozen=True)
class ForecastPoint:
    """The accuracy that a mode's error rate predicts at one length."""

    n: int
    accuracy: float


@dataclass(frozen=True)
class ModeSteps:
    """The steps of one mode, over all lengths.

    Attributes:
        until_first_error: steps with no error before them in their chain, weighted to stand at the
            same positions as those of `after_first_error`, so that the two rates compare.
    """

    mode: str
    steps: int
    errors: int
    step_error_rate: float
    interval: Interval
    until_first_error: StepErrors
    after_first_error: StepErrors
    by_position: list[PositionErrors]
    by_transition: list[TransitionErrors]
    forecast: list[ForecastPoint]
    prompts: int | None = None


@dataclass(frozen=True)
class PlantedRow:
    """What came of a wrong state after step `after`.

    Attributes:
        count: the chains that got one and went on from it.
        predicted: the accuracy of the true rule from the same wrong states.
        continues: the share whose next state follows from the wrong one, where that shows.
        follows: the share with the answer that the wrong state leads to, where that is not the
            true answer; `recovers` is the share of those with the true one.
        restarted: replies that began the chain anew, as those of many hosted models do. They are
            not counted.
    """

    mode: str
    n: int
    after: int
    count: int
    accuracy: float | None
    interval: Interval | None
    predicted: float | None
    continues: float | None
    follows: float | None
    recovers: float | None
    restarted: int


@dataclass(frozen=True)
class FailedRequest:
    """A chain that broke off because a request got no reply."""

    mode: str
    n: int
    chain: int
    reason: str


@dataclass(frozen=True)
class Transcript:
    """One scored chain, with the text of each of its replies."""

    mode: str
    n: int
    chain: int
    input: list[str]
    right: bool
    first_error: int | None
    replies: list[str]


@dataclass(frozen=True)
class Asked(Displayed):
    """A language model's accuracy and errors on one task, from `ask`.

    Attributes:
        temperature: the one that was sent; None if the server used its own.
        refused: the fields that the server would not take, and "prefill" if it would not continue
            a reply, and was asked plain questions instead.
        requests: those that this run made; `reused` replies came from an earlier one.

    Examples:
        >>> found = cotjax.ask(cotjax.load_task("Z3"), lambda chat: "No idea.", lengths=[2])
        >>> [(row.mode, row.accuracy, row.unreadable) for row in found.rows]
        [('direct', 0.0, 20), ('cot', 0.0, 20), ('step', 0.0, 20)]
    """

    task: str
    model: str
    endpoint: str | None
    style: str
    shots: int
    temperature: float | None
    refused: list[str]
    seed: int
    requests: int
    reused: int
    rows: list[AskedRow]
    modes: list[ModeSteps]
    horizons: list[Horizon]
    planted: list[PlantedRow]
    failures: list[FailedRequest]
    transcripts: list[Transcript] = field(repr=False, metadata={"json": False})


@dataclass(frozen=True)
class PairedDifference:
    """The second model's accuracy less the first's, on the same words.

    Attributes:
        n: None for all lengths together.
        count: the words for which both have a reply. `interval` covers both outcomes for the rest.
        only_first: the words that the first answered rightly, and the second wrongly.
    """

    first: str
    second: str
    mode: str
    n: int | None
    count: int
    difference: float | None
    interval: Interval
    only_first: int
    only_second: int


@dataclass(frozen=True)
class Cost:
    """What one model's replies took, in this run or an earlier one. The tokens are its rows'."""

    model: str
    requests: int
    tokens: int | None
    prompt_tokens: int | None
    reply_tokens: int | None


@dataclass(frozen=True)
class AskedModels(Displayed):
    """What `ask` returns for a list of models: each one's `Asked`, and how each pair differs.

    Examples:
        >>> models = [lambda chat: "No idea.", lambda chat: "0"]
        >>> found = cotjax.ask(cotjax.load_task("Z1"), models, modes=["direct"], lengths=[4])
        >>> [(each.n, each.difference, each.interval[0] > 0) for each in found.differences]
        [(4, 1.0, True)]
    """

    task: str
    models: list[Asked]
    differences: list[PairedDifference]
    costs: list[Cost]
