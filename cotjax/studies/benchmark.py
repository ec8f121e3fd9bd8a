"""Any architecture on a standard benchmark of length generalisation, by its published protocol."""

import functools
import itertools
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import jax
import numpy as np
import optax

from cotjax.choices import PROTOCOL_MODE
from cotjax.display import Displayed
from cotjax.errors import DivergedError, InputError, listing, positive, suggestion, whole_number
from cotjax.io.results import claim_folder
from cotjax.progress import Track, silently
from cotjax.sequence.architectures.registry import (
    Architecture,
    ArchitectureLike,
    find_architectures,
)
from cotjax.sequence.checkpoints import TrainedModel
from cotjax.sequence.conformance import parameter_shapes
from cotjax.sequence.evaluation import evaluate
from cotjax.sequence.layouts import Layout
from cotjax.sequence.modes import Mode, find_mode
from cotjax.sequence.planning import plan_run
from cotjax.sequence.settings import DecoderSettings
from cotjax.studies.benchmark_data import BenchmarkData, drawn_data, flare_data
from cotjax.studies.benchmark_protocols import (
    FLARE_PARAMETERS,
    MODEL_DEPARTURES,
    PROTOCOLS,
    PUBLISHED,
    TRAIN_LENGTH,
    BenchmarkSettings,
)
from cotjax.studies.comparison import compare
from cotjax.tasks.registry import load_task
from cotjax.training.seeds import seed_list


@dataclass(frozen=True)
class BenchmarkRow:
    """One model and mode on one task, at the learning rate of its best run.

    Attributes:
        score: the share of an answer's tokens that are right, as a mean over test instances and
            over seeds. None if every run diverged.
        best: the same for the best seed, which is the figure that the benchmarks report.
        published: the best run in the publication, where cotjax knows it.
        accuracy: the best seed's share of whole answers.
    """

    task: str
    arch: str
    mode: str
    score: float | None
    best: float | None
    published: float | None
    accuracy: float | None
    by_seed: list[float | None]
    learning_rate: float
    positions: str | None


@dataclass(frozen=True)
class Benchmark(Displayed):
    """What `benchmark` found.

    Attributes:
        departures: each way in which this was not the published protocol.
    """

    benchmark: str
    settings: BenchmarkSettings
    is_protocol: bool
    departures: list[str]
    rows: list[BenchmarkRow]


def benchmark(
    name: str,
    *,
    tasks: Sequence[str] | None = None,
    architectures: Mapping[str, ArchitectureLike] | Sequence[ArchitectureLike] = ("lstm",),
    modes: Sequence[str | Mode] = (PROTOCOL_MODE,),
    settings: BenchmarkSettings | None = None,
    data: str | os.PathLike[str] | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    track: Track = silently,
) -> Benchmark:
    """Train on lengths up to 40, and score on lengths up to 500.

    Args:
        name: "chomsky" or "flare".
        tasks: by default all of the benchmark's.
        settings: smaller sizes than the protocol's, which is slow on a CPU.
        data: for FLaRe, a copy of its data, with a folder for each language. Without one, strings
            are drawn afresh.
        out: a folder for results.json and the checkpoints. The same call resumes from it.

    Examples:
        >>> tiny = cotjax.BenchmarkSettings(
        ...     steps=1, seeds=1, learning_rates=(0.01,), width=4, count=4, test_lengths=(41,)
        ... )
        >>> found = cotjax.benchmark("chomsky", tasks=["parity_check"], settings=tiny)
        >>> found.is_protocol, found.rows[0].published
        (False, 1.0)
    """
    if name not in PROTOCOLS:
        raise InputError(f"the benchmarks are {listing(list(PROTOCOLS))}, not {name!r}")
    if data is not None and name != "flare":
        raise InputError("only flare has data; the other benchmark draws its instances afresh")
    protocol, named = PROTOCOLS[name], find_architectures(architectures)
    changes = (settings or BenchmarkSettings()).changes_to(protocol.settings)
    chosen: Any = replace(protocol.settings, **changes)  # type: ignore[arg-type]
    lengths = [whole_number("a test length", n, least=1) for n in chosen.test_lengths]
    rates = [positive("a learning rate", rate) for rate in chosen.learning_rates]
    seeds, count = list(seed_list(chosen.seeds, seed)), whole_number("count", chosen.count, least=1)
    if not (lengths and rates and named and modes):
        raise InputError("a benchmark needs a test length, a rate, an architecture and a mode")

    sets = {}
    for each in _task_names(name, tasks):
        task = load_task(f"{name}:{each}")
        sets[each] = (
            flare_data(task, Path(data) / each) if data else drawn_data(task, lengths, count)
        )
    runs = list(itertools.product(sets, named, map(find_mode, modes)))
    sizes = {run: _sizes(name, sets[run[0]], named[run[1]], run[2], chosen) for run in runs}
    for (each, arch, mode), given in sizes.items():  # refuse now what would fail after training
        plan_run(sets[each].task, mode, TRAIN_LENGTH, TRAIN_LENGTH, given, named[arch])
    folder = None if out is None else claim_folder(out, "benchmark")

    found: dict[tuple[Any, ...], list[BenchmarkRow]] = {run: [] for run in runs}
    for run, rate in track(list(itertools.product(runs, rates)), "benchmark"):
        each, arch, mode = run
        try:
            trained = compare(
                sets[each].task,
                [mode],
                train_length=TRAIN_LENGTH,
                test_lengths=[1],
                architectures={arch: named[arch].own or arch},
                settings=replace(sizes[run], learning_rate=rate),
                optimizer=_adam(rate, protocol.clip),
                horizon_limit=0,
                seeds=seeds,
                out=folder.path / each / f"rate-{rate:g}" if folder else None,
                track=functools.partial(_labelled, track, each),
            ).runs
        except DivergedError:
            trained = []
        found[run].append(_row(sets[each], arch, str(mode), rate, seeds, trained))

    departures = [f"it has other settings: {', '.join(changes)}"] * bool(changes)
    departures += ["it draws its own strings"] * (name == "flare" and not data)
    departures += [f"it has the mode {mode}" for mode in modes if mode != PROTOCOL_MODE]
    departures += filter(None, (MODEL_DEPARTURES.get((name, arch)) for arch in named))
    departures += protocol.departures
    rows = [max(tried, key=lambda row: row.best or 0) for tried in found.values()]
    result = Benchmark(name, chosen, not departures, departures, rows)
    if folder:
        folder.save(result)
    return result


def _task_names(name: str, given: Sequence[str] | None) -> list[str]:
    known = {task.replace("_", "-"): task for task in PROTOCOLS[name].tasks}
    spelt = [task.removeprefix(f"{name}:").replace("_", "-") for task in given or known]
    for task in (task for task in spelt if task not in known):
        hint = suggestion(task, known.values()) or f"; it has {', '.join(known.values())}"
        raise InputError(f"the benchmark {name} has no task {task!r}{hint}")
    return [known[task] for task in dict.fromkeys(spelt)]


def _sizes(
    name: str, data: BenchmarkData, arch: Architecture, mode: str | Mode, chosen: Any
) -> DecoderSettings:
    """A user's architecture keeps its own sizes, unless others are given."""
    is_attention = arch.own is None and arch.name in ("transformer", "looped")
    sizes = DecoderSettings(
        steps=chosen.steps,
        batch=chosen.batch,
        curriculum=[TRAIN_LENGTH],  # every length alike, from the first update
        smoothing=0,
        weight_decay=0,
        count=1,
        width=chosen.width,
        layers=chosen.layers,
    )
    if arch.own is not None:
        return sizes
    sizes = sizes.with_defaults({"layers": 5 if is_attention and mode != "cot" else 1})
    if is_attention:
        sizes = replace(sizes, heads=8, positions=None if mode == "cot" else "rope")
    if name == "chomsky":
        return sizes.with_defaults({"width": 64 if is_attention else 256})

    def gap(width: int) -> int:
        model = arch.build(Layout(data.task, mode, TRAIN_LENGTH), replace(sizes, width=width))
        shapes = jax.tree.leaves(parameter_shapes(model))
        return abs(sum(math.prod(leaf.shape) for leaf in shapes) - FLARE_PARAMETERS)

    return replace(sizes, width=sizes.width or min(range(16, 257, 16), key=gap))


@functools.cache  # equal optimizers share their compiled programs
def _adam(rate: float, clip: float) -> optax.GradientTransformation:
    return optax.chain(optax.clip_by_global_norm(clip), optax.adam(rate))


def _labelled(track: Track, task: str, items: Any, label: str) -> Any:
    return track(items, f"{task}, {label}")


def _row(
    data: BenchmarkData,
    arch: str,
    mode: str,
    rate: float,
    seeds: list[int],
    runs: list[TrainedModel],
) -> BenchmarkRow:
    totals, rows = np.zeros((len(runs), 3)), 0
    for batch in data.tests(runs[0].layout) if runs else ():
        rows += len(batch.tokens)
        totals += len(batch.tokens) * np.array(
            [evaluate(r.layout, r.model, r.params, batch) for r in runs]
        )
    accuracies, shares, _ = (totals / max(1, rows)).T.tolist()
    by_seed = dict(zip((run.seed for run in runs), shares, strict=True))
    return BenchmarkRow(
        data.task.name,
        arch,
        mode,
        score=fmean(shares) if runs else None,
        best=max(shares, default=None),
        published=PUBLISHED.get((data.task.name, arch)) if mode == PROTOCOL_MODE else None,
        accuracy=accuracies[np.argmax(shares)] if runs else None,
        by_seed=[by_seed.get(seed) for seed in seeds],
        learning_rate=rate,
        positions=runs[0].model.positions if runs else None,
    )
