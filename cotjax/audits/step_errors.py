"""Count the wrong steps in chains: in all, by position, by transition and around a first error."""

import itertools
import operator
from array import array
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from cotjax.confidence import ClusteredShare
from cotjax.tasks.task import Ints
from cotjax.tasks.text import ChainReader, Followed

_COUNTED_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class PositionErrors:
    """How many chains reach a step, counted from 1, and how many are wrong there."""

    step: int
    steps: int
    errors: int


@dataclass(frozen=True)
class TransitionErrors:
    """How often a token was read in a written state, and how often the next state was wrong."""

    state: str
    token: str
    steps: int
    errors: int


@dataclass(frozen=True)
class StepErrors:
    """Steps of one kind, and the errors among them. Weighting can leave a fraction of an error."""

    steps: int
    errors: float


class StepCounts:
    """Running totals over well-formed chains."""

    def __init__(self, reader: ChainReader) -> None:
        self.reader = reader
        self.lengths: Counter[int] = Counter()
        self.steps = self.errors = self.healed = self.non_states = 0
        self.error_rate = ClusteredShare()
        self._uses, self._uncounted = np.zeros(0, np.int64), array("q")
        self._misses: Counter[int] = Counter()
        # For each length: the first errors at each step, and the later ones.
        self._wrong_at: dict[int, tuple[list[int], list[int]]] = {}

    def add(
        self, written: list[int], followed: Followed, true: list[int], cluster: Hashable
    ) -> int | None:
        """Count a chain, in which -1 is no state. Returns its first wrong step, from 1."""
        length = len(written)
        self.lengths[length] += 1
        self.steps += length
        self._uncounted.fromlist(followed.entries)
        if len(self._uncounted) > _COUNTED_AT_ONCE:
            self._count_uses()
        if written == followed.due:
            self.error_rate.add(cluster, length)
            return None
        wrong = list(itertools.compress(range(length), map(operator.ne, written, followed.due)))
        self.errors += len(wrong)
        self.error_rate.add(cluster, length, len(wrong))
        if length not in self._wrong_at:
            self._wrong_at[length] = [0] * length, [0] * length
        for step, next_wrong in zip(wrong, [*wrong[1:], length], strict=True):
            self._misses[followed.entries[step]] += 1
            self._wrong_at[length][step > wrong[0]][step] += 1
            if written[step] < 0:
                self.non_states += 1
            # An error has healed if it led astray, and the rule alone led back before the next one.
            elif written[step] != true[step] and written[next_wrong - 1] == true[next_wrong - 1]:
                self.healed += 1
        return wrong[0] + 1

    def add_right(self, entries: Ints) -> None:
        """Count right chains by their entries, int[chains, length]; but not in `error_rate`."""
        self.lengths += Counter({entries.shape[1]: len(entries)})
        self.steps += entries.size
        self._uncounted.frombytes(entries.astype(np.int64).tobytes())
        if len(self._uncounted) > _COUNTED_AT_ONCE:
            self._count_uses()

    def _count_uses(self) -> None:
        uses = np.bincount(self._uncounted, minlength=len(self._uses))
        uses[: len(self._uses)] += self._uses
        self._uses, self._uncounted = uses, array("q")

    def around_first_error(self) -> tuple[StepErrors, StepErrors]:
        """Steps up to their chain's first error, and steps after it, at equal positions.

        Steps after an error come late and in long chains, where errors may be commoner anyway.
        So at each position of each length, the larger group is scaled down to the smaller.
        """
        steps, until, after = 0, 0.0, 0.0
        for length, wrong in self._wrong_at.items():
            first, later = np.array(wrong)
            erred = np.cumsum(first) - first
            clean = self.lengths[length] - erred
            matched = np.minimum(clean, erred)
            steps += int(matched.sum())
            until += float((matched * first / np.maximum(clean, 1)).sum())
            after += float((matched * later / np.maximum(erred, 1)).sum())
        return StepErrors(steps, until), StepErrors(steps, after)

    def by_position(self) -> list[PositionErrors]:
        """Each step that any chain reaches."""
        steps, errors = np.zeros((2, max(self.lengths, default=0)), np.int64)
        for length, chains in self.lengths.items():
            steps[:length] += chains
        for length, wrong in self._wrong_at.items():
            errors[:length] += np.sum(wrong, axis=0)
        return list(map(PositionErrors, range(1, len(steps) + 1), steps.tolist(), errors.tolist()))

    def by_transition(self) -> list[TransitionErrors]:
        """Each transition that was ever wrong, the most often wrong first."""
        worst = sorted(self._misses.items(), key=lambda item: (-item[1], item[0]))
        self._count_uses()
        names = self.reader.entry_names
        return [TransitionErrors(*names(entry), int(self._uses[entry]), n) for entry, n in worst]
