"""`cotjax run`: from its arguments to its outcome."""

import argparse
from typing import Any

import jax.numpy as jnp
import numpy as np

from cotjax.cli import console, options
from cotjax.cli.language_step import load_table
from cotjax.cli.outcome import Outcome
from cotjax.cli.train import trained
from cotjax.data.accuracy import check_dataset, score_dataset
from cotjax.data.answers import answer_early, answer_inputs, parse_inputs
from cotjax.errors import InputError
from cotjax.faults.halting import stopped_table
from cotjax.faults.verdict import faithful_table, judge
from cotjax.io.as_json import plain
from cotjax.reports.answers import results_text, score_text
from cotjax.reports.canvas import prepare_figure
from cotjax.reports.language_table import entries_text
from cotjax.reports.machine_text import verdict_text
from cotjax.reports.space_time import draw_space_time
from cotjax.step.checkpoints import load_step
from cotjax.step.table import tabulate
from cotjax.tasks.automata.automaton import require_automaton
from cotjax.tasks.machines.tapes import TapeMachine
from cotjax.tasks.machines.turing import TuringMachine

# A machine that is given an input should run until it halts, within reason.
_DEFAULT_MAX_STEPS = 100_000_000


def run(arguments: argparse.Namespace) -> Outcome:
    task, texts = options.task(arguments), arguments.input or []
    if isinstance(task, TapeMachine) and task.is_unbounded and texts and task.max_steps is None:
        task = task.with_budget(_DEFAULT_MAX_STEPS)
    instances = parse_inputs(task, texts)
    if arguments.early_exit and (arguments.data or arguments.trace):
        raise InputError("--early-exit goes with --input, and without --trace")
    if arguments.early_exit:
        require_automaton(task, "early exit")
    if arguments.draw:
        if not isinstance(task, TuringMachine) or len(texts) != 1:
            raise InputError("--draw shows a Turing machine's run on one --input")
        prepare_figure(arguments.draw)
    if arguments.data:
        check_dataset(task, arguments.data)
    read = load_table(task, arguments.lm) if arguments.lm else None
    stops = None
    if read:
        step = read.step()
    elif arguments.model:
        saved = load_step(arguments.model, task)
        task, step, stops = saved.task, (saved.model, saved.params), saved.stops
    else:
        step = trained(task, arguments.seed)
    verdict, table = judge(task, *step), faithful_table(task, *step)
    if arguments.early_exit and table is None:
        raise InputError(f"--early-exit cannot be certain with this model: {verdict.reason}")
    step = table or step
    if stops is not None:
        lookup, written = tabulate(task, *step)
        step = lookup, jnp.asarray(stopped_table(np.asarray(written), stops))
        if not (with_stops := judge(task, *step)).exact:
            verdict = with_stops

    record: dict[str, Any] = {"task": task.name, "exact": verdict.exact, "reason": verdict.reason}
    record["tabulated"] = table is not None
    record["wiring"] = verdict.wiring
    if arguments.data:
        score = score_dataset(task, *step, arguments.data, console.track)
        record, text = record | plain(score), score_text(score)
    elif arguments.early_exit or (stops is not None and not arguments.trace):
        halts = None if arguments.early_exit else stops
        record["results"] = answer_early(task, *step, instances, halts)
        text = results_text(texts, record["results"])
    else:
        record["results"] = answer_inputs(task, *step, texts, trace=arguments.trace)
        text = results_text(texts, record["results"])
    if arguments.draw and isinstance(task, TuringMachine):
        draw_space_time(task, *step, instances[0], arguments.draw)
    how = (
        "tabulated: the same answers, by lookup" if table else "as it is: no table is sure to match"
    )
    if read:
        record |= {"lm": arguments.lm, "entries": read.entries()}
        how = "with the likeliest state at each step" + ", by lookup" * bool(table)
        text = f"{entries_text(record['entries'])}\n\n{text}"
    return Outcome(record, f"{verdict_text(verdict)}\nIt runs {how}.\n\n{text}")
