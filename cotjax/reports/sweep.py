"""A sweep as text and as CSV."""

import csv
import io
from collections import Counter
from dataclasses import fields
from typing import Any

from cotjax.reports.tables import counted, table
from cotjax.reports.wiring import with_wiring_note
from cotjax.sweeps.grid import LEARNING
from cotjax.sweeps.records import Run, Shares, Sweep


def share_of(found: Shares) -> float:
    """The exact share; for sequence models, which have only tests to show, the perfect share."""
    return found.perfect_share if found.exact_share is None else found.exact_share


def setting_text(value: Any) -> str:
    """A value of the grid."""
    return value if isinstance(value, str) else f"{value:g}"


def sweep_text(sweep: Sweep) -> str:
    """The share of exact models, over all and at each point of the grid."""
    runs, (low, high) = sweep.runs, sweep.interval
    title, word = sweep.task, "exact"
    meaning = f"exact on all {sweep.pairs:,} entries of the rule"
    if any(run.exact and run.correct != sweep.pairs for run in runs) or set(LEARNING) & {
        *sweep.grid
    }:
        meaning = "exact, in the task's symbols or in its own"
    if sweep.exact_share is None:
        title, word = f"{sweep.task}, {sweep.model} in the mode {sweep.mode}", "perfect"
        meaning = "right on every test instance, which is no proof"
    rows = [
        (
            *(setting_text(getattr(cell, name)) for name in sweep.grid),
            share_of(cell),
            "{:.3f} to {:.3f}".format(*cell.interval),
            cell.accuracy,
        )
        for cell in sweep.cells
    ]
    header = [*sweep.grid, word, "95% interval", f"accuracy at n = {sweep.length}"]
    reasons = Counter(run.reason for run in runs if run.reason)
    text = "\n".join(
        [
            f"{title}, {counted(len(runs) // len(rows), 'seed')} from {runs[0].seed}",
            f"  {meaning}: {round(share_of(sweep) * len(runs)):,} of {len(runs):,}",
            *(f"  not exact, {count:,}: {reason}" for reason, count in reasons.most_common()),
            f"  {word} share: {share_of(sweep):.4f}, 95% interval {low:.4f} to {high:.4f}\n",
            table(header, rows),
        ]
    )
    return with_wiring_note(text, sweep.wiring)


def sweep_csv(sweep: Sweep) -> str:
    """A row for each run. An empty cell is a setting left at its default, or a missing figure."""
    text = io.StringIO()
    names = dict.fromkeys(
        ["seed", *(f.name for f in fields(Run) if f.name not in LEARNING), *LEARNING]
    )
    writer = csv.DictWriter(text, list(names), lineterminator="\n")
    writer.writeheader()
    writer.writerows(map(vars, sweep.runs))
    return text.getvalue()
