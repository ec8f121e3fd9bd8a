"""Open the checkpoint of a sequence model, to use it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cotjax.errors import InputError
from cotjax.io.archives import open_archive, require_same, restore
from cotjax.io.user_code import is_user_code
from cotjax.sequence.architectures.registry import ArchitectureLike, find_architecture
from cotjax.sequence.conformance import parameter_shapes
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.modes import Mode, find_mode
from cotjax.step import checkpoints as step_checkpoints
from cotjax.step.model import Model, Params
from cotjax.tasks.sources import AnyTask

_SIZES_TRIED = 1 << 16


@dataclass(frozen=True)
class TrainedModel:
    """One run of a comparison, ready for `generate`.

    Attributes:
        seed: None for the network in a saved proof.
        layout: how its mode spells the task. `layout.request(instances)` gives the arguments for
            `generate`, and `layout.answers(instances, written)` reads the answers.
    """

    arch: str
    mode: str
    seed: int | None
    model: SequenceModel
    params: Params = field(repr=False)
    layout: Layout
    supervision: str = "trace"


def load_run(
    path: str | os.PathLike[str],
    task: AnyTask,
    architecture: ArchitectureLike | None = None,
    *,
    mode: Mode | str | None = None,
) -> TrainedModel:
    """The model, parameters and layout in a checkpoint that `compare` saved for `task`.

    Args:
        architecture: needed for a model of your own, since a checkpoint holds no code.
        mode: needed for a `Mode` of your own, likewise.

    Examples:
        >>> task, tiny = cotjax.load_task("Z2"), cotjax.DecoderSettings(width=8, steps=50, batch=4)
        >>> _ = cotjax.compare(
        ...     task, ["cot"], train_length=1, test_lengths=[1], settings=tiny, out="runs"
        ... )
        >>> run = cotjax.load_run("runs/cot-seed0.npz", task)
        >>> cotjax.generate(run.model, run.params, **run.layout.request([[1, 0, 1]])).shape
        (1, 4)
    """
    own_mode = None if mode is None else find_mode(mode)
    with open_archive(Path(path), "sequence", "proof") as (header, _):
        step_checkpoints.require_task(header, task)
        require_same(header, task.setup(), "open it with the same task")
        arch, name = header["arch"], header["mode"]
        if architecture is None and not header["built_in"]:
            raise InputError(f"it holds a model of your own, {arch}; pass that architecture too")
        # Such a name would run a Python file, and only the user may choose one.
        if is_user_code(name) or (architecture is None and is_user_code(arch)):
            raise InputError("it names a Python file as built in, and cotjax runs no such file")
        if (own_mode or header.get("own_mode")) and str(own_mode) != name:
            raise InputError(f"it was trained in the mode {name}; pass that as mode=")
        layout = _layout(task, own_mode or name, header)
    # Outside the archive, so that a fault in the user's code is not taken for damage to the file.
    own = None if architecture is None else find_architecture(architecture).restore(header, layout)
    with open_archive(Path(path)) as (header, stored):
        model = own or find_architecture(arch).restore(header, layout)
        params = restore(stored, {"params": parameter_shapes(model)})["params"]
        return TrainedModel(
            arch,
            name,
            header.get("seed"),
            model,
            params,
            layout,
            header.get("supervision", "trace"),
        )


def _layout(task: AnyTask, mode: Mode | str, header: Mapping[str, Any]) -> Layout:
    """The first, from the stored size on, whose vocabulary fits; on paper that grows."""
    least, spelling = header.get("longest", 1), header.get("spelling", {})
    for longest in range(least, least + _SIZES_TRIED):
        if (layout := Layout(task, mode, longest, **spelling)).vocabulary == header["vocabulary"]:
            return layout
    raise InputError(f"its vocabulary does not fit {task.name} at any size")


def load_checkpoint(
    path: str | os.PathLike[str], task: Any, model: Model | ArchitectureLike | None = None
) -> tuple[Any, Params]:
    """The model and parameters in a checkpoint that was saved for `task`.

    It opens what `save_checkpoint` and `compare` write. `load_run` also gives the latter's layout.

    Args:
        model: needed for a model of your own: the step model, or the architecture.

    Examples:
        >>> task = cotjax.load_task("Z2")
        >>> model = cotjax.step_mlp(task)
        >>> params = cotjax.fit(jax.random.key(0), task, model)
        >>> cotjax.save_checkpoint("step.npz", task, model, params)
        >>> bool(cotjax.certify(task, *cotjax.load_checkpoint("step.npz", task)).exact)
        True
    """
    given: Any = model
    with open_archive(Path(path)) as (header, _):
        is_a_step = header["kind"] == "step"
    if is_a_step:
        return step_checkpoints.load_checkpoint(path, task, given)
    run = load_run(path, task, given)
    return run.model, run.params
