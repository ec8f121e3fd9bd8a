"""Generate for a large batch in groups of rows, each on a thread of its own.

XLA shares each operation among a CPU's cores, and a small transformer's are too short to gain from
that. Whole groups keep every core busy. Their size does not depend on the number of cores, and so
neither does their rounding.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from cotjax.sequence.architectures.transformer import Transformer
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.prompts import Prompts
from cotjax.step.model import Params
from cotjax.tasks.validation import is_traced

_ROWS, _LEAST_STEPS, _MOST_WIDTH = 32, 128, 128


def gains_from_groups(model: SequenceModel, prompts: Prompts, steps: int) -> bool:
    """Never under the caller's own `jit` or `vmap`, which must see one program."""
    is_small = isinstance(model, Transformer) and model.width <= _MOST_WIDTH
    if not is_small or len(prompts.tokens) < 2 * _ROWS or steps < _LEAST_STEPS:
        return False
    # Under `jit` even a new constant is traced.
    is_staged = any(map(is_traced, [*prompts, jax.lax.iota(np.int32, 1)]))
    return jax.default_backend() == "cpu" and not is_staged


def in_groups(lower: Callable[..., Any], params: Params, prompts: Prompts, *shared: Any) -> Any:
    """What the program that `lower` gives would return for the whole batch."""
    count, prompts = len(prompts.tokens), jax.device_get(prompts)
    number = count // _ROWS
    groups = [
        jax.tree.map(lambda x, rows=rows: x[rows] if len(x) == count else x, prompts)
        for rows in np.arange(count + -count % number).reshape(number, -1) % count
    ]
    # Compiled here, since JAX's contexts hold only on the thread that entered them.
    program = lower(params, groups[0], *shared).compile()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts = list(pool.map(lambda rows: jax.device_get(program(params, rows, *shared)), groups))
    return jax.tree.map(lambda *each: jax.device_put(np.concatenate(each)[:count]), *parts)
