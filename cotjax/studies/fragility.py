"""What an error rate does to a chain, predicted and simulated, with or without a guard."""

import os
from dataclasses import dataclass, replace

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cotjax.choices import MAX_VOTES
from cotjax.confidence import wilson_interval
from cotjax.display import Displayed
from cotjax.errors import MAX_SEED, InputError, whole_number
from cotjax.faults.chains import StepLike, noisy_step
from cotjax.faults.prediction import Healing, predict
from cotjax.faults.verdict import faithful_table
from cotjax.io.results import claim_folder
from cotjax.progress import Track, silently
from cotjax.step.conformance import check_wiring
from cotjax.step.faults import Noise
from cotjax.step.guards import Guard, plurality
from cotjax.step.loop import decode
from cotjax.step.model import Model, Params
from cotjax.step.table import true_rule
from cotjax.step.wiring import Wiring, wiring_of
from cotjax.tasks.automata.minimal import number_rows
from cotjax.tasks.task import Task, budget_at, sample

# An instance is drawn whole, and copied for each chain.
MAX_LENGTH, MAX_COPIED = 1 << 26, 1 << 28
_BLOCK_STEPS, _DEFAULT_DRAWS, _MOST_DRAWS = 1 << 26, 100_000_000, 4_000_000_000


@dataclass(frozen=True)
class Fragility(Displayed):
    """What `fragility` found. A figure that cannot be known exactly is None.

    Attributes:
        chains: whole chains run for each instance, whose commonest answer stands.
        predicted: the exact accuracy.
        measured: the accuracy of `count` simulated instances, with its 95% `interval`.
        step_error_rate: the rate that the guard leaves; for a sampled step, its mean along a chain.
        no_error_bound: the probability that no step goes wrong, or a lower bound on it.
        passes: the expected passes through the model, in all chains. They are measured where they
            cannot be predicted, as with a verifier that is a function.
        rounds: the passes of one chain that wait for each other. Each is one round of `step_mlp`.
        healing: for one error alone at step `.after`, the probability that it `.heals`, and the
            `.accuracy`.
        wiring: what is known of the task's wiring, whose answers count as the right ones.
        every_draw: if false, the simulation drew each step once, from the distribution that the
            guard is predicted to leave. It then tests the chain's prediction, but not the guard's.

    Examples:
        >>> found = cotjax.fragility(cotjax.load_task("parity"), 2, 0.1, count=100)
        >>> found.passes, [(error.after, error.heals) for error in found.healing]
        (2.0, [(1, 0.0), (2, 0.0)])
    """

    task: str
    length: int
    error_rate: float
    temperature: float | None
    votes: int
    verifier: float | None
    retries: int
    chains: int
    count: int
    predicted: float | None
    measured: float
    interval: tuple[float, float]
    step_error_rate: float | None
    no_error_bound: float | None
    rounds: float
    passes: float
    verifier_calls: float | None
    healing: list[Healing]
    wiring: Wiring
    lead: int | None = None
    every_draw: bool = True
    seed: int = 0


def fragility(
    task: Task,
    length: int,
    error_rate: float,
    *,
    guard: Guard | None = None,
    chains: int = 1,
    step: StepLike | None = None,
    temperature: float | None = None,
    count: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    every_draw: bool | None = None,
    track: Track = silently,
) -> Fragility:
    """Predict and simulate chains in which each draw is uniformly wrong at `error_rate`.

    Args:
        step: a model and its parameters, or the name of a checkpoint. The default is the true
            rule, which is what any exact model writes.
        temperature: sample each draw from the step's softmax, before the error rate strikes it.
        count: instances to simulate; by default 100 to 10,000, fewer as each costs more.
        out: a folder in which to save the result, as results.json.
        every_draw: simulate each of the guard's draws; by default, unless that takes minutes.

    Examples:
        >>> found = cotjax.fragility(cotjax.load_task("parity"), 2, 0.1, count=100)
        >>> round(found.predicted, 2)  # no error, or two that cancel
        0.82
    """
    guard, noisy = guard or Guard(), noisy_step(task, step, error_rate, temperature)
    budget = budget_at(task, length)
    check_simulation(length, chains)
    if count is not None:
        whole_number("count", count, least=1)
    whole_number("the seed", seed, most=MAX_SEED)
    folder, wiring = None if out is None else claim_folder(out, "faults", task), wiring_of(task)
    check_wiring(task, [length])
    known = predict(task, noisy, guard, length, chains)
    if temperature is None:
        noisy = replace(noisy, step=faithful_table(task, *noisy.step) or noisy.step)

    draws = chains * max(1, budget) * guard.votes * (guard.retries + 1) * (guard.lead or 1)
    draws = max(draws, int(chains * (known.passes or 0)))
    count = int(np.clip(_DEFAULT_DRAWS // draws, 100, 10_000)) if count is None else count
    if every_draw is None:
        is_slow = temperature is not None or guard.lead is not None
        every_draw = draws * count <= _MOST_DRAWS // (10 if is_slow else 1) or guard == Guard()
    shortcut = None if every_draw else known.one_draw
    size = max(1, min(count, _BLOCK_STEPS // (max(1, budget, length) * chains)))
    size = -(-count // -(-count // size))  # even blocks, so that the last wastes little
    blocks = []
    for first in track(range(0, count, size), "simulating"):
        words_key, noise_key = jax.random.split(jax.random.fold_in(jax.random.key(seed), first))
        run, instances = shortcut or noisy, sample(words_key, task, size, length)
        noise = Noise(noise_key, run.rate, None, run.temperature)
        blocks.append(
            _simulate(task, run.step, instances, noise, Guard() if shortcut else guard, chains)
        )
    right, serial, passes = np.hstack(blocks)[:, :count]
    found = Fragility(
        task.name,
        length,
        noisy.rate,
        temperature,
        guard.votes,
        None if callable(guard.verifier) else guard.verifier,
        guard.retries,
        chains,
        count,
        known.accuracy,
        measured=float(right.mean()),
        interval=wilson_interval(float(right.sum()), count),
        step_error_rate=known.step_error_rate,
        no_error_bound=known.no_error_bound,
        rounds=float(serial.mean()) if known.serial_passes is None else known.serial_passes,
        passes=float(passes.mean()) if known.passes is None else chains * known.passes,
        verifier_calls=None if known.verifier_calls is None else chains * known.verifier_calls,
        healing=known.healing,
        wiring=wiring,
        lead=guard.lead,
        every_draw=shortcut is None,
        seed=seed,
    )
    if folder:
        folder.save(found)
    return found


def check_simulation(length: int, chains: int) -> None:
    """Refuse chains that would not fit in memory."""
    longest = min(MAX_LENGTH, MAX_COPIED // whole_number("chains", chains, least=1, most=MAX_VOTES))
    if length > longest:
        together = f" for {chains} chains" if longest < MAX_LENGTH else ""
        raise InputError(
            f"cannot simulate length {length:,}: the limit{together} is {longest:,}. "
            "For an automaton, cotjax.Forecast predicts any length"
        )


def _simulate(
    task: Task,
    step: tuple[Model, Params],
    instances: Array,
    noise: Noise,
    guard: Guard,
    chains: int,
) -> NDArray[np.float64]:
    """For each instance: whether the answer is right, a chain's serial passes, and all passes."""
    truth = np.asarray(decode(task, *true_rule(task), instances).answer)
    copies = jax.numpy.broadcast_to(instances, (chains, *instances.shape))
    run = decode(task, *step, copies, fault=noise, guard=guard)
    # An answer may be an array, so each different one gets a number to vote for.
    answers = np.concatenate([truth[None], run.answer]).reshape((1 + chains) * len(truth), -1)
    numbers = number_rows(list(answers.T)).reshape(1 + chains, len(truth)).astype(np.int32)
    winners = np.asarray(jax.jit(plurality)(numbers[1:]))
    serial, passes = np.asarray(run.rounds), np.asarray(run.passes)
    return np.stack([winners == numbers[0], serial.mean(axis=0), passes.sum(axis=0)])
