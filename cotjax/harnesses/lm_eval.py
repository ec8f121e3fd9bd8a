"""A folder for lm-eval's `--include_path`, and what lm-eval calls in it."""

import functools
import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cotjax.audits.grading import grade
from cotjax.audits.logs import lm_eval_name
from cotjax.errors import InputError
from cotjax.io.reading import open_text
from cotjax.io.stored import stamp, upgrade
from cotjax.io.user_code import is_user_code, user_file
from cotjax.io.writing import prepare_folder, write_text
from cotjax.tasks.registry import load_task
from cotjax.tasks.sources import AnyTask, chain_reader, source_of
from cotjax.tasks.text import THINKING_TOKENS, Row

_MARK = "# Written by `cotjax data --harness lm-eval`."
_MODULE = f"""{_MARK}
from cotjax.harnesses.lm_eval import StoredTask, step_error_rate  # noqa: F401

task = StoredTask(__file__)
rows, score = task.rows, task.score
"""
# By default lm-eval ends a reply at a blank line, or after 256 tokens.
_CONFIG = """{mark}
task: {name}
custom_dataset: !function {name}.rows
test_split: test
output_type: generate_until
doc_to_text: prompt
doc_to_target: solution
generation_kwargs: {{until: [], do_sample: false, max_gen_toks: {tokens}}}
process_results: !function {name}.score
metric_list:
  - {{metric: acc, aggregation: mean, higher_is_better: true}}
  - metric: step_error_rate
    aggregation: !function {name}.step_error_rate
    higher_is_better: false
metadata: {{version: 1}}
"""
# Arrow wants one type in a column, which the answers of a machine need not have.
_COLUMNS = "id", "prompt", "input", "solution", "length", "task", "fingerprint"


def write_folder(
    folder: Path, task: AnyTask, rows: Sequence[Row], style: str, loading: Mapping[str, Any]
) -> str:
    """Write NAME.yaml, NAME.py and NAME.json, beside any other task's. Returns NAME.

    Args:
        loading: the arguments with which `load_task` gives the task.
    """
    name, reader = lm_eval_name(task.name), chain_reader(task, "lm-eval")
    template = source_of(task).text.template(style)
    assert template is not None
    tokens = max(template.reply_tokens(reader.word(row["input"]), reader) for row in rows)
    source = _from_any_folder(loading["name"])
    stored = stamp("lm-eval") | {
        "task": {**loading, "name": source},
        "fingerprint": task.fingerprint,
        "rows": [{column: row[column] for column in _COLUMNS} for row in rows],
    }
    texts = {
        folder / f"{name}.json": json.dumps(stored),
        folder / f"{name}.py": _MODULE,
        folder / f"{name}.yaml": _CONFIG.format(
            mark=_MARK, name=name, tokens=tokens + THINKING_TOKENS
        ),
    }
    prepare_folder(folder)
    for path, text in texts.items():
        beginning = text[: len('{"format_version"')].encode()
        if path.exists() and not path.read_bytes().startswith(beginning):
            raise InputError(f"{path} is not cotjax's; use another folder")
    if (folder / f"{name}.json").exists():
        # Names such as regex:ab* and regex:a*b are spelt alike in a file's name.
        earlier = StoredTask(folder / name).stored["task"]["name"]
        if earlier != source:
            raise InputError(f"{folder} holds {earlier} under the name {name}; use another folder")
    for path, text in texts.items():
        write_text(path, text)
    return name


def _from_any_folder(name: str) -> str:
    """A task's name, with the whole path of its file if it has one."""
    file = str(user_file(name)) if is_user_code(name) else name.removeprefix("cfg:")
    is_file = (file != name or Path(file).suffix) and os.path.isfile(file)  # noqa: PTH113
    return name.replace(file, str(Path(file).absolute()), 1) if is_file else name


class StoredTask:
    """The problems that `write_folder` stored beside a module, and their task."""

    def __init__(self, module: str | Path) -> None:
        self._path = Path(module).with_suffix(".json")

    def rows(self, **_: Any) -> dict[str, Any]:
        """lm-eval's `custom_dataset`."""
        from datasets import Dataset

        self._task  # noqa: B018 (it is refused now, and not once the replies are paid for)
        return {"test": Dataset.from_list(self.stored["rows"])}

    def score(self, doc: Row, results: Sequence[str]) -> dict[str, Any]:
        """lm-eval's `process_results`."""
        verdict = grade(self._task, doc, results[0])
        counts = verdict.steps.count(False), len(verdict.steps)
        return {"acc": float(verdict.correct), "step_error_rate": counts}

    @functools.cached_property
    def stored(self) -> dict[str, Any]:
        try:
            with open_text(self._path) as file:
                return upgrade(json.load(file), "lm-eval")
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"cannot read {self._path}: {error}") from None

    @functools.cached_property
    def _task(self) -> AnyTask:
        task = load_task(**self.stored["task"])
        if task.fingerprint != self.stored["fingerprint"]:
            raise InputError(f"{task.name} has changed since {self._path} was written")
        return task


def step_error_rate(counts: Iterable[Sequence[int]]) -> float:
    """lm-eval's `aggregation`, of each reply's errors and steps."""
    errors, steps = map(sum, zip(*counts, strict=True))
    return errors / steps if steps else math.nan
