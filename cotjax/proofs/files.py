"""Save a proof: the weights and the boxes or splits, for `checker/saved.py` to check again."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from cotjax.choices import ARCHITECTURE
from cotjax.errors import InputError
from cotjax.io.archives import open_archive, write_archive
from cotjax.io.results import claim_folder
from cotjax.io.writing import prepare_file
from cotjax.proofs.checker.network import checked_params
from cotjax.proofs.proof import Proof
from cotjax.sequence.architectures.following import HeadFollower
from cotjax.sequence.architectures.paired import PairedTransformer
from cotjax.sequence.architectures.registry import FAMILIES
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.modes import Mode
from cotjax.step.model import Params
from cotjax.tasks.task import Task


def save_proof(
    path: str | os.PathLike[str],
    task: Task,
    model: SequenceModel,
    params: Params,
    proof: Proof,
    *,
    hardened: bool | None = None,
) -> None:
    """Write a network and what `prove` found of it to one .npz file, whole or not at all.

    The file is a checkpoint too, which `load_checkpoint` opens.

    Args:
        hardened: whether the weights came from `harden`, for reports to say; by default, what
            `proof` says.

    Examples:
        >>> task, rnn = cotjax.load_task("Z2"), cotjax.architecture("rnn", 2, width=2)
        >>> params = rnn.init(jax.random.key(0))
        >>> refuted = cotjax.prove(task, rnn, params)
        >>> cotjax.save_proof("proof.npz", task, rnn, params, refuted)
        >>> cotjax.load_checkpoint("proof.npz", task)[0] == rnn
        True
    """
    params = checked_params(params)
    hardened = proof.hardened if hardened is None else hardened
    built_in = {family.model: name for name, family in FAMILIES.items()}
    name = (built_in | dict.fromkeys([HeadFollower, PairedTransformer], ARCHITECTURE)).get(
        type(model)
    )
    header = {"task": task.name, "fingerprint": task.fingerprint, **task.setup()}
    header |= {"mode": proof.mode, "arch": name or "own", "built_in": name is not None}
    header |= {"vocabulary": model.vocabulary_size(params), **model.settings()}
    if layout := proof.layout:
        header |= {"longest": layout.longest, "own_mode": isinstance(layout.mode, Mode)}
        header["spelling"] = {"coupled": layout.coupled, "ends": layout.ends}
    header["proof"] = {"status": proof.status, "hardened": hardened}
    arrays = {
        "params": params,
        "regions": proof.regions,
        "splits": proof.splits,
        "word": proof.word and np.array(proof.word),
    }
    write_archive(Path(path), "proof", header, arrays)


def proof_saver(out: Path, task: Task, count: int) -> Callable[[list[Proof]], object]:
    """Check a folder or a .npz file now. Returns the function that saves `count` runs there."""

    def save_one(path: Path, proof: Proof) -> None:
        save_proof(path, task, proof.model, proof.params, proof)

    def save_each(proofs: list[Proof], folder: Path) -> None:
        for proof in proofs:
            save_one(folder / f"proof-seed{proof.seed}.npz", proof)

    if out.suffix.lower() != ".npz":
        folder = claim_folder(out, "prove", task)
        return lambda runs: folder.save({"task": task.name, "runs": runs}, partial(save_each, runs))
    if count > 1:
        raise InputError(f"{out} holds one proof; for {count} seeds, give a folder")
    prepare_file(out)
    return lambda runs: save_one(out, *runs)


def was_hardened(path: Path) -> bool:
    """Whether a checkpoint says that its weights came from `harden`."""
    with open_archive(path) as (header, _):
        return bool(dict(header.get("proof") or {}).get("hardened"))
