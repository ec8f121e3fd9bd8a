"""Hints to XLA's CPU compiler that hold for one call, and so leave the process as it was."""

import functools
from collections.abc import Callable
from typing import Any

import jax

_IS_JAX_0_10 = jax.__version_info__ < (0, 11)


def jit_unoptimised(fn: Callable[..., Any], **options: Any) -> Any:
    """`jax.jit` for a small program that runs once, where compiling is all of the cost.

    The HLO is optimised as usual, and the machine code is not. It cannot go under another `jit`.
    """
    hints: dict[str, Any] = {}
    if jax.default_backend() == "cpu":
        hints = {"xla_backend_optimization_level": 0, "xla_llvm_disable_expensive_passes": True}
        hints |= {"xla_cpu_parallel_codegen_split_count": 1}
        hints |= {"xla_cpu_use_fusion_emitters": False} if _IS_JAX_0_10 else {}
    return jax.jit(fn, compiler_options=hints, **options)


@functools.cache
def cached_unoptimised(fn: Callable[..., Any], *static: int) -> Any:
    """`jit_unoptimised` for a module's function, whose programs are kept between calls."""
    return jit_unoptimised(fn, static_argnums=static)


def jit_on_one_thread(fn: Callable[..., Any]) -> Any:
    """`jax.jit` for a long loop of small products, which several cores would only slow."""
    hints = {"xla_cpu_multi_thread_eigen": False} if jax.default_backend() == "cpu" else {}
    return jax.jit(fn, compiler_options=hints)
