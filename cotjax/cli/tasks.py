"""`cotjax tasks`: from its arguments to its outcome."""

import argparse

from cotjax.cli.outcome import Outcome
from cotjax.reports.tables import table
from cotjax.tasks.catalogue import CATALOGUE


def run(arguments: argparse.Namespace) -> Outcome:
    rows = [(entry.name, entry.description) for entry in CATALOGUE]
    files = (
        "A task may also be a file: DOT (.dot, .gv), JFLAP (.jff, .jflap) or AT&T text (.att).\n"
        "FILE.py:NAME is a task of your own, written in Python."
    )
    text = f"{table(['name', 'description'], rows, text_columns=2)}\n\n{files}"
    return Outcome({"tasks": CATALOGUE}, text)
