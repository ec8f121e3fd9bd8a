"""`cotjax audit`: from its arguments to its outcome."""

import argparse

from cotjax.audits.audit import audit
from cotjax.cli import console, options
from cotjax.cli.outcome import Outcome
from cotjax.reports.audit import audit_text, draw_audit


def run(arguments: argparse.Namespace) -> Outcome:
    task = options.task(arguments)
    save = console.results_folder(arguments, task)
    found = audit(task, arguments.file, prompts=arguments.prompts)
    return Outcome(
        found,
        audit_text(found),
        save=lambda: save(found, lambda to: draw_audit(found, to)),
    )
