"""A transformer's logits with each token as a column, to train on many short sequences on a CPU.

Attention over a few tokens is thousands of tiny matrix products, with a transposition on each side.
With the batch as the last axis it is plain vector arithmetic, and nothing needs transposing.

Shapes: W width, H heads, D per head, S tokens, T of them that ask, B sequences.
"""

import functools
import math
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
from jax import Array

from cotjax.sequence.architectures.parts import embed, norm, rotate, times_columns
from cotjax.step.model import Params
from cotjax.tasks.cells import lookup

if TYPE_CHECKING:
    from cotjax.sequence.architectures.transformer import Transformer

MOST_TOKENS = 24  # beyond these, matrix products are the faster way to attend


def logits_by_columns(
    model: "Transformer", params: Params, tokens: Array, ids: Array, places: Array | None
) -> Array:
    """What `apply` returns, at all places or at `places` [B, T]. The last block skips the rest."""
    count, width, ids = len(tokens), model.width, jnp.atleast_2d(ids)

    def by_head(x: Array, parts: int = 1) -> Array:
        return x.reshape(parts, model.heads, width // model.heads, -1, count)

    def rotated(x: Array, ids: Array) -> Array:
        return rotate(x, ids.T[None, None], axis=1) if model.positions == "rope" else x

    x = model.embedded(params, tokens.T, ids.T, embed).reshape(-1, width).T
    bias, asking = jnp.array(model.bias(ids, ids), ndmin=4), ids
    for layer, block in enumerate(params["blocks"], start=1):
        if places is None or layer < model.layers:
            q, k, v = jnp.unstack(by_head(times_columns(block["qkv"], norm(x, 0)), 3))
        else:
            k, v = jnp.unstack(by_head(times_columns(block["qkv"][:, width:], norm(x, 0)), 2))
            x = lookup(x.T, (places.T * count + jnp.arange(count)).ravel()).T
            (q,) = by_head(times_columns(block["qkv"][:, :width], norm(x, 0)))
            bias = jnp.take_along_axis(bias, places[:, None, :, None], 2, mode="clip")
            asking = jnp.take_along_axis(ids, places, 1, mode="clip")
        attended = _attend(
            model.sink, rotated(q, asking), rotated(k, ids), v, bias.transpose(1, 2, 3, 0)
        )
        x += times_columns(block["mix"], attended.reshape(x.shape))
        hidden = jax.nn.gelu(times_columns(block["up"], norm(x, 0)) + block["up_bias"][:, None])
        x += times_columns(block["down"], hidden)
    return times_columns(params["readout"], norm(x, 0)).reshape(model.vocabulary, -1, count).T


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _attend(sink: bool, q: Array, k: Array, v: Array, bias: Array) -> Array:
    """Its gradient is written out, since JAX's own would store every term of every sum."""
    return _forward(sink, q, k, v, bias)[0]


def _forward(
    sink: bool, q: Array, k: Array, v: Array, bias: Array
) -> tuple[Array, tuple[Array, ...]]:
    scores = _match(q, k) + bias
    top = scores.max(axis=2, keepdims=True, initial=0 if sink else None)
    weights = jnp.exp(scores - top)
    shares = weights / (weights.sum(axis=2, keepdims=True) + (jnp.exp(-top) if sink else 0))
    attended = _blend(shares, v)
    return attended, (q, k, v, shares, attended)


def _backward(sink: bool, kept: tuple[Array, ...], change: Array) -> tuple[Array | None, ...]:
    q, k, v, shares, attended = kept
    mean = (change * attended).sum(axis=1)[:, :, None] / math.sqrt(q.shape[1])
    of_products = shares * (_match(change, v) - mean)
    return _blend(of_products, k), _spread(of_products, q), _spread(shares, change), None


_attend.defvjp(_forward, _backward)


def _match(queries: Array, keys: Array) -> Array:
    """[H, D, T, B] and [H, D, S, B] to scaled products [H, T, S, B]."""
    return _summed(queries[:, :, :, None], keys[:, :, None], 1) / math.sqrt(keys.shape[1])


def _blend(shares: Array, values: Array) -> Array:
    """[H, T, S, B] and [H, D, S, B] to [H, D, T, B]."""
    return _summed(shares[:, None], values[:, :, None], 3)


def _spread(shares: Array, asked: Array) -> Array:
    """[H, T, S, B] and [H, D, T, B] to [H, D, S, B]."""
    return _summed(shares[:, None], asked[:, :, :, None], 2)


def _summed(a: Array, b: Array, axis: int) -> Array:
    """`(a * b).sum(axis)`, term by term. For a reduction XLA stores or recomputes far more."""
    terms = map(jnp.multiply, jnp.unstack(a, axis=axis), jnp.unstack(b, axis=axis))
    return functools.reduce(jnp.add, terms)
