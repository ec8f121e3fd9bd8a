"""What the token that is being read can attend to, as finitely many cases.

Shapes: C cases, S slots, V tokens, H heads.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cotjax.sequence.architectures.transformer import Transformer, steep_slopes
from cotjax.tasks.task import Ints

# In a slot. ABSENT indexes the column after the last token's.
ABSENT, OPEN = -1, -2
MAX_ENTRIES = 1 << 21
Mask = NDArray[np.bool_]


class Slot(NamedTuple):
    """Where one token may stand, seen from the query.

    Attributes:
        distance: between their blocks of position ids.
        place: within its block.
        is_tail: it stands for one such slot at this distance, and at each greater one.
        heads: those that see it; None for all.
    """

    distance: int
    place: int = 0
    is_tail: bool = False
    heads: tuple[int, ...] | None = None


class Cases(NamedTuple):
    """Sets of contexts, in each of which one token must be written next.

    Attributes:
        listed: [C, S], what each slot holds: a token, ABSENT, or OPEN for whatever it may. The
            first slot is the query.
        right: [C], the next token.
    """

    listed: Ints
    right: Ints

    def take(self, rows: Any) -> "Cases":
        """Some of them."""
        return Cases(self.listed[rows], self.right[rows])

    def in_blocks(self, size: int) -> Iterator["Cases"]:
        """All of them, `size` at a time."""
        return (self.take(slice(at, at + size)) for at in range(0, len(self.right), size))


class Seen(NamedTuple):
    """Cases in the form that bounds take. A *row* is `token + V * place`.

    Attributes:
        options: for each slot the rows that it may hold, or ABSENT: [C, options].
        biases: [S, H], what attention subtracts from a slot's scores; infinite where it is unseen.
        is_tail: for each slot.
    """

    options: list[Any]
    biases: Any
    is_tail: tuple[bool, ...]


class Contexts(ABC):
    """Every context that a right run can give a token that writes the next.

    Attributes:
        entries: cases that together hold all of those.
    """

    model: Transformer
    slots: list[Slot]
    entries: Cases

    @abstractmethod
    def narrowed(self, allowed: Mask) -> Mask:
        """bool[C, S, V + 1] without some of the tokens that cannot stand beside the others."""

    @abstractmethod
    def anywhere(self) -> Mask:
        """bool[S, V + 1], what any token of a right run may see, in the prompt too."""

    def allowed(self, cases: Cases) -> Mask:
        """What each slot may hold. A case that no run meets may have a slot with nothing."""
        columns = np.append(np.arange(self.model.vocabulary), ABSENT)
        listed = cases.listed[..., None]
        return self.narrowed((listed == columns) | (listed == OPEN))

    def possible(self, cases: Cases) -> Cases:
        """Without those that no run meets."""
        return cases.take(np.all(self.allowed(cases).any(axis=2), axis=1))

    def split(self, cases: Cases, slots: Ints) -> Cases:
        """For each case, one for each thing that its slot in `slots` may hold."""
        parents, columns = np.nonzero(self.allowed(cases)[np.arange(len(slots)), slots])
        parts = cases.take(parents)
        held = np.where(columns == self.model.vocabulary, ABSENT, columns)
        parts.listed[np.arange(len(parents)), slots[parents]] = held
        return parts

    def seen(self, cases: Cases) -> Seen:
        """Possible cases, for bounding."""
        return self._seen(self.allowed(cases))

    def seen_anywhere(self) -> Seen:
        """A case for each row of the embeddings, in which it is the query."""
        vocabulary, rows = self.model.vocabulary, self.model.vocabulary * self.model.stride
        allowed = np.broadcast_to(self.anywhere(), (rows, len(self.slots), vocabulary + 1))
        seen = self._seen(allowed)
        return seen._replace(options=[np.arange(rows)[:, None], *seen.options[1:]])

    def _seen(self, allowed: Mask) -> Seen:
        vocabulary, slopes = self.model.vocabulary, steep_slopes(self.model.heads).astype(float)
        options, biases = [], []
        for slot, mask in zip(self.slots, allowed.swapaxes(0, 1), strict=True):
            counts = mask.sum(axis=1, keepdims=True)
            columns = np.argsort(~mask, axis=1, stable=True)[:, : counts.max()]
            columns = np.where(np.arange(counts.max()) < counts, columns, columns[:, :1])
            options.append(
                np.where(columns < vocabulary, columns + vocabulary * slot.place, ABSENT)
            )
            # A tail weighs as much as the geometric series that begins with it.
            bias = slopes * slot.distance + slot.is_tail * np.log1p(-np.exp(-slopes))
            sees = slot.heads is None or np.isin(np.arange(len(slopes)), slot.heads)
            biases.append(np.where(sees, bias, np.inf))
        return Seen(options, np.array(biases), tuple(slot.is_tail for slot in self.slots))

    def mask(self, tokens: Any) -> Mask:
        """bool[V + 1], true at these tokens, which may include ABSENT."""
        mask = np.zeros(self.model.vocabulary + 1, bool)
        mask[np.fromiter(tokens, int)] = True
        return mask
