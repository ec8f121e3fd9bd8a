"""Check a transformer's proof: the cases to split, so that the bounds hold in all the rest."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from cotjax.bounds.devices import device_kind, function_error
from cotjax.bounds.rounding import LARGEST, NoBoundError
from cotjax.proofs.checker.invariant import ProofCheck
from cotjax.proofs.checker.transformer.blocks import TransformerBounds
from cotjax.proofs.checker.transformer.cases import OPEN, Cases, Contexts
from cotjax.proofs.checker.transformer.chain import ChainContexts
from cotjax.proofs.checker.transformer.tapes import TapeContexts
from cotjax.proofs.checker.transformer.tree import TreeContexts
from cotjax.sequence.architectures.following import HeadFollower
from cotjax.sequence.architectures.paired import PairedTransformer
from cotjax.sequence.architectures.transformer import Transformer
from cotjax.sequence.conformance import require_shapes
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.step.model import Params
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.machines.strings import StringTask
from cotjax.tasks.task import Ints, is_library_task

# Tokens in a whole sequence. Nothing in float32 limits that, but positions are counted in int32,
# and a tape's cells at twice their number.
LONGEST_SEQUENCE = 10**9
MAX_RADIUS = 8
_KINDS = Transformer, PairedTransformer, HeadFollower  # a subclass may compute anything
_NUMBERS_A_BLOCK, _MOST_NUMBERS = 1 << 19, 1 << 27


class Splits(NamedTuple):
    """All that a transformer's proof holds.

    Attributes:
        radius: how many blocks of ids on each side have slots of their own.
        cases: the `listed` slots of each case that is split, [count, S].
        slots: the slot that each is split on.
    """

    radius: Any
    cases: Ints
    slots: Ints


def contexts_of(layout: Layout, model: SequenceModel, radius: int) -> Contexts:
    """The cases of a proof.

    Raises:
        NoBoundError: the argument does not apply to this model, mode or task.
    """
    kind, task = type(model), layout.task
    if not isinstance(model, Transformer) or kind not in _KINDS:
        raise NoBoundError(
            "in a mode other than tag, only cotjax's own transformer has bounds, "
            f"and this is a {kind.__name__}"
        )
    if model.positions != "coupled" and (layout.stride or layout.mode == "tree"):
        raise NoBoundError(
            f"under {model.positions} positions attention need not fade with distance, so far "
            "tokens have no bound; coupled positions do"
        )
    if model.sink or model.vocabulary != layout.vocabulary or type(layout) is not Layout:
        raise NoBoundError("the model was not made for this layout")
    if not isinstance(task, Automaton | StringTask) or not is_library_task(task):
        raise NoBoundError(f"{task.name} is not an automaton or a tape machine that cotjax built")
    if isinstance(task, StringTask):
        if isinstance(model, HeadFollower) and model.stride == 1:
            ours = Layout(task, "cot", layout.longest)
            if layout == ours == replace(model.layout, longest=layout.longest):
                return TapeContexts(task, layout, model)
    elif isinstance(model, PairedTransformer):
        if layout.mode == "tree" and model.stride == 2:
            return TreeContexts(layout, model)
    elif kind is Transformer and layout.coupled and layout.stride == model.stride:
        return ChainContexts(task, layout, model, radius)
    raise NoBoundError(
        f"in the mode {layout.mode}, this model's positions do not point each step at what it "
        "reads; coupled positions do in cot, every:K, halt and tree"
    )


class CaseBounds:
    """The bounds of one set of weights, in float64 and without a compiler."""

    def __init__(self, contexts: Contexts, params: Params) -> None:
        model, self.contexts = contexts.model, contexts
        weights = _as_float64(model, params)
        # The largest arrays of one case, and of the rows' own cases in a model of several blocks.
        numbers = model.width * max(4 * max(model.vocabulary, model.width), len(contexts.slots))
        rows = model.vocabulary * model.stride
        if max(numbers, rows * model.width) * (rows if model.layers > 1 else 1) > _MOST_NUMBERS:
            raise NoBoundError("the model is too large to bound; narrow it")
        self.block = max(1, _NUMBERS_A_BLOCK // numbers)
        with np.errstate(all="ignore"):
            anywhere = contexts.seen_anywhere() if model.layers > 1 else None
            self._bounds = TransformerBounds(model, weights, anywhere, function_error())

    def margins(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        """For each possible case, its margin or minus infinity, and the shares of its slots."""
        with np.errstate(all="ignore"):  # whatever overflows ends as NaN
            leads = self._bounds.leads(self.contexts.seen(cases), cases.right)
            margins = self._bounds.margins(leads)
        margins[np.arange(len(margins)), cases.right] = np.inf
        return np.where(np.isnan(margins), -np.inf, margins).min(axis=1), leads.shares

    def shares(self, cases: Cases) -> np.ndarray:
        """The most attention that each slot can get from each head of the first block."""
        with np.errstate(all="ignore"):
            return self._bounds.shares(self.contexts.seen(cases))


def check_splits(
    layout: Layout, model: SequenceModel, params: Params, splits: Splits
) -> ProofCheck:
    """Split the cases as the proof says, and bound all that are left."""
    radius = np.asarray(splits.radius)
    if radius.shape or radius.dtype.kind not in "iu" or not 1 <= radius <= MAX_RADIUS:
        return ProofCheck(False, reason=f"its radius is not a number from 1 to {MAX_RADIUS}")
    try:
        contexts = contexts_of(layout, model, int(radius))
        bounds = CaseBounds(contexts, params)
    except NoBoundError as error:
        return ProofCheck(False, reason=str(error))
    if (slot_of := _slots_by_case(contexts, splits)) is None:
        return ProofCheck(False, reason="it splits a slot that cannot be split")

    pending, least, count = [*contexts.entries.in_blocks(bounds.block)], math.inf, 0
    while pending:
        cases = contexts.possible(pending.pop())
        slots = np.array([slot_of.get(tuple(row), -1) for row in cases.listed.tolist()], int)
        pending += contexts.split(cases.take(slots >= 0), slots[slots >= 0]).in_blocks(bounds.block)
        if len((whole := cases.take(slots < 0)).right):
            margins, _ = bounds.margins(whole)
            if not (margins > 0).all():
                return ProofCheck(False, reason="a wrong token may lead in one of its cases")
            least, count = min(least, float(margins.min())), count + len(margins)
    if not count:
        return ProofCheck(False, reason=f"{layout.task.name} has no run to prove")
    return ProofCheck(True, least, device=device_kind(), cases=count, longest=LONGEST_SEQUENCE)


def _slots_by_case(contexts: Contexts, splits: Splits) -> dict[tuple[int, ...], int] | None:
    """A tail holds many tokens, so only an open slot that is no tail can be split."""
    cases, slots, count = np.asarray(splits.cases), np.asarray(splits.slots), len(contexts.slots)
    if slots.ndim != 1 or cases.shape != (len(slots), count) or slots.dtype.kind not in "iu":
        return None
    found = dict(zip(map(tuple, cases.tolist()), slots.tolist(), strict=True))
    for case, slot in found.items():
        if not 0 <= slot < count or case[slot] != OPEN or contexts.slots[slot].is_tail:
            return None
    return found


def _as_float64(model: Transformer, params: Params) -> Params:
    """The weights, if they are the model's, and no number in any run of it can overflow."""
    require_shapes(model, params)
    if any(leaf.dtype not in (np.float32, np.float64) for leaf in jax.tree.leaves(params)):
        raise NoBoundError("only weights in float32 or float64 have bounds")
    weights = jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), params)
    if any(
        ((x != 0) & (abs(x) < np.finfo(np.float32).tiny)).any() for x in jax.tree.leaves(weights)
    ):
        raise NoBoundError("some weights are subnormal, which a device may or may not read as 0")

    def gain(matrix: np.ndarray) -> float:
        return float(np.abs(matrix).sum(axis=0).max())

    normed = math.sqrt(model.width)
    sizes = [normed * gain(weights["readout"]), *map(gain, jax.tree.leaves(weights))]
    hidden = gain(weights["tokens"]) + (gain(weights["places"]) if model.stride > 1 else 0)
    for block in weights["blocks"]:
        value, unit = (
            normed * gain(block["qkv"]),
            normed * gain(block["up"]) + gain(block["up_bias"]),
        )
        hidden += value * gain(block["mix"]) + unit * gain(block["down"])
        sizes += [value, unit, hidden]
    if not np.max(sizes) <= LARGEST:
        raise NoBoundError("its weights are so large that float32 might overflow")
    return weights
