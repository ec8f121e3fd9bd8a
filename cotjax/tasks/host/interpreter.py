"""Trace a function with JAX, which needs no device, and evaluate its jaxpr with NumPy."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from cotjax.bounds.tracing import scan_arities
from cotjax.tasks.host.primitives import PRIMITIVES


def evaluate(function: Callable[[], jax.Array]) -> np.ndarray:
    """What `function()` returns under JAX's default generator.

    Raises:
        NotImplementedError: if it uses an operation that `PRIMITIVES` lacks.
    """
    program = jax.make_jaxpr(function)()
    with np.errstate(all="ignore"):  # as in XLA, whole numbers wrap round
        return np.array(_run(program, [])[0])


def _run(program: Any, arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
    jaxpr = getattr(program, "jaxpr", program)
    known = dict(zip(jaxpr.invars, arguments, strict=True))
    for variable, value in zip(jaxpr.constvars, getattr(program, "consts", ()), strict=True):
        known[variable] = _typed(value, variable.aval)

    def value_of(atom: Any) -> np.ndarray:
        return _typed(atom.val, atom.aval) if isinstance(atom, Literal) else known[atom]

    for equation in jaxpr.eqns:
        results = _apply(equation, list(map(value_of, equation.invars)))
        results = results if isinstance(results, list) else [results]
        for variable, result in zip(equation.outvars, results, strict=True):
            known[variable] = _typed(result, variable.aval)
    return list(map(value_of, jaxpr.outvars))


def _typed(value: Any, aval: Any) -> np.ndarray:
    is_key = not isinstance(aval.dtype, np.dtype)
    array = np.asarray(value).astype(np.uint64 if is_key else aval.dtype, copy=False)
    return array if array.shape == aval.shape else np.broadcast_to(array, aval.shape)


def _apply(equation: Any, operands: list[np.ndarray]) -> Any:
    name, params = equation.primitive.name, equation.params
    if name == "jit":
        return _run(params["jaxpr"], operands)
    if name == "while":
        return _while(operands, **params)
    if name == "scan":
        return _scan(equation, operands)
    if name not in PRIMITIVES:
        raise NotImplementedError(f"the operation `{name}` has no NumPy form")
    return PRIMITIVES[name](*operands, **params)


def _while(
    operands: list[np.ndarray],
    cond_jaxpr: Any,
    cond_nconsts: int,
    body_jaxpr: Any,
    body_nconsts: int,
) -> list[np.ndarray]:
    """Under `vmap` each row has a condition of its own, and keeps its values once that is false."""
    held = cond_nconsts + body_nconsts
    carry = operands[held:]
    while (goes_on := _run(cond_jaxpr, operands[:cond_nconsts] + carry)[0]).any():
        pairs = zip(_run(body_jaxpr, operands[cond_nconsts:held] + carry), carry, strict=True)
        carry = [np.where(goes_on.T, new.T, old.T).T for new, old in pairs]
    return carry


def _scan(equation: Any, operands: list[np.ndarray]) -> list[np.ndarray]:
    body, trips = equation.params["jaxpr"], range(equation.params["length"])
    held, carried = scan_arities(equation)
    constants, carry = operands[: held - carried], operands[held - carried : held]
    stacks = [np.empty(v.aval.shape, v.aval.dtype) for v in equation.outvars[carried:]]
    for trip in reversed(trips) if equation.params["reverse"] else trips:
        results = _run(body, [*constants, *carry, *(x[trip, ...] for x in operands[held:])])
        carry = results[:carried]
        for stack, row in zip(stacks, results[carried:], strict=True):
            stack[trip] = row
    return [*carry, *stacks]
