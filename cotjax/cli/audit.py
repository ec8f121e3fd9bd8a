"""Check chains that any model wrote, step by step, against a task's rule."""

import argparse
from pathlib import Path

from cotjax.audits.audit import audit
from cotjax.cli import console, options
from cotjax.reports.audit import audit_text, draw_audit


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="chains, a model's replies, or a harness's log or its folder",
    )
    parser.add_argument(
        "--prompts", type=Path, metavar="FILE", help="what was asked, from `cotjax data --prompts`"
    )
    options.add_results_folder(parser)


def run(arguments: argparse.Namespace) -> console.Outcome:
    task = options.task(arguments)
    save = console.results_folder(arguments, task)
    found = audit(task, arguments.file, prompts=arguments.prompts)
    return console.Outcome(
        found,
        audit_text(found),
        save=lambda: save(found, lambda to: draw_audit(found, to)),
    )
