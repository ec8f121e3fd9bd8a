"""The task `cotjax/state_tracking`. Inspect imports this whenever it starts, so JAX loads later."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cotjax.errors import MissingExtraError

try:
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import (
        Metric,
        SampleScore,
        Score,
        Scorer,
        Target,
        accuracy,
        metric,
        scorer,
        stderr,
    )
    from inspect_ai.solver import TaskState, generate
except ImportError as error:
    raise MissingExtraError.of("inspect_ai", extra="inspect", purpose="Inspect's task") from error


@inspect_ai.task
def state_tracking(
    task: Any = "S5",
    lengths: int | str | Sequence[int] = (8, 32),
    count: int = 100,
    *,
    seed: int = 0,
    split: str | None = "test",
    style: str = "table",
    shots: int = 0,
    start: str | None = None,
    max_steps: int | None = None,
) -> inspect_ai.Task:
    """`count` problems of each length. The options are those of `problems` and `load_task`."""
    from cotjax.data.problems import problems
    from cotjax.tasks.registry import load_task

    # Inspect cuts a value at its commas, as in dyck:2,3, and reads each piece as YAML.
    task = ",".join(map(str, task)) if isinstance(task, list) else task
    if not hasattr(task, "fingerprint"):
        start = None if start is None else str(start)
        task = load_task(str(task), start=start, max_steps=max_steps)
    given = lengths if isinstance(lengths, list | tuple | range) else str(lengths).split(",")
    sizes: list[Any] = [int(n) if str(n).strip().isdecimal() else n for n in given]
    rows = problems(task, sizes, count, seed=seed, split=split, style=style, shots=shots)
    samples = [
        Sample(id=row.pop("id"), input=row.pop("prompt"), target=row["solution"], metadata=row)
        for row in rows
    ]
    return inspect_ai.Task(dataset=samples, solver=generate(), scorer=_chain_scorer(task))


@metric(scores="unreduced")
def step_error_rate() -> Metric:
    """The share of wrong steps, in all the chains whose steps can be checked."""

    def measure(scores: list[SampleScore]) -> float:
        counts = [each.score.metadata or {} for each in scores]
        steps, errors = (sum(each.get(name, 0) for each in counts) for name in ("steps", "errors"))
        return errors / steps if steps else math.nan

    return measure


@metric
def by_length() -> Metric:
    """The accuracy at each length, and the longest up to which it stays at 0.9 or more."""

    def measure(scores: list[SampleScore]) -> dict[str, float]:
        from cotjax.data.horizon import Accuracy, horizon_of

        groups = defaultdict(list)
        for each in scores:
            groups[(each.sample_metadata or {})["length"]].append(each.score.as_float())
        shares = {n: sum(groups[n]) / len(groups[n]) for n in sorted(groups)}
        tried = [Accuracy(n, share, (0, 1)) for n, share in shares.items()]
        horizon = horizon_of("", "cot", tried).length if tried else None
        accuracies = {f"accuracy_at_{n}": share for n, share in shares.items()}
        return accuracies | {"horizon": math.nan if horizon is None else horizon}

    return measure


def _chain_scorer(task: Any) -> Scorer:
    from cotjax.audits.grading import grade

    # A scorer's arguments are written to the log, so the task is not one of them.
    @scorer(metrics=[accuracy(), stderr(), step_error_rate(), by_length()])
    def chain() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            row = state.metadata | {"prompt": state.input_text}
            verdict = grade(task, row, state.output)
            counts = {"steps": len(verdict.steps), "errors": verdict.steps.count(False)}
            first = verdict.first_error
            return Score(
                value=float(verdict.correct),
                explanation=verdict.flaw or (f"step {first} is the first wrong" if first else None),
                metadata=counts | {"first_error": first},
            )

        return score

    return chain()
