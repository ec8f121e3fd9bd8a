"""Rewards with the signature that TRL's `GRPOTrainer` calls. They import nothing of TRL's."""

from collections.abc import Callable, Sequence
from typing import Any

from cotjax.audits.grading import Grade, grade
from cotjax.tasks.sources import AnyTask, chain_reader

_COLUMNS = "input", "task", "fingerprint", "solution"


class _Reward:
    """TRL logs a reward under its `__name__`. Unlike a closure, this can go to another process."""

    def __init__(self, name: str, task: AnyTask, score: Callable[[Grade], float]) -> None:
        chain_reader(task, "a reward")  # refuse the task now, and not in the midst of training
        self.__name__, self._task, self._score = name, task, score

    def __call__(
        self, prompts: Sequence[Any], completions: Sequence[Any], **columns: Any
    ) -> list[float]:
        given = {"prompt": prompts} | {name: columns[name] for name in _COLUMNS if name in columns}
        rows = (dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True))
        pairs = zip(rows, completions, strict=True)
        return [self._score(grade(self._task, row, reply)) for row, reply in pairs]


def outcome_reward(task: AnyTask) -> Callable[..., list[float]]:
    """A reward for TRL: 1 if a completion's answer is right, and otherwise 0.

    It takes `prompts` and `completions`, as text or as messages, and the other columns of
    `problems` by name.

    Examples:
        >>> reward = cotjax.outcome_reward(cotjax.load_task("Z3"))
        >>> reward(prompts=["Input: [1, 1]"] * 2, completions=['{"answer": 2}', "No idea."])
        [1.0, 0.0]
    """
    return _Reward("outcome_reward", task, _outcome)


def step_reward(task: AnyTask) -> Callable[..., list[float]]:
    """As `outcome_reward`, but the share of a chain that comes before its first wrong step.

    The answer counts as one more step. Steps after an error earn nothing, since a chain could
    otherwise jump to a state that it never has to leave. A chain of the wrong length earns 0.

    Examples:
        >>> reward = cotjax.step_reward(cotjax.load_task("Z3"))
        >>> chains = ['{"states": [1, 2, 0]}', '{"states": [1, 1, 2]}', '{"states": [1, 2]}']
        >>> reward(prompts=["Input: [1, 1, 1]"] * 3, completions=chains)
        [1.0, 0.25, 0.0]
    """
    return _Reward("step_reward", task, _progress)


def _outcome(verdict: Grade) -> float:
    return float(verdict.correct)


def _progress(verdict: Grade) -> float:
    if verdict.flaw is not None:
        return 0.0
    steps = len(verdict.steps)
    right = steps + verdict.correct if verdict.first_error is None else verdict.first_error - 1
    return right / (steps + 1)
