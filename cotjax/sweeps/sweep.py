"""Train, certify and evaluate a model for each of many seeds and each point of a grid."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from cotjax.errors import InputError
from cotjax.progress import Track, silently
from cotjax.sequence.architectures.registry import (
    Architecture,
    ArchitectureLike,
    find_architecture,
    require_takers,
)
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.modes import Mode, find_mode
from cotjax.sequence.optimizers import Optimizer, find_optimizer
from cotjax.sequence.planning import plan_run, usual_mode
from cotjax.sequence.settings import DecoderSettings
from cotjax.step.conformance import check_wiring
from cotjax.step.digests import code_digests, require_same_code
from cotjax.step.model import Model
from cotjax.step.supervised import plan_learning
from cotjax.step.wiring import wiring_of
from cotjax.sweeps.devices import from_first_process
from cotjax.sweeps.folder import SweepFolder
from cotjax.sweeps.grid import LEARNING, Point, checked_grid, points_of, shape_of
from cotjax.sweeps.outcomes import TEST_INSTANCES, are_alike, as_run, is_possible, summary
from cotjax.sweeps.records import Cell, Sweep
from cotjax.sweeps.schedule import Rows, Schedule, chunk_size
from cotjax.sweeps.trials import SequenceTrial, StepTrial
from cotjax.tasks.sources import source_of
from cotjax.tasks.task import Ints, Task, budget_at, sample
from cotjax.training.seeds import seed_list

_MOST_TEST_STEPS = 512
_IMPERFECTIONS = {"coverage", "noise"}


def sweep(
    task: Task,
    seeds: int | Sequence[int],
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    model: Model | DecoderSettings | ArchitectureLike | None = None,
    architecture: ArchitectureLike | None = None,
    settings: DecoderSettings | None = None,
    mode: str | None = None,
    optimizer: Optimizer | str | None = None,
    seed: int = 0,
    first_seed: int = 0,
    length: int | None = None,
    train_length: int = 8,
    out: str | os.PathLike[str] | None = None,
    track: Track = silently,
) -> Sweep:
    """Run consecutive seeds at every point of a grid, on all devices of all processes.

    Args:
        seeds: how many, counted from `seed`; or a range of them.
        grid: values for any of width, steps, learning_rate, coverage and noise; and for an
            automaton's step, of `learn`'s supervision, symbols, lengths and curriculum.
        model: a step model, by default `step_mlp`. It may also stand for the next two.
        architecture: a sequence model, as `compare` takes one. It learns on sizes up to
            `train_length`.
        settings: that model's, which is the transformer unless another is named.
        mode: what it learns; by default "tag" for a recurrent model on an automaton, else "cot".
        optimizer: for a sequence model, as `compare` takes one.
        first_seed: another name for `seed`.
        length: of the test instances, which all runs share; by default 32, or less on paper.
        out: a folder that keeps each finished chunk. The same call resumes from it.

    Examples:
        >>> found = cotjax.sweep(cotjax.load_task("Z2"), 3, length=4)
        >>> [run.exact for run in found.runs]
        [True, True, True]
    """
    chosen = seed_list(seeds, seed or first_seed)
    everyone = range(chosen[0], chosen[0] + len(chosen))
    if chosen != everyone and chosen != list(everyone):
        raise InputError("a sweep's seeds must be consecutive")
    values, wiring, pairs = checked_grid(grid or {}), wiring_of(task), len(task.rule.targets)
    if length is None:
        length = next((n for n in (32, 16, 8) if budget_at(task, n) <= _MOST_TEST_STEPS), 4)
    points = points_of(values, len(everyone))
    header = {"fingerprint": task.fingerprint, "seeds": len(everyone), "first_seed": everyone[0]}
    header |= {"grid": values, "length": length, "budget": budget_at(task, length), **task.setup()}
    folder = None if out is None else SweepFolder(Path(out))
    instances = np.asarray(sample(jax.random.key(0), task, TEST_INSTANCES, length))

    if isinstance(model, DecoderSettings) and settings is None:
        model, settings = None, model
    is_a_step = hasattr(model, "apply") and not isinstance(model, SequenceModel | type)
    learns = [name for name in values if name in LEARNING]
    trial_at: Callable[[Point], StepTrial | SequenceTrial]
    if is_a_step or (model is None and architecture is None and settings is None):
        if any(each is not None for each in (architecture, settings, mode, optimizer)):
            raise InputError("an architecture, a mode and an optimizer go with a sequence model")
        step: Any = model
        name, imperfect = "step" if step is None else "custom", _is_imperfect(values)
        trial_at = functools.partial(StepTrial, task, step, imperfect=imperfect)
        if learns:
            if step is not None or imperfect:
                raise InputError(
                    f"{learns[0]} goes with the built-in step, and without coverage or noise"
                )
            trial_at = functools.partial(_learning_trial, task)
        header["model"] = name
        if step is not None:
            leaves = jax.tree.leaves(jax.eval_shape(step.init, jax.random.key(0)))
            header["shapes"] = [leaf.shape for leaf in leaves]
        check_wiring(task, [length])
    else:
        if learns:
            raise InputError(
                f"a sweep varies {learns[0]} for a step model; for a sequence model, see compare"
            )
        if model is not None and architecture is not None:
            raise InputError("give the architecture once; beside it, model= takes DecoderSettings")
        given: Any = architecture if model is None else model
        found, sizes = find_architecture(given), settings or DecoderSettings()
        require_takers([found], sizes)
        facts = {
            "prefix_answers": source_of(task).has("prefix_answers"),
            "tokens": instances[0].size,
        }
        defaults = from_first_process(functools.partial(folder.defaults, facts)) if folder else {}
        name, sizes = found.name, sizes.with_defaults(defaults)
        mode, learner = mode or usual_mode(task, found, sizes), find_optimizer(optimizer)
        plan = task, found, mode, sizes, learner, (train_length, length), defaults.get("ends", True)
        trial_at = functools.partial(_sequence_trial, *plan, values)
        # A model of the user's own is known by its code, under any name.
        header |= {"model": name if found.own is None else "sequence", "settings": asdict(sizes)}
        header |= {"train_length": train_length, "mode": mode, "own_optimizer": bool(learner)}
        header |= facts
        check_wiring(task, [*range(sizes.shortest, train_length + 1), length])

    trials = {shape: trial_at(shape) for shape in dict.fromkeys(map(shape_of, points))}
    schedule = Schedule(trials, points, everyone, chunk_size(trials, len(everyone) * len(points)))
    with contextlib.closing(folder) if folder else contextlib.nullcontext():
        done: dict[int, Rows] = {}
        if folder:
            code = code_digests(task, [length], **trials[shape_of(points[0])].own_programs())
            schedule, done = _resumed(folder, header, code, schedule, instances)
        for turn in track(schedule.turns(done), "runs"):
            done |= (fresh := schedule.run(turn, instances))
            if folder:
                from_first_process(functools.partial(folder.save, fresh))

    rows = (row for first in sorted(done) for row in done[first])
    runs = [
        as_run(trials[shape_of(point)], point, number, *row)
        for (point, number), row in zip(itertools.product(points, everyone), rows, strict=True)
    ]
    cells = [
        Cell(**vars(point), **summary(runs[at * len(everyone) : (at + 1) * len(everyone)]))
        for at, point in enumerate(points)
    ]
    return Sweep(task.name, name, pairs, length, values, runs, cells, mode, wiring, **summary(runs))


def _is_imperfect(varied: Collection[str]) -> bool:
    return not _IMPERFECTIONS.isdisjoint(varied)


def _learning_trial(task: Task, shape: Point) -> StepTrial:
    given = {"symbols": shape.symbols, "lengths": shape.lengths, "curriculum": shape.curriculum}
    options: dict[str, Any] = given | {"width": shape.width, "steps": shape.steps}
    plan = plan_learning(task, shape.supervision or "trace", **options)
    return StepTrial(plan.task, None, shape, imperfect=False, learning=plan)


def _sequence_trial(
    task: Task,
    architecture: Architecture,
    mode: str,
    sizes: DecoderSettings,
    optimizer: Optimizer | None,
    lengths: tuple[int, int],
    ends: bool,
    varied: Collection[str],
    shape: Point,
) -> SequenceTrial:
    if isinstance(find_mode(mode), Mode):
        raise InputError("a sweep compiles each run whole, so a mode of your own needs compare")
    if mode != "cot" and _is_imperfect(varied):
        raise InputError(
            "coverage and noise spoil the labels of a chain, so they need the mode cot"
        )
    if "learning_rate" in varied and not (optimizer is None or callable(optimizer)):
        raise InputError("to vary the learning rate, give a function such as optax.adam")
    if sizes.primer:
        raise InputError("a sweep gives every run the same updates, so it takes no primer")
    if shape.width is not None:
        architecture.require_size("width")
        sizes = replace(sizes, width=shape.width)
    sizes = sizes if shape.steps is None else replace(sizes, steps=shape.steps)
    config = plan_run(task, mode, *lengths, sizes, architecture, optimizer, ends=ends)
    config.layout.shapes(lengths[1])  # which refuses a length that the mode cannot spell
    return SequenceTrial(task, config, architecture.own is not None, _is_imperfect(varied))


def _resumed(
    folder: SweepFolder,
    header: dict[str, Any],
    code: dict[str, Any],
    schedule: Schedule,
    instances: Ints,
) -> tuple[Schedule, dict[int, Rows]]:
    """The schedule with which the folder was begun, and the chunks that it holds."""
    size, begun = from_first_process(functools.partial(folder.begin, header, schedule.size, code))
    schedule = replace(schedule, size=size)

    def load() -> list[tuple[int, Rows]]:
        files, trials = folder.finished(), schedule.trials
        return [
            (first, folder.load(files[first], runs, functools.partial(is_possible, trials[shape])))
            for first, runs, shape in schedule.chunks()
            if first in files
        ]

    def repeats() -> bool:
        first = [chunk for chunk in schedule.chunks() if chunk.first in done][:1]
        again = schedule.run(first, instances) if first else {}
        return all(are_alike(rows, done[at]) for at, rows in again.items())

    done = dict(from_first_process(load))
    require_same_code(begun, code, f"use another folder than {folder.path}", repeats)
    return schedule, done
