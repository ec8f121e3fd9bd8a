"""From finished conversations to accuracies, error rates and horizons."""

import bisect
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from cotjax.audits.audit import quick_forecast
from cotjax.audits.scoring import ChainScores
from cotjax.audits.step_errors import StepCounts
from cotjax.data.horizon import HOLDS, Accuracy, Horizon, horizon_of
from cotjax.faults.forecast import Forecast
from cotjax.faults.pairs import TooManyPairsError
from cotjax.faults.response import fault_response
from cotjax.language.asking.conversations import Conversation
from cotjax.language.asking.records import (
    AskedRow,
    ForecastPoint,
    ModeSteps,
    PlantedRow,
    Transcript,
)
from cotjax.tasks.sources import AnyTask
from cotjax.tasks.text import ChainReader

_FORECAST_POINTS, _FURTHEST = 48, 1 << 30


class ModeScores(NamedTuple):
    """All that the chains of one mode show."""

    rows: list[AskedRow]
    steps: ModeSteps | None
    horizon: Horizon
    transcripts: list[Transcript]


def score_mode(
    task: AnyTask,
    reader: ChainReader,
    model: str,
    chains: list[Conversation],
    chance: Mapping[int, float],
) -> ModeScores:
    """Score one mode's chains, at each of the lengths that `chance` lists in order."""
    mode, pooled = chains[0].id.mode, _scored(reader, chains)
    paid: set[str] = set()
    rows = [_row(reader, [c for c in chains if c.id.n == n], chance[n], paid) for n in chance]
    horizon = horizon_of(model, mode, [Accuracy(r.n, r.accuracy, r.interval) for r in rows])
    steps = _steps(mode, pooled.counts, len(paid) or None) if pooled.counts.steps else None
    with contextlib.suppress(TooManyPairsError):
        if steps and (forecast := quick_forecast(task)):
            rate, (low, high) = steps.step_error_rate, steps.interval
            spread = np.geomspace(min(chance), max(chance), _FORECAST_POINTS).round().astype(int)
            lengths = sorted({*chance, *spread.tolist()})
            predicted = dict(zip(lengths, forecast.accuracy(rate, lengths), strict=True))
            rows = [replace(row, predicted=predicted[row.n]) for row in rows]
            steps = replace(steps, forecast=[ForecastPoint(*point) for point in predicted.items()])
            horizon = replace(horizon, predicted=_predicted_horizon(forecast, rate))
            ends = _predicted_horizon(forecast, high), _predicted_horizon(forecast, low)
            horizon = replace(horizon, predicted_interval=ends)
    answered = [chain for chain in chains if chain.reply is not None]
    verdicts = zip(answered, pooled.are_right, pooled.first_errors, strict=True)
    transcripts = [
        Transcript(*chain.id[:3], chain.names, right, first, [c.text for c in chain.completions])
        for chain, right, first in verdicts
    ]
    return ModeScores(rows, steps, horizon, transcripts)


def score_planted(reader: ChainReader, chains: list[Conversation], after: int) -> PlantedRow:
    """What came of the wrong states, in the chains of one mode at one length."""
    scores, restarted = ChainScores(reader), 0
    continues, led_answers, true_answers = [], [], []
    for chain in chains:
        if chain.continued is None:
            if chain.failure:
                scores.accuracy.add(chain.id, 1, unknown=1)
            continue
        written = reader.states(chain.continued.chain) or []
        if written and written[:after] != chain.planted:
            restarted += 1
            continue
        scores.add(chain.continued)
        true, led = reader.follow(chain.word), reader.follow(chain.word, chain.planted)
        if led.due[after] != true.due[after]:
            continues.append(written[after : after + 1] == [led.due[after]])
        led_answers.append(led.answer)
        true_answers.append(true.answer)
    answers = [np.array(each, float) for each in (scores.answers, led_answers, true_answers)]
    response, count = fault_response(after, *answers), len(true_answers)
    return PlantedRow(
        *chains[0].id[:2],
        after,
        count,
        accuracy=scores.right / count if count else None,
        interval=scores.accuracy.interval(_distinct_prompts(chains)) if count else None,
        predicted=fmean(answers[1] == answers[2]) if count else None,
        continues=fmean(continues) if continues else None,
        follows=response.follows,
        recovers=response.recovers,
        restarted=restarted,
    )


def _scored(reader: ChainReader, chains: list[Conversation]) -> ChainScores:
    """A failed chain may have gone either way, and long replies are the likeliest to fail."""
    scores = ChainScores(reader)
    for chain in chains:
        if chain.reply is not None:
            scores.add(chain.reply)
        else:
            scores.accuracy.add(chain.id, 1, unknown=1)
            scores.counts.error_rate.add(chain.id, chain.steps, unknown=chain.steps)
    return scores


def _distinct_prompts(chains: list[Conversation]) -> int | None:
    """None unless the chains share their replies."""
    return len({prompt for chain in chains for prompt in chain.prompts if prompt}) or None


def _tokens_spent(chains: list[Conversation], paid: set[str]) -> tuple[int | None, int | None]:
    """On prompts and on replies. A shared prompt is added to `paid`, and is free from then on."""
    prompts, replies = [], []
    for chain in chains:
        for said, prompt in zip(chain.completions, chain.prompts, strict=True):
            is_new = prompt not in paid
            paid.update([prompt] if prompt else [])
            prompts.append(said.prompt_tokens and said.prompt_tokens * is_new)
            replies.append(said.reply_tokens and said.reply_tokens * is_new)
    return total(prompts), total(replies)


def _steps(mode: str, counts: StepCounts, prompts: int | None) -> ModeSteps:
    return ModeSteps(
        mode,
        counts.steps,
        counts.errors,
        counts.errors / counts.steps,
        counts.error_rate.interval(prompts),
        *counts.around_first_error(),
        by_position=counts.by_position(),
        by_transition=counts.by_transition(),
        forecast=[],
        prompts=prompts,
    )


def _row(
    reader: ChainReader, chains: list[Conversation], chance: float, paid: set[str]
) -> AskedRow:
    (mode, n, *_), scores = chains[0].id, _scored(reader, chains)
    scored, counts = [chain for chain in chains if chain.reply is not None], scores.counts
    distinct, (prompts, replies) = _distinct_prompts(chains), _tokens_spent(chains, paid)
    unread = [chain for chain, answer in zip(scored, scores.answers, strict=True) if answer is None]
    return AskedRow(
        mode,
        n,
        count=len(scored),
        accuracy=scores.right / len(scored) if scored else None,
        interval=scores.accuracy.interval(distinct),
        chance=chance,
        predicted=None,
        step_error_rate=counts.errors / counts.steps if counts.steps else None,
        step_interval=counts.error_rate.interval(distinct) if counts.steps else None,
        tokens=total([prompts, replies]),
        prompt_tokens=prompts,
        reply_tokens=replies,
        unreadable=len(unread),
        cut_short=sum(any(c.hit_limit for c in chain.completions) for chain in unread),
        malformed=None if mode == "direct" else len(scores.malformed),
        miscopied=len(scores.miscopied),
        failed=len(chains) - len(scored),
        prompts=distinct,
    )


def total(counts: Sequence[int | None]) -> int | None:
    """None if any of the counts is unknown."""
    return None if None in counts else sum(count or 0 for count in counts)


def _predicted_horizon(forecast: Forecast, rate: float) -> int | None:
    """By doubling and then halving, which takes the accuracy to fall steadily in between."""

    def fails(n: int) -> bool:
        return forecast.accuracy(rate, [n])[0] < HOLDS

    doublings = (1 << k for k in range(_FURTHEST.bit_length()) if rate)
    beyond = next(filter(fails, doublings), None)
    if beyond is None:
        return None
    return beyond // 2 + bisect.bisect_left(range(beyond // 2 + 1, beyond), True, key=fails)
