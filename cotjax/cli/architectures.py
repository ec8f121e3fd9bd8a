"""`cotjax architectures`: from its arguments to its outcome."""

import argparse

from cotjax.cli.outcome import Outcome
from cotjax.reports.tables import table
from cotjax.sequence.architectures.registry import FAMILIES

_NOTES = (
    "Span is how the serial depth of reading n tokens grows. All take --layers and --width.\n"
    "FILE.py:NAME is an architecture of your own, written in Python."
)


def run(arguments: argparse.Namespace) -> Outcome:
    entries = [
        {"name": name, "span": f.span, "description": f.description, "options": f.options}
        for name, f in FAMILIES.items()
    ]
    rows = [
        (name, f.span, f.description, " ".join(f"--{o}".replace("_", "-") for o in f.options))
        for name, f in FAMILIES.items()
    ]
    text = table(["name", "span", "description", "also takes"], rows, text_columns=4)
    return Outcome({"architectures": entries}, f"{text}\n\n{_NOTES}")
