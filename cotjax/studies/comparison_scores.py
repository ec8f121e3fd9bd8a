"""Score the trained seeds of one architecture and mode."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TypeVar

import jax
import numpy as np

from cotjax.choices import HORIZON_LIMIT
from cotjax.compiler_hints import cached_unoptimised, jit_unoptimised
from cotjax.confidence import mean_interval
from cotjax.data.horizon import Horizon, search_horizon
from cotjax.errors import MAX_SEED
from cotjax.sequence.checkpoints import TrainedModel
from cotjax.sequence.evaluation import Scores, accuracy_on_shortest, evaluate
from cotjax.sequence.layouts import Layout
from cotjax.sequence.modes import Mode
from cotjax.sequence.settings import DecoderSettings
from cotjax.sequence.spelling import Sequences
from cotjax.sequence.streaming import can_stream, streamed_accuracy
from cotjax.sequence.training import UPDATES_A_BLOCK, RunState
from cotjax.step.faults import Corruption
from cotjax.studies.comparison_folder import RunFiles
from cotjax.studies.comparison_records import Curve, ModeRow
from cotjax.studies.proving import is_proved
from cotjax.studies.spans import sequence_span
from cotjax.tasks.example import ExampleSource

LEARNED = 0.95  # the accuracy on the shortest lengths under which a model is undertrained
_TRIED_UNDER = 1e-3, 1e-5  # a proof takes seconds, so one is tried as the loss first passes each
_Value = TypeVar("_Value")


def has_converged(plan: RunFiles, settings: DecoderSettings, state: RunState) -> bool:
    """Whether a run may stop short of the usual updates. A number that was asked for is spent.

    A low loss alone would not do, since accuracy on long words goes on rising well after that.
    A run that is proved right at every length has no accuracy left to gain.
    """
    config, done = plan.config, int(state.done)
    is_usual = settings.with_defaults(plan.defaults).steps is None and not config.feedback
    if not (is_usual and 0 < done < config.blocks):
        return False
    *earlier, last = np.asarray(state.losses)[:done]
    if not any(last < mark <= min(earlier, default=mark) for mark in _TRIED_UNDER):
        return False
    name, layout = plan.architecture.name, config.layout
    return is_proved(TrainedModel(name, str(layout.mode), None, config.model, state.params, layout))


class TestSet:
    """The test examples that every model of a comparison gets, and the chance level, by length."""

    def __init__(self, source: ExampleSource, count: int) -> None:
        self.count, self.key = count, jax.random.fold_in(jax.random.key(0), MAX_SEED)
        # An automaton's words take far longer to compile than to draw.
        self._are_cheap = source.compiles and source.has("prefix_answers")
        draw = (
            jit_unoptimised(source.examples, static_argnums=(1, 2))
            if self._are_cheap
            else source.examples
        )
        self._examples = functools.cache(functools.partial(draw, self.key, count))
        self.chance = functools.cache(functools.partial(source.chance, self.key, count))

    def sequences(self, layout: Layout, n: int) -> Sequences:
        """Those of one length, as a mode spells them."""
        layout.require_known_tokens(examples := self._examples(n))
        if self._are_cheap and layout.compiles:
            return cached_unoptimised(Layout.spell, 0)(layout, examples)
        return layout.spell(examples)


class TrainedSeeds:
    """One architecture in one mode, with those of its `seeds` that `finished`."""

    def __init__(
        self,
        arch: str,
        plan: RunFiles,
        seeds: Sequence[int],
        finished: Mapping[int, RunState],
        tests: TestSet,
    ) -> None:
        self._arch, self._plan, self._seeds, self._tests = arch, plan, seeds, tests
        self._layout, self._model = plan.config.layout, plan.config.model
        self._mode, self._finished = str(self._layout.mode), finished
        self.supervision = plan.config.feedback.supervision if plan.config.feedback else "trace"
        self._converged = [int(end.done) < plan.config.blocks for end in finished.values()]
        self._scores = functools.cache(self._evaluate)
        self.runs = [
            TrainedModel(
                arch, self._mode, seed, self._model, end.params, self._layout, self.supervision
            )
            for seed, end in finished.items()
        ]
        self.curves = [self._curve(seed, end) for seed, end in finished.items()]

    def proved(self, lengths: Sequence[int]) -> list[bool | None]:
        """Whether each seed's run is proved. One that missed a test instance is not tried."""
        accuracies = [[scores.accuracy for scores in self._scores(n)] for n in lengths if n]
        return self._by_seed(
            all(each[place] == 1 for each in accuracies)
            and (self._converged[place] or is_proved(run))
            for place, run in enumerate(self.runs)
        )

    def row(self, n: int) -> ModeRow:
        """Its scores and its span at one length."""
        accuracies, shares, forced = zip(*self._scores(n), strict=True)
        paid = sequence_span(self._layout, self._model, n)
        last_loss = fmean(curve.losses[-1] for curve in self.curves)
        return ModeRow(
            self._mode,
            n,
            accuracy=fmean(accuracies),
            interval=mean_interval(accuracies, self._tests.count),
            teacher_forced=fmean(forced),
            by_seed=self._by_seed(accuracies),
            written=round(
                float(np.mean(np.asarray(self._tests.sequences(self._layout, n).scratch)))
            ),
            rounds=paid.span.depth,
            arch=self._arch,
            positions=self._positions,
            parameters=sum(leaf.size for leaf in jax.tree.leaves(self.runs[0].params)),
            gates=paid.gates.depth,
            chance=self._tests.chance(n),
            undertrained=any((curve.mastery or 0) < LEARNED for curve in self.curves),
            updates=max(end.updates(self._plan.config) for end in self._finished.values()),
            token_accuracy=fmean(shares),
            token_accuracy_by_seed=self._by_seed(shares),
            width=self._size("width"),
            supervision=self.supervision,
            reward=1 - last_loss if self.supervision in ("outcome", "process") else None,
            converged=self._by_seed(self._converged),
        )

    def planted(self, n: int) -> float | None:
        """Its accuracy after one wrong state. None if there is no chain, or no other symbol."""
        batch, symbols = self._tests.sequences(self._layout, n), self._layout.source.symbols
        lengths, random = np.asarray(batch.scratch), np.random.default_rng(0)
        if self._mode != "cot" or symbols < 2 or not lengths.all():
            return None
        fault = Corruption(
            random.integers(1, lengths + 1), random.integers(1, symbols, len(lengths))
        )
        return fmean(
            evaluate(self._layout, self._model, run.params, batch, fault).accuracy
            for run in self.runs
        )

    def usual_limit(self, longest_test: int) -> int:
        """How far to look for the horizon. Only streaming makes a long length cheap."""
        return max(longest_test, HORIZON_LIMIT * can_stream(self._layout, self._model))

    def horizon(self, limit: int) -> Horizon:
        """The longest length that it holds, up to `limit`."""
        names, count = (self._arch, self._mode), self._tests.count
        found = search_horizon(*names, self._accuracies, limit=limit, count=count)
        return replace(found, by_seed=self._by_seed(found.by_seed), supervision=self.supervision)

    @property
    def _positions(self) -> str:
        if isinstance(self._layout.mode, Mode) and self._layout.mode.ids:
            return "own ids"
        return "coupled" if self._layout.coupled else self._model.positions

    def _size(self, name: str) -> int | None:
        return self._plan.architecture.size(name, self._model, self._plan.own_sizes)

    def _accuracies(self, n: int) -> list[float]:
        if not can_stream(self._layout, self._model):
            return [scores.accuracy for scores in self._scores(n)]
        words = self._tests.key, self._tests.count, n
        return [streamed_accuracy(self._layout, self._model, r.params, *words) for r in self.runs]

    def _evaluate(self, n: int) -> list[Scores]:
        batch = self._tests.sequences(self._layout, n)
        return [evaluate(self._layout, self._model, run.params, batch) for run in self.runs]

    def _by_seed(self, values: Iterable[_Value]) -> list[_Value | None]:
        found = dict(zip(self._finished, values, strict=True))
        return [found.get(seed) for seed in self._seeds]

    def _curve(self, seed: int, end: RunState) -> Curve:
        config = self._plan.config
        return Curve(
            self._mode,
            seed,
            self._positions,
            self._size("layers"),
            min(UPDATES_A_BLOCK, config.steps),
            end.losses.tolist()[: int(end.done)],
            self._arch,
            primer=config.on_shortest.updates_in(end.primed),
            mastery=accuracy_on_shortest(config, end.params),
            supervision=self.supervision,
        )
