"""Train the seeds of one configuration, block by block. Between blocks the host is in control."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cotjax.compiler_hints import cached_unoptimised
from cotjax.errors import MAX_SEED, DivergedError
from cotjax.progress import Track, silently
from cotjax.sequence.conformance import footprint
from cotjax.sequence.evaluation import accuracy_on_shortest
from cotjax.sequence.spelling import NO_LABEL
from cotjax.sequence.training import (
    UPDATES_A_BLOCK,
    Batches,
    RunConfig,
    RunState,
    as_batches,
    draw_block,
    start_run,
    update_block,
)
from cotjax.sizes import bucket
from cotjax.step.model import Params
from cotjax.training.seeds import side_by_side

TRACE_UPDATES, _TRACE_RATE = 200, 0.005  # on the traces that come before feedback
PRIMED = 0.97  # the accuracy on the shortest lengths at which a primer stops
# Numbers in one update's largest array. A CPU gains from `vmap` only while launching operations is
# the cost; an accelerator gains until its memory is short.
_MOST_ON_A_CPU, _MOST_ELSEWHERE = 1 << 13, 1 << 26
_FEW_TOKENS = 1 << 23  # in all of a run's words; fewer take longer to compile than to draw

# (a seed, its run after a block, that block's mean loss)
AfterBlock = Callable[[int, RunState, float], None]


def train(config: RunConfig, seed: int, *, track: Track = silently) -> RunState:
    """One run, from its start to its end."""
    end = train_seeds(config, {seed: None}, track=track)[seed]
    if isinstance(end, DivergedError):
        raise end
    return end


def train_seeds(
    config: RunConfig,
    begun: Mapping[int, RunState | None],
    *,
    initial: Params | None = None,
    after_block: AfterBlock = lambda *_: None,
    has_converged: Callable[[RunState], bool] = lambda _: False,
    track: Track = silently,
    label: str = "training",
) -> dict[int, RunState | DivergedError]:
    """Each seed's finished run, or the error that ended it. One seed's error stops no other.

    A resumed run ends exactly as an unbroken one does.

    Args:
        after_block: called after each block whose loss and parameters are finite.
        has_converged: ends a run early. It is asked of a resumed run too.
    """
    runs: dict[int, RunState | DivergedError] = {}
    for seed, resumed in begun.items():
        start = resumed or _first(config, seed, initial)
        runs[seed] = _primed(config, seed, start, after_block, track, f"{label}, seed {seed}")
    together = is_faster_together(config, len(runs))
    for group in [list(runs)] if together else [[seed] for seed in runs]:
        # A run that has ended, or is ahead, still fills its place, and its result is not taken.
        states = {seed: run for seed in group if isinstance(run := runs[seed], RunState)}
        going = {seed for seed, state in states.items() if not has_converged(state)}
        keys = [jax.random.split(jax.random.key(seed))[1] for seed in states]
        first = min((int(states[seed].done) for seed in going), default=config.blocks)
        name = label if together else f"{label}, seed {group[0]}"
        for block in track(range(first, config.blocks), name):
            moved = train_block(config, keys, block, list(states.values()))
            for (seed, state), (after, finite) in zip(list(states.items()), moved, strict=True):
                if seed not in going or state.done != block:
                    continue
                if finite:
                    runs[seed] = states[seed] = after
                    after_block(seed, after, float(np.asarray(after.losses)[block]))
                else:
                    runs[seed] = _diverged(f"{label}, seed {seed}", state.updates(config))
                if not finite or has_converged(after):
                    going.remove(seed)
            if not going:
                break
    return runs


def is_faster_together(config: RunConfig, seeds: int) -> bool:
    """Whether one program for all seeds beats one seed after another."""
    if seeds == 1 or config.layout.is_ragged:  # its padding would depend on the other seeds
        return False
    numbers = config.batch * footprint(config.model, config.layout.shapes(config.lengths[-1]).read)
    if jax.default_backend() == "cpu":
        return numbers <= _MOST_ON_A_CPU
    return seeds * numbers <= _MOST_ELSEWHERE


def train_block(
    config: RunConfig, keys: list[Array], block: int, states: list[RunState]
) -> list[tuple[RunState, Array]]:
    """Each run after that block, and whether it stayed finite."""

    def row(key: Array, state: RunState) -> tuple[RunState, Batches, Array | None]:
        sampling = jax.random.fold_in(key, MAX_SEED - block) if config.feedback else None
        return state, _batches(config, key, block), sampling

    rows = list(map(row, keys, states))
    if len(rows) == 1:
        return [_update_alone(config, rows[0], None)]
    return _unstacked(side_by_side(_update, config)(_stacked(rows), None))


def _first(config: RunConfig, seed: int, initial: Params | None) -> RunState:
    """The run before its first update. Under feedback, it may have learned some traces by then."""
    init_key = jax.random.split(jax.random.key(seed))[0]
    if not (config.feedback and config.feedback.traces):
        return _start(config, init_key, initial)
    copying = replace(config, feedback=None, steps=TRACE_UPDATES, learning_rate=_TRACE_RATE)
    draw_key, order_key = jax.random.split(jax.random.fold_in(jax.random.key(seed), 5))
    count, run = config.feedback.traces, _start(copying, init_key, initial)
    traces = _batches(replace(copying, batch=count, steps=1), draw_key, 0)
    order = jax.random.randint(order_key, (copying.blocks, UPDATES_A_BLOCK, config.batch), 0, count)
    for rows in np.asarray(order):
        batches = jax.tree.map(lambda part, rows=rows: np.asarray(part)[0, rows], traces)
        run, _ = _update_alone(copying, (run, batches, None), None)
    return _start(config, init_key, run.params)


def _start(config: RunConfig, key: Array, params: Params | None) -> RunState:
    return cached_unoptimised(start_run, 0)(config, key, params)


def _primed(
    config: RunConfig, seed: int, state: RunState, after_block: AfterBlock, track: Track, label: str
) -> RunState | DivergedError:
    """The run at the end of its primer, of which only the weights go on; or later, if it is."""
    if not config.primer or state.done > 0:
        return state
    primer, key = config.on_shortest, jax.random.fold_in(jax.random.key(seed), 2)
    run = replace(state, done=state.primed, losses=jnp.zeros(primer.blocks, jnp.float32))
    for block in track(range(int(state.primed), primer.blocks), f"{label}, primer"):
        if accuracy_on_shortest(config, run.params) >= PRIMED:
            break
        ((run, finite),) = train_block(primer, [key], block, [run])
        if not finite:
            return _diverged(label, state.updates(config))
        state = replace(run, done=state.done, losses=state.losses, primed=run.done)
        after_block(seed, state, float(np.asarray(run.losses)[block]))
    return replace(_start(config, key, state.params), primed=state.primed)


def _batches(config: RunConfig, key: Array, block: int) -> Batches:
    layout = config.layout.for_training
    updates = config.updates_in(block + 1) - config.updates_in(block)
    draw = _draw_compiled if layout.compiles else _draw
    is_short = config.steps * config.batch * config.lengths[-1] <= _FEW_TOKENS
    if is_short and layout.compiles and layout.source.has("prefix_answers"):
        draw = cached_unoptimised(_draw, 0, 3)
    batches, largest = draw(config, key, block, updates)
    layout.require_known_tokens(largest)
    if not layout.is_ragged:
        return batches
    # Train no wider than the block needs, in one of a few widths so that few programs compile.
    tokens, ids, labels, _ = jax.device_get(batches)
    needed = int(np.flatnonzero((labels != NO_LABEL).any(axis=(0, 1)))[-1]) + 1
    width = bucket(needed, least=8, factor=1.25)
    width = min(width, max(needed, config.model.position_limit or width))

    def fitted(rows: Any, padding: int) -> Any:
        room = (0, 0), (0, 0), (0, width - needed)
        return None if rows is None else np.pad(rows[..., :needed], room, constant_values=padding)

    return fitted(tokens, 0), fitted(ids, 0), fitted(labels, NO_LABEL), None


def _draw(config: RunConfig, key: Array, block: int, updates: int) -> tuple[Batches, Any]:
    """A block's batches, and the largest value in each part of its examples."""
    examples = draw_block(config, key, block, updates)
    largest = jax.tree.map(lambda part: part.max(initial=0), examples._replace(reads=None))
    return as_batches(config, config.layout.for_training.spell(examples)), largest


def _update(
    config: RunConfig, row: tuple[RunState, Batches, Any], _: None
) -> tuple[RunState, Array]:
    return update_block(config, row[0], row[1], key=row[2])


def _diverged(label: str, updates: int) -> DivergedError:
    return DivergedError(
        f"{label}: the loss stopped being finite after step {updates:,}; "
        "the last good checkpoint, if there is one, is kept. Try a lower learning rate"
    )


@jax.jit
def _stacked(rows: list[Any]) -> Any:
    return jax.tree.map(lambda *each: jnp.stack(each), *rows)


@jax.jit
def _unstacked(stacked: Any) -> list[Any]:
    rows = range(len(jax.tree.leaves(stacked)[0]))
    return [jax.tree.map(functools.partial(lambda at, x: x[at], at), stacked) for at in rows]


_draw_compiled = jax.jit(_draw, static_argnums=(0, 3))
_update_alone = jax.jit(_update, static_argnums=0)
