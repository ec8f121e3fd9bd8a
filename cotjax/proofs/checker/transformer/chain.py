"""The contexts of an automaton's chain, in which every K-th state is written.

Position ids fall into blocks of K. Block j holds K tokens of the word, and the state before them,
which in block 0 is START. END is alone in the block after the word's last. The query is a state.
It sees the whole word, and the states of the earlier blocks. In the mode `halt`, a state that
settles the answer writes that answer, whatever its block holds.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cotjax.bounds.rounding import NoBoundError
from cotjax.proofs.checker.transformer.cases import (
    ABSENT,
    MAX_ENTRIES,
    OPEN,
    Cases,
    Contexts,
    Mask,
    Slot,
)
from cotjax.sequence.architectures.transformer import Transformer
from cotjax.sequence.layouts import Layout
from cotjax.sequence.spelling import END, START
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.walk import walk
from cotjax.tasks.task import Ints


class ChainContexts(Contexts):
    """Slots for `radius` blocks on each side of the query's, and tails beyond.

    Attributes:
        ahead: the slots of the word's tokens, from the query's block on: [radius + 2, K].
        behind: those of the earlier blocks, nearest first, each with its state first.
        reached: a walk over (a symbol, the tokens read modulo K), from START.
    """

    def __init__(self, task: Automaton, layout: Layout, model: Transformer, radius: int) -> None:
        self.task, self.model, self.stride = task, model, model.stride
        first_answer, first_token, first_mark = layout.offsets
        self.start, self.end = first_mark + START, first_mark + END
        self.tokens = first_token + task.alphabet

        self.slots = [Slot(0)]
        places = range(self.stride)
        self.ahead = [self._add(distance, places, radius) for distance in range(radius + 2)]
        self.behind = [
            self._add(distance, [0, *places], radius) for distance in range(1, radius + 2)
        ]

        # The rule in the model's own ids, with a row for START.
        self.states = np.append(np.arange(task.rule.symbols), self.start)
        symbols = np.append(self.states[:-1], task.start)
        self._table = task.rule.table[task.state_of[symbols]][:, task.alphabet]
        self._stops, self._answers = layout.stops[symbols], first_answer + task.answer_of[symbols]
        following = np.where(self._stops[:, None], self.states[:, None], self._table)
        rows = dict(zip(self.states.tolist(), following.tolist(), strict=True))
        self.reached = walk(
            [(self.start, 0)],
            lambda node: ((state, (node[1] + 1) % self.stride) for state in rows[node[0]]),
        )
        self._states_at = [
            self.mask(state for state, read in self.reached.nodes if read == place)
            for place in places
        ]
        self.entries = self._entries()

    def narrowed(self, allowed: Mask) -> Mask:
        allowed = allowed.copy()
        self._narrow_ahead(allowed)
        self._narrow_behind(allowed)
        return allowed

    def anywhere(self) -> Mask:
        # A token of the word sees those before it in its block, and START sees END.
        allowed = np.tile(self.mask([*self.tokens, self.end, ABSENT]), (len(self.slots), 1))
        allowed[[block[0] for block in self.behind]] = self.mask([*self.states, ABSENT])
        return allowed

    def _add(self, distance: int, places: Sequence[int], radius: int) -> list[int]:
        self.slots += [Slot(distance, place, distance > radius) for place in places]
        return list(range(len(self.slots) - len(places), len(self.slots)))

    def _entries(self) -> Cases:
        """A state with 1 to K tokens writes the state after them, and with END the answer."""
        sources, letters = np.flatnonzero(self._states_at[0]), len(self.tokens)
        if (count := len(sources) * letters**self.stride) > MAX_ENTRIES:
            raise NoBoundError(
                f"a state and {self.stride} tokens make {float(min(count, 10**300)):.3g} "
                f"entries, and the limit is {MAX_ENTRIES:,}"
            )
        parts = []
        for length in range(1, self.stride + 1):
            words = np.array([*itertools.product(range(letters), repeat=length)])
            queries, words = np.repeat(sources, len(words)), np.tile(words, (len(sources), 1))
            rows = np.searchsorted(self.states, queries)
            states: Ints = rows
            for column in words.T:
                states = self._table[states, column]
            right = np.where(self._stops[rows], self._answers[rows], states)
            parts.append(self._listing(queries, self.tokens[words], right))
        last = np.flatnonzero(np.any(self._states_at, axis=0)[: self.task.rule.symbols])
        parts.append(self._listing(last, np.full((len(last), 1), self.end), self._answers[last]))
        return Cases(*map(np.concatenate, zip(*parts, strict=True)))

    def _listing(self, queries: np.ndarray, block: np.ndarray, right: np.ndarray) -> Cases:
        listed = np.full((len(queries), len(self.slots)), OPEN, np.int32)
        listed[:, 0], listed[:, self.ahead[0]] = queries, ABSENT
        listed[:, self.ahead[0][: block.shape[1]]] = block
        return Cases(listed, right.astype(np.int32))

    def _narrow_ahead(self, allowed: Mask) -> None:
        """Tokens, then nothing until the next block, then END, and then nothing."""
        token, end, absent = self.mask(self.tokens), self.mask([self.end]), self.mask([ABSENT])
        # Whether, before each slot, the word may be going on, be over, or have had its END.
        going: Any = np.ones((len(allowed), 1), bool)
        over = ended = ~going
        for block in self.ahead[:-1]:
            for place, slot in enumerate(block):
                may_end, may_pause = (going | over) & (place == 0), (going | over) & (place > 0)
                allowed[:, slot] &= (
                    (going & token) | (may_end & end) | ((may_pause | ended) & absent)
                )
                is_absent = allowed[:, slot, [ABSENT]]
                going = (allowed[:, slot] & token).any(axis=1, keepdims=True)
                over = may_pause & is_absent
                ended = (ended & is_absent) | allowed[:, slot, [self.end]]
        for place, slot in enumerate(self.ahead[-1]):
            allowed[:, slot] &= (going & token) | ((going | over) & end & (place == 0)) | absent

    def _narrow_behind(self, allowed: Mask) -> None:
        """A block's state and tokens lead by the rule to the next state. Nothing precedes START."""
        after = allowed[:, 0]
        is_last = allowed[:, self.ahead[0][0], [self.end]]
        for state_slot, *token_slots in self.behind[:-1]:
            is_empty = (after[:, self.start] | after[:, ABSENT]) & allowed[
                :, [state_slot, *token_slots], ABSENT
            ].all(axis=1)
            leading = after[:, self.states] & (self.states != self.start)
            for place in reversed(range(self.stride)):
                slot, before = (
                    token_slots[place],
                    self._states_at[place][self.states] & ~self._stops,
                )
                before = before & (allowed[:, state_slot, self.states] | (place > 0))
                steps = leading[:, self._table] & before[..., None]
                steps &= allowed[:, slot, self.tokens][:, None]
                # The word's last block may be cut short.
                skips = leading & is_last & allowed[:, slot, [ABSENT]] & (place > 0)
                allowed[:, slot] = False
                allowed[:, slot, self.tokens] = steps.any(axis=1)
                allowed[:, slot, ABSENT] = is_empty | skips.any(axis=1)
                leading = steps.any(axis=2) | skips
            allowed[:, state_slot] = False
            allowed[:, state_slot, self.states], allowed[:, state_slot, ABSENT] = leading, is_empty
            after, is_last = allowed[:, state_slot], np.zeros_like(is_last)
        has_more = after[:, : self.task.rule.symbols].any(axis=1, keepdims=True)
        state_slot, *token_slots = self.behind[-1]
        allowed[:, state_slot] &= (has_more & self._states_at[0]) | self.mask([ABSENT])
        for slot in token_slots:
            allowed[:, slot] &= (has_more & self.mask(self.tokens)) | self.mask([ABSENT])
