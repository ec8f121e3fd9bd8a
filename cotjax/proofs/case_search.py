"""Find the cases of a transformer's proof that must be split before the bounds hold."""

from typing import NamedTuple

import numpy as np

from cotjax.proofs.checker.transformer.cases import OPEN, Cases, Contexts
from cotjax.proofs.checker.transformer.check import CaseBounds, Splits, contexts_of
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.step.model import Params

MOST_CASES = 50_000  # that splitting may add to the entries
_HEAD_START = 0.04  # the share of them that the first entries may use up
_RADII = 1, 3


class Stuck(NamedTuple):
    """Why there is no proof, and cases in which a wrong token may lead, the worst first.

    Attributes:
        is_final: they have no slot left to split.
    """

    contexts: Contexts
    cases: Cases
    is_final: bool

    @property
    def reason(self) -> str:
        """In words."""
        if self.is_final:
            return "the bounds allow a wrong token even where all the nearby tokens are known"
        return "the bounds allow a wrong token in too many cases to list"


def find_splits(
    layout: Layout, model: SequenceModel, params: Params, most_cases: int = MOST_CASES
) -> Splits | Stuck:
    """Splits that the checker will accept. Where the tails are too heavy, it lists more tokens.

    Raises:
        NoBoundError: the argument does not apply to this model.
    """
    for radius in _RADII:
        contexts = contexts_of(layout, model, radius)
        found = _split_until_bounded(CaseBounds(contexts, params), radius, most_cases)
        has_tails = any(slot.is_tail for slot in contexts.slots)
        if not (isinstance(found, Stuck) and found.is_final and has_tails):
            break
    return found


def _split_until_bounded(bounds: CaseBounds, radius: int, most_cases: int) -> Splits | Stuck:
    """Split each failing case on the open slot that may draw the most attention.

    The worst case goes first, so a model that cannot be proved is found out after a few splits.
    """
    contexts, count = bounds.contexts, len(bounds.contexts.entries.right)
    can_split = np.array([not slot.is_tail for slot in contexts.slots])
    # In a random order, the first entries foretell the cost of all.
    entries = contexts.entries.take(np.random.default_rng(0).permutation(count))
    split_cases, split_slots, added = [entries.listed[:0]], [np.zeros(0, int)], 0
    for number, block in enumerate(entries.in_blocks(bounds.block), start=1):
        allowance = most_cases * min(1, _HEAD_START + number * bounds.block / count)
        pending = [block]
        while pending:
            if not len((cases := contexts.possible(pending.pop())).right):
                continue
            margins, shares = bounds.margins(cases)
            order = np.argsort(margins)[: np.count_nonzero(margins <= 0)]
            failing = cases.take(order)
            is_open = (failing.listed == OPEN) & (contexts.allowed(failing).sum(axis=2) > 1)
            is_open &= can_split
            if (is_final := ~is_open.any(axis=1)).any():
                return Stuck(contexts, failing.take(is_final), is_final=True)
            slots = np.where(is_open, np.nan_to_num(shares[order].sum(axis=2)), -1).argmax(axis=1)
            parts = contexts.split(failing, slots)
            if (added := added + len(parts.right)) > allowance:
                return Stuck(contexts, failing, is_final=False)
            split_cases.append(failing.listed)
            split_slots.append(slots)
            pending += reversed([*parts.in_blocks(bounds.block)])
    return Splits(radius, np.concatenate(split_cases), np.concatenate(split_slots))
