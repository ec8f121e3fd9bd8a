"""The cheapest guard that reaches an accuracy, or the entries that stand in the way."""

import bisect
import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from cotjax.choices import MAX_LEAD, MAX_RETRIES, MAX_VOTES
from cotjax.errors import probability
from cotjax.faults.chains import (
    NoisyChain,
    StepLike,
    as_table,
    draw_chances,
    noisy_chain,
    noisy_step,
)
from cotjax.faults.forecast import Forecast
from cotjax.faults.guard_cost import GuardedStep, guarded_step
from cotjax.faults.leads import TooManyTalliesError
from cotjax.faults.pairs import TooManyPairsError
from cotjax.step.conformance import check_wiring
from cotjax.step.guards import Guard
from cotjax.tasks.automata.automaton import require_automaton
from cotjax.tasks.automata.symbols import symbol_text
from cotjax.tasks.task import Task


@dataclass(frozen=True)
class HopelessEntry:
    """An entry where a `rival` is drawn at least as often as the `expected` symbol."""

    state: str
    token: str
    expected: str
    probability: float
    rival: str
    rival_probability: float


@dataclass(frozen=True)
class Unguarded:
    """What a step does by itself.

    Attributes:
        length_under_target: the first length whose accuracy is under the target; None if there is
            none, or if the search gave up.
        hopeless: the entries that no vote can save, worst first.
    """

    length_under_target: int | None
    hopeless: list[HopelessEntry]


def cheapest_guard(
    task: Task,
    length: int,
    error_rate: float,
    target: float,
    *,
    recall: float | None = None,
    step: StepLike | None = None,
    temperature: float | None = None,
    leads: bool | None = None,
) -> Guard | None:
    """The guard with the fewest passes and verifier calls whose accuracy reaches `target`.

    An automaton is judged by its exact accuracy, and any other task by the no-error bound. So is a
    lead that is too hard to predict.

    Args:
        recall: that of the verifier at hand, if there is one.
        step: as `fragility` takes one, with `temperature`. A model that is sampled or inexact
            needs an automaton.
        leads: also try drawing until one symbol leads; by default, only for a `step`.

    Examples:
        >>> parity = cotjax.load_task("parity")
        >>> cotjax.cheapest_guard(parity, 1, 0.1, target=0.99).votes
        5
        >>> cotjax.cheapest_guard(parity, 1, 0.1, target=0.99, leads=True).lead
        3
    """
    noisy = noisy_step(task, step, error_rate, temperature)
    target = probability("the target", target)
    check_wiring(task, [length])
    search = _GuardSearch(noisy_chain(task, noisy, length), target)
    return search.cheapest(recall, step is not None if leads is None else leads)


def unguarded(
    task: Task, step: StepLike, rate: float, temperature: float | None, target: float
) -> Unguarded:
    """Where a step falls under the target, and which of its entries votes cannot help."""
    machine = require_automaton(task, "choosing a guard for a model")
    chances = draw_chances(machine, noisy_step(task, step, rate, temperature))
    length, hopeless = None, []
    with contextlib.suppress(TooManyPairsError):
        length = Forecast(machine, as_table(machine, chances)).length_under(target)
    for (state, token), right, row in zip(
        task.rule.inputs, task.rule.targets, chances, strict=True
    ):
        rival = int(np.where(np.arange(len(row)) == right, -1, row).argmax())
        if rival != right and row[rival] >= row[right]:
            hopeless.append(
                HopelessEntry(
                    machine.states[state],
                    machine.tokens[token],
                    symbol_text(machine, right),
                    float(row[right]),
                    symbol_text(machine, rival),
                    float(row[rival]),
                )
            )
    return Unguarded(length, sorted(hopeless, key=lambda entry: entry.probability))


class _GuardSearch:
    """For each number of retries, the fewest votes and the shortest lead that reach the target."""

    def __init__(self, chain: NoisyChain, target: float) -> None:
        self.chain, self.target = chain, target

    def cheapest(self, recall: float | None, leads: bool) -> Guard | None:
        chain = self.chain
        if self.target == 1 and chain.steps and np.count_nonzero(chain.chances) > len(chain.right):
            return None  # rounding must not pass a small risk off as certainty
        *fewer, last = self._voters(recall)
        if fewer and not (self._fewest_votes(last) or (leads and self._shortest_lead(last))):
            return None
        best, least = None, math.inf
        for voter in *fewer, last:
            if self._cost(voter) >= least:  # more retries only cost more
                break
            led = self._shortest_lead(voter) if leads else None
            if led and (cost := self._cost(led)) < least:
                best, least = led, cost
            alone = self._step(voter).cost
            a_vote = max(1, chain.steps) * (alone.passes + alone.verifier_calls).min()
            voted = self._fewest_votes(voter, int(min(MAX_VOTES, least / a_vote + 1e-9)))
            if voted and (cost := self._cost(voted)) <= least:
                best, least = voted, cost
        return best

    def _voters(self, recall: float | None) -> Iterator[Guard]:
        """One voter, with each number of retries that still changes its ballot."""
        yield (voter := Guard())
        for retries in range(1, 1 if recall is None else MAX_RETRIES + 1):
            fewer, voter = voter, Guard(verifier=recall, retries=retries)
            if np.allclose(self._step(voter).kept, self._step(fewer).kept, rtol=1e-9, atol=0):
                return
            yield voter

    def _fewest_votes(self, voter: Guard, most: int = MAX_VOTES) -> Guard | None:
        return self._weakest(lambda votes: replace(voter, votes=votes), self._accuracy, most)

    def _shortest_lead(self, voter: Guard) -> Guard | None:
        """Exact predictions are slow, so they start from a rough one, which is pessimistic."""

        def led(lead: int) -> Guard:
            return replace(voter, lead=lead if lead > 1 else None)

        rough = self._weakest(led, functools.partial(self._accuracy, rough=True), MAX_LEAD)
        if rough is None:
            return None
        lead = rough.lead or 1
        with contextlib.suppress(TooManyTalliesError):
            while lead > 1 and self._accuracy(led(lead - 1)) >= self.target:
                lead -= 1
            if self._accuracy(led(lead)) >= self.target:
                return led(lead)
        return self._weakest(led, self._bound, MAX_LEAD)

    def _weakest(
        self, guard_of: Callable[[int], Guard], score: Callable[[Guard], float], most: int
    ) -> Guard | None:
        strength = _least_reaching(lambda k: score(guard_of(k)), self.target, most)
        return None if strength is None else guard_of(strength)

    def _step(self, guard: Guard, rough: bool = False) -> GuardedStep:
        return guarded_step(guard, self.chain.chances, self.chain.right, rough=rough)

    def _cost(self, guard: Guard) -> float:
        try:
            cost = self.chain.cost(self._step(guard))
        except TooManyTalliesError:
            cost = self.chain.cost(self._step(guard, rough=True))
        return cost.passes + cost.verifier_calls

    def _accuracy(self, guard: Guard, rough: bool = False) -> float:
        """The accuracy or, where that is unknown, a lower bound on it."""
        step = self._step(guard, rough)
        known = self.chain.accuracy(step)
        return (self.chain.no_error(step) or 0.0) if known is None else known

    def _bound(self, guard: Guard) -> float:
        return self.chain.no_error(self._step(guard, rough=True)) or 0.0


def _least_reaching(score: Callable[[int], float], target: float, most: int) -> int | None:
    """The least strength from 1 to `most` whose score reaches the target, if scores have one peak.

    A stronger guard can be worse: it also makes sure of a mistake that the step prefers.
    """
    strengths, scores = [0], [-math.inf]
    while strengths[-1] < most:
        strengths.append(min(most, 2 * strengths[-1] or 1))
        scores.append(score(strengths[-1]))
        if scores[-1] >= target:
            between = range(strengths[-2] + 1, strengths[-1])
            return between.start + bisect.bisect_left(
                between, True, key=lambda k: score(k) >= target
            )
    if max(scores) < scores[-1] + 1e-9:
        return None
    peak = int(np.flatnonzero(np.array(scores) > max(scores) - 1e-12)[-1])  # 2 votes score as 1
    around = range(strengths[peak - 1] + 1, strengths[peak + 1])
    return next((strength for strength in around if score(strength) >= target), None)
