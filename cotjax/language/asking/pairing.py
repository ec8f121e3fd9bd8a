"""Compare models that were asked about the same words, a word at a time."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from cotjax.confidence import paired_interval
from cotjax.language.asking.records import Asked, AskedModels, Cost, PairedDifference
from cotjax.language.asking.scoring import total


def compare_models(runs: Sequence[Asked]) -> AskedModels:
    """Each pair's differences in accuracy, and each model's cost."""
    pairs = itertools.combinations(runs, 2)
    differences = [each for pair in pairs for each in _differences(*pair)]
    return AskedModels(runs[0].task, list(runs), differences, list(map(_cost, runs)))


def _differences(first: Asked, second: Asked) -> Iterator[PairedDifference]:
    for mode in dict.fromkeys(row.mode for row in first.rows):
        lengths = [row.n for row in first.rows if row.mode == mode]
        for n in [*lengths, None] if len(lengths) > 1 else lengths:
            yield _difference(first, second, mode, n)


def _difference(first: Asked, second: Asked, mode: str, n: int | None) -> PairedDifference:
    rows = [row for row in first.rows if row.mode == mode and n in (None, row.n)]
    words = [(mode, row.n, chain + 1) for row in rows for chain in range(row.count + row.failed)]
    verdicts = (
        {(t.mode, t.n, t.chain): t.right for t in run.transcripts} for run in (first, second)
    )
    outcomes = Counter(zip(*(map(each.get, words) for each in verdicts), strict=True))

    def gains_and_losses(if_first_failed: bool) -> tuple[int, int]:
        """A chain whose request failed counts for one model, and against the other."""
        changes = Counter[int]()
        for (a, b), count in outcomes.items():
            a = if_first_failed if a is None else a
            changes[(not if_first_failed if b is None else b) - a] += count
        return changes[1], changes[-1]

    prompts = [count for run in (first, second) if (count := _prompts(run, mode, n))]
    low = paired_interval(*gains_and_losses(True), len(words), min(prompts, default=None))[0]
    high = paired_interval(*gains_and_losses(False), len(words), min(prompts, default=None))[1]
    count = sum(count for pair, count in outcomes.items() if None not in pair)
    only_first, only_second = outcomes[True, False], outcomes[False, True]
    difference = (only_second - only_first) / count if count else None
    return PairedDifference(
        first.model, second.model, mode, n, count, difference, (low, high), only_first, only_second
    )


def _prompts(run: Asked, mode: str, n: int | None) -> int | None:
    if n is None:
        return next((each.prompts for each in run.modes if each.mode == mode), None)
    return next(row.prompts for row in run.rows if (row.mode, row.n) == (mode, n))


def _cost(run: Asked) -> Cost:
    prompts = total([row.prompt_tokens for row in run.rows])
    replies = total([row.reply_tokens for row in run.rows])
    return Cost(run.model, run.requests + run.reused, total([prompts, replies]), prompts, replies)
