"""Rewards for sampled chains, and the policy gradient that every kind of model shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from cotjax.choices import SUPERVISIONS
from cotjax.errors import InputError, listing, positive, probability, suggestion
from cotjax.io.user_code import is_user_code, load_user_code
from cotjax.tasks.task import Rule

GROUP = 8  # chains sampled for each word


class Rollout(NamedTuple):
    """One sampled chain, as a reward function gets it. The arrays are traced, and padded.

    Attributes:
        word: token ids, int32[steps].
        chain: the symbol written after each token, int32[steps].
        length: how many of those are real.
        answer: the model's, as an index into the task's answers; `true_answer` likewise.

    Examples:
        >>> def right_and_short(rollout):
        ...     return (rollout.answer == rollout.true_answer) - 0.01 * rollout.length
        >>> right_and_short(cotjax.Rollout(np.array([1]), np.array([1]), 1, 1, 1))
        0.99
    """

    word: Array
    chain: Array
    length: Array
    answer: Array
    true_answer: Array


# One number under `outcome`, and one for each step under `process`.
Reward: TypeAlias = Callable[[Rollout], Any]


@dataclass(frozen=True)
class Verifier:
    """A judge of steps that has fixed blind spots, as a learned one does.

    Both shares are over all steps that could be written: each entry of the rule with each symbol.

    Attributes:
        recall: the share of the wrong steps that it flags.
        precision: the share of the flagged steps that are wrong.
        seed: decides which steps it misjudges.

    Examples:
        >>> rule = cotjax.load_task("Z3").rule  # 9 right steps, and 18 wrong ones
        >>> int(cotjax.Verifier(recall=0.5).accepts(rule).sum())
        18
    """

    recall: float = 1.0
    precision: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        probability("the verifier's recall", self.recall)
        probability("the verifier's precision", positive("its precision", self.precision))

    def accepts(self, rule: Rule) -> NDArray[np.bool_]:
        """For each entry of the rule and each symbol, whether it passes."""
        is_right = rule.table[..., None] == np.arange(rule.symbols)
        random = np.random.default_rng(self.seed)
        right, wrong = (
            random.permutation(np.flatnonzero(kind & rule.reachable[..., None]))
            for kind in (is_right, ~is_right)
        )
        caught = round(self.recall * len(wrong))
        alarms = round(caught * (1 / self.precision - 1))
        if alarms > len(right):
            raise InputError(
                f"at a recall of {self.recall:g}, a verifier of this rule has a precision of at "
                f"least {caught / (caught + len(right)):.3f}, even if it flags every right step"
            )
        accepted = np.zeros(is_right.size, bool)
        accepted[right[alarms:]] = accepted[wrong[caught:]] = True
        return accepted.reshape(is_right.shape)


def checked_supervision(name: str, value: Any) -> str:
    """One of the four kinds."""
    if value not in SUPERVISIONS:
        hint = suggestion(str(value), SUPERVISIONS)
        raise InputError(f"{name} must be one of {listing(SUPERVISIONS)}, not {value!r}{hint}")
    return value


def checked_reward(
    supervision: str, reward: Reward | str | None, verifier: Verifier | None, steps: int
) -> Reward | None:
    """The user's function, or that in FILE.py:NAME, if it suits the supervision."""
    if verifier is not None and (supervision != "process" or reward is not None):
        raise InputError("a verifier goes with the supervision process, and no reward of your own")
    if reward is None:
        return None
    if supervision not in ("outcome", "process"):
        raise InputError(
            f"a reward goes with the supervision outcome or process, not {supervision}"
        )
    found: Any = (
        load_user_code(reward) if isinstance(reward, str) and is_user_code(reward) else reward
    )
    if not callable(found):
        raise InputError(
            f"a reward is a function of a cotjax.Rollout, or FILE.py:NAME; not {reward!r}"
        )
    row, number = (jax.ShapeDtypeStruct(shape, jnp.int32) for shape in ((steps,), ()))
    try:
        given = jax.eval_shape(lambda *x: jnp.asarray(found(Rollout(*x))), row, row, *[number] * 3)
    except jax.errors.JAXTypeError as error:
        raise InputError(
            "a reward runs under jit, so write it in jax.numpy, with jnp.where in place of `if` "
            f"({type(error).__name__})"
        ) from None
    if given.shape != (needed := (steps,) * (supervision == "process")):
        raise InputError(
            f"under {supervision}, a reward for {steps} steps has the shape {needed}, "
            f"not {given.shape}"
        )
    return found


def own_rewards(reward: Reward, rollouts: Rollout) -> Array:
    """float[group, words, steps or 1]. The chains and the answers have an axis for the group."""
    by_word = jax.vmap(lambda rollout: jnp.atleast_1d(jnp.asarray(reward(rollout), float)))
    return jax.vmap(by_word, [Rollout._make([None, 0, None, 0, None])])(rollouts)


def advantages(rewards: Array) -> Array:
    """Each reward less its group's mean, over the group's deviation. A group is the first axis."""
    centred = rewards - rewards.mean(axis=0)
    return centred * lax.rsqrt((centred**2).mean(axis=0) + 1e-8)


def reporting(value: Array, surrogate: Array) -> Array:
    """`value`, with the gradient of `surrogate`. A policy gradient's own value means nothing."""
    return lax.stop_gradient(value - surrogate) + surrogate
