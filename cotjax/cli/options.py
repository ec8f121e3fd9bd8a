"""The task that a command's arguments name."""

import argparse

from cotjax.cli import console
from cotjax.errors import InputError
from cotjax.io.user_code import is_user_code, user_file
from cotjax.reports.machine_text import DETERMINISED
from cotjax.step.conformance import check_task
from cotjax.step.wiring import wiring_of
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.registry import load_task
from cotjax.tasks.sources import AnyTask
from cotjax.tasks.task import Task


def task(arguments: argparse.Namespace) -> Task:
    """The task that the arguments name, which must have a rule."""
    found = any_task(arguments)
    if not isinstance(found, Task):
        raise InputError(
            f"{arguments.task} is a SequenceTask, which has no rule; "
            f"`compare` takes one, and `{arguments.command}` does not"
        )
    return found


def any_task(arguments: argparse.Namespace) -> AnyTask:
    """As `task`, but a user's file may also give a `SequenceTask`."""
    found: AnyTask = load_task(arguments.task, start=arguments.start, max_steps=arguments.max_steps)
    if not isinstance(found, Task):
        return found
    if is_user_code(arguments.task) and user_file(arguments.task).is_file():
        with console.timed(f"checking {found.name}"):
            if wiring_of(found) != "tested":  # which has run the check already
                check_task(found)
    if isinstance(found, Automaton) and found.determinised:
        console.say(f"{found.name} is {DETERMINISED}, so each state is a set of its states.")
    return found
