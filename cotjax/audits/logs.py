"""The logs that evaluation harnesses write: finding one in a folder, and unpacking Inspect's."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cotjax.errors import InputError, import_extra, listing, printable

_PATTERNS = "samples_*.jsonl", "*/samples_*.jsonl", "*.eval", "????-??-??T*.json"


def lm_eval_name(task: str) -> str:
    """What lm-eval calls a task. It puts this in the names of files."""
    return f"cotjax_{re.sub(r'[^A-Za-z0-9]+', '_', task).strip('_')[-60:]}"


def log_in(folder: Path, task: str) -> Path | None:
    """The one log in a folder of lm-eval's or Inspect's; None if it is no such folder."""
    logs = sorted(itertools.chain.from_iterable(map(folder.glob, _PATTERNS)))
    ours = [log for log in logs if log.stem.rpartition("_")[0] == f"samples_{lm_eval_name(task)}"]
    if len(logs := ours or logs) > 1:
        names = listing([str(log) for log in logs], most=4)
        raise InputError(f"{folder} holds the logs of {len(logs)} runs; name one of {names}")
    if not logs and any(folder.glob("*/results_*.json")):
        raise InputError(f"{folder} holds scores and no replies; run lm-eval with --log_samples")
    return logs[0] if logs else None


def inspect_samples(path: Path) -> Iterator[dict[str, Any]]:
    """Each sample of an .eval log, as its JSON form has it. One that never ran has failed."""
    logs = import_extra("inspect_ai.log", extra="inspect", purpose="reading an .eval log")
    try:
        run = logs.read_eval_log(path, header_only=True).eval
        epochs = range(1, (run.config.epochs or 1) + 1)
        due = dict.fromkeys(itertools.product(map(str, run.dataset.sample_ids or ()), epochs))
        for sample in logs.read_eval_log_samples(path, False, resolve_attachments="core"):
            due.pop((str(sample.id), sample.epoch), None)
            parts = {"id", "epoch", "input", "output", "metadata", "error"}
            yield sample.model_dump(mode="json", include=parts, exclude_none=True)
    except Exception as error:  # whatever its archive, its codec or its schema raises
        raise InputError(f"{path} is no log that Inspect reads: {printable(str(error))}") from None
    for name, epoch in due:
        yield {"id": name, "epoch": epoch, "output": None, "error": "the run ended before it"}
