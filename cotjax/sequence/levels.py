"""The mode `tree`: each level holds the products of neighbouring pairs of the level before.

A model reads the levels one after another, and writes each product at the second of its pair. A
level of odd length is padded with the identity. The last symbol is paired with END, where the
model gives the answer.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from cotjax.errors import InputError
from cotjax.tasks.automata.monoid import Monoid
from cotjax.tasks.cells import lookup
from cotjax.tasks.example import Tokens


class Partners(NamedTuple):
    """The tokens that a symbol is paired with when it has no neighbour."""

    padding: int
    end: int


def level_sizes(length: int) -> list[int]:
    """How many symbols each level has, from the word down to its product."""
    if length < 1:
        raise InputError("the mode tree multiplies the tokens of a word, so it cannot be empty")
    return [-(-length >> level) for level in range((length - 1).bit_length() + 1)]


def tree_steps(length: int) -> int:
    """How many tokens are written for a word: every level above it, and the answer."""
    return sum(level_sizes(length)[1:]) + 1


def true_levels(monoid: Monoid, word: Tokens, partners: Partners) -> Tokens:
    """One word's levels, one after another, as a model reads them."""
    rooms = [size + size % 2 for size in level_sizes(len(word.values))]
    places = jnp.arange(rooms[0])

    def append(carry: tuple[Tokens, Tokens], _: None) -> tuple[tuple[Tokens, Tokens], None]:
        read, (symbols, size) = carry
        partner = jnp.where(size == 1, partners.end, partners.padding)
        level = jnp.where(places < size, lookup(symbols, places), partner).astype(jnp.int32)
        values = lax.dynamic_update_slice(read.values, level, [read.length])
        above = Tokens(jnp.resize(products(monoid, level), symbols.shape), (size + 1) // 2)
        read = Tokens(values, read.length + size + size % 2)
        return (read, above._replace(length=jnp.where(size == 1, 0, above.length))), None

    nothing = Tokens(jnp.zeros(sum(rooms) + rooms[0], jnp.int32), jnp.int32(0))
    first = Tokens(lookup(monoid.element_of, word.values), jnp.int32(word.length))
    (read, _), _ = lax.scan(append, (nothing, first), length=len(rooms))
    return read._replace(values=read.values[: sum(rooms)])


def products(monoid: Monoid, paired: Array) -> Array:
    """The product of each pair. It means nothing for a pair that holds END."""
    return lookup(monoid.rule.table, paired[::2], paired[1::2]).astype(jnp.int32)
