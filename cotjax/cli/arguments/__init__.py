"""The parser of every command. Nothing here imports JAX, so help and usage errors come at once."""

import argparse

from cotjax.cli.arguments import experiments, language, sequences, steps
from cotjax.cli.arguments.shared import StoreOnce
from cotjax.version import __version__

# Each adds a command's arguments. The module of its name in `cotjax.cli` runs the command.
_COMMANDS = (
    experiments.reproduce,
    experiments.ladder,
    experiments.study,
    experiments.span,
    experiments.sweep,
    sequences.compare,
    sequences.benchmark,
    sequences.exchange,
    sequences.prove,
    steps.faults,
    language.ask,
    language.audit,
    steps.tasks,
    sequences.architectures,
    steps.inspect,
    steps.train,
    steps.run,
    language.data,
)


def parser() -> argparse.ArgumentParser:
    """For the whole command line."""
    whole = argparse.ArgumentParser(
        prog="cotjax", description="Chain of thought as serial computation.", allow_abbrev=False
    )
    whole.add_argument("--version", action="version", version=f"cotjax {__version__}")
    commands = whole.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for configure in _COMMANDS:
        summary = configure.__doc__
        # Abbreviated flags would stop working whenever a command gained a similar one.
        command = commands.add_parser(
            configure.__name__, help=summary, description=summary, allow_abbrev=False
        )
        command.register("action", None, StoreOnce)
        configure(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
    return whole
