"""A chain of steps whose draws are random: its accuracy and its cost under a guard."""

import contextlib
import os
from dataclasses import dataclass
from typing import TypeAlias

import jax.numpy as jnp
import numpy as np

from cotjax.errors import InputError, positive, probability
from cotjax.faults.forecast import Forecast
from cotjax.faults.guard_cost import (
    GuardCost,
    GuardedStep,
    plurality_error,
    uniform_draws,
    with_errors,
)
from cotjax.faults.pairs import (
    Probabilities,
    TooManyPairsError,
    UnpredictableError,
    check_pairs,
    token_chances,
)
from cotjax.faults.verdict import faithful_table
from cotjax.step.certificate import certify_entries
from cotjax.step.checkpoints import load_checkpoint
from cotjax.step.model import Model, Params, evaluate, names_symbols, one_row
from cotjax.step.recorded import drawn_from
from cotjax.step.snapshot import snapshot
from cotjax.step.table import true_rule
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.task import Task, budget_at

# A step model with its parameters, or the name of its checkpoint.
StepLike: TypeAlias = tuple[Model, Params] | str | os.PathLike[str]


@dataclass(frozen=True)
class NoisyStep:
    """A step model, and the `Noise` on its draws."""

    step: tuple[Model, Params]
    rate: float
    temperature: float | None


def noisy_step(
    task: Task, step: StepLike | None, rate: float, temperature: float | None
) -> NoisyStep:
    """From a caller's arguments. Without a model, the step is the true rule."""
    if temperature is not None:
        if step is None:
            raise InputError("a temperature needs a model to sample from")
        positive("the temperature", temperature)
    if isinstance(step, str | os.PathLike):
        step = load_checkpoint(step, task)
    return NoisyStep(step or true_rule(task), probability("the error rate", rate), temperature)


def draw_chances(task: Task, noisy: NoisyStep) -> Probabilities:
    """For each reachable entry, the probability that a draw is each symbol."""
    from scipy.special import softmax

    rule, (model, params) = task.rule, noisy.step
    chances = None
    if noisy.temperature is not None:
        apply = snapshot(model.apply, params, one_row(rule.table.ndim))
        logits = evaluate(apply, params, jnp.asarray(rule.inputs), rule.symbols)
        if names_symbols(logits):
            raise InputError("a temperature needs logits, and this model returns symbols")
        with np.errstate(invalid="ignore"):
            chances = softmax(np.asarray(logits, float) / noisy.temperature, axis=1)
    elif table := faithful_table(task, model, params):
        written = np.asarray(table[1])[rule.reachable]
        chances = (written[:, None] == np.arange(rule.symbols)).astype(float)
    if (
        chances is None
        or certify_entries(task, model, params).doubt
        or not np.allclose(chances.sum(1), 1)
    ):
        raise UnpredictableError("no table can stand for this model, so it cannot be predicted")
    return with_errors(chances, noisy.rate)


class UniformChain:
    """A chain whose wrong draws are uniform at every entry, so that one entry stands for all.

    What a guard leaves of such errors is uniform too. So the task may be of any kind and size.
    """

    def __init__(self, task: Task, noisy: NoisyStep, length: int, *, exact: bool) -> None:
        self.task, self.length, self.steps = task, length, budget_at(task, length)
        self.chances, self.right = uniform_draws(noisy.rate, task.rule.symbols)
        self.exact, table = exact, faithful_table(task, *noisy.step)
        self.step, self.forecast = table or noisy.step, None
        if table and isinstance(task, Automaton):
            with contextlib.suppress(TooManyPairsError):
                self.forecast = Forecast(task, table[1])

    def accuracy(self, step: GuardedStep, chains: int = 1) -> float | None:
        """The probability that the plurality of `chains` chains is right, if that is known."""
        if not self.forecast or (chains > 1 and not (self.exact and self.forecast.errs_uniformly)):
            return None
        try:
            (one,) = self.forecast.accuracy(step.cost.errors[0], [self.length])
        except TooManyPairsError:
            return None
        return 1 - plurality_error(1 - one, chains, max(2, self.task.rule.symbols))

    def cost(self, step: GuardedStep) -> GuardCost[float]:
        """The expected totals over a chain."""
        return GuardCost(*(self.steps * float(each[0]) for each in step.cost))

    def no_error(self, step: GuardedStep) -> float | None:
        """The probability that no step goes wrong, or a lower bound on it."""
        return float(step.sure[0] ** self.steps) if self.exact else None

    def one_draw(self, step: GuardedStep) -> NoisyStep:
        """A step whose single draw has the distribution of all that the guard does."""
        return NoisyStep(self.step, float(step.cost.errors[0]), None)


class EntryChain:
    """A chain of an automaton whose draws have their own `chances` at each entry.

    Its methods are those of `UniformChain`. They raise `TooManyPairsError` past the limit on work.
    """

    def __init__(self, task: Automaton, chances: Probabilities, length: int) -> None:
        self.task, self.length, self.steps = task, length, budget_at(task, length)
        self.chances, self.right = chances, task.rule.targets

    def accuracy(self, step: GuardedStep, chains: int = 1) -> float | None:
        if chains > 1:
            return None
        return Forecast(self.task, as_table(self.task, step.kept)).accuracy(0, [self.length])[0]

    def cost(self, step: GuardedStep) -> GuardCost[float]:
        counts = as_table(self.task, np.stack(step.cost, axis=-1))
        forecast = Forecast(self.task, as_table(self.task, step.kept))
        return GuardCost(*forecast.totals(counts, self.length).tolist())

    def no_error(self, step: GuardedStep) -> float | None:
        task, (states, tokens) = self.task, self.task.rule.inputs.T
        moves = np.zeros((len(task.states),) * 2)
        weights = token_chances(task)[states, np.searchsorted(task.alphabet, tokens)]
        np.add.at(moves, (states, task.state_of[self.right]), weights * step.sure)
        ends = np.linalg.matrix_power(moves, self.length)[task.state_of[task.start]]
        return min(1.0, float(ends.sum()))

    def one_draw(self, step: GuardedStep) -> NoisyStep:
        table = jnp.asarray(as_table(self.task, step.kept), jnp.float32)
        return NoisyStep((Model(lambda key: table, drawn_from), table), 0.0, 1.0)


NoisyChain: TypeAlias = UniformChain | EntryChain


def noisy_chain(task: Task, noisy: NoisyStep, length: int, *, verified: bool = True) -> NoisyChain:
    """The chain of `length` in the smallest form that is exact for it.

    Args:
        verified: a verifier may be used. It catches a model's own mistakes, which are not uniform.
    """
    exact = bool(certify_entries(task, *noisy.step).exact)
    if noisy.temperature is None and (exact or not verified):
        return UniformChain(task, noisy, length, exact=exact)
    if not isinstance(task, Automaton):
        raise UnpredictableError(
            "a prediction for a sampled or inexact model needs a finite automaton, "
            f"and {task.name} is not one"
        )
    check_pairs(task, len(task.state_of) ** 2 * task.rule.symbols)
    return EntryChain(task, draw_chances(task, noisy), length)


def as_table(task: Task, rows: Probabilities) -> Probabilities:
    """A row for each reachable entry, laid out as the rule's table is."""
    table = np.zeros((*task.rule.table.shape, rows.shape[1]))
    table[task.rule.reachable] = rows
    return table
