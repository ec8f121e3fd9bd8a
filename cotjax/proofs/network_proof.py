"""Proved, refuted or unknown: a recurrent network at every length."""

from dataclasses import replace

import jax

from cotjax.bounds.rounding import NoBoundError
from cotjax.progress import Track
from cotjax.proofs.box_search import find_boxes
from cotjax.proofs.checker.invariant import check_boxes
from cotjax.proofs.checker.network import Network
from cotjax.proofs.checker.reach import SoundBounds
from cotjax.proofs.counterexamples import CounterexampleSearch
from cotjax.proofs.hardening import train_until_provable
from cotjax.proofs.proof import Proof


def prove_network(unknown: Proof, harden_updates: int, track: Track) -> Proof:
    """The verdict on the weights in `unknown`, or if hardening changes them, on the new ones."""
    params = unknown.params
    network = Network(unknown.layout.task, unknown.model, params)
    network.require_provable_size()
    try:
        bounds = SoundBounds(network, params)
        proof = by_boxes(bounds, unknown)
    except NoBoundError as error:
        return _after_search(network, replace(unknown, reason=str(error), unbounded=str(error)))
    given = _after_search(network, proof)
    if proof.status == "proved" or not harden_updates:
        return given
    params, updates = train_until_provable(
        jax.random.key(unknown.seed), bounds, params, harden_updates, track
    )
    unknown = replace(unknown, params=params, hardened=True, updates=updates, given=given)
    return _after_search(network, by_boxes(bounds, unknown))


def by_boxes(bounds: SoundBounds, unknown: Proof) -> Proof:
    """Proved, or still unknown. Only the checker's word counts."""
    boxes = find_boxes(bounds, unknown.params)
    if isinstance(boxes, str):
        return replace(unknown, reason=boxes)
    check = check_boxes(bounds, unknown.params, boxes)
    if not check.valid:
        return replace(unknown, reason=check.reason)
    proved = replace(unknown, status="proved", margin=check.margin, regions=boxes)
    return replace(proved, uncovered=check.uncovered, device=check.device)


def _after_search(network: Network, proof: Proof) -> Proof:
    """Refuted, if code that is not proved gives a wrong answer."""
    search, is_proved = (
        CounterexampleSearch(network, proof.params, proof.seed),
        proof.status == "proved",
    )
    word = None if is_proved else search.wrong_word()
    if word is None and network.uncovered and (word := search.wrong_word_for_apply()):
        proof = replace(proof, covers="apply", margin=None, regions=None, uncovered=(), device=None)
    if word is None:
        return proof if is_proved else replace(proof, search=search.extent)
    return proof.refuted_by(word, search.extent)
