"""Write random instances with their traces, or problems for a language model."""

import argparse
import shlex
from pathlib import Path

from cotjax.cli import console, options
from cotjax.data.drawing import SPLITS
from cotjax.data.exporting import write_dataset
from cotjax.data.problems import problems
from cotjax.data.prompts import MAX_SHOTS
from cotjax.errors import InputError
from cotjax.harnesses.lm_eval import write_folder
from cotjax.io.writing import prepare_file
from cotjax.reports.tables import counted
from cotjax.tasks.text import STYLES


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument(
        "--length",
        "--lengths",
        type=options.numbers(0),
        required=True,
        metavar="N,N",
        help="the sizes of instances",
    )
    parser.add_argument(
        "--count", type=options.number(1), required=True, metavar="K", help="rows of each length"
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help=".csv or .jsonl; for a harness, a folder",
    )
    parser.add_argument("--split", choices=SPLITS, help="the two share no instance; default: both")
    parser.add_argument(
        "--prompts", action="store_true", help="ask a language model for each chain (.txt, .jsonl)"
    )
    parser.add_argument("--chat", action="store_true", help="write each prompt as messages")
    add_wording(parser, shots=0)
    parser.add_argument(
        "--batch", metavar="MODEL", help="write the prompts as an OpenAI batch file for this model"
    )
    parser.add_argument(
        "--harness",
        choices=["lm-eval"],
        help="write the prompts as a folder for its --include_path",
    )
    options.add_seed(parser)


def add_wording(parser: argparse.ArgumentParser, *, shots: int) -> None:
    """`--style` and `--shots`."""
    parser.add_argument(
        "--style",
        choices=STYLES,
        default="table",
        help="how a prompt states the task; default: table",
    )
    parser.add_argument(
        "--shots",
        type=options.number(0, MAX_SHOTS),
        default=shots,
        metavar="K",
        help="worked examples in a prompt; default: %(default)s",
    )


def run(arguments: argparse.Namespace) -> console.Outcome:
    task, path = options.task(arguments), arguments.out
    chosen = {name: getattr(arguments, name) for name in ("seed", "split", "style", "shots")}
    count = arguments.count * len(set(arguments.length))
    record, text = {"rows": count}, f"Wrote {counted(count, 'row')} to {path}"
    if arguments.harness:
        if not arguments.prompts or arguments.chat or arguments.batch is not None:
            raise InputError("--harness needs --prompts, and takes neither --chat nor --batch")
        rows = problems(task, arguments.length, arguments.count, **chosen)
        loading = {
            "name": arguments.task,
            "start": arguments.start,
            "max_steps": arguments.max_steps,
        }
        name = write_folder(path, task, rows, arguments.style, loading)
        flags = shlex.join(["--tasks", name, "--include_path", str(path), "--log_samples"])
        return console.Outcome(record | {"task": name}, f"{text}. Give lm-eval {flags}")
    prepare_file(path)
    write_dataset(
        path,
        task,
        length=arguments.length,
        count=arguments.count,
        prompts=arguments.prompts,
        chat=arguments.chat,
        batch=arguments.batch,
        track=console.track,
        **chosen,
    )
    return console.Outcome(record, text)
