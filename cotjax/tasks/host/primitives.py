"""The operations of JAX that the library's tasks draw with, as NumPy functions.

Each takes the operands, and then the operation's parameters by name. Results are cast and
broadcast to the type that the program declares.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax.lax import GatherScatterMode

from cotjax.tasks.host import threefry

_Array = np.ndarray
_ELEMENTWISE: dict[str, Any] = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "rem": np.fmod, "neg": np.negative},
    **{"max": np.maximum, "min": np.minimum, "sign": np.sign, "log": np.log},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "not": np.invert},
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal},
    **{"gt": np.greater, "ge": np.greater_equal},
    "shift_right_arithmetic": np.right_shift,
}


def _divide(x: _Array, y: _Array, **_: Any) -> _Array:
    return x / y if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


def _broadcast(x: _Array, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> _Array:
    return np.expand_dims(x, [a for a in range(len(shape)) if a not in broadcast_dimensions])


def _reshape(x: _Array, *, new_sizes: Any, dimensions: Any, **_: Any) -> _Array:
    return x.transpose(dimensions or range(x.ndim)).reshape(new_sizes)


def _slice(x: _Array, *, start_indices: Any, limit_indices: Any, strides: Any, **_: Any) -> _Array:
    return x[*map(slice, start_indices, limit_indices, strides or [1] * x.ndim)]


def _dynamic_slice(x: _Array, *starts: _Array, slice_sizes: Any, **_: Any) -> _Array:
    first = np.clip(starts, 0, np.subtract(x.shape, slice_sizes))
    return x[*map(slice, first, first + slice_sizes)]


def _sort(*columns: _Array, dimension: int, num_keys: int, **_: Any) -> list[_Array]:
    order = np.lexsort(columns[:num_keys][::-1], axis=dimension)
    return [np.take_along_axis(column, order, dimension) for column in columns]


def _dot(x: _Array, y: _Array, *, dimension_numbers: Any, **_: Any) -> _Array:
    (x_summed, y_summed), (x_batch, y_batch) = dimension_numbers
    shared = dict(zip([*y_summed, *y_batch], [*x_summed, *x_batch], strict=True))
    x_axes, y_axes = [*range(x.ndim)], [shared.get(a, x.ndim + a) for a in range(y.ndim)]
    free = [a for a in x_axes + y_axes if a not in shared.values()]
    return np.einsum(x, x_axes, y, y_axes, [*x_batch, *free])


def _windows(
    shape: Sequence[int], starts: _Array, sizes: Sequence[int], numbers: Any
) -> tuple[tuple[_Array, ...], _Array]:
    """The index of every cell that a gather reads or a scatter writes, and which windows fit.

    Both have the axes of the gather's result, or of the scatter's updates.
    """
    window_axes, collapsed, started, batched, batched_in_starts = numbers
    rank = len(window_axes) + starts.ndim - 1
    start_axes = [a for a in range(rank) if a not in window_axes]

    def along(axis: int, size: int) -> _Array:
        return np.arange(size).reshape(-1, *[1] * (rank - axis - 1))

    index, fits = [np.zeros((), int)] * len(shape), np.ones((), bool)
    kept = [a for a in range(len(shape)) if a not in (*collapsed, *batched)]
    for axis, place in zip(kept, window_axes, strict=True):
        index[axis] = along(place, sizes[axis])
    for axis, place in zip(batched, batched_in_starts, strict=True):
        index[axis] = along(start_axes[place], shape[axis])
    for axis, start in zip(started, np.moveaxis(starts, -1, 0), strict=True):
        start = np.expand_dims(start, window_axes)
        inside = np.clip(start, 0, shape[axis] - sizes[axis])
        index[axis], fits = index[axis] + inside, fits & (inside == start)
    return tuple(index), fits


def _gather(x: _Array, starts: _Array, *, dimension_numbers: Any, **params: Any) -> _Array:
    index, fits = _windows(x.shape, starts, params["slice_sizes"], dimension_numbers)
    if params["mode"] == GatherScatterMode.FILL_OR_DROP:
        return np.where(fits, x[index], params["fill_value"])
    return x[index]


def _scatter(x: _Array, starts: _Array, updates: _Array, **params: Any) -> _Array:
    window_axes, collapsed, _, batched, _ = numbers = params["dimension_numbers"]
    widths = (updates.shape[axis] for axis in window_axes)
    sizes = [1 if axis in (*collapsed, *batched) else next(widths) for axis in range(x.ndim)]
    index, fits = _windows(x.shape, starts, sizes, numbers)
    written = np.broadcast_to(fits | (params["mode"] == GatherScatterMode.CLIP), updates.shape)
    result = x.copy()
    result[*(np.broadcast_to(each, updates.shape)[written] for each in index)] = updates[written]
    return result


def _random_bits(keys: _Array, *, bit_width: int, shape: Any, **params: Any) -> _Array:
    if params.get("num_streams", 1) != 1:
        raise NotImplementedError("several streams of random bits have no NumPy form")
    return threefry.random_bits(keys, shape, bit_width)


PRIMITIVES: dict[str, Callable[..., Any]] = {
    **{name: lambda *x, ufunc=ufunc, **_: ufunc(*x) for name, ufunc in _ELEMENTWISE.items()},
    "div": _divide,
    "shift_right_logical": lambda x, by, **_: x.view(f"u{x.itemsize}") >> by.astype(np.uint8),
    "select_n": lambda which, *cases, **_: np.choose(which, cases),
    "convert_element_type": lambda x, **_: x,
    "bitcast_convert_type": lambda x, *, new_dtype, **_: x.view(new_dtype),
    "iota": lambda *, shape, dimension, **_: np.indices(shape, sparse=True)[dimension],
    "broadcast_in_dim": _broadcast,
    "reshape": _reshape,
    "squeeze": lambda x, *, dimensions, **_: x.squeeze(dimensions),
    "transpose": lambda x, *, permutation, **_: x.transpose(permutation),
    "concatenate": lambda *parts, dimension, **_: np.concatenate(parts, dimension),
    "stack": lambda *parts, axis, **_: np.stack(parts, axis),
    "unstack": lambda x, *, axis, **_: list(np.moveaxis(x, axis, 0)),
    "pad": lambda x, value, *, padding_config, **_: np.pad(
        x, [ends[:2] for ends in padding_config], constant_values=value
    ),
    "slice": _slice,
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "scatter": _scatter,
    "sort": _sort,
    "dot_general": _dot,
    "reduce_sum": lambda x, *, axes, **_: x.sum(tuple(axes)),
    "reduce_or": lambda x, *, axes, **_: np.bitwise_or.reduce(x, tuple(axes)),
    "argmax": lambda x, *, axes, **_: x.argmax(*axes),
    "argmin": lambda x, *, axes, **_: x.argmin(*axes),
    "random_seed": lambda seed, **_: seed,
    "random_fold_in": lambda keys, counters, **_: threefry.fold_in(keys, counters),
    "random_split": lambda keys, *, shape, **_: threefry.split(keys, shape),
    "random_bits": _random_bits,
}
