"""Check a recurrent network's proof. It trusts only the bounds on single operations.

Give each transition of the machine a box of hidden states. If the first step lands in its box,
and each box is taken by each token into the next transition's box, then by induction the state
after any word lies in the box of that word's last transition. If the right answer also leads all
over each box, the network is right on every word that is not empty.
"""

from dataclasses import dataclass

import numpy as np

from cotjax.bounds.devices import device_kind
from cotjax.bounds.rounding import LARGEST, Interval
from cotjax.proofs.checker.reach import SoundBounds
from cotjax.step.model import Params


@dataclass(frozen=True)
class ProofCheck:
    """Whether a saved proof holds.

    Attributes:
        margin: if it does, the least that the right token's logit leads by, on any word.
        reason: if it does not, why.
        device: if it does, the kind of device whose rounding it allows for.
        uncovered: if it does, the model's methods that are other code, such as its own `apply`.
        cases: for a transformer, how many cases were bounded.
        longest: and the most tokens that a sequence may have, with its chain and its answer.

    Examples:
        >>> cotjax.ProofCheck(False, reason="its boxes are empty").valid
        False
    """

    valid: bool
    margin: float | None = None
    reason: str | None = None
    device: str | None = None
    uncovered: tuple[str, ...] = ()
    cases: int | None = None
    longest: int | None = None


def check_boxes(bounds: SoundBounds, params: Params, regions: Interval) -> ProofCheck:
    """Check boxes that are given as float[states, tokens, width]."""
    network, (lower, upper) = bounds.network, (np.asarray(end, np.float64) for end in regions)
    task, tokens = network.task, len(network.alphabet)
    shape = len(network.leads_to) // tokens, tokens, network.width
    if not lower.shape == upper.shape == shape:
        return ProofCheck(False, reason=f"its boxes have the shape {lower.shape}, not {shape}")
    if not ((lower >= -LARGEST) & (lower <= upper) & (upper <= LARGEST)).all():
        return ProofCheck(False, reason="one of its boxes is empty or unbounded")

    def inside(image: Interval, state: np.ndarray | int) -> np.ndarray:
        return ((lower[state] <= image.lower) & (image.upper <= upper[state])).all(axis=-1)

    def box(passes: np.ndarray | np.bool_) -> str:
        state, token = divmod(int(passes.argmin()), tokens)
        return f"the box of {task.tokens[network.alphabet[token]]} in state {task.states[state]}"

    boxes = Interval(*(end.reshape(len(network.leads_to), -1) for end in (lower, upper)))
    first, images, margins = bounds.under(params)(boxes)
    if not inside(first, network.first_state).all():
        return ProofCheck(False, reason="the first step may land outside its box")
    closed = inside(images, network.leads_to).all(axis=1)
    if not closed.all():
        return ProofCheck(False, reason=f"a step from {box(closed)} may leave the next box")
    if not (margins > 0).all():
        return ProofCheck(False, reason=f"a wrong answer may lead in {box(margins > 0)}")
    return ProofCheck(True, float(margins.min()), None, device_kind(), network.uncovered)
