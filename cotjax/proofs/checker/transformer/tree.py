"""The contexts of the mode `tree`: the second of a pair sees itself and the first, and no more."""

import numpy as np

from cotjax.proofs.checker.transformer.cases import ABSENT, Cases, Contexts, Mask, Slot
from cotjax.sequence.architectures.paired import PairedTransformer
from cotjax.sequence.layouts import Layout


class TreeContexts(Contexts):
    """Any two elements write their product, and an element with END its answer."""

    def __init__(self, layout: Layout, model: PairedTransformer) -> None:
        self.model, self.slots = model, [Slot(0, place=1), Slot(0, place=0)]
        monoid = layout.monoid
        self._elements = np.arange(monoid.rule.symbols)
        first, second = np.meshgrid(self._elements, [*self._elements, layout.partners.end])
        right = np.vstack([monoid.rule.table.T, layout.offsets[0] + monoid.answer_of])
        listed = np.stack([second.ravel(), first.ravel()], axis=1)
        self.entries = Cases(listed.astype(np.int32), right.ravel().astype(np.int32))

    def narrowed(self, allowed: Mask) -> Mask:
        return allowed

    def anywhere(self) -> Mask:
        return np.tile(self.mask([*self._elements, ABSENT]), (2, 1))
