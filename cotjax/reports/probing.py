"""A model's activations and probes, as text and as figures."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cotjax.reports.canvas import GREY, drawing
from cotjax.reports.marks import SHARES, line_style
from cotjax.reports.tables import counted, table
from cotjax.studies.probing import NO_STATE, Activations, Probe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_POINTS = 4000


def activations_text(seen: Activations) -> str:
    """What it holds."""
    layers, words, positions, width = seen.hidden.shape
    text = (
        f"{seen.task}: hidden states of width {width:,} in {counted(layers, 'layer')}, "
        f"at {counted(positions, 'position')} of {counted(words, 'word')}"
    )
    if seen.attention is None:
        return text
    return f"{text}, with the attention of {counted(seen.attention.shape[2], 'head')}"


def activations_figure(seen: Activations) -> "Figure":
    """For each layer, its hidden states by their true state, and each head's mean attention."""
    layers, heads = len(seen.hidden), 0 if seen.attention is None else seen.attention.shape[2]
    known = np.flatnonzero(seen.states != NO_STATE)
    known = known[:: 1 + len(known) // _MOST_POINTS]
    with drawing(1.4 + 2.3 * (1 + heads), 0.6 + 2.3 * max(1, layers)) as figure:
        rows = figure.subplots(max(1, layers), 1 + heads, squeeze=False)
        for layer, (hidden, (scatter, *maps)) in enumerate(zip(seen.hidden, rows, strict=False)):
            points = _principal_plane(hidden.reshape(-1, hidden.shape[-1])[known])
            scatter.scatter(*points.T, s=6, c=seen.states.ravel()[known], cmap="turbo")
            scatter.set(title="by true state", ylabel=f"layer {layer + 1}", xticks=[], yticks=[])
            for head, axes in enumerate(maps):
                assert seen.attention is not None
                axes.imshow(
                    seen.attention[layer, :, head].mean(axis=0), vmin=0, vmax=1, cmap="Blues"
                )
                axes.set(title=f"head {head + 1}", xlabel="key", ylabel="query")
        figure.suptitle(seen.task)
    return figure


def _principal_plane(points: np.ndarray) -> np.ndarray:
    centred = np.pad(points - points.sum(axis=0) / max(1, len(points)), ((0, 0), (0, 1)))
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]


def probe_text(found: Probe) -> str:
    """Each layer's accuracy at each position, beside the control's."""
    layers = range(1, len(found.accuracy) + 1)
    header = ["position", *(name for layer in layers for name in (f"layer {layer}", "control"))]
    scores = np.stack([found.accuracy, found.control], axis=1).reshape(-1, found.accuracy.shape[1])
    rows = [(at, *row.tolist()) for at, row in enumerate(scores.T) if not np.isnan(row).any()]
    return (
        f"{found.task}: a linear probe for the state, on {found.words:,} held-out words\n\n"
        f"{table(header, rows)}\n\nThe input ends at position {found.length - 1}. "
        "The control has the states shuffled among the words."
    )


def probe_figure(found: Probe) -> "Figure":
    """The same, with a line for each layer."""
    with drawing(7.6) as figure:
        axes = figure.subplots()
        for layer, (accuracy, control) in enumerate(
            zip(found.accuracy, found.control, strict=True)
        ):
            style = line_style(layer, layer)
            axes.plot(accuracy, label=f"layer {layer + 1}", **style)
            faint: dict[str, Any] = {"linestyle": ":", "markersize": 2, "alpha": 0.6}
            axes.plot(control, label="shuffled states" if layer == 0 else None, **style | faint)
        axes.axvline(found.length - 0.5, c=GREY, ls="--", lw=1, label="end of the input")
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.set(xlabel="position", ylabel="held-out accuracy", ylim=SHARES, title=found.task)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return figure
