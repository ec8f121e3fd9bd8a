"""Trace a function as it is now, and ask plain questions of its jaxpr, open or closed."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.ad_checkpoint import checkpoint_name
from jax.extend.core import Literal, jaxprs_in_params

# The name, in a jaxpr, of a mask of the results that devices may disagree on.
UNDEFINED = "cotjax.undefined"
_TRACE, _TRACES = jax.make_user_context(), itertools.count()


def traced(function: Callable[..., Any], *arguments: Any) -> Any:
    """The jaxpr of a function at the highest matrix precision, with what it now closes over."""
    # JAX remembers the trace of each `jit`, `cond` and `scan` within it, old weights and all.
    with _TRACE(next(_TRACES)), jax.default_matmul_precision("highest"):
        return _with_safe_divisions(jax.make_jaxpr(lambda *given: function(*given))(*arguments))


def evaluated(program: Any, *arguments: Any) -> list[jax.Array]:
    """The results of a closed jaxpr, given the pytrees that it was traced on."""
    results = jax.core.eval_jaxpr(program.jaxpr, program.consts, *jax.tree.leaves(arguments))
    return list(map(jnp.asarray, results))


def equations(program: Any) -> Iterator[Any]:
    """Every operation of a jaxpr, and of those within it."""
    for equation in program.eqns:
        yield equation
        for inner in jaxprs_in_params(equation.params):
            yield from equations(inner)


def needed(program: Any, results: Sequence[Any]) -> tuple[list[Any], set[Any]]:
    """The equations of a jaxpr that can affect some of its results, and the variables that can."""
    kept, read = [], {atom for atom in results if not isinstance(atom, Literal)}
    for equation in reversed(program.eqns):
        if equation.effects or not read.isdisjoint(equation.outvars):
            kept.append(equation)
            read.update(atom for atom in equation.invars if not isinstance(atom, Literal))
    return kept[::-1], read


def largest_array(program: Any) -> int:
    """How many numbers the largest array that a jaxpr makes holds."""
    made = (variable.aval for equation in equations(program) for variable in equation.outvars)
    return max((math.prod(getattr(aval, "shape", ())) for aval in made), default=0)


def _with_safe_divisions(program: Any) -> Any:
    """The same jaxpr, in which no integer division sees a zero.

    jaxlib 0.10 kills the process if it can simplify one to constants, as in `lax.div(1, x - x)`.
    """
    if not any(map(_may_divide_by_zero, equations(program))):
        return program
    jaxpr, rewritten = getattr(program, "jaxpr", program), []
    for equation in jaxpr.eqns:
        if _may_divide_by_zero(equation):
            divide = partial(jax.jit(_safely_divided, static_argnums=0), equation.primitive)
            (call,) = jax.make_jaxpr(divide)(*(x.aval for x in equation.invars)).eqns
            rewritten.append(call.replace(invars=equation.invars, outvars=equation.outvars))
        else:
            params = jax.tree.map(
                lambda x: _with_safe_divisions(x) if hasattr(x, "eqns") else x, equation.params
            )
            rewritten.append(equation.replace(params=params))
    safe = jaxpr.replace(eqns=rewritten)
    return safe if jaxpr is program else program.replace(jaxpr=safe)


def _safely_divided(primitive: Any, x: jax.Array, y: jax.Array) -> jax.Array:
    """By zero it gives what XLA gives at run time: all ones, or the dividend as the remainder."""
    is_zero = checkpoint_name(y == 0, UNDEFINED)
    result = primitive.bind(x, jnp.where(is_zero, 1, y))
    return jnp.where(is_zero, x if primitive.name == "rem" else ~jnp.zeros_like(x), result)


def _may_divide_by_zero(equation: Any) -> bool:
    if equation.primitive.name not in ("div", "rem"):
        return False
    divisor = equation.invars[1]
    is_safe = isinstance(divisor, Literal) and np.all(divisor.val)
    return divisor.aval.dtype.kind in "iu" and not is_safe


def scan_arities(equation: Any) -> tuple[int, int]:
    """How many of a scan's operands are not scanned over, and how many of those are carried.

    Its parameters differ between releases of JAX, but the body always sees one axis fewer.
    """
    body = getattr(equation.params["jaxpr"], "jaxpr", equation.params["jaxpr"])

    def unstacked(outer: Sequence[Any], inner: Sequence[Any]) -> int:
        return sum(a.aval.ndim == b.aval.ndim for a, b in zip(outer, inner, strict=True))

    return unstacked(equation.invars, body.invars), unstacked(equation.outvars, body.outvars)
