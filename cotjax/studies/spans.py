"""What answering pays in serial depth: rounds of `tanh`, and gates, from the compiled program."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import jax
import numpy as np
from jax import Array

from cotjax.compiler_hints import jit_unoptimised
from cotjax.hlo import Span, span_of_hlo
from cotjax.hlo.compiling import compile_for
from cotjax.hlo.measure import ROUND, rounds_and_gates
from cotjax.sequence.conformance import parameter_shapes
from cotjax.sequence.evaluation import run_free
from cotjax.sequence.generation import generate
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.step.loop import decode
from cotjax.step.mlp import step_mlp
from cotjax.step.model import Model, Params
from cotjax.step.tree import decode_tree
from cotjax.tasks.automata.monoid import monoid_task
from cotjax.tasks.task import Ints, Task, budget_at, sample

Schedule = Literal["chain", "tree"]

_BATCH, _MOST_STEPS, _PROMPT = 400, 1 << 24, 16


@dataclass(frozen=True)
class Unrolled:
    """The span of decoding `count` instances of one length: `span` in rounds, and in `gates`."""

    task: str
    schedule: str
    length: int
    count: int
    budget: int
    platform: str
    span: Span
    gates: Span


class CountedProgram:
    """A function that returns its result, and the rounds of the very program that computed it.

    It is for cotjax's own MLPs, in which every hidden layer is one `tanh`.
    """

    def __init__(self, fn: Callable[[Params, Array], Array]) -> None:
        self._fn = jit_unoptimised(fn)
        self._programs: dict[tuple[int, ...], tuple[Any, int | None]] = {}

    def __call__(self, params: Params, inputs: Ints) -> tuple[Array, int | None]:
        if inputs.shape not in self._programs:
            program = self._fn.lower(params, inputs).compile()
            self._programs[inputs.shape] = program, span_of_hlo(program.as_text(), op=ROUND).depth
        program, rounds = self._programs[inputs.shape]
        return program(params, inputs), rounds


def solver(
    task: Task, schedule: Schedule, given: Model | None = None
) -> tuple[Task, Model, Callable[[Params, Array], Array]]:
    """The task that a schedule's step learns, its model, and the function that answers with it."""
    if schedule == "chain":
        model = given or step_mlp(task)
        return task, model, lambda params, x: decode(task, model, params, x).answer
    monoid = monoid_task(task)
    model = step_mlp(monoid)
    return monoid, model, lambda params, x: decode_tree(monoid, model, params, x).answer


def unrolled_span(
    task: Task,
    length: int,
    *,
    schedule: Schedule = "chain",
    model: Model | None = None,
    platform: str | None = None,
) -> Unrolled:
    """Compile decoding from shapes alone, since the weights do not change the program."""
    key, budget = jax.random.key(0), budget_at(task, length)
    _, model, solve = solver(task, schedule, model)
    # Nothing runs, but XLA refuses arrays that no machine could hold.
    count = max(1, min(_BATCH, _MOST_STEPS // max(1, budget)))
    instances = jax.eval_shape(lambda: sample(key, task, count, length))
    spans = _spans(platform, solve, jax.eval_shape(model.init, key), instances)
    steps = max(0, length - 1) if schedule == "tree" else budget
    return Unrolled(task.name, schedule, length, count, steps, *spans)


def sequence_span(
    layout: Layout, model: SequenceModel, length: int, *, platform: str | None = None
) -> Unrolled:
    """As `unrolled_span`, for a sequence model that answers one instance."""
    batch, answer = layout.shapes(length), functools.partial(run_free, layout, model)
    spans = _spans(platform, answer, parameter_shapes(model), batch)
    return Unrolled(layout.task.name, "sequence", length, 1, batch.read, *spans)


def generation_span(
    name: str, model: SequenceModel, steps: int, *, platform: str | None = None
) -> Unrolled:
    """The span of writing `steps` tokens, with rounds counted in matrix products."""

    def write(params: Params, prompt: Array) -> Array:
        return generate(model, params, prompt, steps)

    prompt = jax.ShapeDtypeStruct((1, _PROMPT), np.int32)
    spans = _spans(platform, write, parameter_shapes(model), prompt, round_op="dot")
    return Unrolled(name, "sequence", steps, 1, steps, *spans)


def _spans(
    platform: str | None, fn: Callable[..., Any], *args: Any, round_op: str = ROUND
) -> tuple[str, Span, Span]:
    program = compile_for(platform, fn, *args)
    return program.platform, *rounds_and_gates(program, op=round_op)
