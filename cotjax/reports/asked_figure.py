"""What `ask` found, drawn beside the forecast."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cotjax.choices import ASK_MODES
from cotjax.confidence import wilson_interval
from cotjax.language.asking.records import Asked
from cotjax.reports.canvas import drawing
from cotjax.reports.marks import SHARES, doubling_lengths, draw_chance, draw_shares, line_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_BANDS = 32


def asked_figure(found: Asked) -> "Figure":
    """Accuracy by length; and errors by position and after a first one, and tokens, if known."""
    panels = [_accuracy, *([_positions, _after_error] if found.modes else [])]
    panels += [_tokens] if any(row.tokens for row in found.rows) else []
    widths = [0.7 if panel in (_after_error, _tokens) else 1 for panel in panels]
    with drawing(2.2 + 3.6 * sum(widths), 3.7) as figure:
        row = figure.subplots(1, len(panels), squeeze=False, width_ratios=widths)[0]
        for panel, axes in zip(panels, row, strict=True):
            panel(axes, found)
        legend = row[0].get_legend_handles_labels()
        figure.legend(*legend, loc="outside right center", frameon=False)
        figure.suptitle(f"{found.model} on {found.task}")
    return figure


def _style(mode: str) -> dict[str, Any]:
    return line_style(ASK_MODES.index(mode), ASK_MODES.index(mode))


def _accuracy(axes: "Axes", found: Asked) -> None:
    for mode in dict.fromkeys(row.mode for row in found.rows):
        _measured(axes, found.rows, mode, label=mode)
    for steps in found.modes:
        if steps.forecast:
            points = zip(*((point.n, point.accuracy) for point in steps.forecast), strict=True)
            colour, mark = _style(steps.mode)["color"], "_" * (len(steps.forecast) == 1)
            axes.plot(*points, ls=":", marker=mark, c=colour, label=f"{steps.mode}, forecast")
    for mode in dict.fromkeys(row.mode for row in found.planted):
        _measured(axes, found.planted, mode, label=f"{mode}, planted", marker="x", linestyle="-.")
    draw_chance(axes, {row.n: row.chance for row in found.rows})
    doubling_lengths(axes, [row.n for row in found.rows])
    axes.set(ylabel="accuracy", ylim=SHARES)


def _measured(axes: "Axes", rows: list[Any], mode: str, **style: Any) -> None:
    points = [(r.n, r.accuracy, r.interval) for r in rows if r.mode == mode and r.count]
    if points:
        lengths, shares, intervals = zip(*points, strict=True)
        draw_shares(axes, lengths, shares, intervals, **_style(mode) | style)


def _positions(axes: "Axes", found: Asked) -> None:
    for each in found.modes:
        counts = np.array([(row.step, row.steps, row.errors) for row in each.by_position])
        bands = np.array_split(counts, min(len(counts), _MOST_BANDS))
        _, steps, errors = np.array([band.sum(axis=0) for band in bands]).T
        middles = [band[:, 0].mean() for band in bands]
        shares, trials = errors / steps, np.minimum(steps, each.prompts or steps)
        intervals = map(wilson_interval, shares * trials, trials)
        draw_shares(axes, middles, shares, intervals, **_style(each.mode))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.set(xlabel="step", ylabel="share of steps wrong")
    axes.set_ylim(bottom=0)


def _after_error(axes: "Axes", found: Asked) -> None:
    for number, each in enumerate(found.modes):
        place = 0.35 * (number - (len(found.modes) - 1) / 2)
        for side, some in enumerate([each.until_first_error, each.after_first_error]):
            if some.steps:
                axes.bar(
                    side + place, some.errors / some.steps, 0.3, color=_style(each.mode)["color"]
                )
    axes.set_xticks([0, 1], ["until a first\nerror", "after it"])
    axes.set(xlim=(-0.6, 1.6), ylabel="share wrong, at equal positions")
    axes.set_ylim(bottom=0)


def _tokens(axes: "Axes", found: Asked) -> None:
    for mode in dict.fromkeys(row.mode for row in found.rows):
        rows = [row for row in found.rows if row.mode == mode and row.count]
        spent = {row.n: row.tokens / row.count for row in rows if row.tokens is not None}
        axes.plot(list(spent), list(spent.values()), **_style(mode))
    doubling_lengths(axes, [row.n for row in found.rows])
    axes.set_ylabel("tokens spent on a chain")
    axes.set_ylim(bottom=0)
