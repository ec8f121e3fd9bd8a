"""The wiring that every machine shares. It only carries out the action that a step wrote."""

import copy
from abc import abstractmethod
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from cotjax.choices import MAX_STEPS
from cotjax.errors import InputError, whole_number
from cotjax.tasks.cells import lookup, put
from cotjax.tasks.machines.notation import NO_WRITE, Machine
from cotjax.tasks.task import Ints, Rule, Task

MAX_CELLS = 1 << 29
# A tape begins with a spare cell, which takes unwanted writes, and one blank.
FIRST_CELL = 2


class Tapes(NamedTuple):
    """The paper. `deadline` is the instance's own budget, where padding may hide that."""

    cells: tuple[Array, ...]
    heads: tuple[Array, ...]
    state: Array
    steps: Array
    deadline: Array | None = None


class TapeMachine(Task):
    """A step is (state, the symbol under each head) -> an action. It costs the same on any tape.

    Attributes:
        is_unbounded: nothing bounds its steps or its tapes. They grow as a run needs, and a run
            that has not halted within its budget has no answer.
        max_steps: that budget, in place of the usual one.
    """

    is_unbounded = False
    max_steps: int | None = None

    def __init__(self, name: str, machine: Machine) -> None:
        self.name, self.machine, self.halt = name, machine, len(machine.states)
        self.rule = Rule.total(machine.table, len(machine.actions))
        self.next_states, self.moves = machine.effects()

    @abstractmethod
    def first_tapes(self, instance: Array) -> list[Array]:
        """Each tape's cells, as far as a bounded machine needs them."""

    def with_budget(self, max_steps: int) -> Self:
        """The same machine, allowed `max_steps` steps."""
        other = copy.copy(self)
        other.max_steps = whole_number("max_steps", max_steps, most=MAX_STEPS)
        return other

    def lay_out(self, instance: Array) -> Tapes:
        kind = jnp.int8 if max(map(len, self.machine.alphabets)) < 128 else jnp.int32
        cells = tuple(jnp.pad(tape.astype(kind), FIRST_CELL) for tape in self.first_tapes(instance))
        return Tapes(cells, (jnp.int32(FIRST_CELL),) * len(cells), jnp.int32(0), jnp.int32(0))

    def read(self, instance: Array, paper: Tapes, step: Array) -> tuple[Array, ...]:
        tapes = range(len(self.machine.alphabets))
        symbols = (lookup(paper.cells[t], paper.heads[t]).astype(jnp.int32) for t in tapes)
        return jnp.minimum(paper.state, self.halt - 1), *symbols

    def write(self, instance: Array, paper: Tapes, step: Array, symbol: Array) -> Tapes:
        running, cells, heads = self._is_running(paper), list(paper.cells), list(paper.heads)
        for tape, moves in enumerate(self.moves.swapaxes(0, 1)):
            if (moves[:, 1] != NO_WRITE).any():
                _, offset, written = self._move(moves, symbol)
                cell = jnp.where(running & (offset != NO_WRITE), heads[tape] + offset, 0)
                cells[tape] = put(cells[tape], cell, written)
            heads[tape] += running * self._move(moves, symbol)[0]
        state = jnp.where(running, lookup(self.next_states, symbol), paper.state)
        return Tapes(tuple(cells), tuple(heads), state, paper.steps + running, paper.deadline)

    def stops_at(self, instance: Array, paper: Tapes) -> Array:
        return jnp.where(self._is_running(paper), MAX_STEPS, paper.steps)

    def room(self, paper: Tapes) -> int:
        if not self.is_unbounded:
            return MAX_STEPS
        tapes = list(
            zip(paper.cells, map(int, paper.heads[: len(self.machine.alphabets)]), strict=False)
        )
        return min(min(head - 1, len(cells) - 1 - head) for cells, head in tapes)

    def widen(self, paper: Tapes, steps: int) -> Tapes:
        if not self.is_unbounded:
            return paper
        cells, heads = list(paper.cells), list(paper.heads)
        for tape in range(len(self.machine.alphabets)):
            margin = max(steps, len(cells[tape]) // 2)
            if (size := len(cells[tape]) + 2 * margin) > MAX_CELLS:
                raise InputError(
                    f"{self.name} needs a tape of {size:,} cells; the limit is {MAX_CELLS:,}"
                )
            cells[tape] = jnp.pad(cells[tape][1:], (margin + 1, margin))
            heads[tape] += margin
        return paper._replace(cells=tuple(cells), heads=tuple(heads))

    def _is_running(self, paper: Tapes) -> Array:
        running = paper.state < self.halt
        return running if paper.deadline is None else running & (paper.steps < paper.deadline)

    def _move(self, moves: Ints, symbol: Array) -> tuple[Array, Array, Array]:
        """The shift, the offset and the symbol. Packed, they cost one lookup."""
        packed = lookup((moves + np.array([1, 1, 0])) @ np.array([1, 4, 16], np.int32), symbol)
        return (packed & 3) - 1, (packed >> 2 & 3) - 1, packed >> 4
