"""Proved, refuted or unknown: a sequence model that writes a chain, at every length."""

from dataclasses import replace

import jax

from cotjax.bounds.rounding import NoBoundError
from cotjax.progress import Track
from cotjax.proofs.case_hardening import train_until_bounded
from cotjax.proofs.case_search import Stuck, find_splits
from cotjax.proofs.checker.transformer.check import check_splits
from cotjax.proofs.proof import Proof
from cotjax.proofs.wrong_runs import wrong_input


def prove_chain(unknown: Proof, harden_updates: int, track: Track) -> Proof:
    """The verdict on the weights in `unknown`, or if hardening changes them, on the new ones."""
    given = _searched(*by_cases(unknown))
    if given.status == "proved" or given.unbounded or not harden_updates:
        return given
    params, updates = train_until_bounded(
        jax.random.key(unknown.seed),
        *(unknown.layout, unknown.model, unknown.params),
        harden_updates,
        track,
    )
    hardened = replace(unknown, params=params, hardened=True, updates=updates, given=given)
    return _searched(*by_cases(hardened))


def by_cases(unknown: Proof) -> tuple[Proof, Stuck | None]:
    """Proved, or still unknown. Only the checker's word counts."""
    subject = unknown.layout, unknown.model, unknown.params
    try:
        found = find_splits(*subject)
    except NoBoundError as error:
        return replace(unknown, reason=str(error), unbounded=str(error)), None
    if isinstance(found, Stuck):
        return replace(unknown, reason=found.reason), found
    check = check_splits(*subject, found)
    if not check.valid:
        return replace(unknown, reason=check.reason), None
    proved = replace(unknown, status="proved", margin=check.margin, splits=found)
    return replace(proved, device=check.device, cases=check.cases, longest=check.longest), None


def _searched(proof: Proof, stuck: Stuck | None) -> Proof:
    if proof.status == "proved":
        return proof
    word, extent = wrong_input(proof.layout, proof.model, proof.params, proof.seed, stuck)
    return replace(proof, search=extent) if word is None else proof.refuted_by(word, extent)
