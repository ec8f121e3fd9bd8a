"""JAX's default random numbers: Threefry-2x32 with 20 rounds (Salmon et al., 2011).

A key is one uint64, so that an array of keys has the shape that JAX gives it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_PARITY = 0x1BD11BDA


def fold_in(keys: Keys, counters: NDArray[np.integer]) -> Keys:
    """Each counter, encrypted under its key."""
    (k0, k1), (x0, x1) = _halves(keys), _halves(counters)
    schedule = k0, k1, k0 ^ k1 ^ np.uint32(_PARITY)
    x0, x1 = x0 + k0, x1 + k1
    for stage in range(1, 6):
        for bits in _ROTATIONS[(stage - 1) % 2]:
            x0 = x0 + x1
            x1 = (x1 << bits | x1 >> (32 - bits)) ^ x0
        x0, x1 = x0 + schedule[stage % 3], x1 + schedule[(stage + 1) % 3] + stage
    return x0.astype(np.uint64) << 32 | x1


def split(keys: Keys, shape: tuple[int, ...]) -> Keys:
    """An array of this shape from each key."""
    counters = np.arange(math.prod(shape)).reshape(shape)
    return fold_in(keys.reshape(keys.shape + (1,) * len(shape)), counters)


def random_bits(keys: Keys, shape: tuple[int, ...], width: int) -> NDArray[np.unsignedinteger]:
    """As `split`, in numbers of `width` bits."""
    blocks = split(keys, shape)
    return blocks if width == 64 else np.bitwise_xor(*_halves(blocks))


def _halves(values: NDArray[np.integer]) -> tuple[NDArray[Any], NDArray[Any]]:
    wide = values.astype(np.uint64)
    return (wide >> 32).astype(np.uint32), wide.astype(np.uint32)
