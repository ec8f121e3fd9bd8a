"""Run a jaxpr over intervals. Whatever it does not know, it refuses."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import Literal, jaxprs_in_params
from jax.ref import AbstractRef

from cotjax.bounds.rounding import (
    LARGEST,
    Interval,
    NoBoundError,
    Rounding,
    lifted,
    point,
)
from cotjax.bounds.rules import (
    FUNCTIONS,
    INDEXED,
    ORDER_KEEPING,
    PRODUCTS,
    RULES,
    equal,
    hull,
)
from cotjax.bounds.tracing import UNDEFINED, needed, scan_arities

CALLS = {
    **dict.fromkeys(("jit", "remat2", "checkpoint"), "jaxpr"),
    **dict.fromkeys(("closed_call", "custom_jvp_call", "custom_vjp_call"), "call_jaxpr"),
}
_MOST_TRIPS = 64
_SUMMED_AXES: dict[str, Callable[[Any], Sequence[int]]] = {
    "dot_general": lambda params: params["dimension_numbers"][0][0],
    "reduce_sum": lambda params: params["axes"],
    "cumsum": lambda params: [params["axis"]],
}
_OWN_CHAINS = frozenset({*PRODUCTS, *FUNCTIONS, *CALLS, "cond", "scan"})
# These keep order on truth values, but not bit by bit on whole numbers.
_LOGIC = frozenset({"and", "or", "reduce_and", "reduce_or"})
# On whole numbers these are exact, so known operands are simply given to them.
_WHOLE = frozenset(
    {
        *("add", "sub", "neg", "abs", "mul", "div", "rem", "square", "integer_pow", "dot_general"),
        *("reduce_sum", "cumsum", "eq", "ne", "lt", "le", "gt", "ge", "lt_to", "le_to"),
        *("and", "or", "xor", "not", "shift_left", "shift_right_logical", "argmax", "argmin"),
        *("shift_right_arithmetic", "reduce_and", "reduce_or"),
    }
)


def roundings(program: Any) -> int:
    """No number that the program computes is rounded more often than this."""
    total = 0
    for equation in getattr(program, "jaxpr", program).eqns:
        name, params = equation.primitive.name, equation.params
        if name in _SUMMED_AXES:
            total += math.prod(equation.invars[0].aval.shape[a] for a in _SUMMED_AXES[name](params))
        if name in RULES or name == "convert_element_type":
            total += 1 + abs(params.get("y", 0))
        total += sum(map(roundings, jaxprs_in_params(params))) * params.get("length", 1)
    return total


def interpret(by: Rounding, program: Any, arguments: Sequence[Interval]) -> list[Interval]:
    """Bounds on the results of a jaxpr, open or closed. They hold if `by` then says so."""
    results = _run(by, program, arguments)
    for bounds in results:
        _require_bounded(by, bounds)
    return results


def _run(by: Rounding, program: Any, arguments: Sequence[Interval]) -> list[Interval]:
    """A constant that is not finite does no harm until it is used, or is a result."""
    jaxpr = getattr(program, "jaxpr", program)
    known = dict(zip(jaxpr.invars, arguments, strict=True))
    for variable, value in zip(jaxpr.constvars, getattr(program, "consts", ()), strict=True):
        known[variable] = constant(by, value, variable.aval)
    for variable in jaxpr.invars:
        _is_float(variable.aval)
    checked = set()

    def bounds_of(atom: Any) -> Interval:
        return constant(by, atom.val, atom.aval) if isinstance(atom, Literal) else known[atom]

    for equation in needed(jaxpr, jaxpr.outvars)[0]:
        name, operands = equation.primitive.name, list(map(bounds_of, equation.invars))
        results = _apply(by, equation, operands)
        for variable, bounds in zip(equation.outvars, results, strict=True):
            if _is_float(variable.aval) and name not in _OWN_CHAINS:
                by.carried(bounds, *operands)
            known[variable] = bounds
        if _passes_through(equation):
            continue
        # A softmax begins its maximum at minus infinity, and the result is checked anyway.
        for atom in (*equation.outvars, *(() if name in ("max", "min") else equation.invars)):
            if isinstance(atom, Literal):
                _require_bounded(by, bounds_of(atom))
            elif atom not in checked:
                _require_bounded(by, known[atom])
                checked.add(atom)
    return list(map(bounds_of, jaxpr.outvars))


def _passes_through(equation: Any) -> bool:
    """What `where(sure, x, nan)` is made of, which `jnp.var` and masks rest on."""
    name = equation.primitive.name
    if name == "convert_element_type":
        return bool(equation.invars[0].aval.dtype == equation.outvars[0].aval.dtype)
    return name in CALLS or name in ("select_n", "broadcast_in_dim")


def _is_float(aval: Any) -> bool:
    dtype = getattr(aval, "dtype", None)
    if not isinstance(dtype, np.dtype) or not (dtype.kind in "biu" or dtype in ("f4", "f8")):
        raise NoBoundError(f"values of the type {dtype or aval} have no bound")
    return dtype.kind == "f"


def constant(by: Rounding, value: Any, aval: Any) -> Interval:
    """Bounds on a value that is given, whether or not it is being traced."""
    is_float = _is_float(aval)
    if isinstance(aval, AbstractRef):
        raise NoBoundError("a mutable array has no bound")
    if isinstance(value, jax.core.Tracer):
        if is_float:  # Hardware may read a subnormal number as zero, so only its bits can tell.
            bits = lax.bitcast_convert_type(value, f"u{aval.dtype.itemsize}") << 1
            by.require((bits == 0) | (jnp.abs(value) >= np.finfo(np.float32).tiny))
        return point(value.astype(by.dtype) if is_float else value)
    bounds = lifted(np.asarray(value, aval.dtype), by.dtype)
    return (
        point(jnp.asarray(bounds.lower)) if bounds.is_known else jax.tree.map(jnp.asarray, bounds)
    )


def _require_bounded(by: Rounding, bounds: Interval) -> None:
    if bounds.lower.dtype.kind == "f":
        by.require((jnp.abs(bounds.lower) <= LARGEST) & (jnp.abs(bounds.upper) <= LARGEST))


def _apply(by: Rounding, equation: Any, operands: list[Interval]) -> list[Interval]:
    name, params = equation.primitive.name, equation.params
    if name in CALLS:
        return _run(by, params[CALLS[name]], operands)
    if name == "scan":
        return _scan(by, equation, operands)
    if name == "cond":
        cases = (interpret(by, branch, operands[1:]) for branch in params["branches"])
        return [by.carried(_select(operands[0], *each), *each) for each in zip(*cases, strict=True)]
    if name == "select_n":
        return [_select(*operands)]
    if name == "iota":
        return [constant(by, _iota(**params), equation.outvars[0].aval)]
    if name == "name" and params["name"] == UNDEFINED:
        by.require(~operands[0].upper)
    if name in ORDER_KEEPING or (name in _LOGIC and operands[0].lower.dtype == bool):
        return _at_both_ends(equation, operands)
    if name in INDEXED and (name != "scatter" or _only_overwrites(**params)):
        indices = [each for at, each in enumerate(operands) if at not in INDEXED[name]]
        _require_known(by, indices)
        if params.get("fill_value") is not None and _is_float(equation.outvars[0].aval):
            # Bounds are wider floats, in which it would keep digits that the program drops.
            fill = lifted(np.asarray(params["fill_value"], equation.outvars[0].aval.dtype), float)
            fill_value = float(fill.lower) if fill.is_known else math.nan
            equation = equation.replace(params={**params, "fill_value": fill_value})
        return _at_both_ends(equation, operands)
    if name == "not" and operands[0].lower.dtype == bool:
        return [Interval(~operands[0].upper, ~operands[0].lower)]
    floats = [_is_float(atom.aval) for atom in (*equation.invars, *equation.outvars)]
    if name in _WHOLE and not any(floats):
        _require_known(by, operands)
        values = _defined(by, name, *(each.lower for each in operands))
        return _at_both_ends(equation, list(map(point, values)))
    if name == "convert_element_type":
        if _passes_through(equation):
            return operands
        return [_convert(by, operands[0], params["new_dtype"])]
    if name == "dot_general" and floats[-1]:  # JAX leaves it to cast whole numbers itself
        operands = [
            each if is_float else _convert(by, each, float)
            for each, is_float in zip(operands, floats, strict=False)
        ]
        floats = [True] * len(floats)
    if name in RULES and all(floats[: len(operands)]):
        result = RULES[name](by, *operands, **params)
        # A product may be asked for a whole number, and then it cuts its operands short.
        if floats[-1] == (result.lower.dtype.kind == "f"):
            return [result]
    raise NoBoundError(f"the operation `{name}` has no bound")


def _only_overwrites(*, unique_indices: bool, update_jaxpr: Any, **_: Any) -> bool:
    """`x.at[i].apply(f)` is a scatter too, and `f` may be anything."""
    return unique_indices and update_jaxpr is None


def _require_known(by: Rounding, operands: Sequence[Interval]) -> None:
    for each in operands:
        by.require(each.lower == each.upper)


def _defined(by: Rounding, name: str, *values: Any) -> tuple[Any, ...]:
    """Operands on which an integer operation is defined. On others, devices differ."""
    if name not in ("div", "rem") and not name.startswith("shift"):
        return values
    left, right = values
    limits = jnp.iinfo(right.dtype)
    if name.startswith("shift"):
        is_defined = (right >= 0) & (right < limits.bits)
    else:
        is_defined = right != 0
        if limits.min < 0:
            is_defined &= (left != limits.min) | (right != -1)
    by.require(is_defined)
    return left, jnp.where(is_defined, right, 1)


def _iota(*, dtype: Any, shape: tuple[int, ...], dimension: int, **_: Any) -> np.ndarray:
    return np.indices(shape)[dimension].astype(dtype)


def _at_both_ends(equation: Any, operands: list[Interval]) -> list[Interval]:
    def run(values: Sequence[Any]) -> Sequence[Any]:
        results = equation.primitive.bind(*values, **equation.params)
        return results if equation.primitive.multiple_results else [results]

    lowers = run([each.lower for each in operands])
    if all(each.is_known for each in operands):
        return [point(value) for value in lowers]
    return list(map(Interval, lowers, run([each.upper for each in operands])))


def _select(which: Interval, *cases: Interval) -> Interval:
    """Over every case that may be chosen. A number out of range chooses the nearest."""
    first, last = (jnp.clip(end.astype(int), 0, len(cases) - 1) for end in which)
    lower, upper = cases[0]
    for number, case in enumerate(cases[1:], start=1):
        both = hull(lower, upper, *case)
        lower = jnp.where(number <= first, case.lower, jnp.where(number <= last, both.lower, lower))
        upper = jnp.where(number <= first, case.upper, jnp.where(number <= last, both.upper, upper))
    return Interval(lower, upper)


def _convert(by: Rounding, a: Interval, dtype: Any) -> Interval:
    kind = np.dtype(dtype).kind
    if kind == "b":
        is_zero = equal(by, a, point(jnp.zeros_like(a.lower)))
        return Interval(~is_zero.upper, ~is_zero.lower)
    if kind in "iu":
        # Some bits short of the type's own range, whose ends a float may not hold exactly.
        by.require((a.lower >= jnp.iinfo(dtype).min / 2) & (a.upper <= jnp.iinfo(dtype).max / 2))
        return Interval(a.lower.astype(dtype), a.upper.astype(dtype))
    ends = Interval(a.lower.astype(by.dtype), a.upper.astype(by.dtype))
    if jnp.issubdtype(a.lower.dtype, jnp.floating):
        return by.rounded(ends, ends.size, ends)
    by.require(ends.size < 2**24)  # which float32 holds exactly
    return point(ends.lower) if a.is_known else ends


def _scan(by: Rounding, equation: Any, operands: list[Interval]) -> list[Interval]:
    """Unrolled."""
    body, trips = equation.params["jaxpr"], equation.params["length"]
    if not 0 < trips <= _MOST_TRIPS:
        raise NoBoundError(f"a loop of {trips:,} trips has no bound; the limit is {_MOST_TRIPS}")
    held, carried = scan_arities(equation)
    constants, carry, rows = operands[: held - carried], operands[held - carried : held], []
    order = slice(None, None, -1 if equation.params["reverse"] else 1)
    for trip in range(trips)[order]:
        given = [by.carried(Interval(x.lower[trip], x.upper[trip]), x) for x in operands[held:]]
        results = interpret(by, body, [*constants, *carry, *given])
        carry = results[:carried]
        rows.append(results[carried:])
    columns = zip(*rows[order], strict=True)
    return [*carry, *(by.carried(jax.tree.map(lambda *x: jnp.stack(x), *c), *c) for c in columns)]
