"""Several language models on the same words, as text and as one figure."""

from typing import TYPE_CHECKING

from cotjax.language.asking.records import AskedModels
from cotjax.reports.asked import asked_text
from cotjax.reports.canvas import GREY, drawing
from cotjax.reports.marks import SHARES, doubling_lengths, draw_chance, draw_shares, line_style
from cotjax.reports.tables import table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def models_text(found: AskedModels) -> str:
    """Each model's own report, then the differences and the costs."""
    parts = list(map(asked_text, found.models))
    header = ["mode", "n", "words", "difference", "95% interval", "only first", "only second"]
    for pair in dict.fromkeys((each.first, each.second) for each in found.differences):
        rows = [
            (
                *(d.mode, d.n or "all", d.count, d.difference),
                *("{:+.3f} to {:+.3f}".format(*d.interval), d.only_first, d.only_second),
            )
            for d in found.differences
            if (d.first, d.second) == pair
        ]
        title = f"Accuracy of {pair[1]} (second) less that of {pair[0]} (first), on the same words"
        parts.append(f"{title}\n{table(header, rows, text_columns=1)}")
    costs = [(c.model, c.requests, c.prompt_tokens, c.reply_tokens, c.tokens) for c in found.costs]
    header = ["model", "requests", "prompt tokens", "reply tokens", "all tokens"]
    return "\n\n".join([*parts, f"Cost\n{table(header, costs, text_columns=1)}"])


def models_figure(found: AskedModels) -> "Figure":
    """A column for each mode: accuracy, its difference from the first model's, and tokens."""
    modes = list(dict.fromkeys(row.mode for row in found.models[0].rows))
    panels = [_accuracy, _difference, *([_tokens] if any(c.tokens for c in found.costs) else [])]
    with drawing(2.6 + 3.4 * len(modes), 0.6 + 2.3 * len(panels)) as figure:
        grid = figure.subplots(len(panels), len(modes), squeeze=False, sharey="row")
        for panel, row in zip(panels, grid, strict=True):
            for mode, axes in zip(modes, row, strict=True):
                panel(axes, found, mode)
                doubling_lengths(axes, [each.n for each in found.models[0].rows])
                axes.label_outer()
        for mode, axes in zip(modes, grid[0], strict=True):
            axes.set_title(mode)
        legend = grid[0, 0].get_legend_handles_labels()
        figure.legend(*legend, loc="outside right center", frameon=False)
        figure.suptitle(found.task)
    return figure


def _accuracy(axes: "Axes", found: AskedModels, mode: str) -> None:
    for number, run in enumerate(found.models):
        points = [(r.n, r.accuracy, r.interval) for r in run.rows if r.mode == mode and r.count]
        if points:
            lengths, shares, intervals = zip(*points, strict=True)
            style = line_style(number, number)
            draw_shares(axes, lengths, shares, intervals, label=run.model, **style)
    draw_chance(axes, {row.n: row.chance for row in found.models[0].rows})
    axes.set(ylabel="accuracy", ylim=SHARES)


def _difference(axes: "Axes", found: AskedModels, mode: str) -> None:
    first, *others = (run.model for run in found.models)
    for number, second in enumerate(others, start=1):
        rows = [
            d for d in found.differences if (d.first, d.second, d.mode) == (first, second, mode)
        ]
        if points := [(d.n, d.difference, d.interval) for d in rows if d.n and d.count]:
            lengths, differences, intervals = zip(*points, strict=True)
            draw_shares(axes, lengths, differences, intervals, **line_style(number, number))
    axes.axhline(0, c=GREY, lw=1, zorder=1)
    axes.set_ylabel("less the first model's")


def _tokens(axes: "Axes", found: AskedModels, mode: str) -> None:
    for number, run in enumerate(found.models):
        spent = {r.n: r.tokens for r in run.rows if r.mode == mode and r.tokens is not None}
        axes.plot(list(spent), list(spent.values()), **line_style(number, number))
    axes.set_ylabel("tokens spent")
