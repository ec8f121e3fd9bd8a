"""`cotjax data`: from its arguments to its outcome."""

import argparse
import shlex

from cotjax.cli import console, options
from cotjax.cli.outcome import Outcome
from cotjax.data.exporting import write_dataset
from cotjax.data.problems import problems
from cotjax.errors import InputError
from cotjax.harnesses.lm_eval import write_folder
from cotjax.io.writing import prepare_file
from cotjax.reports.tables import counted


def run(arguments: argparse.Namespace) -> Outcome:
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
        return Outcome(record | {"task": name}, f"{text}. Give lm-eval {flags}")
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
    return Outcome(record, text)
