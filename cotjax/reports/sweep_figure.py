"""A sweep as a figure."""

from collections import Counter
from typing import TYPE_CHECKING

from cotjax.reports.canvas import drawing
from cotjax.reports.marks import SHARES, draw_shares, line_style
from cotjax.reports.sweep import setting_text, share_of
from cotjax.reports.tables import counted
from cotjax.sweeps.grid import Point
from cotjax.sweeps.records import Sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def sweep_figure(sweep: Sweep) -> "Figure":
    """The exact share and each run's accuracy, along the setting that has the most values."""
    across = max(sweep.grid, key=lambda name: len(sweep.grid[name]), default=None)
    values = sorted(sweep.grid[across]) if across else []

    def place(point: Point) -> int:
        return values.index(getattr(point, across)) if across else 0

    def line(point: Point) -> str:
        return ", ".join(
            f"{name} {setting_text(getattr(point, name))}" for name in sweep.grid if name != across
        )

    lines = list(dict.fromkeys(map(line, sweep.cells)))
    runs = Counter((line(run), place(run), run.accuracy) for run in sweep.runs)
    seeds = len(sweep.runs) // len(sweep.cells)
    with drawing(8.6 + 1.6 * any(lines), max(3.8, 0.19 * (len(lines) + 5))) as figure:
        left, right = figure.subplots(1, 2, sharex=True)
        for index, name in enumerate(lines):
            style, shift = line_style(index, index), 0.3 * ((index + 0.5) / len(lines) - 0.5)
            cells = sorted((cell for cell in sweep.cells if line(cell) == name), key=place)
            places = [place(cell) + shift for cell in cells]
            shares = [share_of(cell) for cell in cells]
            draw_shares(left, places, shares, (cell.interval for cell in cells), **style)
            right.plot(places, [cell.accuracy for cell in cells], label=name, **style)
            dots = [
                (x + shift, y, 6 + 60 * k / seeds) for (of, x, y), k in runs.items() if of == name
            ]
            right.scatter(*zip(*dots, strict=True), color=style["color"], alpha=0.35, lw=0)
        meaning = "right on every test (no proof)" if sweep.exact_share is None else "proved exact"
        left.set(ylabel=f"share {meaning}", title="With 95% intervals")
        right.set(ylabel=f"accuracy at n = {sweep.length}", title="Each run, and the mean")
        for axes in left, right:
            axes.set_xticks(range(len(values)), [*map(setting_text, values)])
            axes.set(xlabel=across, xlim=(-0.5, max(1, len(values)) - 0.5), ylim=SHARES)
        if any(lines):
            right.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
        figure.suptitle(f"{sweep.task}, {sweep.model}: {counted(seeds, 'seed')}")
    return figure
