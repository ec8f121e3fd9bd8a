"""Answer a user's instances with a learned step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cotjax.data.mixed_sizes import solve_words
from cotjax.step.conformance import check_instance
from cotjax.step.early_exit import decode_early
from cotjax.step.long_runs import Solution, solve
from cotjax.step.model import Model, Params
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.task import Ints, Task, checked_budget

MAX_SHOWN_STEPS = 10_000


def parse_inputs(task: Task, texts: Sequence[str]) -> list[Ints]:
    """The instances, refusing any that is malformed or needs too many steps."""
    instances = [task.parse(text) for text in texts]
    for instance in instances:
        checked_budget(task, instance.shape)
    return instances


def answer_inputs(
    task: Task, model: Model, params: Params, texts: Sequence[str], *, trace: bool
) -> list[dict[str, Any]]:
    """For each text: its answer and steps, any outputs, and its trace if that is asked for."""
    instances = parse_inputs(task, texts)
    if isinstance(task, Automaton):
        solutions = solve_words(task, (model, params), instances)
        return [_word_result(task, found, trace) for found in solutions]
    results = []
    for text, instance in zip(texts, instances, strict=True):
        found = solve(task, model, params, instance, keep=MAX_SHOWN_STEPS if trace else 0)
        check_instance(task, instance, found.answer)
        results.append({"answer": found.answer, "steps": found.steps})
        if found.answer is None and found.steps == task.budget(instance.shape):
            results[-1]["halted"] = False
        if trace:
            rest = found.steps - len(found.trace)
            more = [f"... and {rest:,} more steps"] if rest else []
            results[-1]["paper"] = task.show_work(text, found.trace) + more
    return results


def answer_early(
    task: Task, model: Model, params: Params, words: Sequence[Ints], halts: Any = None
) -> list[dict[str, Any]]:
    """For each word: its answer, the steps until it was certain or halted, and the steps saved."""
    results = []
    for word in words:
        found = decode_early(task, model, params, word[None], halts=halts)
        answer, steps = task.label(np.asarray(found.answer)[0]), int(found.steps[0])
        check_instance(task, word, answer)
        results.append({"answer": answer, "steps": steps, "saved": len(word) - steps})
    return results


def _word_result(task: Automaton, found: Solution, trace: bool) -> dict[str, Any]:
    result: dict[str, Any] = {"answer": found.answer, "steps": found.steps}
    if task.has_outputs:
        result["outputs"] = [task.answers[index] for index in task.answer_of[found.trace].tolist()]
    if trace:
        result["trace"] = [task.states[state] for state in task.state_of[found.trace].tolist()]
    return result
