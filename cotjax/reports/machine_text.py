"""Inspections and certificates as text."""

import textwrap

from cotjax.algebra.rung import MAX_MONOID, Inspection
from cotjax.errors import listing
from cotjax.faults.diagnosis import Diagnosis
from cotjax.faults.verdict import Verdict
from cotjax.reports.tables import cell, counted, exact_share, table
from cotjax.reports.wiring import with_wiring_note
from cotjax.tasks.spelling import join_symbols

DETERMINISED = "nondeterministic; determinised by the subset construction"
_KINDS = {
    "semiautomaton": "the answer is the last state",
    "acceptor": "an acceptor",
    "moore": "a Moore machine",
    "mealy": "a Mealy machine",
}
_MOST_ENTRIES = 10


def inspection_text(found: Inspection) -> str:
    """The machine's size, algebra and rung."""
    monoid = found.monoid
    algebra = f"unknown: too large to list (the limit is {MAX_MONOID:,} elements)"
    if monoid.size is not None:
        groups = "solvable" if monoid.solvable else "not solvable"
        algebra = (
            f"{counted(monoid.size, 'element')}, {'aperiodic' if monoid.aperiodic else groups}"
        )
    sink = "" if found.complete else ", and a sink for the missing transitions"
    synchronising = "unknown: too large" if found.synchronising is None else found.synchronising
    facts = {
        "states": f"{found.states:,} reachable{sink}",
        "inputs": f"{len(found.inputs):,}: {listing(found.inputs)}",
        "monoid": algebra,
        "synchronising": cell(synchronising),
        "rung": found.rung or "unknown",
    }
    if found.determinised:
        facts = {"source": DETERMINISED} | facts
    lines = [f"  {name:15}{fact}" for name, fact in facts.items()]
    return "\n".join(
        [f"{found.task}: {_KINDS[found.kind]}", *lines, "", *textwrap.wrap(found.reason, 90)]
    )


def verdict_text(verdict: Verdict) -> str:
    """The certificate, and for an inexact model what follows from its mistakes."""
    if verdict.exact:
        reach = ", and so at every length" if verdict.wiring == "built-in" else ""
        text = f"The step is exact: right on all {verdict.pairs:,} entries of the rule{reach}."
        if verdict.renamed:
            text = "The step is exact, in symbols of its own: it answers every word rightly."
        text += f"\nThe smallest logit margin is {verdict.margin:.2f}."
        return with_wiring_note(text, verdict.wiring)
    heading = f"The step is NOT exact: right on {verdict.correct:,} of {verdict.pairs:,} entries."
    heading += "\n" + textwrap.fill(f"The reason: {verdict.reason}.", 90)
    heading = with_wiring_note(heading, verdict.wiring)
    return "\n\n".join(
        [heading, *(diagnosis_sections(verdict.diagnosis) if verdict.diagnosis else [])]
    )


def diagnosis_sections(found: Diagnosis) -> list[str]:
    """The wrong entries, a shortest wrong word, and the accuracy by length."""
    entries = [(e.state, e.token, e.expected, e.written) for e in found.wrong_entries]
    shown = table(
        ["state", "token", "expected", "written"], entries[:_MOST_ENTRIES], text_columns=4
    )
    word = found.shortest_wrong_word
    by_length = [(n, exact_share(accuracy)) for n, accuracy in found.accuracy.items()]
    return [
        f"Wrong entries, {min(len(entries), _MOST_ENTRIES)} of {len(entries):,}\n{shown}",
        "No word of any length gets a wrong answer."
        if word is None
        else f"A shortest word with a wrong answer: {join_symbols(word)}",
        f"Exact accuracy on random words\n{table(['n', 'accuracy'], by_length)}",
    ]
