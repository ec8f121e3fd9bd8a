"""The user's share of a run as programs, whose digests show whether that code has changed."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from cotjax.sequence.modes import Mode
from cotjax.sequence.training import RunConfig, run_optimizer
from cotjax.step.digests import Program
from cotjax.training.loop import init_train_state, train_loop
from cotjax.training.rewards import Rollout

_EXAMPLES = 64


def own_programs(config: RunConfig, *, own_model: bool) -> dict[str, Program | None]:
    """What the user's model, optimizer, mode and reward compute, for `code_digests`."""
    layout, model, longest = config.layout, config.model, config.lengths[-1]
    read = layout.shapes(longest).read

    def logits(key: Array) -> Array:
        return model.apply(model.init(key), jnp.zeros((2, read), jnp.int32))

    def update(key: Array) -> Any:
        params = model.init(key)
        optimizer = run_optimizer(config, config.learning_rate, params)
        state = init_train_state(optimizer, params)
        return train_loop(lambda *_: jnp.float32(0), optimizer, state, updates=1)

    found: dict[str, Program | None] = {"model": logits if own_model else None}
    found["optimizer"] = update if config.optimizer else None
    if config.feedback and (reward := config.feedback.reward):

        def rewarded(key: Array) -> Array:
            word, chain, numbers = jax.random.randint(key, (3, max(3, longest)), 0, 2)
            return jnp.asarray(reward(Rollout(word[:longest], chain[:longest], *numbers[:3])))

        found["reward"] = rewarded
    if isinstance(layout.mode, Mode):  # plain Python cannot be traced, so its output stands for it
        spelled = layout.spell(layout.source.examples(jax.random.key(0), _EXAMPLES, longest))
        constants = jax.device_get((spelled.tokens, spelled.ids))
        found["mode"] = lambda _: constants
    return found
