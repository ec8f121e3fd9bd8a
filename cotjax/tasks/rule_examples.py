"""The examples of a task with a rule and wiring, made on the device by running the rule."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.compiler_hints import jit_unoptimised
from cotjax.errors import InputError
from cotjax.tasks.cells import lookup
from cotjax.tasks.example import Example, ExampleSource, Part, Tokens
from cotjax.tasks.rule_text import RuleText
from cotjax.tasks.task import Ints, Paper, Task, budget_at, checked_budget, sample
from cotjax.tasks.text import TaskText
from cotjax.tasks.validation import checked_instances

_PROBE_LENGTH, _PROBES = 6, 2048


@dataclass(frozen=True)
class RuleExamples(ExampleSource):
    """What a `Task` leaves unsaid, its vocabulary and its places, is found from a sample."""

    task: Task

    def example(self, instance: Array) -> Example:
        """All that the task knows about one instance."""
        places = self.task.token_places(instance)
        if places is None and (width := _tokens_a_step(self.task)):
            places = jnp.arange(instance.size) // width
        places = None if places is None else jnp.ravel(places).astype(jnp.int32)
        return solved_example(self.task, instance)._replace(places=places)

    def has(self, part: Part) -> bool:
        if part == "places":
            return self.shapes(_PROBE_LENGTH).places is not None
        return part != "prefix_answers"

    def varies(self, part: Part) -> bool:
        return part == "trace" and type(self.task).stops_at is not Task.stops_at

    @property
    def symbols(self) -> int:
        return self.task.rule.symbols

    def vocabulary(self, length: int) -> tuple[int, int]:
        return self.task.vocabulary(length) or _sampled_vocabulary(self.task, length)

    @functools.partial(jax.jit, static_argnums=(0, 2, 3))
    def examples(self, key: Array, count: int, length: int) -> Example:
        return jax.vmap(self.example)(sample(key, self.task, count, length))

    @functools.partial(jax.jit, static_argnums=(0, 2, 3))
    def solved(self, key: Array, count: int, length: int) -> tuple[Array, Example]:
        instances = sample(key, self.task, count, length)
        examples = jax.vmap(functools.partial(solved_example, self.task))(instances)
        return instances, examples._replace(reads=None)

    def solved_on_host(self, instances: Ints) -> tuple[Iterable[Any], Iterable[Any]]:
        """The traces and answers that prompts need. One that asks for a working needs neither."""
        return itertools.repeat(None), itertools.repeat(None)

    def budget(self, length: int) -> int:
        return budget_at(self.task, length)

    @property
    def text(self) -> TaskText:
        return RuleText(self.task)

    @functools.partial(jax.jit, static_argnums=(0, 2, 3, 5))
    def training_examples(
        self, keys: Array, count: int, lengths: tuple[int, ...], chances: Array, skew: bool
    ) -> Example:
        """Instances of different sizes share no program, so each key's batch has one size."""
        shapes = map(self.shapes, lengths)
        largest = jax.tree.map(lambda *each: np.max([x.shape[1:] for x in each], axis=0), *shapes)

        def padded(length: int, key: Array) -> Example:
            return jax.tree.map(
                lambda x, most: jnp.pad(x, [(0, 0), *((0, n) for n in most - x.shape[1:])]),
                self.examples(key, count, length),
                largest,
            )

        def batch(given: tuple[Array, Array]) -> Example:
            size_key, draw_key = jax.random.split(given[0])
            which = jax.random.choice(size_key, len(lengths), (1,), p=given[1])[0]
            return lax.switch(which, [functools.partial(padded, n) for n in lengths], draw_key)

        return jax.tree.map(lambda x: lax.collapse(x, 0, 2), lax.map(batch, (keys, chances)))

    def examples_of(self, instances: Any) -> Example:
        return self._unsolved(self.checked_batch(instances))

    def solved_examples_of(self, instances: Any) -> Example:
        return self._solved(self.checked_batch(instances))

    def checked_batch(self, instances: Any) -> Array:
        """A user's batch as one array."""
        instances = checked_instances(self.task, instances)
        if instances.ndim != self.task.rank + 1:
            raise InputError(f"this takes a batch of instances, not shape {instances.shape}")
        return instances

    def answers_of(self, instances: Any, answers: Tokens) -> Array:
        task, instance = self.task, jax.ShapeDtypeStruct(np.shape(instances)[1:], jnp.int32)
        shape = jax.eval_shape(lambda x: task.answer(x, task.lay_out(x)), instance).shape
        return answers.values.reshape(len(answers.values), *shape)

    @functools.partial(jax.jit, static_argnums=0)
    def _solved(self, instances: Array) -> Example:
        return jax.vmap(self.example)(instances)

    @functools.partial(jax.jit, static_argnums=0)
    def _unsolved(self, instances: Array) -> Example:
        """Nothing that the rule writes is returned, so the compiler drops its run."""
        found = jax.vmap(self.example)(instances)
        blank = jax.tree.map(jnp.zeros_like, found)
        return blank._replace(input=found.input, budget=found.budget, places=found.places)


def solved_example(task: Task, instance: Array) -> Example:
    """What a run of the true rule shows of one instance."""

    def read(paper: Paper, step: Array) -> tuple[Paper, Array]:
        return paper, jnp.stack(task.read(instance, paper, step)).astype(jnp.int32)

    # Writing before the next read lets XLA update the paper in place.
    def advance(carry: tuple[Paper, Array], step: Array) -> Any:
        paper, reads = carry
        symbol = lookup(task.rule.table, *reads).astype(jnp.int32)
        return read(task.write(instance, paper, step, symbol), step + 1), (symbol, reads)

    budget = checked_budget(task, instance.shape)
    paper = task.widen(task.lay_out(instance), budget)
    trace, reads = jnp.zeros(0, jnp.int32), jnp.zeros((0, task.rule.table.ndim), jnp.int32)
    if budget:
        steps = jnp.arange(budget, dtype=jnp.int32)
        (paper, _), (trace, reads) = lax.scan(advance, read(paper, jnp.int32(0)), steps)
    return Example(
        input=Tokens.whole(instance),
        answer=Tokens.whole(jnp.asarray(task.answer(instance, paper), jnp.int32)),
        trace=Tokens(trace, jnp.minimum(task.stops_at(instance, paper), budget).astype(jnp.int32)),
        budget=jnp.int32(budget),
        reads=reads,
    )


@functools.lru_cache(maxsize=64)
def _sampled_vocabulary(task: Task, length: int) -> tuple[int, int]:
    def largest(key: Array) -> Array:
        batches = (sample(key, task, _PROBES, n) for n in {min(length, 2), length})
        found = (jax.vmap(functools.partial(solved_example, task))(batch) for batch in batches)
        parts = ((each.input.values, each.answer.values) for each in found)
        return jnp.array([[part.max(initial=0) for part in each] for each in parts]).max(axis=0)

    tokens, answers = _computed_now(largest).tolist()
    return tokens + 1, answers + 1


@functools.lru_cache(maxsize=64)
def _tokens_a_step(task: Task) -> int:
    """How many tokens each step reads, if the steps go through an instance in order; else 0."""
    shape = jax.eval_shape(lambda: task.draw(jax.random.key(0), _PROBE_LENGTH)).shape
    steps = task.budget(shape)
    if not steps or steps not in (math.prod(shape), shape[0]):
        return 0

    def spliced_runs(key: Array) -> Example:
        """Run j has other tokens for step j, and the last run has none changed."""
        ours, theirs = sample(key, task, 2 * _PROBES, _PROBE_LENGTH).reshape(2, _PROBES, steps, -1)
        spliced = jnp.where(np.eye(steps + 1, steps, dtype=bool)[:, None, :, None], theirs, ours)
        return jax.vmap(functools.partial(solved_example, task))(spliced.reshape(-1, *shape))

    runs = _computed_now(spliced_runs)
    reads = runs.reads.reshape(steps + 1, _PROBES, steps, -1)
    changed = (reads[:-1] != reads[-1]).any(axis=(1, 3))
    if not changed.diagonal().any() or np.tril(changed, -1).any():
        return 0
    rows = runs.input.values[-_PROBES:].reshape(_PROBES, steps, -1)
    # A row may point far back, as a gate names its inputs, and coupling would hide that place.
    near = np.dstack([rows[:, 1:], runs.trace.values[-_PROBES:, :-1, None]])
    is_local = _distinct(near) == _distinct(np.dstack([near, reads[-1, :, 1:]]))
    return rows.shape[-1] if rows.shape[-1] == 1 or is_local else 0


def _distinct(rows: np.ndarray) -> int:
    return len(np.unique(rows.reshape(-1, rows.shape[-1]), axis=0))


def _computed_now(function: Callable[[Array], Any]) -> Any:
    """Its value at a fixed key. Compiled ahead of time, it runs even while a caller is traced."""
    compiled = jit_unoptimised(lambda: function(jax.random.key(0))).lower().compile()
    return jax.device_get(compiled())
