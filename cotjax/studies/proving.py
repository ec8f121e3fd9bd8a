"""From an architecture or its weights to a verdict, for one seed or several."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, overload

import jax

from cotjax.bounds.rounding import NoBoundError
from cotjax.choices import PROOF_TRAIN_LENGTH
from cotjax.errors import MAX_SEED, InputError, whole_number
from cotjax.faults.verdict import Verdict, judge
from cotjax.progress import Track, silently
from cotjax.proofs.chain_proof import by_cases, prove_chain
from cotjax.proofs.checker.network import Network, checked_params
from cotjax.proofs.checker.reach import SoundBounds
from cotjax.proofs.discretisation import discretise
from cotjax.proofs.files import proof_saver
from cotjax.proofs.network_proof import by_boxes, prove_network
from cotjax.proofs.proof import Proof, has_boxes, proof_layout
from cotjax.sequence.architectures.registry import (
    ArchitectureLike,
    find_architecture,
    require_takers,
)
from cotjax.sequence.architectures.transformer import Transformer
from cotjax.sequence.checkpoints import TrainedModel
from cotjax.sequence.conformance import parameter_shapes, require_shapes
from cotjax.sequence.derived import Recurrent
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.planning import plan_run, usual_mode
from cotjax.sequence.settings import DecoderSettings
from cotjax.sequence.trainer import train
from cotjax.sequence.training import RunConfig
from cotjax.step.model import Params
from cotjax.tasks.automata.automaton import Automaton, require_automaton
from cotjax.tasks.automata.walk import shortest_words
from cotjax.tasks.task import Task

_CHAIN_LENGTH, _MOST_DEPTH = 8, 64


@overload
def prove(
    task: Task,
    model: ArchitectureLike,
    params: Params = None,
    *,
    seeds: None = None,
    **options: Any,
) -> Proof: ...
@overload
def prove(
    task: Task, model: ArchitectureLike, params: Params = None, *, seeds: int, **options: Any
) -> list[Proof]: ...
def prove(  # type: ignore[misc]
    task: Task,
    model: ArchitectureLike,
    params: Params = None,
    *,
    layout: Layout | None = None,
    mode: str | None = None,
    settings: DecoderSettings | None = None,
    train_length: int | None = None,
    harden_updates: int = 0,
    hardened: bool | None = None,
    seed: int = 0,
    seeds: int | None = None,
    out: str | os.PathLike[str] | None = None,
    track: Track = silently,
) -> Proof | list[Proof]:
    """Prove a model right on every word that is not empty, or find a word that it misses.

    For a transformer with coupled positions, in the mode `cot`, `every:K`, `halt` or `tree`, a
    proof covers every token that `generate` writes. For a recurrent model in the mode `tag`, it
    covers `step` and `readout`; other code for whole sequences, such as its own `apply`, is
    searched for a wrong word and named in `uncovered`. Both are in float32, at the highest matrix
    precision. Any other model or mode is only searched.

    Args:
        model: a model, or anything else that `compare` takes as an architecture, such as "gru".
        params: the model's weights. Without them it is first trained in `mode` under `settings`,
            on words of up to `train_length` tokens.
        layout: with `params`, that of their run. A recurrent model in the mode `tag` needs none.
        mode: by default "tag" for a recurrent model, and "cot" for a transformer.
        train_length: by default 16. A chain needs only 8, or enough to reach every state.
        harden_updates: if there is no proof, `harden` for at most so many updates and try again.
        hardened: whether `params` came from `harden`, for the report and the file to say.
        seed: of training, hardening and the search for a wrong word.
        seeds: how many runs to make, from `seed` on. If it is given, a list is returned.
        out: a folder for results.json, `proof-seed0.npz` and so on; or for one run, a file
            whose name ends in `.npz`.

    Examples:
        >>> def signed(gain):  # it keeps parity as the sign of one unit
        ...     return cotjax.recurrent(
        ...         init=lambda key: (),
        ...         start=lambda _: 1.0,
        ...         step=lambda _, h, token: jnp.tanh(gain * h * (1 - 2 * token)),
        ...         readout=lambda _, h: jnp.stack([h, -h]),
        ...     )
        >>> cotjax.prove(cotjax.load_task("Z2"), signed(3.0), ()).status
        'proved'
    """
    whole_number("harden_updates", harden_updates)
    count = 1 if seeds is None else whole_number("seeds", seeds, least=1)
    first = whole_number("seed", seed, most=MAX_SEED - count + 1)
    # None is also the pytree of a model that has no weights.
    has_weights = not isinstance(model, SequenceModel) or jax.tree.leaves(parameter_shapes(model))
    trains = params is None and bool(has_weights)
    if not trains and (settings or train_length or mode or not isinstance(model, SequenceModel)):
        raise InputError(
            "with params, give the model that they are for, and nothing about training"
        )
    if trains and layout is not None:
        raise InputError("a layout goes with params; to choose what is trained, give mode=")
    config = _training(task, model, mode, settings, train_length) if trains else None
    subject: Any = config.model if config else model
    layout = config.layout if config else proof_layout(task, subject, layout)
    save = None if out is None else proof_saver(Path(out), task, count)

    proofs: list[Proof] = []
    try:
        for seed in track(range(first, first + count), "proving"):
            if config:
                params, hardened = train(config, seed, track=track).params, False
            unknown = replace(_unknown(layout, subject, params), seed=seed, hardened=hardened)
            method = prove_network if has_boxes(layout, subject) else prove_chain
            proofs.append(method(unknown, harden_updates, track))
    finally:  # a seed that diverges does not cost the earlier ones
        if save and proofs:
            save(proofs)
    return proofs[0] if seeds is None else proofs


def is_proved(run: TrainedModel) -> bool:
    """Whether `prove` would prove all the code that `compare` scores."""
    try:
        unknown = _unknown(run.layout, run.model, run.params)
        if not has_boxes(run.layout, run.model):
            return by_cases(unknown)[0].status == "proved"
        network = Network(unknown.layout.task, run.model, unknown.params)
        network.require_provable_size()
        if network.uncovered:
            return False
        return by_boxes(SoundBounds(network, unknown.params), unknown).status == "proved"
    except (InputError, NoBoundError):  # `prove` refuses it, or has no bounds
        return False


def _unknown(layout: Layout, model: SequenceModel, params: Params) -> Proof:
    params = checked_params(params)
    if isinstance(model, Transformer):
        require_shapes(model, params)
    if not has_boxes(layout, model) and model.vocabulary_size(params) < layout.vocabulary:
        raise InputError(
            f"the model has {model.vocabulary_size(params)} tokens, and {layout.task.name} in the "
            f"mode {layout.mode} needs {layout.vocabulary}; was it made for another task or mode?"
        )
    return Proof(
        layout.task.name,
        "unknown",
        covers="step" if has_boxes(layout, model) else "generate",
        mode=str(layout.mode),
        layout=layout,
        model=model,
        params=params,
    )


def _training(
    task: Task,
    model: ArchitectureLike,
    mode: str | None,
    settings: DecoderSettings | None,
    length: int | None,
) -> RunConfig:
    """What to train. A network that `prove` would refuse is refused first."""
    architecture, settings = find_architecture(model), settings or DecoderSettings()
    require_takers([architecture], settings)
    if mode is None:
        mode = usual_mode(task, architecture, settings)
        if isinstance(architecture.build(Layout(task, mode, 1), settings), Recurrent):
            require_automaton(task, "a proof of a recurrent network")
            mode = "tag"
    length = _usual_length(Layout(task, mode, 1)) if length is None else length
    config = plan_run(task, mode, length, length, settings, architecture)
    if has_boxes(config.layout, config.model):
        Network(task, config.model, parameter_shapes(config.model)).require_provable_size()
    return config


def _usual_length(layout: Layout) -> int:
    """A chain must meet every transition, with tokens on both sides of it."""
    if not layout.stride:
        return PROOF_TRAIN_LENGTH
    task = layout.task
    depth = max(map(len, shortest_words(task))) if isinstance(task, Automaton) else 0
    return max(_CHAIN_LENGTH, min(depth, _MOST_DEPTH) + 3 * layout.stride)


def discretised_verdict(task: Task, proof: Proof) -> Verdict | str:
    """The certificate of the weights before hardening, once discretised; or why there is none."""
    if not has_boxes(proof.layout, proof.model):
        return "only a recurrent network in the mode tag has a state to round"
    try:
        return judge(task, *discretise(task, proof.model, (proof.given or proof).params))
    except InputError as error:
        return str(error)
