"""The examples of a task on strings. One compiled program draws every length."""

import functools
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from cotjax.tasks.example import Example, Part, Tokens
from cotjax.tasks.machines.draws import PADDING
from cotjax.tasks.machines.programs import END
from cotjax.tasks.machines.string_text import StringText
from cotjax.tasks.machines.strings import StringTask, size_of
from cotjax.tasks.rule_examples import RuleExamples, solved_example
from cotjax.tasks.task import Ints


@dataclass(frozen=True)
class StringExamples(RuleExamples):
    """An input and an answer have their true lengths, and their padding is 0."""

    task: StringTask

    def example(self, instance: Array) -> Example:
        task, size, found = self.task, size_of(instance), solved_example(self.task, instance)
        answer = found.answer.values
        if END in task.outputs:
            length = jnp.argmax(answer == task.outputs.index(END)) + 1
        else:
            length = jnp.sum(answer != task.filling) if self.varies("answer") else jnp.int32(1)
        return found._replace(
            input=Tokens(jnp.where(instance == PADDING, 0, instance), size),
            answer=Tokens(answer * (jnp.arange(len(answer)) < length), length.astype(jnp.int32)),
            answer_room=jnp.asarray(task.width(size), jnp.int32),
        )

    def has(self, part: Part) -> bool:
        return part not in ("prefix_answers", "places")

    def varies(self, part: Part) -> bool:
        return part != "answer" or self.task.strings.width is not None

    def head_moves(self) -> Ints:
        return self.task.moves[:, :, :2]

    @property
    def text(self) -> StringText:
        return StringText(self.task)

    @functools.partial(jax.jit, static_argnums=(0, 2, 3, 5))
    def training_examples(
        self, keys: Array, count: int, lengths: tuple[int, ...], chances: Array, skew: bool
    ) -> Example:
        def batch(key: Array, chances: Array) -> Array:
            size_key, draw_key = jax.random.split(key)
            size = jax.random.choice(size_key, jnp.array(lengths, jnp.int32), p=chances)
            draw = functools.partial(self.task.draw_within, length=size, longest=max(lengths))
            return jax.vmap(draw)(jax.random.split(draw_key, count))

        return jax.vmap(self.example)(lax.collapse(jax.vmap(batch)(keys, chances), 0, 2))

    def checked_batch(self, instances: Any) -> Array:
        """The instances may also be texts, or rows of different lengths."""
        if isinstance(instances, list | tuple) and instances:
            rows = [self.task.parse(row) if isinstance(row, str) else row for row in instances]
            values, lengths = Tokens.stacked(rows)
            instances = jnp.where(jnp.arange(values.shape[1]) < lengths[:, None], values, PADDING)
        return super().checked_batch(instances)

    def answers_of(self, instances: Any, answers: Tokens) -> Array:
        width = self.task.width(self.checked_batch(instances).shape[1])
        values = jnp.pad(answers.values, ((0, 0), (0, width)))[:, :width]
        return jnp.where(jnp.arange(width) < answers.length[:, None], values, self.task.filling)
