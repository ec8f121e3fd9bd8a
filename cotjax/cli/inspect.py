"""`cotjax inspect`: from its arguments to its outcome."""

import argparse

import numpy as np

from cotjax.algebra.rung import inspect
from cotjax.cli import options
from cotjax.cli.outcome import Outcome
from cotjax.faults.verdict import judge
from cotjax.io.as_json import plain
from cotjax.reports.learning import draw_learned
from cotjax.reports.machine_drawing import draw_machine, prepare_drawing
from cotjax.reports.machine_text import inspection_text, verdict_text
from cotjax.reports.wiring import with_wiring_note
from cotjax.step.checkpoints import load_step
from cotjax.step.table import tabulate
from cotjax.step.wiring import wiring_of
from cotjax.studies.learning import load_learned
from cotjax.tasks.automata.automaton import require_automaton


def run(arguments: argparse.Namespace) -> Outcome:
    task = require_automaton(options.task(arguments), "inspect")
    if arguments.draw:
        prepare_drawing(arguments.draw)
    step = load_step(arguments.model, task) if arguments.model else None
    found = inspect(task)
    record, text = plain(found), inspection_text(found)
    record["wiring"] = wiring = wiring_of(task)
    if step:
        record["certificate"] = verdict = judge(*step[:3])
        text += f"\n\n{verdict_text(verdict)}"
    else:
        text = with_wiring_note(text, wiring)
    if arguments.draw and step and (step.task is not task or verdict.renamed):
        draw_learned(load_learned(arguments.model, task), arguments.draw)
    elif arguments.draw:
        learned = np.asarray(tabulate(*step[:3])[1]) if step else None
        draw_machine(task, arguments.draw, learned)
    return Outcome(record, text)
