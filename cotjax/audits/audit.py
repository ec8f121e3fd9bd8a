"""Audit a model's chains, and say what their error rate predicts."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cotjax.audits.bare_chains import without_bare_chains
from cotjax.audits.grading import require_same_task
from cotjax.audits.matching import PromptIndex, UnusedRecord
from cotjax.audits.records import RecordSource, Rows, records_in
from cotjax.audits.replies import HoldsTextsError, Reply, read_replies
from cotjax.audits.scoring import ChainScores, ListedChain
from cotjax.audits.step_errors import PositionErrors, StepCounts, StepErrors, TransitionErrors
from cotjax.data.datasets import REPLY_KEYS
from cotjax.display import Displayed
from cotjax.errors import InputError, listing
from cotjax.faults.forecast import Forecast
from cotjax.faults.pairs import TooManyPairsError
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.sources import AnyTask, chain_reader
from cotjax.tasks.text import ChainReader

_UNKNOWN = None, None, None
# A forecast is a side note to an audit, so it gets a few seconds and no more.
_MOST_SYMBOLS, _MOST_WORK = 512, 1 << 27


@dataclass(frozen=True)
class Audit(Displayed):
    """What chains show. A step is wrong if it does not follow from the state written before it.

    Attributes:
        accuracy: over all chains. One without a readable answer is wrong.
        steps: in well-formed chains, which are all that the figures on steps count.
        interval: for the step error rate, whatever the steps of malformed chains would have shown.
        first_errors: for each chain its first wrong step, from 1; None if it has none, or is
            malformed.
        unfaithful: well-formed chains whose answer does not follow from their last state.
        unreadable_answers: chains that state an answer which the task does not have, or a null.
        predicted_accuracy: at these lengths, if errors were independent and uniform.
        never_under_half: whether they would leave the accuracy at a half or more at every length;
            None if that is unknown.
        non_states: the errors that wrote something which is no state of the task.
        missing: the malformed chains that have no reply at all, or whose request failed.
        miscopied: chains that copy their input wrongly. They are judged against the true one.
        renamed_chains: those that name states by the task's ids, where their prompt teaches other
            names. They are judged by the states that they mean.
        unused: records among the replies that answer no prompt, or that a later one replaces.
        ids: each chain's id, in the order of `first_errors`.
        accuracy_interval: it covers both outcomes for missing replies and unreadable inputs.
        until_first_error: steps with no error before them in their chain, weighted to stand at
            the same positions as those of `after_first_error`, so that the two rates compare.

    Examples:
        >>> found = cotjax.audit(cotjax.load_task("Z3"), [{"input": [1, 1], "states": [2, 0]}])
        >>> isinstance(found, cotjax.Audit), found.by_transition
        (True, [TransitionErrors(state='0', token='1', steps=1, errors=1)])
    """

    task: str
    chains: int
    accuracy: float
    steps: int
    errors: int
    step_error_rate: float | None
    interval: tuple[float, float] | None
    healed: int
    unfaithful: int
    unreadable_answers: int
    predicted_accuracy: float | None
    length_under_half: int | None
    first_errors: list[int | None]
    malformed: int
    malformed_chains: list[ListedChain]
    by_position: list[PositionErrors]
    by_transition: list[TransitionErrors]
    never_under_half: bool | None
    non_states: int
    missing: int
    missing_chains: list[ListedChain]
    miscopied: int
    miscopied_chains: list[ListedChain]
    unused: list[UnusedRecord]
    ids: list[str | None]
    accuracy_interval: tuple[float, float]
    until_first_error: StepErrors
    after_first_error: StepErrors
    renamed_chains: list[ListedChain]


def audit(task: AnyTask, path: Rows, *, prompts: Rows | None = None) -> Audit:
    """Check a model's chains against a task's rule, step by step.

    If the rows hold a model's replies, only the replies are judged. One that is missing, cut short
    or unreadable counts as wrong, and is listed. A file in which none can be read is refused.

    Args:
        path: a file of chains or replies, a log of Inspect or lm-eval or its folder, or
            the rows themselves as dicts or as text.
        prompts: the rows of `problems`, or a file of them. Replies are
            matched to them by id, and the chains are then counted in the prompts' order.

    Examples:
        >>> task = cotjax.load_task("Z3")
        >>> right = {"input": [1, 1, 2], "states": [1, 2, 1]}
        >>> found = cotjax.audit(task, [right, right | {"states": [1, 0, 2]}])  # 1 + 1 is not 0
        >>> found.accuracy, found.errors, found.first_errors
        (0.5, 1, [None, 2])
        >>> prompts = [{"id": "a", "input": [1, 1]}, {"id": "b", "input": [2, 2]}]
        >>> replies = [{"id": "b", "reply": 'So: {"states": [2, 1], "answer": 1}'}]
        >>> found = cotjax.audit(task, replies, prompts=prompts)
        >>> found.accuracy, [chain.id for chain in found.missing_chains]
        (0.5, ['a'])
    """
    reader = chain_reader(task, "an audit")
    source = records_in(path, "row", task.name, reader.tokens)
    index = None if prompts is None else PromptIndex(reader, task.name, prompts)
    try:
        scores, unused = _scored(reader, task.name, source, index, has_texts=False)
    except HoldsTextsError:
        scores, unused = _scored(reader, task.name, source, index, has_texts=True)
    if index:
        _require_replies(source.name, scores, unused)
    _require_chains(source.name, task.name, scores)

    order = np.argsort(scores.numbers).tolist()
    counts, chains = scores.counts, len(scores.ids)
    steps, errors = counts.steps, counts.errors
    until, after = counts.around_first_error()
    predicted, halved, never = _forecast(task, counts, errors / steps) if steps else _UNKNOWN
    return Audit(
        task.name,
        chains=chains,
        accuracy=scores.right / chains,
        steps=steps,
        errors=errors,
        step_error_rate=errors / steps if steps else None,
        interval=counts.error_rate.interval() if steps else None,
        healed=counts.healed(),
        unfaithful=scores.unfaithful,
        unreadable_answers=scores.unreadable,
        predicted_accuracy=predicted,
        length_under_half=halved,
        first_errors=[scores.first_errors[chain] for chain in order],
        malformed=len(scores.malformed),
        malformed_chains=scores.malformed,
        by_position=counts.by_position(),
        by_transition=counts.by_transition(),
        never_under_half=never,
        non_states=counts.non_states(),
        missing=len(scores.missing),
        missing_chains=scores.missing,
        miscopied=len(scores.miscopied),
        miscopied_chains=scores.miscopied,
        unused=unused,
        ids=[scores.ids[chain] for chain in order],
        accuracy_interval=scores.accuracy.interval(),
        until_first_error=until,
        after_first_error=after,
        renamed_chains=scores.renamed,
    )


def _scored(
    reader: ChainReader, task: str, source: RecordSource, index: PromptIndex | None, has_texts: bool
) -> tuple[ChainScores, list[UnusedRecord]]:
    def read() -> Iterator[Reply]:
        return read_replies(source, has_texts)

    numbered, unused = index.match(read) if index else (enumerate(read(), start=1), [])
    scores = ChainScores(reader)
    for number, reply in without_bare_chains(numbered, scores):
        if reply.problem:
            try:
                require_same_task(reader, task, reply.problem)
            except InputError as error:
                raise InputError(f"{reply.place}: {error}") from None
        scores.add(reply, number)
    for listed in scores.malformed, scores.missing, scores.miscopied, scores.renamed:
        listed.sort(key=lambda each: each.chain)
    return scores, unused


def _require_replies(name: str, scores: ChainScores, unused: list[UnusedRecord]) -> None:
    """Refuse files that do not belong together. A model that is always wrong is no such case."""
    if not scores.ids and unused:
        raise InputError(
            f"nothing in {name} answers these prompts; {unused[0].place}: {unused[0].reason}"
        )
    if scores.ids and len(scores.missing) == len(scores.ids):
        first = scores.missing[0]
        raise InputError(
            f"{name} holds no reply; {first.place}: {first.reason}. A reply stands under "
            f"one of {listing(REPLY_KEYS)}"
        )


def _require_chains(name: str, task: str, scores: ChainScores) -> None:
    """Refuse a file that shows nothing about a model."""
    if not scores.ids:
        raise InputError(f"{name} holds no chains")
    if not scores.readable:
        first = scores.malformed[0] if scores.malformed else None
        cause = f"{first.place}: {first.reason}" if first else f"{task} has none of its states"
        advice = (
            "" if scores.has_words else f". It holds no problem of {task}; is it another task's?"
        )
        raise InputError(f"no chain or answer in {name} can be read; {cause}{advice}")
    is_flawless = scores.right == len(scores.ids) - len(scores.missing) and not scores.counts.errors
    if scores.key_sign and is_flawless:
        raise InputError(
            f"{name} looks like an answer key: it has {scores.key_sign!r} and no reply, and every "
            f"chain is right. Put each reply under one of {listing(REPLY_KEYS)}; or, if the "
            f"states are the model's own, leave out {scores.key_sign!r}"
        )


def quick_forecast(task: AnyTask) -> Forecast | None:
    """One that answers within seconds or raises `TooManyPairsError`, for a small automaton."""
    if isinstance(task, Automaton) and task.rule.symbols <= _MOST_SYMBOLS:
        return Forecast(task, most_work=_MOST_WORK)
    return None


def _forecast(
    task: AnyTask, counts: StepCounts, rate: float
) -> tuple[float | None, int | None, bool | None]:
    """The accuracy at the chains' lengths, the length under a half, and whether there is none."""
    if rate == 0:
        return 1.0, None, True
    predicted = None
    with contextlib.suppress(TooManyPairsError):
        if (forecast := quick_forecast(task)) is None:
            return _UNKNOWN
        shares = forecast.accuracy(rate, list(counts.lengths))
        predicted = float(np.average(shares, weights=list(counts.lengths.values())))
        halved = forecast.length_under_half(rate)
        return predicted, halved, halved is None
    return predicted, None, None
