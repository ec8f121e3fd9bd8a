"""A comparison of architectures and modes, as text and as figures."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, TypeVar

from cotjax.data.horizon import HOLDS, Horizon
from cotjax.reports.canvas import GREY, drawing, save_figure
from cotjax.reports.marks import (
    SHARES,
    doubling_lengths,
    draw_chance,
    draw_shares,
    line_style,
    scheme,
)
from cotjax.reports.tables import cell, counted, known, table
from cotjax.studies.comparison_records import Comparison, Curve, ModeRow, run_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_Line = tuple[str, str]  # an architecture and a mode
_Record = TypeVar("_Record", ModeRow, Curve)
_NOTES = (
    "Accuracy is free-running. Teacher-forced is the answer given the true trace.\n"
    "Chance is the accuracy of the best constant answer.\n"
    "Rounds are the longest chain of tanh, and gates that of all floating-point arithmetic.\n"
    "A proved run is right at every length. For any other, `cotjax prove --model` says more."
)
HINTS = {
    "coupled": "Coupled positions are a hint: they tell each step which token to read.",
    "dilated": "Dilated positions are a hint: they tell each loop how far back to look.",
}
UNDERTRAINED = "undertrained"
UNDERTRAINED_NOTE = (
    "An undertrained model has not learned the shortest lengths, so its failures say little.\n"
    "Give it a --primer, more --steps or a larger --width."
)
_INCHES_AN_ENTRY = 0.19


def comparison_text(found: Comparison) -> str:
    """The models, and their scores by length."""
    curves = _by_line(found.curves)
    by_token = any(row.token_accuracy not in (None, row.accuracy) for row in found.rows)
    has_feedback = any(row.supervision != "trace" for row in found.rows)
    horizons = {_line(each): horizon_text(each) for each in found.horizons}
    models = [
        (*line, *_sizes(row, curves[line]), horizons.get(line), _proved(row), _converged(row))
        for line, (row, *_) in _by_line(found.rows).items()
    ]
    scores = [
        (
            *(*_line(r), r.n, r.accuracy, "{:.3f} to {:.3f}".format(*r.interval), r.chance),
            *[r.token_accuracy] * by_token,
            *[r.reward, r.planted] * has_feedback,
            *(r.teacher_forced, r.written, known(r.rounds), known(r.gates)),
            UNDERTRAINED * r.undertrained,
        )
        for r in found.rows
    ]
    about = [
        "positions",
        "parameters",
        "width",
        "layers",
        "updates",
        "last loss",
        "horizon",
        "proved",
    ]
    marks = [
        "n",
        "accuracy",
        "95% interval",
        "chance",
        *["by token"] * by_token,
        *["reward", "planted"] * has_feedback,
        "teacher-forced",
        "written",
    ]
    sections = [
        f"{found.task}, trained up to n = {found.train_length}; "
        f"{counted(len(found.seeds), 'seed')}, {found.settings.count} test instances a length",
        table(["arch", "mode", *about, ""], models, text_columns=3),
        table(["arch", "mode", *marks, "rounds", "gates", ""], scores, text_columns=2),
        "\n".join(_notes(found)),
    ]
    return "\n\n".join(sections)


def horizon_text(horizon: Horizon) -> str:
    """A horizon and its interval. A plus says that the search ended before the model failed."""
    least, most = horizon.interval
    within = f"{least:,} or more" if most is None else f"{least:,} to {most:,}"
    return f"{horizon.length:,}{'+' * horizon.is_lower_bound} ({within})"


def _proved(row: ModeRow) -> str:
    """Each seed's, in order."""
    return " ".join(map(cell, row.proved))


def _converged(row: ModeRow) -> str:
    stopped, seeds = sum(map(bool, row.converged)), len(row.converged)
    return f"{stopped} of {seeds} " * (0 < stopped < seeds) + "converged" * (stopped > 0)


def _notes(found: Comparison) -> Iterator[str]:
    yield _NOTES
    if found.horizons:
        yield (
            f"The horizon is the last doubling of n with accuracy {HOLDS}, and a 95% interval; "
            "+ is the limit tried."
        )
    yield from (
        hint for name, hint in HINTS.items() if any(r.positions == name for r in found.rows)
    )
    if any(row.supervision != "trace" for row in found.rows):
        yield (
            "The reward is the mean at the end of training. Planted is the accuracy after one "
            "wrong state:\nwhat is lost there rests on the chain."
        )
    if any(any(row.converged) for row in found.rows):
        yield "A converged run stopped early, once it was proved. --steps N makes all N updates."
    if any(row.undertrained for row in found.rows):
        yield UNDERTRAINED_NOTE
    for run in found.diverged:
        yield f"Diverged, and left out of the scores: {run.reason}."


def _line(record: ModeRow | Curve | Horizon) -> _Line:
    return record.arch, run_name(record.mode, record.supervision)


def _by_line(records: Iterable[_Record]) -> dict[_Line, list[_Record]]:
    lines: dict[_Line, list[_Record]] = {}
    for record in records:
        lines.setdefault(_line(record), []).append(record)
    return lines


def _sizes(row: ModeRow, seeds: list[Curve]) -> tuple[Any, ...]:
    """A model's sizes, its updates, and its last loss as a mean over the seeds."""
    loss = fmean(curve.losses[-1] for curve in seeds) if seeds[0].losses else None
    return row.positions, row.parameters, row.width, seeds[0].layers, row.updates, loss


def comparison_figure(found: Comparison) -> "Figure":
    """Accuracy by length, and under it the span that each model pays."""
    lines, styles = _by_line(found.rows), _styles(found)
    height = max(3.2, _INCHES_AN_ENTRY * (len(lines) + 3))
    with drawing(8.6, height + 2.4) as figure:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[height, 1.6])
        for line, rows in lines.items():
            lengths, scores = [row.n for row in rows], [row.accuracy for row in rows]
            draw_shares(top, lengths, scores, (row.interval for row in rows), **styles[line])
            bottom.plot(lengths, [row.gates or math.nan for row in rows], **styles[line])
        draw_chance(top, {row.n: row.chance for row in found.rows})
        for axes in top, bottom:
            axes.axvline(found.train_length, c=GREY, ls=":", label="training length")
        doubling_lengths(bottom, [found.train_length, *(row.n for row in found.rows)])
        title = f"{found.task}: {counted(len(found.seeds), 'seed')}, with 95% intervals"
        top.set(ylabel="free-running accuracy", ylim=SHARES, title=title)
        top.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
        _label_gates(bottom, found.rows)
    return figure


def _label_gates(axes: "Axes", rows: list[ModeRow]) -> None:
    axes.set_ylabel("serial gates")
    if any(row.gates for row in rows):
        axes.set_yscale("log")
        low, high = (math.log10(limit) for limit in axes.get_ylim())
        axes.set_ylim(10 ** math.floor(low), 10 ** math.ceil(high))
    else:
        axes.set_yticks([])
    if unknown := sum(row.gates is None for row in rows):
        note = f"unknown at {unknown} of {len(rows)} points,\nwhich are left out"
        axes.text(1.02, 0.5, note, transform=axes.transAxes, va="center", size="small")


def _loss_figure(found: Comparison) -> "Figure":
    styles = _styles(found)
    with drawing(8.6, max(3.8, _INCHES_AN_ENTRY * (len(styles) + 5))) as figure:
        axes = figure.subplots()
        for line, seeds in _by_line(found.curves).items():
            for curve in seeds:
                updates = [curve.primer + curve.every * (k + 1) for k in range(len(curve.losses))]
                style = styles[line] if curve is seeds[0] else styles[line] | {"label": None}
                axes.semilogy(updates, curve.losses, markevery=[-1] * bool(updates), **style)
        axes.set(xlabel="update", ylabel="training loss", title=found.task)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return figure


def _styles(found: Comparison) -> dict[_Line, dict[str, Any]]:
    """A marker for each mode, and a colour for each architecture, or each mode if there is one."""
    archs = list(dict.fromkeys(row.arch for row in found.rows))
    modes = list(dict.fromkeys(_line(row)[1] for row in found.rows))
    styles: dict[_Line, dict[str, Any]] = {}
    for row in found.rows:
        mode = _line(row)[1]
        marker = modes.index(mode)
        colour = archs.index(row.arch) if len(archs) > 1 else marker
        # The mode goes first: matplotlib drops a label that begins with an underscore.
        label = f"{mode}: {row.arch}, {scheme(row.positions)}"
        style = line_style(colour, marker) | {"label": label}
        faint = {"label": f"{label} ({UNDERTRAINED})", "alpha": 0.4}
        styles[row.arch, mode] = style | faint if row.undertrained else style
    return styles


def draw_comparison(found: Comparison, folder: Path) -> None:
    """Save accuracy.png and loss.png."""
    save_figure(comparison_figure(found), folder / "accuracy.png")
    save_figure(_loss_figure(found), folder / "loss.png")
