"""The fixed-depth opponent: an MLP that sees the whole instance and must answer in one pass."""

import functools
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

from cotjax.compiler_hints import jit_on_one_thread, jit_unoptimised
from cotjax.data.batches import Batch, agree
from cotjax.step.fit import Examples, fit_in_batches
from cotjax.step.mlp import window_mlp
from cotjax.step.model import greedy
from cotjax.studies.reference_experiment.records import OpponentSettings, Row
from cotjax.studies.spans import CountedProgram
from cotjax.tasks.task import Ints


class Opponent:
    """Starts training at once. If an answer has several entries, a last slot asks for one of them.

    Args:
        training: what it trains on.
        tests: what it will be asked. They set only the sizes of its input and its output.
        pool: compiles and trains it meanwhile. Tracing holds Python's lock, so that is done here.
    """

    def __init__(
        self,
        key: Array,
        settings: OpponentSettings,
        training: Sequence[Batch],
        tests: Sequence[Batch],
        pool: Executor,
    ) -> None:
        self.longest = settings.longest
        batches = [batch for batch in (*training, *tests) if batch.length <= self.longest]
        self.frame = np.max([batch.instances.shape[1:] for batch in batches], axis=0)
        self.entries = max(batch.answers[0].size for batch in batches)
        used = {int(token) for batch in batches for token in np.unique(batch.instances)}
        # An id that no instance holds; for a group without its identity, the identity.
        self.blank = min(set(range(len(used) + 1)) - used)
        classes = 1 + max(int(batch.answers.max()) for batch in batches)

        inputs, targets = [], []
        for batch in training:
            rows = np.arange(len(batch.instances))
            asked = rows % batch.answers[0].size
            inputs.append(self._ask(self._window(batch), asked))
            targets.append(batch.answers.reshape(len(rows), -1)[rows, asked])
        self.seen = {window.tobytes() for batch in training for window in self._window(batch)}
        model = window_mlp(
            slots=inputs[0].shape[1],
            tokens=max(max(used) + 1, self.blank + 1, self.entries),
            answers=classes,
            width=settings.width,
            layers=settings.layers,
        )
        labels = np.concatenate(targets)
        columns: Any = np.concatenate(inputs), labels, np.ones_like(labels)
        data = Examples(*columns), _shuffled_batches(key, len(labels), settings)
        init = jit_unoptimised(model.init).lower(key)
        optimizer = optax.sgd(settings.learning_rate, settings.momentum)
        fit = jit_on_one_thread(functools.partial(fit_in_batches, model, optimizer, classes))
        lowered = fit.lower(init.out_info, *data)
        self._params = pool.submit(lambda: lowered.compile()(init.compile()(key), *data))
        self._answer = CountedProgram(lambda params, inputs: greedy(model.apply(params, inputs)))

    def scored(self, row: Row, batch: Batch) -> Row:
        """`row` with this opponent's figures filled in, if the instances fit its window."""
        if batch.length > self.longest:
            return row
        windows, entries = self._window(batch), batch.answers[0].size
        asked = np.tile(np.arange(entries), len(windows))
        inputs = self._ask(windows.repeat(entries, axis=0), asked)
        guesses, rounds = self._answer(self._params.result(), inputs)
        right = agree(np.reshape(guesses, batch.answers.shape), batch.answers)
        seen = np.array([window.tobytes() in self.seen for window in windows])
        return replace(
            row,
            fixed=_share(right),
            fixed_rounds=rounds,
            seen_share=_share(seen),
            fixed_seen=_share(right[seen]),
            fixed_unseen=_share(right[~seen]),
        )

    def _window(self, batch: Batch) -> Ints:
        spare: list[int] = (self.frame - batch.instances.shape[1:]).tolist()
        padding = [(0, 0), *((0, cells) for cells in spare)]
        padded = np.pad(batch.instances, padding, constant_values=self.blank)
        return padded.reshape(len(padded), -1)

    def _ask(self, windows: Ints, entry: Ints) -> Ints:
        return np.column_stack([windows, entry.astype(np.int32)]) if self.entries > 1 else windows


def _shuffled_batches(key: Array, rows: int, settings: OpponentSettings) -> Ints:
    """The rows of each batch, epoch after epoch. XLA shuffles by sorting, which is far slower."""
    generator, batch = (
        np.random.default_rng(np.asarray(jax.random.key_data(key))),
        min(settings.batch, rows),
    )
    epochs = [generator.permutation(rows)[: rows - rows % batch] for _ in range(settings.epochs)]
    return np.array(epochs, np.int32).reshape(-1, batch)


def _share(flags: NDArray[np.bool_]) -> float | None:
    return float(flags.mean()) if len(flags) else None
