"""A certificate as text, in any of the forms that JAX's transformations give it."""

import jax
import numpy as np

from cotjax.faults.verdict import Verdict
from cotjax.reports.machine_text import verdict_text
from cotjax.reports.tables import table
from cotjax.reports.wiring import with_wiring_note
from cotjax.step.certificate import Certificate

_MOST_LISTED = 10


def certificates_text(found: Certificate) -> str:
    """One certificate's report, or a table of those that `vmap` stacked.

    One that is being traced, or whose leaves were mapped to something else, holds no verdict.
    """
    leaves = found.exact, found.correct, found.margin
    if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
        return repr(found)
    exact, correct, margin = map(np.asarray, leaves)
    if exact.dtype.kind != "b" or correct.dtype.kind != "i":
        return repr(found)
    if not exact.ndim:
        figures = bool(exact), found.pairs, int(correct), float(margin)
        alone = Verdict("", *figures, diagnosis=None, reason=found.reason, wiring="unchecked")
        # A certificate does not know its task, whose wiring may well have been checked.
        text = verdict_text(alone).removesuffix(with_wiring_note("", alone.wiring))
        if found.tabulated:
            text += f"\nThis is of the model's table, which decoding runs: {found.tabulated}."
        return f"{text}\nA certificate covers the task's rule; `check_task` tests its wiring."
    shown = zip(np.ndindex(exact.shape), range(_MOST_LISTED), strict=False)
    rows = [
        (", ".join(map(str, at)), bool(exact[at]), int(correct[at]), float(margin[at]))
        for at, _ in shown
    ]
    lines = [
        f"Exact, on a rule of {found.pairs:,} entries: {exact.sum():,} of {exact.size:,}",
        table(["index", "exact", "right", "margin"], rows),
    ]
    if exact.size > len(rows):
        lines.append(f"  and {exact.size - len(rows):,} more")
    if found.doubt:
        lines.append(f"The reason: {found.doubt}.")
    return "\n".join(lines)
