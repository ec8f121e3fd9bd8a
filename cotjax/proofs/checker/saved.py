"""Check a proof in a file, from its weights and its boxes or splits alone."""

import os
from pathlib import Path

from cotjax.bounds.rounding import Interval, NoBoundError
from cotjax.errors import InputError
from cotjax.io.archives import open_archive
from cotjax.proofs.checker.invariant import ProofCheck, check_boxes
from cotjax.proofs.checker.network import Network, checked_params
from cotjax.proofs.checker.reach import SoundBounds
from cotjax.proofs.checker.transformer.check import Splits, check_splits
from cotjax.sequence.architectures.registry import ArchitectureLike
from cotjax.sequence.checkpoints import load_run
from cotjax.tasks.task import Task


def check_proof(
    path: str | os.PathLike[str], task: Task, architecture: ArchitectureLike | None = None
) -> ProofCheck:
    """Check the proof in a file against its weights and `task`. Nothing that it claims is trusted.

    Args:
        architecture: needed for a model of your own, since a file holds no code.

    Examples:
        >>> latch = cotjax.recurrent(
        ...     lambda key: (), lambda _: 0, lambda _, h, x: h ^ x, lambda _, h: jnp.eye(2)[h]
        ... )
        >>> task = cotjax.load_task("Z2")
        >>> cotjax.save_proof("proof.npz", task, latch, (), cotjax.prove(task, latch, ()))
        >>> cotjax.check_proof("proof.npz", task, latch).valid
        True
    """
    evidence: Splits | Interval
    with open_archive(Path(path), "proof", "sequence") as (header, stored):
        if header["kind"] != "proof":
            raise InputError("it is a checkpoint with no proof; `cotjax prove --out` saves one")
        if "splits/radius" in stored:
            evidence = Splits(*(stored[f"splits/{part}"] for part in Splits._fields))
        elif "regions/lower" not in stored:
            return ProofCheck(False, reason="it holds no boxes or cases: its model was not proved")
        elif header["mode"] != "tag":
            raise InputError(f"it names the mode {header['mode']}; boxes are about the mode tag")
        else:
            evidence = Interval(
                *(stored[f"regions/{end}"].astype(float) for end in Interval._fields)
            )
    run = load_run(path, task, architecture)
    params = checked_params(run.params)
    if isinstance(evidence, Splits):
        return check_splits(run.layout, run.model, params, evidence)
    network = Network(task, run.model, params)
    network.require_provable_size()
    try:
        return check_boxes(SoundBounds(network, params), params, evidence)
    except NoBoundError as error:
        return ProofCheck(False, reason=str(error))
