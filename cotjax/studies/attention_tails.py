"""How much attention goes how far: on random words, and at the most on any word."""

from typing import NamedTuple

import jax
import numpy as np

from cotjax.bounds.rounding import NoBoundError
from cotjax.proofs.checker.transformer.check import CaseBounds, contexts_of
from cotjax.sequence.architectures.transformer import steep_slopes
from cotjax.sequence.checkpoints import TrainedModel
from cotjax.sequence.spelling import NO_LABEL
from cotjax.studies.probing import activations

FIRST_TAIL = 2
_WORDS, _LENGTH, _FARTHEST = 32, 12, 8


class AttentionTails(NamedTuple):
    """The share of each head's attention, in the first layer, that goes at least d away.

    Both are [heads, d]. A distance counts blocks of position ids.

    Attributes:
        measured: the largest at any token that writes, in some random words.
        bound: for every word, from d = FIRST_TAIL on. None if there is no tail, or no bound.
    """

    measured: np.ndarray
    bound: np.ndarray | None


def attention_tails(run: TrainedModel) -> AttentionTails | None:
    """None for a model without attention."""
    layout = run.layout
    words, _ = layout.source.solved(jax.random.key(0), _WORDS, min(_LENGTH, 2 * layout.longest))
    if (attention := activations(run, words).attention) is None:
        return None
    batch = layout.spell(layout.source.solved_examples_of(words))
    blocks = np.broadcast_arrays(*batch.inputs())[1] // getattr(run.model, "stride", 1)
    distances = abs(blocks[:, :, None] - blocks[:, None])[:, None]
    writes = np.asarray(batch.labels[:, None, :-1] != NO_LABEL)
    beyond = [(attention[0] * (distances >= d)).sum(axis=-1) for d in range(_FARTHEST + 1)]
    return AttentionTails((np.stack(beyond) * writes).max(axis=(1, 3)).T, _bound(run))


def _bound(run: TrainedModel) -> np.ndarray | None:
    """The proof's bound on the tails. A step further away, their odds fall by a head's slope."""
    try:
        contexts = contexts_of(run.layout, run.model, FIRST_TAIL - 1)
        bounds = CaseBounds(contexts, run.params)
    except NoBoundError:
        return None
    if not any(is_tail := [slot.is_tail for slot in contexts.slots]):
        return None
    tails = [bounds.shares(cases)[:, is_tail] for cases in contexts.entries.in_blocks(bounds.block)]
    with np.errstate(divide="ignore"):
        odds = np.max([(tail / (1 - tail)).sum(axis=1).max(axis=0) for tail in tails], axis=0)
    further = np.arange(_FARTHEST + 1 - FIRST_TAIL)
    odds = odds[:, None] * np.exp(-steep_slopes(len(odds))[:, None].astype(float) * further)
    return np.minimum(1, odds)
