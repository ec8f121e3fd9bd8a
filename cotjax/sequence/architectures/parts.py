"""Pieces that several architectures share."""

import math
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from cotjax.errors import InputError, whole_number
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.settings import DecoderSettings
from cotjax.step.model import Params
from cotjax.tasks.cells import lookup

NORM_EPSILON = 1e-6
_FEW_TOKENS, _LEAST_COLUMNS = 128, 64


@dataclass(frozen=True, kw_only=True)
class Sized(SequenceModel):
    """The sizes that every built-in architecture takes."""

    vocabulary: int
    layers: int = 1
    width: int = 64

    holds_no_arrays = True

    def __post_init__(self) -> None:
        for name in "vocabulary", "layers", "width":
            whole_number(name, getattr(self, name), least=1)

    @classmethod
    def for_layout(cls, layout: Layout, settings: DecoderSettings, **options: Any) -> Self:
        """The model that `settings` describe, with the defaults that suit the task and mode."""
        # Where one symbol holds the whole state, a step is a single lookup.
        sizes = {"layers": 1 if layout.source.has("prefix_answers") else 2}
        taken = {each.name for each in fields(cls)}
        sizes |= {k: v for k, v in settings.model_sizes(layout.mode).items() if k in taken}
        return cls(vocabulary=layout.vocabulary, **sizes | options)

    def vocabulary_size(self, params: Params) -> int:
        return self.vocabulary

    def settings(self) -> dict[str, Any]:
        return asdict(self)


def matrix(key: Array, rows: int, columns: int, fan_in: int | None = None) -> Array:
    """Normal weights that keep the size of a signal. A table of embeddings has a `fan_in` of 1."""
    return jax.random.normal(key, (rows, columns), jnp.float32) / math.sqrt(fan_in or rows)


def norm(x: Array, axis: int = -1) -> Array:
    """`x` at a root mean square of 1."""
    return x * lax.rsqrt(jnp.mean(x * x, axis=axis, keepdims=True) + NORM_EPSILON)


def rotate(x: Array, ids: Array, axis: int = -1) -> Array:
    """Rotary positions for the vectors along `axis`, where `ids` have a size of 1."""
    (a, b), half = jnp.split(x, 2, axis), x.shape[axis] // 2
    rates = 10_000 ** (-jnp.arange(half, dtype=jnp.float32) / half)
    angles = ids * jnp.expand_dims(rates, range(1, x.ndim - axis % x.ndim))
    cos, sin = jnp.cos(angles), jnp.sin(angles)
    return jnp.concatenate([a * cos - b * sin, a * sin + b * cos], axis)


def suits_columns(count: int) -> bool:
    """Whether so many sequences train faster with the batch as the last axis."""
    return jax.default_backend() == "cpu" and count >= _LEAST_COLUMNS


def times_columns(weights: Array, columns: Array) -> Array:
    """`x @ weights` for each column x."""
    return jnp.tensordot(weights, columns, axes=(0, 0))


def embed(table: Array, tokens: Array) -> Array:
    """`table[tokens]`, for training. A product's gradient is quicker than a lookup's scatter."""
    if len(table) > _FEW_TOKENS:
        return lookup(table, tokens)
    return jnp.tensordot(jax.nn.one_hot(tokens, len(table), dtype=table.dtype), table, axes=1)


def head_width(width: int, heads: int) -> int:
    """Each head's share of the width."""
    if width % whole_number("heads", heads, least=1):
        raise InputError(f"{heads} heads do not divide a width of {width}")
    return width // heads
