"""What is known of a model's weights, as text."""

import itertools
import math
import textwrap
from collections.abc import Sequence

from cotjax.faults.verdict import Verdict
from cotjax.proofs.checker.invariant import ProofCheck
from cotjax.proofs.proof import Proof
from cotjax.reports.tables import counted
from cotjax.tasks.spelling import join_symbols

_MOST_TOKENS, _LONGEST_PERIOD, _LEAST_REPEATS = 48, 8, 4


def proof_text(proof: Proof) -> str:
    """The verdict, and what it rests on."""
    if proof.status == "proved" and proof.splits:
        return (
            f"PROVED right on {_inputs_text(proof)}, in the mode {proof.mode}.\n"
            f"The right token leads in each of {proof.cases:,} cases, by at least "
            f"{proof.margin:.3g}.\n{_scope_text(proof)}"
        )
    if proof.status == "proved":
        assert proof.regions is not None
        boxes = math.prod(proof.regions.lower.shape[:2])
        form = ", when it reads a token at a time" if proof.uncovered else ""
        return (
            f"PROVED right on every word of {proof.task} that is not empty{form}.\n"
            f"No step leaves its {boxes:,} boxes, and the smallest margin is {proof.margin:.3g}.\n"
            + _scope_text(proof)
        )
    if proof.spelled is not None:
        length = counted(len(proof.spelled), "token")
        answer = "The answer of its own `apply`" if proof.covers == "apply" else "Its answer"
        word = word_text(proof.spelled)
        return f"REFUTED. {answer} is wrong after this word of {length}:\n{word}"
    text = f"UNKNOWN. There is no proof: {proof.reason}."
    if search := proof.search:
        text += (
            f" No wrong answer was found in {search.words:,} words of up to {search.longest:,} "
            f"tokens, {search.tokens:,} tokens in all."
        )
    return textwrap.fill(text, 90)


def _inputs_text(proof: Proof) -> str:
    if proof.layout.follows_heads:
        return f"every input of {proof.task}\nthat is not empty and halts within its budget"
    return f"every word of {proof.task} that is not empty"


def _scope_text(found: Proof | ProofCheck) -> str:
    if found.longest:
        return (
            f"It covers every token that `generate` writes on this device ({found.device}), at the "
            f"highest precision,\nin sequences of up to {found.longest:,} tokens."
        )
    text = (
        f"It covers `step` and `readout` on this device ({found.device}), at the highest precision."
    )
    if not found.uncovered:
        return text
    names = ", ".join(f"`{name}`" for name in found.uncovered)
    return f"{text}\nIt does NOT cover the model's other code for whole sequences: {names}."


def word_text(word: Sequence[str]) -> str:
    """A word in full, or if it is long, as a pattern that repeats or by its beginning."""
    if len(word) <= _MOST_TOKENS:
        return join_symbols(word)
    for period, skipped in itertools.product(range(1, _LONGEST_PERIOD + 1), range(_MOST_TOKENS)):
        times, rest = divmod(len(word) - skipped, period)
        if times >= _LEAST_REPEATS and word[skipped:-period] == word[skipped + period :]:
            pattern = f"({join_symbols(word[skipped : skipped + period])}) × {times:,}"
            parts = join_symbols(word[:skipped]), pattern, join_symbols(word[len(word) - rest :])
            return " ".join(filter(None, parts))
    return f"{join_symbols(word[:_MOST_TOKENS])} ... (--json has it whole)"


def proving_text(proof: Proof, discretised: Verdict | str) -> str:
    """The network as it is, hardened, and discretised."""
    given = proof.given or proof
    earlier = " (its weights were hardened earlier)" if given.hardened else ""
    sections = {f"As it is{earlier}": proof_text(given)}
    if proof.given:
        heading = (
            f"Hardened for {proof.updates:,} updates: the same architecture, with other weights"
        )
        sections[heading] = proof_text(proof)
    elif proof.status == "unknown" and not proof.unbounded:
        sections[f"As it is{earlier}"] += "\n--harden trains it further, for a proof."
    if proof.covers != "generate":
        heading = "Discretised: the weights as they are, with the state rounded after each token"
        sections[heading] = _discretised_text(discretised)
    return "\n\n".join(f"{name}\n{textwrap.indent(text, '  ')}" for name, text in sections.items())


def _discretised_text(step: Verdict | str) -> str:
    if isinstance(step, str):
        return f"UNKNOWN: {step}."
    entries = f"right on {step.correct:,} of {step.pairs:,} entries of the rule"
    return f"EXACT: {entries}, and so at every length." if step.exact else f"NOT exact: {entries}."


def check_text(check: ProofCheck) -> str:
    """What the checker said."""
    if check.valid:
        return f"The proof holds. The smallest margin is {check.margin:.3g}.\n{_scope_text(check)}"
    return f"The proof does NOT hold: {check.reason}."
