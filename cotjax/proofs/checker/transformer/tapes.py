"""The contexts of a machine with tapes, for a transformer whose attention follows its heads.

For each tape the query sees the token that last wrote the cell under the head, and the tokens on
both sides of that one. The machine is run on all non-empty inputs at once, with each cell known by
its writer, and each side of a head only by the set of writers that may lie there. That finds every
context of a run, and perhaps some more. Runs that get stuck are followed only that far.
"""

import itertools
import operator
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cotjax.bounds.rounding import NoBoundError
from cotjax.proofs.checker.transformer.cases import ABSENT, OPEN, Cases, Contexts, Mask, Slot
from cotjax.sequence.architectures.following import HeadFollower
from cotjax.sequence.layouts import Layout
from cotjax.sequence.spelling import END, START
from cotjax.tasks.machines import programs
from cotjax.tasks.machines.strings import StringTask

_MOST_CONFIGURATIONS = 1 << 16
# The last token, and the writer of the cell under each head.
_Configuration = tuple[int, ...]


class _Around(NamedTuple):
    """The writers that may lie on each side of each head, and that of the latest output."""

    left: tuple[frozenset[int], ...]
    right: tuple[frozenset[int], ...]
    output: frozenset[int]

    def joined(self, other: "_Around") -> "_Around":
        left = tuple(map(operator.or_, self.left, other.left))
        right = tuple(map(operator.or_, self.right, other.right))
        return _Around(left, right, self.output | other.output)


class TapeContexts(Contexts):
    """The query, which no head sees as such, and three slots for each tape."""

    def __init__(self, task: StringTask, layout: Layout, model: HeadFollower) -> None:
        self.model, self._task, self._tapes = model, task, len(task.machine.alphabets)
        self._first_answer, self._first_token, first_mark = layout.offsets
        self._start, self._end = first_mark + START, first_mark + END
        self._inputs = frozenset(range(self._first_token, self._first_token + len(task.tokens)))
        self._answer_is_closed = layout.source.varies("answer")
        self.slots = [Slot(0, heads=())]
        for tape in range(self._tapes):
            heads = tuple(range(tape, model.heads, self._tapes))
            self.slots += [Slot(distance, heads=heads) for distance in (1, 0, 1)]

        entries = self._entries()
        listed = np.full((len(entries), len(self.slots)), OPEN, np.int32)
        listed[:, [0, *range(2, len(self.slots), 3)]] = list(entries)
        self.entries = Cases(listed, np.array(list(entries.values()), np.int32))

        # Which token may stand right after which. In a window, END is always the input's.
        self._follows = np.zeros((model.vocabulary + 1,) * 2, bool)
        self._follows[listed[:, 0], self.entries.right] = True
        self._follows[self._end] = self._follows[:, self._end] = False
        self._follows[np.ix_([*self._inputs], [*self._inputs, self._end])] = True
        self._follows[ABSENT, [*self._inputs]] = self._follows[self._end, self._start] = True
        self._follows[np.flatnonzero(task.next_states == task.halt), self._end] = True

    def narrowed(self, allowed: Mask) -> Mask:
        allowed = allowed.copy()
        for centre in range(2, len(self.slots), 3):
            writers = allowed[:, centre]
            following = writers @ self._follows
            following[:, ABSENT] = (writers & allowed[:, 0]).any(axis=1)  # the query is the last
            allowed[:, centre - 1] &= writers @ self._follows.T
            allowed[:, centre + 1] &= following
        return allowed

    def anywhere(self) -> Mask:
        allowed = np.ones((len(self.slots), self.model.vocabulary + 1), bool)
        allowed[2::3, ABSENT] = False
        return allowed

    def _entries(self) -> dict[_Configuration, int]:
        """The token that each configuration writes, in the chain and then in the answer."""
        entries: dict[_Configuration, int] = {}
        next_outputs: dict[int, set[int]] = defaultdict(set)  # END stands before and after all
        for configuration, around in self._configurations().items():
            action = self._action(configuration)
            if action is None:
                continue
            entries[configuration] = action
            if action == self._end or self._task.moves[action, -1, 0]:
                for writer in around.output:
                    next_outputs[writer].add(action)
        for writer, following in next_outputs.items():
            is_first = writer == self._end
            if not (is_first or self._answer_is_closed):
                continue
            query = self._end if is_first else self._answer(writer)
            for centre in following:
                entries[query, *[centre] * self._tapes] = self._answer_after(query, centre)
        return entries

    def _answer(self, writer: int) -> int:
        return self._first_answer + int(self._task.moves[writer, -1, 2])

    def _answer_after(self, query: int, writer: int) -> int:
        """An answer of varying length is closed after its last output, or its own end."""
        outputs = self._task.outputs
        if programs.END in outputs and query == self._first_answer + outputs.index(programs.END):
            return self._end
        if writer != self._end:
            return self._answer(writer)
        return self._end if self._answer_is_closed else self._first_answer + self._task.filling

    def _configurations(self) -> dict[_Configuration, _Around]:
        blank = frozenset([self._end])
        others = [blank] * (self._tapes - 1)
        first = _Around((blank, *others), (blank | self._inputs, *others), blank)
        found = {
            (self._start, token, *[self._end] * len(others)): first
            for token in sorted(self._inputs)
        }
        pending = dict.fromkeys(found)
        while pending:
            del pending[configuration := next(iter(pending))]
            for after, around in self._successors(configuration, found[configuration]):
                if (widened := around.joined(found.get(after, around))) != found.get(after):
                    found[after], pending[after] = widened, None
            if len(found) > _MOST_CONFIGURATIONS:
                raise NoBoundError(
                    f"the heads of {self._task.name} can meet over {_MOST_CONFIGURATIONS:,} "
                    "combinations of tokens, which is the limit"
                )
        return dict(sorted(found.items()))

    def _action(self, configuration: _Configuration) -> int | None:
        """The machine's next action, END if it has halted, or None if it gets stuck."""
        task, (query, *writers) = self._task, configuration
        state = 0 if query == self._start else int(task.next_states[query])
        if state == task.halt:
            return self._end
        action = int(task.rule.table[(state, *itertools.starmap(self._symbol, enumerate(writers)))])
        return None if task.next_states[action] > task.halt else action

    def _symbol(self, tape: int, writer: int) -> int:
        if writer in self._inputs:
            return 1 + writer - self._first_token
        return 0 if writer == self._end else int(self._task.moves[writer, tape, 2])

    def _successors(
        self, configuration: _Configuration, around: _Around
    ) -> Iterator[tuple[_Configuration, _Around]]:
        action = self._action(configuration)
        if action is None or action == self._end:
            return
        moves, under, lefts, rights = self._task.moves[action].tolist(), [], [], []
        for writer, left, right, (shift, offset, _) in zip(
            configuration[1:], around.left, around.right, moves, strict=False
        ):
            here = frozenset([action if offset == 0 else writer])
            pushed = frozenset([action] if offset == 1 else [])
            under.append({-1: left, 0: here, 1: pushed or right}[shift])
            lefts.append(left | here if shift == 1 else left)
            rights.append(right.union(here if shift == -1 else (), pushed if shift < 1 else ()))
        output = frozenset([action]) if moves[-1][0] else around.output
        after = _Around(tuple(lefts), tuple(rights), output)
        for writers in itertools.product(*map(sorted, under)):
            yield (action, *writers), after
