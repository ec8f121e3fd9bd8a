"""The experiment: learn one step, certify it, compare it with a fixed depth, and corrupt it."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jax import Array

from cotjax.compiler_hints import jit_unoptimised
from cotjax.data.batches import Batch, agree, draw_batches
from cotjax.errors import MAX_SEED, InputError, whole_number
from cotjax.faults.verdict import Verdict
from cotjax.progress import Track, silently
from cotjax.step.certificate import Certificate, certify_entries
from cotjax.step.conformance import check_wiring
from cotjax.step.faults import Corruption, random_corruption
from cotjax.step.fit import Examples, fit, harvest, whole_rule
from cotjax.step.loop import Decoded, decode
from cotjax.step.mlp import step_mlp
from cotjax.step.model import Model, Params
from cotjax.step.validation import check_position
from cotjax.studies.reference_experiment.opponent import Opponent
from cotjax.studies.reference_experiment.records import (
    CorruptedTrace,
    CorruptionRow,
    PersistenceRow,
    Row,
    Settings,
    Study,
)
from cotjax.studies.spans import CountedProgram
from cotjax.tasks.sources import source_of
from cotjax.tasks.task import Task, budget_at, is_library_task

_MOST_THREADS = 4


class _Keys(NamedTuple):
    """A seed's key for each purpose."""

    harvest: Array
    step: Array
    opponent_words: Array
    opponent: Array
    test: Array
    corrupted_words: Array
    fault: Array


def measure(task: Task, settings: Settings, track: Track = silently) -> Study:
    """Run the experiment and record what happens, without judging it."""
    _refuse_bad_settings(task, settings)
    seeds = range(settings.seed, settings.seed + settings.persistence_seeds)
    derive = jit_unoptimised(_keys)
    keys = {seed: derive(np.uint32(seed)) for seed in seeds}
    model, own = step_mlp(task), keys[settings.seed]
    train = _trainer(task, model, settings)

    # Most of the time goes in compiling, which threads do side by side.
    pool = ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1))
    try:
        tests = draw_batches(own.test, task, settings.test_words, settings.test_lengths)
        opponent = _opponent(task, settings, own, tests, pool)
        trained = {seed: train(keys[seed]) for seed in track(seeds, "step models")}
        params, certificate, supervised_steps = trained[settings.seed]
        study = Study(task.name, settings, Verdict.of(task, certificate), int(supervised_steps))
        if not certificate.exact:
            return study

        solve = CountedProgram(_solver(task, model, params, settings))
        runs = [pool.submit(solve, params, batch.instances) for batch in tests]
        strike = jit_unoptimised(functools.partial(_struck, task, model))
        trials = {
            seed: _FaultTrial(task, strike, trained[seed][0], settings, keys[seed])
            for seed in seeds
        }
        unrolled = [run.result() for run in track(runs, "unrolling")]
        rows = []
        for batch, (answers, rounds) in zip(track(tests, "head to head"), unrolled, strict=True):
            accuracy = float(agree(answers, batch.answers).mean())
            row = Row(batch.length, task.budget(batch.instances.shape[1:]), accuracy, rounds)
            row = replace(row, chance=source_of(task).chance(own.test, settings.test_words, row.n))
            rows.append(opponent.scored(row, batch))
    finally:
        pool.shutdown(cancel_futures=True)

    first, after = trials[settings.seed], settings.persistence_after
    return replace(
        study,
        rows=rows,
        corruption=[first.corruption(step) for step in settings.corrupt_after],
        persistence=[trial.persistence(seed, after) for seed, trial in trials.items()],
        example=first.example(after),
    )


def _refuse_bad_settings(task: Task, settings: Settings) -> None:
    whole_number("the seed", settings.seed, most=MAX_SEED)
    whole_number("persistence_seeds", settings.persistence_seeds, least=1)
    whole_number("test_words", settings.test_words, least=1)
    if task.rule.symbols < 2:
        raise InputError(f"{task.name} writes only one symbol, so there is nothing to study")
    budget = budget_at(task, settings.corruption_length)
    for after in (*settings.corrupt_after, settings.persistence_after):
        check_position(after, budget)
    lengths = *settings.train_lengths, *settings.test_lengths, settings.corruption_length
    check_wiring(task, lengths)


def _keys(seed: Array) -> _Keys:
    return _Keys(*jax.random.split(jax.random.key(seed), len(_Keys._fields)))


def _trainer(
    task: Task, model: Model, settings: Settings
) -> Callable[[_Keys], tuple[Params, Certificate, Array]]:
    """A function that trains a step, and gives it with its certificate and its supervised steps."""
    plan = settings.harvest

    def train(key: Array, examples: Examples, **options: Any) -> tuple[Params, Certificate, Array]:
        params = fit(key, task, model, examples=examples, **options)
        return params, certify_entries(task, model, params), examples.weights.sum()

    if plan is None:
        return lambda keys: train(keys.step, whole_rule(task))
    options = {"optimizer": optax.sgd(plan.learning_rate, plan.momentum), "steps": plan.updates}
    on_words = jit_unoptimised(lambda key, words: train(key, harvest(task, words), **options))

    def on_fresh_words(keys: _Keys) -> tuple[Params, Certificate, Array]:
        batches = draw_batches(keys.harvest, task, plan.words_per_length, settings.train_lengths)
        return on_words(keys.step, [batch.instances for batch in batches])

    return on_fresh_words


def _solver(
    task: Task, model: Model, params: Params, settings: Settings
) -> Callable[[Params, Array], Array]:
    """Each length is compiled by itself. For words, the tracing and lowering are done only once."""

    def solve(params: Params, instances: Array) -> Array:
        return decode(task, model, params, instances).answer

    are_words = is_library_task(task) and source_of(task).has("prefix_answers")
    if not are_words or min(settings.test_lengths) < 1:
        return solve
    (n,) = jax.export.symbolic_shape("n", constraints=[f"n <= {max(settings.test_lengths)}"])
    words = jax.ShapeDtypeStruct((settings.test_words, n), np.int32)
    return jax.export.export(jax.jit(solve))(params, words).call


def _opponent(
    task: Task, settings: Settings, keys: _Keys, tests: list[Batch], pool: Executor
) -> Opponent:
    count = settings.opponent.words_per_length
    training = draw_batches(keys.opponent_words, task, count, settings.train_lengths)
    return Opponent(keys.opponent, settings.opponent, training, tests, pool)


def _struck(
    task: Task,
    model: Model,
    params: Params,
    instances: Array,
    key: Array,
    after: Array,
    is_on: Array,
) -> Decoded:
    """A run with a fault or without, so that both share one compiled loop."""
    key = jax.random.fold_in(key, after)
    offset = random_corruption(key, task, count=len(instances), after=after).offset
    return decode(
        task, model, params, instances, fault=Corruption(after, is_on * offset), trace=True
    )


class _FaultTrial:
    """One model on one batch."""

    def __init__(
        self,
        task: Task,
        strike: Callable[..., Decoded],
        params: Params,
        settings: Settings,
        keys: _Keys,
    ) -> None:
        lengths = [settings.corruption_length]
        (self.batch,) = draw_batches(keys.corrupted_words, task, settings.test_words, lengths)
        self._strike = functools.partial(strike, params, self.batch.instances, keys.fault)
        self.clean_answers, self.clean_trace = self._run(1, is_on=False)

    def corruption(self, after: int) -> CorruptionRow:
        answers, _ = self._run(after)
        return CorruptionRow(after, float(agree(answers, self.batch.answers).mean()))

    def persistence(self, seed: int, after: int) -> PersistenceRow:
        answers, _ = self._run(after)
        clean = float(agree(self.clean_answers, self.batch.answers).mean())
        return PersistenceRow(seed, clean, float((~agree(answers, self.clean_answers)).mean()))

    def example(self, after: int) -> CorruptedTrace:
        _, trace = self._run(after)
        return CorruptedTrace(after, self.clean_trace[0].tolist(), trace[0].tolist())

    def _run(self, after: int, *, is_on: bool = True) -> tuple[np.ndarray, np.ndarray]:
        decoded = self._strike(np.int32(after), is_on)
        return np.asarray(decoded.answer), np.asarray(decoded.trace)
