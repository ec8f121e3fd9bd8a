"""Sequence models, trained with and without a chain of thought, and scored by length."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax

from cotjax.errors import DivergedError, InputError, whole_number
from cotjax.io.writing import prepare_folder
from cotjax.progress import Track, silently
from cotjax.sequence.architectures.registry import (
    ArchitectureLike,
    find_architectures,
    require_takers,
)
from cotjax.sequence.conformance import parameter_shapes
from cotjax.sequence.modes import Mode, find_mode
from cotjax.sequence.optimizers import Optimizer, find_optimizer
from cotjax.sequence.planning import MAX_NUMBERS, plan_run
from cotjax.sequence.rollouts import plan_feedback
from cotjax.sequence.settings import DecoderSettings
from cotjax.sequence.streaming import MAX_LENGTH, can_stream
from cotjax.sequence.trainer import train_seeds
from cotjax.sequence.training import RunConfig, RunState
from cotjax.step.conformance import check_wiring
from cotjax.step.model import Params
from cotjax.studies.comparison_folder import RunFiles, checkpoint_paths, stored_defaults
from cotjax.studies.comparison_records import Comparison, Divergence, TrainingEvent, run_name
from cotjax.studies.comparison_scores import TestSet, TrainedSeeds, has_converged
from cotjax.tasks.sources import AnyTask, source_of
from cotjax.tasks.task import Task
from cotjax.training.rewards import Reward, Verifier, checked_supervision
from cotjax.training.seeds import seed_list

# A test instance is held as its tokens, ids and labels, beside what each of its steps reads.
_NUMBERS_A_TOKEN = 8


def compare(
    task: AnyTask,
    modes: Sequence[str | Mode],
    *,
    train_length: int,
    test_lengths: Sequence[int],
    architectures: Mapping[str, ArchitectureLike] | Sequence[ArchitectureLike] | None = None,
    supervision: str | Sequence[str] = "trace",
    traces: int = 0,
    reward: Reward | str | None = None,
    verifier: Verifier | None = None,
    settings: DecoderSettings | None = None,
    optimizer: Optimizer | str | None = None,
    initial: Params | None = None,
    callback: Callable[[TrainingEvent], object] | None = None,
    horizon_limit: int | None = None,
    seeds: int | Sequence[int] = 1,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    checkpoints: str | os.PathLike[str] | None = None,
    track: Track = silently,
) -> Comparison:
    """Train each architecture in each mode, from each seed, and score all on the same instances.

    Args:
        modes: built-in names such as "cot", or a `Mode` of your own.
        architectures: a list, or a dict by name. Each is a built-in name such as "lstm", by
            default "transformer"; "FILE.py:NAME"; or a function from a vocabulary's size to a
            sequence model.
        supervision: what the mode `cot` learns from, as in `learn`; or several, with a run for
            each. Under "answer", a group of sampled chains stands for all.
        traces: before it learns from answers or rewards, it learns this many whole traces.
        reward: your own, as `learn` takes one; `verifier` likewise.
        optimizer: an optax optimizer, or a function such as `optax.adamw`, which is given the
            learning rate's schedule. The default is Muon for transformers, and else Adam.
        initial: parameters that every run starts from, in place of random ones.
        callback: gets a `TrainingEvent` after every 50 updates of each run, and after its last.
        horizon_limit: the longest length to try for each horizon, or 0 to find none. By default it
            is the longest test length, and at least 4,096 for a recurrent model on an automaton.
        seeds: how many, counted from `seed`; or a list of them.
        out: a folder that keeps each run as it goes. The same call resumes from it.
        checkpoints: another name for `out`.

    Raises:
        DivergedError: if every run diverged. Otherwise the result lists those that did.

    Examples:
        >>> tiny = cotjax.DecoderSettings(width=8, steps=50, batch=4)
        >>> task = cotjax.load_task("Z2")
        >>> found = cotjax.compare(task, ["cot"], train_length=1, test_lengths=[1], settings=tiny)
        >>> [(row.arch, row.n, row.rounds) for row in found.rows]
        [('transformer', 1, 2)]
    """
    settings, named = settings or DecoderSettings(), find_architectures(architectures)
    if not (len(modes) and len(test_lengths) and named):
        raise InputError("a comparison needs a mode, a test length and an architecture")
    seeds, tests = list(seed_list(seeds, seed)), TestSet(source_of(task), settings.count)
    lengths = sorted({whole_number("a test length", n) for n in test_lengths})
    if horizon_limit is not None:
        whole_number("the horizon's limit", horizon_limit, most=MAX_LENGTH)
    require_takers(named.values(), settings)
    folder, chosen = checkpoints if out is None else out, find_optimizer(optimizer)

    kinds = _checked_kinds(supervision, modes, traces, reward, verifier)

    def plan(arch: str, mode: str | Mode, kind: str) -> RunFiles:
        paths = (
            {} if folder is None else checkpoint_paths(Path(folder), named[arch], mode, seeds, kind)
        )
        defaults = stored_defaults(paths)
        sizes, ends = settings.with_defaults(defaults), defaults.get("ends", True)
        up_to = functools.partial(plan_run, task, mode, train_length, ends=ends)
        config = up_to(lengths[-1], sizes, named[arch], chosen)
        if (horizon_limit or 0) > lengths[-1] and not can_stream(config.layout, config.model):
            config = up_to(horizon_limit or 0, sizes, named[arch], chosen)
        if kind != "trace":
            own = reward if kind != "answer" else None, verifier if kind == "process" else None
            feedback = plan_feedback(config.layout, train_length, sizes.batch, kind, traces, *own)
            config = replace(config, feedback=feedback)
        _require_usable(arch, config, lengths, settings.count, initial)
        own_sizes = named[arch].own_sizes(sizes.model_sizes(mode))
        return RunFiles(paths, config, named[arch], own_sizes, defaults, initial)

    plans = {
        (arch, mode, kind): plan(arch, mode, kind)
        for arch in named
        for mode in map(find_mode, modes)
        for kind in (kinds if mode == "cot" else ["trace"])
    }
    names = [path.name.lower() for files in plans.values() for path in files.paths.values()]
    if len({tuple(map(str, run)) for run in plans}) < len(plans) or len({*names}) < len(names):
        raise InputError(
            "two runs would share a name; give your models and modes more different ones"
        )
    if isinstance(task, Task):
        check_wiring(task, [*range(settings.shortest, train_length + 1), *lengths])
    if folder is not None:
        prepare_folder(Path(folder))
    begun = {
        run: {seed: files.load(seed) if files.paths else None for seed in seeds}
        for run, files in plans.items()
    }

    def after_block(
        arch: str, kind: str, files: RunFiles, seed: int, state: RunState, loss: float
    ) -> None:
        if files.paths:
            files.save(seed, state)
        if callback:
            mode, update = str(files.config.layout.mode), state.updates(files.config)
            callback(TrainingEvent(arch, mode, seed, update, loss, state.params, kind))

    found = Comparison(task.name, train_length, seeds, settings, [], [])
    for (arch, mode, kind), files in plans.items():
        label, config = f"{arch}, {run_name(str(mode), kind)}", files.config
        after = functools.partial(after_block, arch, kind, files)
        ended = train_seeds(
            config,
            begun[arch, mode, kind],
            initial=initial,
            after_block=after,
            has_converged=functools.partial(has_converged, files, settings),
            track=track,
            label=label,
        )
        for number, end in ended.items():
            if isinstance(end, DivergedError):
                found.diverged.append(Divergence(arch, str(mode), number, str(end), kind))
        if finished := {number: end for number, end in ended.items() if isinstance(end, RunState)}:
            trained = TrainedSeeds(arch, files, seeds, finished, tests)
            found.runs.extend(trained.runs)
            found.curves.extend(trained.curves)
            rows = [trained.row(n) for n in track(lengths, f"{label}, scoring")]
            if kinds != ["trace"]:
                rows = [replace(row, planted=trained.planted(row.n)) for row in rows]
            proved = trained.proved(lengths)
            found.rows.extend(replace(row, proved=proved) for row in rows)
            limit = trained.usual_limit(lengths[-1]) if horizon_limit is None else horizon_limit
            if limit:
                found.horizons.append(trained.horizon(limit))
    if not found.runs:
        raise DivergedError(found.diverged[0].reason)
    return found


def _checked_kinds(
    supervision: str | Sequence[str], modes: Sequence[Any], traces: int, reward: Any, verifier: Any
) -> list[str]:
    listed = [supervision] if isinstance(supervision, str) else supervision
    kinds = [checked_supervision("supervision", kind) for kind in dict.fromkeys(listed)]
    if not kinds or (kinds != ["trace"] and "cot" not in modes):
        raise InputError("a supervision other than trace is for the mode cot, so list both")
    for name, given, takers in (
        ("traces", traces, ["answer", "outcome", "process"]),
        ("a reward", reward, ["outcome", "process"]),
        ("a verifier", verifier, ["process"]),
    ):
        if given and not set(takers) & set(kinds):
            raise InputError(f"only the supervision {' or '.join(takers)} takes {name}")
    return kinds


def _require_usable(
    arch: str, config: RunConfig, lengths: list[int], count: int, initial: Params | None
) -> None:
    """Refuse before any training what would fail after it."""
    _, longest = (config.layout.shapes(n).read for n in (lengths[0], config.layout.longest))
    whole_number("count", count, least=1, most=MAX_NUMBERS // (_NUMBERS_A_TOKEN * longest))
    if initial is None:
        return
    given, needed = (
        {
            jax.tree_util.keystr(path): (x.shape, x.dtype)
            for path, x in jax.tree.leaves_with_path(tree)
        }
        for tree in (jax.eval_shape(lambda: initial), parameter_shapes(config.model))
    )
    for name in (name for name in needed | given if given.get(name) != needed.get(name)):
        raise InputError(
            f"the initial parameters do not fit {arch} in the mode {config.layout.mode}: "
            f"{name} is {given.get(name, 'missing')}, and it needs {needed.get(name, 'none')}"
        )
