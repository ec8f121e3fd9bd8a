"""Checkpoints of step models."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from cotjax.errors import InputError
from cotjax.io.archives import open_archive, restore, write_archive
from cotjax.step.mlp import step_mlp, step_mlp_width
from cotjax.step.model import Model, Params
from cotjax.tasks.automata.automaton import require_automaton
from cotjax.tasks.automata.symbols import with_symbols
from cotjax.tasks.sources import AnyTask
from cotjax.tasks.task import Task


class SavedStep(NamedTuple):
    """A step model with all that it needs to run.

    Attributes:
        task: with as many symbols as the model has.
        stops: for each symbol whether the model stops there, if it learned that.
    """

    task: Task
    model: Model
    params: Params
    stops: NDArray[np.bool_] | None = None


def save_checkpoint(path: str | os.PathLike[str], task: Task, model: Model, params: Params) -> None:
    """Write a step model's parameters to one .npz file, whole or not at all.

    Examples:
        >>> task = cotjax.load_task("S3")
        >>> model = cotjax.step_mlp(task)
        >>> params = cotjax.fit(jax.random.key(0), task, model)
        >>> cotjax.save_checkpoint("step.npz", task, model, params)
        >>> with np.load("step.npz") as archive:  # plain arrays, and no pickle
        ...     "header" in archive
        True
    """
    save_step(path, task, SavedStep(task, model, params))


def save_step(path: str | os.PathLike[str], task: Task, step: SavedStep) -> None:
    """`save_checkpoint`, for a model that may have another number of symbols, or stops."""
    width = step_mlp_width(step.model, step.params)
    header = {
        "task": task.name,
        "fingerprint": task.fingerprint,
        "model": {"kind": "custom"} if width is None else {"kind": "step_mlp", "width": width},
        "symbols": None if step.task is task else step.task.rule.symbols,
    }
    write_archive(Path(path), "step", header, {"params": step.params, "stops": step.stops})


def load_checkpoint(
    path: str | os.PathLike[str], task: Task, model: Model | None = None
) -> tuple[Model, Params]:
    """The model and parameters in a checkpoint that was saved for `task`.

    Args:
        model: needed only if the checkpoint is of a model other than `step_mlp`.

    Examples:
        >>> task = cotjax.load_task("S3")
        >>> model = cotjax.step_mlp(task)
        >>> params = cotjax.fit(jax.random.key(0), task, model)
        >>> cotjax.save_checkpoint("step.npz", task, model, params)
        >>> model, params = cotjax.load_checkpoint("step.npz", task)
        >>> bool(cotjax.certify(task, model, params).exact)
        True
    """
    step = load_step(path, task, model)
    return step.model, step.params


def load_step(path: str | os.PathLike[str], task: Task, model: Model | None = None) -> SavedStep:
    """All that `save_step` wrote."""
    with open_archive(Path(path), "step") as (header, stored):
        require_task(header, task)
        if (symbols := header.get("symbols")) is not None:
            task = with_symbols(
                require_automaton(task, "a model's own symbols"), symbols, as_moore=True
            )
        if model is None:
            if header["model"]["kind"] != "step_mlp":
                raise InputError("it holds a custom model; pass that model to load_checkpoint")
            model = step_mlp(task, width=header["model"]["width"])
        stops = jax.ShapeDtypeStruct((task.rule.symbols,), bool) if "stops" in stored else None
        template = {"params": jax.eval_shape(model.init, jax.random.key(0)), "stops": stops}
        found = restore(stored, template)
        return SavedStep(task, model, found["params"], jax.device_get(found["stops"]))


def require_task(header: dict[str, Any], task: AnyTask) -> None:
    """Refuse a checkpoint that was saved for another task."""
    if header["fingerprint"] != task.fingerprint:
        raise InputError(
            f"it was trained for another task, {header['task']}, whose rule differs from "
            f"that of {task.name} now; train a new one"
        )
