"""What `ask` found, as text and as a table of every chain."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from cotjax.audits.step_errors import StepErrors
from cotjax.data.horizon import HOLDS, Horizon
from cotjax.io.writing import write_text
from cotjax.language.asking.records import Asked, Interval, ModeSteps
from cotjax.language.asking.requests import PREFILL
from cotjax.reports.tables import counted, table
from cotjax.tasks.spelling import join_symbols

_MOST_LISTED = 8


def asked_text(found: Asked) -> str:
    """Accuracy by length, the errors of each mode, and what went unread or unanswered."""
    where = f" at {found.endpoint}" if found.endpoint else ""
    sent = found.temperature
    sampling = "the server's own temperature" if sent is None else f"temperature {sent:g}"
    title = f"{found.model}{where} on {found.task}, at {sampling}"
    header = [
        "mode",
        "n",
        "chains",
        "accuracy",
        "95% interval",
        "chance",
        "forecast",
        "wrong steps",
    ]
    rows = [
        (
            *(row.mode, row.n, row.count, row.accuracy, _span(row.interval), row.chance),
            *(row.predicted, row.step_error_rate, row.tokens),
        )
        for row in found.rows
    ]
    parts = [
        f"{title}\n{table([*header, 'tokens'], rows, text_columns=1)}",
        *_steps(found.modes),
        _horizons(found.horizons),
        *_planted(found),
        "\n".join(_notes(found)),
    ]
    return "\n\n".join(parts)


def _span(interval: Interval | None) -> str | None:
    return interval and f"{interval[0]:.3f} to {interval[1]:.3f}"


def _among(some: StepErrors) -> str | None:
    return f"{some.errors / some.steps:.3f} of {some.steps:,}" if some.steps else None


def _steps(modes: list[ModeSteps]) -> Iterator[str]:
    if not modes:
        return
    header = ["mode", "all steps", "95% interval", "until a first error", "after it"]
    rows = [
        (
            *(each.mode, _among(StepErrors(each.steps, each.errors)), _span(each.interval)),
            *(_among(each.until_first_error), _among(each.after_first_error)),
        )
        for each in modes
    ]
    title = "The share of steps that are wrong; the last two columns are at equal positions"
    yield f"{title}\n{table(header, rows, text_columns=1)}"
    longest = max(len(each.by_position) for each in modes)
    size = -(-longest // _MOST_LISTED)
    bands = [range(first, min(first + size, longest)) for first in range(0, longest, size)]
    header = [
        f"{band[0] + 1}-{band[-1] + 1}" if len(band) > 1 else f"{band[0] + 1}" for band in bands
    ]
    by_band = [(each.mode, *(_rate_in(each, band) for band in bands)) for each in modes]
    yield f"The same by position\n{table(['mode', *header], by_band, text_columns=1)}"


def _rate_in(mode: ModeSteps, band: range) -> float | None:
    rows = mode.by_position[band.start : band.stop]
    return sum(row.errors for row in rows) / sum(row.steps for row in rows) if rows else None


def _horizons(horizons: list[Horizon]) -> str:
    rows = [
        (h.mode, _measured(h), _lengths(h.interval), h.predicted, _lengths(h.predicted_interval))
        for h in horizons
    ]
    header = ["mode", "measured", "95% interval", "forecast", "95% interval"]
    title = f"Horizon: the longest length up to which accuracy stays at {HOLDS} or more"
    return f"{title}\n{table(header, rows, text_columns=1)}"


def _lengths(interval: tuple[int | None, int | None] | None) -> str | None:
    low, high = interval or (None, None)
    if low is None:
        return None
    return f"{low:,} or more" if high is None else f"{low:,} to {high:,}"


def _measured(horizon: Horizon) -> str | int | None:
    if horizon.length == 0:
        return "none that was asked"
    return f"{horizon.length:,} or more" if horizon.is_lower_bound else horizon.length


def _planted(found: Asked) -> Iterator[str]:
    if not found.planted:
        return
    header = ["mode", "n", "chains", "accuracy", "95% interval", "true rule"]
    rows = [
        (
            *(row.mode, row.n, row.count, row.accuracy, _span(row.interval), row.predicted),
            *(row.continues, row.follows),
        )
        for row in found.planted
    ]
    shown = table([*header, "next state follows it", "answer follows it"], rows, text_columns=1)
    yield f"With a wrong state planted after step {found.planted[0].after:,}\n{shown}"


def _notes(found: Asked) -> Iterator[str]:
    for mode in dict.fromkeys(row.mode for row in found.rows):
        rows = [row for row in found.rows if row.mode == mode]
        if unreadable := sum(row.unreadable for row in rows):
            cut = sum(row.cut_short for row in rows)
            why = f"; {cut:,} ran out of tokens, so raise --max-tokens" if cut else ""
            yield f"{mode}: {counted(unreadable, 'answer')} unreadable, and scored as wrong{why}."
        if malformed := sum(row.malformed or 0 for row in rows):
            yield f"{mode}: the steps of {counted(malformed, 'malformed chain')} are unknown."
        if miscopied := sum(row.miscopied for row in rows):
            yield f"{mode}: the model miscopied {counted(miscopied, 'input')}."
    if restarted := sum(row.restarted for row in found.planted):
        yield (
            f"cot: {counted(restarted, 'chain')} began anew after the wrong state, and went "
            "uncounted. The mode step gives a model no such choice."
        )
    for each in found.modes:
        if each.prompts:
            yield (
                f"{each.mode}: {counted(each.steps, 'step')} came from "
                f"{counted(each.prompts, 'distinct prompt')}, asked once. Intervals count those."
            )
    if PREFILL in found.refused:
        yield "The server cannot continue a reply, so it was asked plain questions instead."
    if fields := [name for name in found.refused if name != PREFILL]:
        yield f"The server refused these fields, so they were left out: {', '.join(fields)}."
    if found.failures:
        failed = counted(len(found.failures), "request")
        yield f"{failed} failed. Their chains are not scored, and intervals cover both outcomes:"
    for failure in found.failures[:_MOST_LISTED]:
        yield f"  {failure.mode}, n = {failure.n:,}, chain {failure.chain:,}: {failure.reason}"
    reused = f", and {found.reused:,} answered from an earlier run" if found.reused else ""
    yield f"{counted(found.requests, 'request')}{reused}. These are samples, and certify nothing."


def write_transcripts(runs: Sequence[Asked], path: Path) -> None:
    """A row for each chain. Its replies are a JSON array, which is no formula to a spreadsheet."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["mode", "n", "chain", "input", "right", "first_error", "replies", "model"])
    for run in runs:
        for each in run.transcripts:
            asked = each.mode, each.n, each.chain, join_symbols(each.input)
            verdict = int(each.right), each.first_error
            writer.writerow(
                [*asked, *verdict, json.dumps(each.replies), join_symbols(run.model.split())]
            )
    write_text(path, text.getvalue())
