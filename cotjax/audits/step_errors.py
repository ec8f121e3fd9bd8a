"""Count the wrong steps in chains: in all, by position, by transition and around a first error."""

import operator
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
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
        self.steps = self.errors = 0
        self.error_rate = ClusteredShare()
        self._uses, self._uncounted = np.zeros(0, np.int64), array("q")
        # For each length, the wrong chains whose errors are yet to be counted.
        self._wrong_chains: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
        self._healed = self._non_states = 0
        self._misses: Counter[int] = Counter()
        # For each length, int[2, length]: the first errors at each step, and the later ones.
        self._wrong_at: dict[int, Ints] = {}

    def add(
        self, written: list[int], followed: Followed, true: list[int], cluster: Hashable
    ) -> int | None:
        """Count a chain, in which -1 is no state. Returns its first wrong step, from 1."""
        length, first_error, errors = len(written), None, 0
        if written != followed.due:
            are_wrong = list(map(operator.ne, written, followed.due))
            first_error, errors = are_wrong.index(True) + 1, are_wrong.count(True)
            for part in written, followed.due, true, followed.entries:
                self._wrong_chains[length].fromlist(part)
        self.lengths[length] += 1
        self.steps += length
        self.errors += errors
        self.error_rate.add(cluster, length, errors)
        self._uncounted.fromlist(followed.entries)
        if len(self._uncounted) > _COUNTED_AT_ONCE:
            self._count_pending()
        return first_error

    def add_block(
        self, written: Ints, due: Ints, true: Ints, entries: Ints, clusters: Sequence[Hashable]
    ) -> list[int | None]:
        """`add` for chains of one length. Each array is int[chains, length]."""
        chains, length = written.shape
        are_wrong = written != due
        errors = np.count_nonzero(are_wrong, axis=1)
        self.lengths[length] += chains
        self.steps += written.size
        self.errors += int(errors.sum())
        self.error_rate.add_each(clusters, length, errors.tolist())
        if errors.any():
            self._count_errors(written, due, true, entries)
        self._uncounted.frombytes(entries.astype(np.int64).tobytes())
        if len(self._uncounted) > _COUNTED_AT_ONCE:
            self._count_pending()
        firsts = zip(are_wrong.argmax(axis=1).tolist(), errors.tolist(), strict=True)
        return [step + 1 if count else None for step, count in firsts]

    def _count_pending(self) -> None:
        uses = np.bincount(self._uncounted, minlength=len(self._uses))
        uses[: len(self._uses)] += self._uses
        self._uses, self._uncounted = uses, array("q")
        for length, chains in self._wrong_chains.items():
            self._count_errors(*np.reshape(chains, (-1, 4, length)).swapaxes(0, 1))
        self._wrong_chains.clear()

    def _count_errors(self, written: Ints, due: Ints, true: Ints, entries: Ints) -> None:
        length = written.shape[1]
        chain, step = errors = np.nonzero(written != due)
        is_later = np.diff(chain, prepend=-1) == 0
        wrong_at = self._wrong_at.setdefault(length, np.zeros((2, length), np.int64))
        np.add.at(wrong_at, (is_later.astype(int), step), 1)
        self._misses.update(entries[errors].tolist())
        is_state, is_astray = written[errors] >= 0, written != true
        self._non_states += int(np.sum(~is_state))
        before_next = np.roll(np.where(is_later, step, length), -1) - 1
        self._healed += int(np.sum(is_state & is_astray[errors] & ~is_astray[chain, before_next]))

    def healed(self) -> int:
        """The errors that led astray, where the rule alone led back before the next error."""
        self._count_pending()
        return self._healed

    def non_states(self) -> int:
        """The errors that wrote something which is no state."""
        self._count_pending()
        return self._non_states

    def around_first_error(self) -> tuple[StepErrors, StepErrors]:
        """Steps up to their chain's first error, and steps after it, at equal positions.

        Steps after an error come late and in long chains, where errors may be commoner anyway.
        So at each position of each length, the larger group is scaled down to the smaller.
        """
        self._count_pending()
        steps, until, after = 0, 0.0, 0.0
        for length, (first, later) in sorted(self._wrong_at.items()):
            erred = np.cumsum(first) - first
            clean = self.lengths[length] - erred
            matched = np.minimum(clean, erred)
            steps += int(matched.sum())
            until += float((matched * first / np.maximum(clean, 1)).sum())
            after += float((matched * later / np.maximum(erred, 1)).sum())
        return StepErrors(steps, until), StepErrors(steps, after)

    def by_position(self) -> list[PositionErrors]:
        """Each step that any chain reaches."""
        self._count_pending()
        steps, errors = np.zeros((2, max(self.lengths, default=0)), np.int64)
        for length, chains in self.lengths.items():
            steps[:length] += chains
        for length, wrong in self._wrong_at.items():
            errors[:length] += np.sum(wrong, axis=0)
        return list(map(PositionErrors, range(1, len(steps) + 1), steps.tolist(), errors.tolist()))

    def by_transition(self) -> list[TransitionErrors]:
        """Each transition that was ever wrong, the most often wrong first."""
        self._count_pending()
        worst = sorted(self._misses.items(), key=lambda item: (-item[1], item[0]))
        names = self.reader.entry_names
        return [TransitionErrors(*names(entry), int(self._uses[entry]), n) for entry, n in worst]
