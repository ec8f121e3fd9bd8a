"""What the sequence models' scripts share: sizes as options, progress, and a saved figure."""

import argparse
import dataclasses
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jax
from matplotlib.figure import Figure

import cotjax

_SIZES = ("layers", "width", "heads", "steps", "primer", "batch", "count")


def parser(description: str | None) -> argparse.ArgumentParser:
    """Options for each size. One that is left out keeps the script's own choice."""
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in _SIZES:
        options.add_argument(f"--{name}", type=int)
    options.add_argument("--learning-rate", type=float)
    options.add_argument("--out", type=Path, default=Path("results"), help="the figure's folder")
    return options


def settings(arguments: argparse.Namespace, **chosen: Any) -> cotjax.DecoderSettings:
    """The script's choices, overridden by the user's. Every mode sees as many tokens."""
    names = {field.name for field in dataclasses.fields(cotjax.DecoderSettings)}
    given = {name: value for name, value in vars(arguments).items() if name in names}
    return cotjax.DecoderSettings(
        equal_tokens=True, **chosen | {k: v for k, v in given.items() if v is not None}
    )


def track(items: Sequence[Any], label: str) -> Iterable[Any]:
    """Name each piece of work on stderr."""
    print(f"  {label}", file=sys.stderr, flush=True)
    return items


def on_each_core(work: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
    """`map`, with a process on each core. Small models gain little from a second thread."""
    if not hasattr(os, "sched_getaffinity") or jax.default_backend() != "cpu":
        yield from map(work, jobs)
        return
    context, cores = multiprocessing.get_context("spawn"), os.sched_getaffinity(0)
    free = context.Queue()
    for core in cores:
        free.put(core)
    with ProcessPoolExecutor(len(cores), context, _take_a_core, (free,)) as pool:
        yield from pool.map(work, jobs)


def _take_a_core(free: Any) -> None:
    os.sched_setaffinity(0, {free.get()})


def panels(count: int) -> tuple[Figure, list[Any]]:
    """A figure with `count` panels for shares, side by side."""
    figure = Figure(figsize=(1.5 + 3.6 * count, 3.6), layout="constrained")
    row = list(figure.subplots(1, count, sharey=True, squeeze=False)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_ylim(-0.02, 1.04)
    return figure, row


def plot_by_length(axes: Any, rows: Sequence[Any], label: str, **style: Any) -> None:
    """Free-running accuracy against length, on a scale of doublings."""
    axes.plot(
        [row.n for row in rows],
        [row.accuracy for row in rows],
        label=label,
        **{"marker": "."} | style,
    )
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:.0f}")
    axes.set_xlabel("length n")


def save(figure: Figure, folder: Path, name: str, legend_of: int | None = 0) -> None:
    """Save the figure, with one panel's legend beside it."""
    if legend_of is not None:
        legend = figure.axes[legend_of].get_legend_handles_labels()
        figure.legend(*legend, loc="outside right center", frameon=False)
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"{name}.png", dpi=110)
    print(f"Saved {folder / name}.png", file=sys.stderr)
