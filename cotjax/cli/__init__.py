"""The command line: arguments in, a study called, a report out."""

import argparse
import contextlib
import importlib
import io
import os
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType

from cotjax.cli.arguments import parser
from cotjax.errors import CompilerError, DivergedError, InputError, MissingExtraError
from cotjax.io.as_json import to_json


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. Returns 0, or 1 for a failed check, or 2 for bad input."""
    return execute(parser().parse_args(argv))


def command_of(arguments: argparse.Namespace) -> ModuleType:
    """The module that runs a command. Importing it is what loads JAX, if the command needs it."""
    return importlib.import_module(f"cotjax.cli.{arguments.command}")


def execute(arguments: argparse.Namespace) -> int:
    """`main`, once the arguments are parsed."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # What a user's code prints is not the result.
        with _guarded(arguments), contextlib.redirect_stdout(sys.stderr):
            outcome = command_of(arguments).run(arguments)
        try:
            print(to_json(outcome.record) if arguments.json else outcome.text, flush=True)
        finally:  # a closed pipe and a full disk each cost only their own copy of the result
            outcome.save()
    except (InputError, MissingExtraError) as error:
        print(f"cotjax: {error}", file=sys.stderr)
        return 2
    except (DivergedError, CompilerError) as error:
        print(f"cotjax: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("cotjax: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python's last flush must not complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"cotjax: {error}", file=sys.stderr)
        return 2
    return 0 if outcome.passed else 1


@contextlib.contextmanager
def _guarded(arguments: argparse.Namespace) -> Iterator[None]:
    """Refuse to write over an input, and let a user's Python files import and fail clearly."""
    if vars(arguments).keys() == {"command", "json"}:  # it names no file, and may need no JAX
        yield
        return
    from cotjax.cli.overwriting import refuse_overwriting
    from cotjax.io.user_code import importing_beside, is_user_code, pointing_at_user_code, user_file

    refuse_overwriting(arguments)
    lists = (value if isinstance(value, list) else [value] for value in vars(arguments).values())
    texts = (each for values in lists for each in values if isinstance(each, str))
    with importing_beside(*map(user_file, filter(is_user_code, texts))), pointing_at_user_code():
        yield
