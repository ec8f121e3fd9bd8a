"""The step model and its fixed-depth opponent: tanh networks over one-hot symbols."""

import functools
import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from cotjax.bounds.devices import function_error
from cotjax.bounds.rounding import LARGEST, UNDERFLOW, UNIT, Interval
from cotjax.errors import InputError, whole_number
from cotjax.step.model import FEW, Apply, Model, Params
from cotjax.step.snapshot import built_in
from cotjax.tasks.cells import lookup
from cotjax.tasks.task import Rule, Task

MAX_WIDTH = 1 << 14
MAX_ACTIVATIONS = 1 << 28


def step_mlp(task: Task, *, width: int | None = None) -> Model:
    """A one-hot vector for each symbol read -> `width` tanh units -> a logit for each symbol.

    The default width grows with the rule: 24 for S3, 240 for A5, 480 for S5.

    Examples:
        >>> model = cotjax.step_mlp(cotjax.load_task("S3"))
        >>> params = model.init(jax.random.key(0))
        >>> model.apply(params, jnp.array([[0, 3], [2, 5]])).shape  # two (state, token) pairs
        (2, 6)
    """
    width = default_width(task.rule) if width is None else width
    whole_number("width", width, least=1, most=MAX_WIDTH)
    activations = len(task.rule.targets) * (width + task.rule.symbols)
    if activations > MAX_ACTIVATIONS:
        raise InputError(
            f"{task.name} is too large to learn at width {width:,}: its rule as one batch has "
            f"{activations:,} activations, and the limit is {MAX_ACTIVATIONS:,}"
        )
    return _step_model(task.rule.table.shape, width, task.rule.symbols)


@functools.cache  # equal models share their compiled programs
def _step_model(sizes: tuple[int, ...], width: int, symbols: int) -> Model:
    return Model(built_in(functools.partial(_init_step, sizes, width, symbols)), _apply_step)


def step_mlp_width(model: Model, params: Params) -> int | None:
    """The width of a `step_mlp`, or None for any other model."""
    return len(params["hidden_bias"]) if model.apply is _apply_step else None


def is_float_step_mlp(apply: Apply, params: Params) -> bool:
    """Whether a snapshot is of a `step_mlp` whose parameters are all float32."""
    is_float32 = all(jnp.result_type(leaf) == jnp.float32 for leaf in jax.tree.leaves(params))
    return getattr(apply, "func", None) is _apply_step and is_float32


def enclose_step_mlp(params: Params, inputs: Array) -> tuple[Interval, Array]:
    """Bounds on a float32 `step_mlp`'s logits, and for each row whether they hold.

    It is what `enclose` derives, worked out for this one network. No compiler regroups a sum across
    `tanh`, so each layer pays only for its own terms, and a wide network still gets a useful bound.
    """

    def share(terms: int) -> float:
        # Between two runs, each with its own order of sums; and a few roundings of this formula.
        return (terms + 8) * UNIT / (1 - (terms + 8) * UNIT)

    terms = [params["hidden_bias"][:, None], *map(_embed, params["embeddings"], inputs.T)]
    units, size = jnp.tanh(sum(terms)), sum(map(jnp.abs, terms))
    error = share(len(terms)) * size + 2 * function_error()  # the slope of tanh is at most 1
    weights, bias, slack = params["readout"], params["readout_bias"][:, None], share(len(units))
    product = functools.partial(jnp.matmul, precision="highest")
    logits = product(weights, units) + bias
    spread = product(jnp.abs(weights), error + slack * (jnp.abs(units) + error))
    radius = (1 + slack) * (spread + slack * jnp.abs(bias)) + UNDERFLOW
    # A unit that overflows, or is NaN, takes the radius with it.
    return Interval((logits - radius).T, (logits + radius).T), (radius <= LARGEST).all(axis=0)


def default_width(rule: Rule) -> int:
    """It grows with the root of the number of entries."""
    return max(24, 8 * math.ceil(math.sqrt(len(rule.targets)) / 2))


def _init_step(sizes: tuple[int, ...], width: int, symbols: int, key: Array) -> Params:
    first, second = jax.random.split(key)
    rows = jax.random.normal(first, (sum(sizes), width), jnp.float32) / math.sqrt(len(sizes))
    return {
        "embeddings": jnp.split(rows, list(itertools.accumulate(sizes[:-1]))),
        "hidden_bias": jnp.zeros(width, jnp.float32),
        "readout": jax.random.normal(second, (symbols, width), jnp.float32) / math.sqrt(width),
        "readout_bias": jnp.zeros(symbols, jnp.float32),
    }


@built_in
@functools.partial(jax.jit, inline=True)  # traced once, however many loops run it
def _apply_step(params: Params, inputs: Array) -> Array:
    if len(params["embeddings"]) != inputs.shape[1]:
        raise InputError(
            f"these parameters read {len(params['embeddings'])} symbols a step, "
            f"but this task gives {inputs.shape[1]}; were they made for it?"
        )
    narrow = all(len(embedding) <= FEW for embedding in params["embeddings"])
    return (_narrow_logits if narrow else _logits)(params, inputs)


def _logits(params: Params, inputs: Array) -> Array:
    # The batch is the last axis throughout, so that narrow layers still fill the vector lanes.
    hidden = params["hidden_bias"][:, None]
    for position, embedding in enumerate(params["embeddings"]):
        hidden = hidden + _embed(embedding, inputs[:, position])
    return (params["readout"] @ jnp.tanh(hidden) + params["readout_bias"][:, None]).T


def _embed(embedding: Array, symbols: Array) -> Array:
    """The product of `embedding` with one-hot `symbols`, as float[width, rows]."""
    if len(embedding) > FEW:
        return lookup(embedding, symbols).T
    # Each bit of a symbol halves the rows that it may mean.
    shape = embedding.shape[1], len(symbols)
    rows, bit = [lax.broadcast_in_dim(row, shape, [0]) for row in embedding], 1
    while len(rows) > 1:
        pairs = zip(rows[::2], rows[1::2], strict=False)
        is_odd = jnp.broadcast_to(symbols & bit != 0, shape)
        chosen = [lax.select(is_odd, odd, even) for even, odd in pairs]
        rows, bit = chosen + rows[2 * len(chosen) :], 2 * bit
    return rows[0]


_narrow_logits = jax.custom_jvp(_logits)


@_narrow_logits.defjvp
def _differentiate_as_products(primals: Any, tangents: Any) -> Any:
    """The same network as two matrix products, whose gradient is far cheaper than the selects'."""
    params, inputs = primals
    pairs = zip(inputs.T, params["embeddings"], strict=True)
    one_hot = jnp.hstack([jax.nn.one_hot(column, len(e), dtype=e.dtype) for column, e in pairs])

    def logits(params: Params) -> Array:
        first, *others = params["embeddings"]
        weights = jnp.vstack([first + params["hidden_bias"], *others])
        return jnp.tanh(one_hot @ weights) @ params["readout"].T + params["readout_bias"]

    return jax.jvp(logits, (params,), tangents[:1])


@functools.cache
def window_mlp(*, slots: int, tokens: int, answers: int, width: int, layers: int) -> Model:
    """A network that sees a whole instance, in `slots` one-hot vectors, and answers at once."""
    sizes = (slots * tokens, *[width] * layers, answers)

    def init(key: Array) -> Params:
        keys = jax.random.split(key, layers + 1)
        return [
            {
                "weights": jax.random.normal(key, shape, jnp.float32) / math.sqrt(shape[0]),
                "bias": jnp.zeros(shape[1], jnp.float32),
            }
            for key, shape in zip(keys, itertools.pairwise(sizes), strict=True)
        ]

    @built_in
    def apply(params: Params, windows: Array) -> Array:
        x = jax.nn.one_hot(windows, tokens, dtype=jnp.float32).reshape(len(windows), sizes[0])
        for layer in params[:-1]:
            x = jnp.tanh(x @ layer["weights"] + layer["bias"])
        return x @ params[-1]["weights"] + params[-1]["bias"]

    return Model(init, apply)
