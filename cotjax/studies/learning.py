"""Learn an automaton from traces, answers or rewards, and say exactly what was learned."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

from cotjax.algebra.equivalence import right_from
from cotjax.choices import WORD_TEST_LENGTH
from cotjax.display import Displayed
from cotjax.errors import DivergedError, InputError, positive, whole_number
from cotjax.faults.halting import Halting, judge_stops
from cotjax.faults.pairs import PairChain
from cotjax.faults.verdict import Verdict
from cotjax.io.writing import prepare_file
from cotjax.step.certificate import certify
from cotjax.step.checkpoints import SavedStep, load_step, save_step
from cotjax.step.model import Model, Params
from cotjax.step.stopping import learn_stops
from cotjax.step.supervised import plan_learning, train_step
from cotjax.step.table import tabulate
from cotjax.tasks.automata.automaton import Automaton, require_automaton
from cotjax.tasks.automata.symbols import reachable_machine
from cotjax.tasks.automata.walk import walk_product
from cotjax.tasks.task import Ints, Task
from cotjax.training.rewards import Reward, Verifier

_LONGEST_TEST = 4096
_NOT_JSON = {"json": False}


@dataclass(frozen=True)
class Learned(Displayed):
    """A step model that may have symbols of its own, and the machine that it spells out.

    Attributes:
        exact: it answers as the task does on every word that is not empty. `verdict` says more.
        word: if there is one, the token ids of a shortest word that it answers wrongly; `spelled`
            has their names.
        right_from: the least length from which it answers every word rightly, or None.
        accuracy: the exact probability of a right answer on a random word of `length` tokens.
        stands_for: for each symbol, the true states in which the model may hold it.
        machine: what it learned, without the symbols that it never writes.
        table: the next symbol, int32[symbols, tokens].
        task: the task with as many symbols as the model has, for `decode` and `certify`.
        lengths: of the shortest and the longest training word; None if it saw the whole rule.
        losses: of each update. Under a reward, that is 1 less the mean reward.
        halting: with a `step_cost`, where it stops: `.halts`, `.safe`, `.word`, `.saved`,
            `.best_saved` and `.unsafe_cost`.
    """

    exact: bool
    word: list[int] | None
    spelled: list[str] | None
    right_from: int | None
    accuracy: float
    length: int
    stands_for: list[list[str]] = field(repr=False)
    verdict: Verdict = field(repr=False, metadata=_NOT_JSON)
    machine: Automaton = field(repr=False, metadata=_NOT_JSON)
    table: Ints = field(repr=False, compare=False, metadata=_NOT_JSON)
    task: Automaton = field(metadata=_NOT_JSON)
    model: Model = field(repr=False, metadata=_NOT_JSON)
    params: Params = field(repr=False, compare=False, metadata=_NOT_JSON)
    supervision: str | None = None
    lengths: tuple[int, int] | None = None
    losses: Any = field(default=None, repr=False, compare=False, metadata=_NOT_JSON)
    halting: Halting | None = None


def learn(
    key: Array,
    task: Task,
    *,
    supervision: str = "trace",
    symbols: int | None = None,
    lengths: tuple[int, int] | None = None,
    curriculum: bool = False,
    reward: Reward | str | None = None,
    verifier: Verifier | None = None,
    step_cost: float | None = None,
    keep_unsafe_stops: bool = False,
    length: int = WORD_TEST_LENGTH,
    width: int | None = None,
    steps: int | None = None,
    batch: int | None = None,
    learning_rate: float | None = None,
    exploration: float | None = None,
    initial_scale: float | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Learned:
    """Train an automaton's step, and decide whether it is right on every word.

    Args:
        supervision: "trace" teaches every state. "answer" teaches the last answer alone, with all
            chains summed out. "outcome" rewards a sampled chain for its answer, and "process"
            each of its steps.
        symbols: how many the model may write. What each answers is fixed. By default they are the
            task's own, with spare ones where an answer alone does not tell the state.
        lengths: of the shortest and the longest training word. By default they run from 1 to
            what the task needs, and "trace" sees the whole rule instead.
        curriculum: admit the lengths one by one, from the shortest.
        reward: your own, as a JAX function of a `Rollout`. It returns one number under "outcome",
            and one for each step under "process".
        verifier: under "process", what judges a step in place of the true rule.
        step_cost: also learn where to stop, if a step costs this much and a wrong answer 1.
        keep_unsafe_stops: by default only the stops that are proved safe are kept.
        length: of the random words for `accuracy`, and for learning to stop.
        steps: updates, each on `batch` fresh words.
        exploration: under a reward, the weight of a bonus that keeps every symbol possible.
        initial_scale: multiplies the first weights. Without short words, a step that starts near
            uniform gets no gradient.
        out: a checkpoint to write.

    Examples:
        >>> task = cotjax.load_task("parity")
        >>> learned = cotjax.learn(jax.random.key(0), task, supervision="answer", steps=100)
        >>> isinstance(learned, cotjax.Learned), learned.exact, learned.right_from
        (True, True, 1)
    """
    plan = plan_learning(
        task,
        supervision,
        symbols=symbols,
        lengths=lengths,
        curriculum=curriculum,
        reward=reward,
        verifier=verifier,
        width=width,
        steps=steps,
        batch=batch,
        exploration=exploration,
        initial_scale=initial_scale,
        stops=step_cost is not None,
    )
    whole_number("length", length, least=1, most=_LONGEST_TEST)
    rate = (
        plan.learning_rate
        if learning_rate is None
        else positive("the learning rate", learning_rate)
    )
    if step_cost is not None:
        positive("the cost of a step", step_cost)
    elif keep_unsafe_stops:
        raise InputError("a model has stops to keep only if its steps have a cost")
    if out is not None:
        prepare_file(Path(out))

    params, losses = train_step(plan, key, rate)
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(params)):
        raise DivergedError(
            "the weights stopped being finite; check the reward and the learning rate"
        )
    step = SavedStep(plan.task, plan.model, params)
    if step_cost is not None:
        table = tabulate(*step[:3])[1]
        stops = learn_stops(plan.task, length, jax.random.fold_in(key, 2), table, step_cost)
        step = step._replace(stops=np.asarray(stops))
    found = _examined(task, step, length, keep_unsafe_stops)
    if out is not None:
        kept = None if found.halting is None else np.array(found.halting.halts)
        save_step(out, task, step._replace(stops=kept))
    return replace(
        found, supervision=supervision, lengths=plan.lengths, losses=jax.device_get(losses)
    )


def load_learned(
    path: str | os.PathLike[str], task: Task, *, length: int = WORD_TEST_LENGTH
) -> Learned:
    """What `learn` would say of a saved step model, but for how it was trained.

    Examples:
        >>> task = cotjax.load_task("parity")
        >>> _ = cotjax.learn(jax.random.key(0), task, symbols=3, out="spare.npz")
        >>> cotjax.load_learned("spare.npz", task).stands_for
        [['0'], ['1'], []]
    """
    whole_number("length", length, least=1, most=_LONGEST_TEST)
    return _examined(task, load_step(path, task), length, keeps_unsafe=True)


def _examined(task: Task, step: SavedStep, length: int, keeps_unsafe: bool) -> Learned:
    true, own = (require_automaton(each, "a learned machine") for each in (task, step.task))
    verdict = Verdict.of(own, certify(*step[:3]))
    table = np.asarray(tabulate(*step[:3])[1])
    chain = PairChain(own, table)
    word = chain.shortest_disagreement()
    _, true_symbols, symbols = walk_product(true, own, table=table)
    stands_for = [
        [true.states[state] for state in np.unique(true.state_of[true_symbols[symbols == symbol]])]
        for symbol in range(len(own.state_of))
    ]
    halting = None
    if step.stops is not None:
        halting = judge_stops(own, table, step.stops, length, keeps_unsafe)
    return Learned(
        exact=verdict.exact,
        word=word,
        spelled=None if word is None else [own.tokens[token] for token in word],
        right_from=right_from(chain.next, ~chain.agree),
        accuracy=chain.accuracy(chain.step(chain.start(), length)),
        length=length,
        stands_for=stands_for,
        verdict=verdict,
        machine=reachable_machine(own, table),
        table=table[own.state_of],
        task=own,
        model=step.model,
        params=step.params,
        halting=halting,
    )
