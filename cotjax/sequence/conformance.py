"""The checks that a sequence model passes before it is trained."""

import functools
import math
from typing import Any

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
from jax import Array

from cotjax.compiler_hints import jit_unoptimised
from cotjax.errors import InputError
from cotjax.sequence.model import SequenceModel
from cotjax.step.model import Params

_MOST_CUTS = 24
# Shares of the logits' size. One program on two inputs agrees more closely than two programs do.
_SAME_PROGRAM, _OTHER_PROGRAM = 2e-5, 2e-3


def parameter_shapes(model: SequenceModel, name: str = "the model") -> Params:
    """The shapes and types of the parameters, found without making any."""

    def arrays_only(key: Array) -> Params:
        params = model.init(key)
        for path, leaf in jax.tree.leaves_with_path(params):
            if not isinstance(leaf, Array | np.ndarray | np.generic | int | float):
                raise InputError(
                    f"the parameters of {name} hold a {type(leaf).__name__} at "
                    f"{jax.tree_util.keystr(path)}; return only the arrays from init"
                )
        return params

    return jax.eval_shape(arrays_only, jax.random.key(0))


def require_shapes(model: SequenceModel, params: Params) -> None:
    """Refuse weights that are not this model's."""
    if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, parameter_shapes(model)):
        raise InputError("the weights do not have the names and shapes that the model needs")


@functools.lru_cache(maxsize=256)
def footprint(model: SequenceModel, tokens: int) -> int:
    """How many numbers the largest array holds, of those that grow as one sequence is read."""

    def largest(jaxpr: Any) -> int:
        shapes = (getattr(out.aval, "shape", ()) for step in jaxpr.eqns for out in step.outvars)
        return max([1, *map(math.prod, shapes), *map(largest, jax.extend.core.subjaxprs(jaxpr))])

    sequence = jax.ShapeDtypeStruct((1, tokens), jnp.int32)
    return largest(jax.make_jaxpr(model.apply)(parameter_shapes(model), sequence).jaxpr)


def check_model(
    model: SequenceModel, vocabulary: int, *, length: int = 16, name: str = "the model"
) -> None:
    """Raise `InputError` if a sequence model sees the future, or its two forms disagree.

    It is tried on random sequences of `length` tokens, with noise added to its first parameters so
    that no weight of zero hides a fault. `compare` and `sweep` make this check themselves.

    Examples:
        >>> peeking = cotjax.causal(
        ...     lambda key: (), lambda _, tokens: jax.nn.one_hot(jnp.roll(tokens, -1, axis=1), 5)
        ... )
        >>> cotjax.check_model(peeking, 5, name="peeking")  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        cotjax.errors.InputError: peeking sees the future: ...
    """
    length, generator = max(2, length), np.random.default_rng(0)
    parameter_shapes(model, name)
    first = jit_unoptimised(model.init)(jax.random.key(0))
    params = jax.tree.map(functools.partial(_jittered, generator), first)
    cuts = np.unique(np.linspace(1, length - 1, _MOST_CUTS).round().astype(int))
    row = generator.integers(0, vocabulary, length, np.int32)
    others = (row + generator.integers(1, max(2, vocabulary), (len(cuts), length))) % vocabulary
    # Row k is the same up to its cut, and differs everywhere after.
    same = np.tile(row, (len(cuts), 1))
    spliced = np.where(np.arange(length) < cuts[:, None], row, others).astype(np.int32)
    among_strangers = np.vstack([same[:1], others[1:]]).astype(np.int32)

    shape = getattr(jax.eval_shape(model.apply, params, same), "shape", None)
    if shape != (*same.shape, vocabulary):
        raise InputError(
            f"{name} returns shape {shape} for tokens of shape {same.shape}; it must return "
            f"a logit for each of the {vocabulary} tokens at each position"
        )
    with jax.default_matmul_precision("highest"):
        apply = jit_unoptimised(model.apply)
        outputs = [apply(params, tokens) for tokens in (same, spliced, among_strangers)]
        stepwise = jit_unoptimised(functools.partial(_stepwise, model))(params, same[:1])
    if not jnp.issubdtype(outputs[0].dtype, jnp.floating):
        raise InputError(f"{name} returns {outputs[0].dtype}, where logits must be floating-point")
    coarse = 8 * float(jnp.finfo(outputs[0].dtype).eps)
    whole, cut, crowded, steps = (np.asarray(each, np.float64) for each in (*outputs, stepwise))
    if np.isnan(whole).any():
        raise InputError(f"{name} returns NaN before any training")

    def differs(found: np.ndarray, expected: np.ndarray, share: float) -> np.ndarray:
        size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        return ~np.isclose(found, expected, rtol=0, atol=max(share, coarse) * size).all(axis=-1)

    if differs(crowded[0], whole[0], _SAME_PROGRAM).any():
        raise InputError(f"{name} mixes the sequences of a batch, so its rows affect each other")
    peeks = differs(cut, whole, _SAME_PROGRAM) & (np.arange(length) < cuts[:, None])
    if peeks.any():
        raise InputError(
            f"{name} sees the future: the logits at position {peeks.any(axis=0).argmax()} "
            "change with a later token"
        )
    apart = differs(steps[0], whole[0, -steps.shape[1] :], _OTHER_PROGRAM)
    if apart.any():
        position = length - len(apart) + apart.argmax()
        raise InputError(
            f"the two forms of {name} disagree: at position {position}, "
            "reading token by token gives other logits than reading the whole sequence"
        )


def _jittered(generator: np.random.Generator, leaf: Array) -> Any:
    if not jnp.issubdtype(leaf.dtype, jnp.floating):
        return leaf
    values = np.asarray(leaf, np.float64)
    # A value keeps its sign, since a model may take its root or its logarithm.
    noise = generator.uniform(0.01, 0.05, leaf.shape)
    return np.where(values == 0, noise, values * (1 - noise)).astype(leaf.dtype)


def _stepwise(model: SequenceModel, params: Params, tokens: Array) -> Array:
    """The logits after a short prompt, and after each later token by itself."""
    ids, prompt = jnp.arange(tokens.shape[1])[None], min(2, tokens.shape[1] - 1)
    state, first = model.extend(params, None, tokens[:, :prompt], ids[:, :prompt])
    _, later = jax.lax.scan(
        lambda state, given: model.extend(params, state, *given),
        model.with_room(state, tokens.shape[1] - prompt),
        (tokens.T[prompt:, :, None], ids.T[prompt:, :, None]),
    )
    return jnp.concatenate([first[None], later]).swapaxes(0, 1)
