"""What a proof rests on, as a figure: attention that fades, or hidden states that stay in boxes."""

from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from cotjax.errors import InputError
from cotjax.proofs.proof import Proof, has_boxes
from cotjax.reports.canvas import PALETTE, drawing
from cotjax.reports.marks import line_style
from cotjax.sequence.checkpoints import TrainedModel
from cotjax.studies.attention_tails import FIRST_TAIL, attention_tails
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.task import sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WORDS, _LENGTH, _LONGEST_WRONG = 60, 200, 4096
_LEAST_SHARE = 1e-12


def proof_figure(proof: Proof) -> "Figure":
    """A panel for the weights as they were, and one for the hardened weights."""
    stages = {"as it is": proof.given or proof} | ({"hardened": proof} if proof.given else {})
    draw = _draw_states if has_boxes(proof.layout, proof.model) else _draw_attention
    with drawing(2.2 + 4 * len(stages), 4) as figure:
        row = figure.subplots(1, len(stages), squeeze=False)[0]
        for axes, (name, stage) in zip(row, stages.items(), strict=True):
            draw(axes, stage)
            axes.set_title(f"{proof.task}, {name}: {stage.status}")
        labelled = dict(
            reversed(pair)
            for axes in row
            for pair in zip(*axes.get_legend_handles_labels(), strict=True)
        )
        figure.legend(labelled.values(), labelled, loc="outside right center", frameon=False)
    if draw is _draw_attention:
        for axes in row:
            axes.yaxis.set_major_formatter("{x:.0e}")
    return figure


def _draw_attention(axes: "Axes", proof: Proof) -> None:
    run = TrainedModel("", proof.mode, proof.seed, proof.model, proof.params, proof.layout)
    if (tails := attention_tails(run)) is None:
        raise InputError("this model has neither attention nor boxes to draw; plot its activations")
    for head, measured in enumerate(tails.measured):
        style = line_style(head, head)
        axes.plot(np.where(measured > 0, measured, np.nan), label=f"head {head + 1}", **style)
        if tails.bound is not None:
            distances = FIRST_TAIL + np.arange(tails.bound.shape[1])
            label = "bound, for any word" if head == 0 else None
            axes.plot(distances, tails.bound[head], ls="--", c=style["color"], label=label)
    axes.set_yscale("log")
    axes.set(xlabel="distance between position ids", ylabel="attention that far or further")
    axes.set(xlim=(-0.3, tails.measured.shape[1] - 0.7), ylim=(_LEAST_SHARE, 3))


def _draw_states(axes: "Axes", proof: Proof) -> None:
    """Hidden states on a plane that puts the machine's states on a ring."""
    from matplotlib.patches import Rectangle

    task: Automaton = proof.layout.task
    hidden, states = _hidden_states(proof, sample(jax.random.key(0), task, _WORDS, _LENGTH))
    view = _ring_view(hidden, states, 0.01)
    if proof.regions is not None:
        lower, upper = (end.reshape(-1, end.shape[-1]) for end in proof.regions)
        centres, radii, entered = (lower + upper) / 2, (upper - lower) / 2, task.transitions.ravel()
        view = _ring_view(centres, entered, 1e-6 + radii.max(axis=0) ** 2)
        # The rectangle around each box's shadow, a little larger: some are thinner than a line.
        for centre, radius, state in zip(
            centres @ view, radii @ abs(view) + 0.04, entered, strict=True
        ):
            colour = PALETTE[state % len(PALETTE)]
            axes.add_patch(
                Rectangle(centre - radius, *2 * radius, fill=False, lw=0.7, color=colour)
            )
    for number, name in enumerate(task.states):
        label = f"state {name}" if len(task.states) <= len(PALETTE) else None
        colour = PALETTE[number % len(PALETTE)]
        axes.plot(*(hidden[states == number] @ view).T, ".", ms=3, color=colour, label=label)
    if proof.word:
        path, _ = _hidden_states(proof, np.array([proof.word]))
        axes.plot(*(path[-_LONGEST_WRONG:] @ view).T, "k+", ms=4, mew=0.6, label="the wrong word")
    axes.set(xlim=(-1.5, 1.5), ylim=(-1.5, 1.5), aspect=1, xticks=[], yticks=[])


def _hidden_states(proof: Proof, words: np.ndarray | jax.Array) -> tuple[np.ndarray, np.ndarray]:
    """After each token: the whole state as a vector, as the boxes hold it, and the true state."""
    model, task = proof.model, proof.layout.task

    def read(states: Any, tokens: Any) -> tuple[Any, jax.Array]:
        states = model.step_all(proof.params, states, tokens)
        leaves = [leaf.reshape(len(tokens), -1).astype(float) for leaf in jax.tree.leaves(states)]
        return states, jax.numpy.concatenate(leaves, axis=1)

    _, hidden = jax.lax.scan(read, model.start_all(proof.params, len(words)), words.T)
    trace = proof.layout.source.solved_examples_of(words).trace.values
    return np.nan_to_num(hidden).reshape(words.size, -1), task.state_of[np.asarray(trace).T].ravel()


def _ring_view(points: np.ndarray, states: np.ndarray, doubt: np.ndarray | float) -> np.ndarray:
    """A projection [width, 2] that puts the states on a ring, and avoids the units in doubt."""
    angles, points = 2 * np.pi * states / (states.max() + 1), points.astype(float)
    gram = points.T @ points + len(points) * doubt * np.eye(points.shape[1])
    return np.linalg.solve(gram, points.T @ np.stack([np.cos(angles), np.sin(angles)], axis=1))
