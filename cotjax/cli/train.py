"""`cotjax train`: from its arguments to its outcome."""

import argparse
from typing import Any

import jax

from cotjax.cli import console, model_options, options
from cotjax.cli.outcome import Outcome
from cotjax.errors import InputError
from cotjax.faults.verdict import judge
from cotjax.io.writing import prepare_file
from cotjax.reports.learning import draw_learned, learned_record, learned_text
from cotjax.reports.machine_drawing import prepare_drawing
from cotjax.reports.machine_text import verdict_text
from cotjax.step.checkpoints import save_checkpoint
from cotjax.step.fit import fit
from cotjax.step.mlp import step_mlp
from cotjax.step.model import Model, Params
from cotjax.studies.learning import learn
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.task import Task

# Any of these asks for `learn`, which is for automata.
_LEARNING = (
    *("supervision", "symbols", "lengths", "curriculum", "reward", "step_cost"),
    *("keep_unsafe_stops", "length", "batch", "learning_rate", "exploration", "initial_scale"),
)


def run(arguments: argparse.Namespace) -> Outcome:
    task = options.task(arguments)
    if arguments.out:
        prepare_file(arguments.out)
    given = {name: value for name in _LEARNING if (value := getattr(arguments, name)) is not None}
    if verifier := model_options.verifier(arguments):
        given["verifier"] = verifier
    if given == {"supervision": "trace"} and not isinstance(task, Automaton):
        given = {}  # which any task can do
    if given or arguments.draw:
        outcome = _learned(task, arguments, given)
    else:
        step = trained(task, arguments.seed, width=arguments.width, steps=arguments.steps)
        if arguments.out:
            save_checkpoint(arguments.out, task, *step)
        verdict = judge(task, *step)
        outcome = Outcome(verdict, verdict_text(verdict), passed=verdict.exact)
    console.say(f"Saved to {arguments.out}" if arguments.out else "Not saved; --out FILE saves it")
    return outcome


def _learned(task: Task, arguments: argparse.Namespace, given: dict[str, Any]) -> Outcome:
    if arguments.draw:
        prepare_drawing(arguments.draw)
        if arguments.out and arguments.out.resolve() == arguments.draw.resolve():
            raise InputError("--out and --draw name one file; choose another name for either")
    sizes = {"width": arguments.width, "steps": arguments.steps, "out": arguments.out}
    with console.timed("training"):
        found = learn(jax.random.key(arguments.seed), task, **given, **sizes)
    if arguments.draw:
        draw_learned(found, arguments.draw)
    passed = found.exact and (found.halting is None or found.halting.safe)
    return Outcome(learned_record(found), learned_text(found), passed=passed)


def trained(
    task: Task, seed: int, *, width: int | None = None, steps: int | None = None
) -> tuple[Model, Params]:
    """A step model, trained while the user waits."""
    model = step_mlp(task, width=width)
    with console.timed(f"training on {len(task.rule.targets):,} entries"):
        params = jax.block_until_ready(fit(jax.random.key(seed), task, model, steps=steps))
    return model, params
