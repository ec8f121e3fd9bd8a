"""A sequence model writes tokens and reads them back, in a scan over its state."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.arrays import joined
from cotjax.errors import InputError, listing, positive, whole_number
from cotjax.sequence.architectures.nearby import nearby_reader
from cotjax.sequence.groups import gains_from_groups, in_groups
from cotjax.sequence.levels import Partners, level_sizes, tree_steps
from cotjax.sequence.model import SequenceModel, State
from cotjax.sequence.prompts import Prompts, checked_prompts
from cotjax.step.choosing import choose
from cotjax.step.faults import Fault, Noise, Sampling
from cotjax.step.loop import INVALID
from cotjax.step.model import Params
from cotjax.step.snapshot import snapshot
from cotjax.step.validation import checked_fault
from cotjax.tasks.validation import as_integers, is_traced

PRECISIONS = ("highest", "high", "default")
_STAGES, _LARGE_CACHE = 6, 1 << 13


class Generated(NamedTuple):
    """Tokens with their log-probabilities, both [count, steps].

    Attributes:
        log_probabilities: under the model's own softmax, at temperature 1; 0 after a stop token.
    """

    tokens: Array
    log_probabilities: Array


# (a step, its logits) -> the tokens that stand
_Write: TypeAlias = Callable[[Array, Array], Generated]


class _Choices(NamedTuple):
    """All that decides a token besides the model. None of it recompiles."""

    key: Array | None
    temperature: float
    fault: Fault | None
    stops: Array | None


class _Carry(NamedTuple):
    state: State
    token: Array
    stopped: Array


def generate(
    model: SequenceModel,
    params: Params,
    prompts: Any,
    steps: int,
    *,
    ids: Any = None,
    key: Array | None = None,
    temperature: float = 1.0,
    fault: Fault | None = None,
    symbols: int | None = None,
    stop: int | Sequence[int] | None = None,
    tree: tuple[int, int] | None = None,
    log_probabilities: bool = False,
    precision: str = "highest",
) -> Any:
    """Continue each prompt by `steps` tokens: int32[count, steps].

    Under `jit`, where nothing can be raised, a row with a bad token or position id is all -1.

    Args:
        prompts: int32[count, length], or a list of prompts of different lengths.
        ids: position ids for a prompt and what follows it, for all rows or for each; by default
            0, 1, 2, ...
        key: with one, tokens are sampled at `temperature`; without, they are the likeliest.
        fault: replaces a written token, as it replaces a step model's symbol.
        symbols: a fault picks among the tokens under this number; by default among all.
        stop: a token, or several. A row that has written one repeats it to the end, and the model
            stops running once every row has. So the data decides the span.
        tree: write a level of the mode `tree` in each pass. These two tokens pad a level of odd
            length, and end the last. `Layout.request` gives them.
        log_probabilities: return a pair, the tokens and the log-probability of each. Those can be
            differentiated, and then the model runs for all the steps.
        precision: of matrix products. "high" and "default" are faster on a GPU or a TPU, and there
            a row's tokens may change with its batch.

    Examples:
        >>> count_on = cotjax.causal(lambda key: (), lambda _, x: jax.nn.one_hot((x + 1) % 9, 9))
        >>> cotjax.generate(count_on, (), [[0], [7, 2]], 4, stop=4).tolist()
        [[1, 2, 3, 4], [3, 4, 4, 4]]
    """
    whole_number("steps", steps, least=1)
    if not isinstance(model, SequenceModel):
        raise InputError("generate takes a sequence model; a step model goes with decode")
    if precision not in PRECISIONS:
        raise InputError(f"precision must be one of {listing(PRECISIONS)}, not {precision!r}")
    if not is_traced(temperature):
        positive("the temperature", temperature)
    if key is not None and isinstance(fault, Noise) and fault.temperature is not None:
        raise InputError("give a temperature to generate or to its Noise, not to both")
    vocabulary = model.vocabulary_size(params)
    # Under the caller's own jit every length compiles anyway, and padding would blur the span.
    is_eager = not any(map(is_traced, jax.tree.leaves((params, key, fault, temperature))))
    given = checked_prompts(model, vocabulary, prompts, ids, steps, bucket=is_eager and not tree)
    if tree is not None:
        tree = _checked_tree(tree, vocabulary, given, steps, ids is None and stop is None)
        model.require_room(2 * steps)
    fault = None if fault is None else checked_fault(fault, given.tokens.shape[:1], steps)
    symbols = (
        vocabulary
        if symbols is None
        else whole_number("symbols", symbols, least=1, most=vocabulary)
    )
    if stop is not None:
        for token in np.ravel(stop):
            whole_number("a stop token", token, most=vocabulary - 1)
    choices = _Choices(key, temperature, fault, None if stop is None else as_integers("stop", stop))
    static = model, steps, symbols, tree, precision, log_probabilities
    if model.holds_no_arrays:
        # A row's random numbers depend on its place in the batch.
        if is_eager and key is None and fault is None and gains_from_groups(model, given, steps):
            lower = functools.partial(_generate_compiled.lower, *static)
            return in_groups(lower, params, given, choices)
        return _generate_compiled(*static, params, given, choices)
    return _call(snapshot(_generate, params, given, choices, static=static), params, given, choices)


def _checked_tree(
    tree: tuple[int, int], vocabulary: int, prompts: Prompts, steps: int, is_plain: bool
) -> Partners:
    if prompts.present is not None or not is_plain:
        raise InputError("a tree takes prompts of one length, and no position ids or stop token")
    length = prompts.tokens.shape[1]
    if steps != (needed := tree_steps(length)):
        raise InputError(f"the tree of {length:,} tokens has {needed:,} steps, not {steps:,}")
    return Partners(*(whole_number("a token of tree", each, most=vocabulary - 1) for each in tree))


def _generate(
    model: SequenceModel,
    steps: int,
    symbols: int,
    tree: Partners | None,
    precision: str,
    scored: bool,
    params: Params,
    prompts: Prompts,
    choices: _Choices,
) -> Array | Generated:
    with jax.default_matmul_precision(precision):
        if tree is not None:
            parts = _level_by_level(model, params, prompts.tokens, tree, _writer(symbols, choices))
        elif choices.stops is None:
            parts = _token_by_token(model, steps, symbols, lax.scan, params, prompts, choices)
        else:
            parts = _until_stopped(model, steps, symbols, precision, params, prompts, choices)
    tokens, chances = jax.tree.map(lambda *rows: joined(rows, axis=0).T, *parts)
    valid = prompts.valid(model, model.vocabulary_size(params))[:, None]
    tokens = jnp.where(valid, tokens, INVALID)
    return Generated(tokens, jnp.where(valid, chances, jnp.nan)) if scored else tokens


def _writer(symbols: int, choices: _Choices) -> _Write:
    key, temperature, fault, _ = choices

    def write(step: Array, logits: Array) -> Generated:
        sampling = None if key is None else Sampling(jax.random.fold_in(key, step), temperature)
        token, _ = choose(step, logits, symbols, sampling=sampling, fault=fault)
        chances = jax.nn.log_softmax(logits.astype(jnp.float32))
        return Generated(token, jnp.take_along_axis(chances, token[:, None], 1)[:, 0])

    return write


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1, 2, 3))
def _until_stopped(
    model: SequenceModel, steps: int, symbols: int, precision: str, *given: Any
) -> list[Generated]:
    return _token_by_token(model, steps, symbols, _scan_until_stopped, *given)


@_until_stopped.defjvp
def _differentiate_to_the_end(
    model: SequenceModel, steps: int, symbols: int, precision: str, given: Any, tangents: Any
) -> Any:
    """A loop that ends early has no reverse mode. A whole scan writes the same."""
    with jax.default_matmul_precision(precision):
        whole = functools.partial(_token_by_token, model, steps, symbols, lax.scan)
        return jax.jvp(whole, given, tangents)


def _token_by_token(
    model: SequenceModel,
    steps: int,
    symbols: int,
    loop: Any,
    params: Params,
    prompts: Prompts,
    choices: _Choices,
) -> list[Generated]:
    """What is written, in parts of [steps, count]."""
    (count, length), stops, write = prompts.tokens.shape, choices.stops, _writer(symbols, choices)
    nearby = nearby_reader(model, prompts.ids)
    extend: Callable[..., tuple[State, Array]] = functools.partial((nearby or model).extend, params)

    def kept(state: State, logits: Array, before: _Carry, step: Array) -> tuple[_Carry, Generated]:
        (token, chance), stopped = write(step, logits), before.stopped
        if stops is not None:
            token, chance = jnp.where(stopped, before.token, token), jnp.where(stopped, 0, chance)
            stopped |= jnp.isin(token, stops)
        return _Carry(state, token, stopped), Generated(token, chance)

    def read_and_write(carry: _Carry, step: Array) -> tuple[_Carry, Generated]:
        ids = lax.dynamic_slice_in_dim(prompts.ids, length + step - 1, 1, axis=1)
        return kept(*extend(carry.state, carry.token[:, None], ids), carry, step)

    read = extend(None, prompts.tokens, prompts.ids[:, :length], prompts.present)
    nothing = _Carry(None, jnp.zeros(count, jnp.int32), jnp.zeros(count, bool))
    carry, first = kept(*read, nothing, jnp.int32(0))
    parts = [jax.tree.map(lambda row: row[None], first)]
    for stage in _stages(count, length, steps, grows=nearby is None):
        if nearby is None:
            carry = carry._replace(state=model.with_room(carry.state, len(stage)))
        carry, part = loop(read_and_write, carry, jnp.asarray(stage))
        parts.append(part)
    return parts


def _level_by_level(
    model: SequenceModel, params: Params, level: Array, partners: Partners, write: _Write
) -> list[Generated]:
    """Likewise. Levels differ in size, so they are unrolled and not scanned."""
    read, parts, done = [], [], 0
    for size in level_sizes(level.shape[1]):
        partner = partners.end if size == 1 else partners.padding
        read.append(jnp.pad(level, ((0, 0), (0, size % 2)), constant_values=partner))
        logits = model.last_logits(params, joined(read, axis=1), size + size % 2)[:, 1::2]
        numbers = done + jnp.arange(logits.shape[1], dtype=jnp.int32)
        parts.append(jax.vmap(write, (0, 1))(numbers, logits))
        level, done = parts[-1].tokens.T, done + len(numbers)
    return parts


_generate_compiled = jax.jit(_generate, static_argnums=range(6))
_call = jax.jit(lambda program, *args: program(*args))


def _scan_until_stopped(
    step: Callable[[_Carry, Array], tuple[_Carry, Generated]], carry: _Carry, numbers: Array
) -> tuple[_Carry, Generated]:
    """`lax.scan` with an early end. A branch within a scan would copy the cache at every token."""

    def goes_on(run: tuple[Array, _Carry, Generated]) -> Array:
        return (run[0] < len(numbers)) & ~run[1].stopped.all()

    def advance(run: tuple[Array, _Carry, Generated]) -> tuple[Array, _Carry, Generated]:
        done, carry, written = run
        carry, row = step(carry, numbers[done])
        return done + 1, carry, jax.tree.map(lambda rows, new: rows.at[done].set(new), written, row)

    shape = len(numbers), len(carry.token)
    blank = Generated(jnp.zeros(shape, jnp.int32), jnp.zeros(shape, jnp.float32))
    done, carry, written = lax.while_loop(goes_on, advance, (jnp.int32(0), carry, blank))
    was_run = jnp.arange(len(numbers))[:, None] < done
    return carry, written._replace(tokens=jnp.where(was_run, written.tokens, carry.token))


def _stages(count: int, length: int, steps: int, *, grows: bool) -> list[np.ndarray]:
    """A step reads all of a cache, filled or not, so a large and empty one grows in stages."""
    is_large = grows and steps > max(2 * length, _STAGES) and count * steps >= _LARGE_CACHE
    later = np.arange(1, steps, dtype=np.int32)
    return np.array_split(later, _STAGES if is_large else 1) if len(later) else []
