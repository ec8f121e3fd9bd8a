"""Write random instances with their traces, a block at a time."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from cotjax.data.problems import distinct_lengths, each_example, each_problem
from cotjax.errors import InputError
from cotjax.io.writing import replacing
from cotjax.progress import Track, silently
from cotjax.tasks.sources import AnyTask, source_of
from cotjax.tasks.text import Row, quoted


def write_dataset(
    path: str | os.PathLike[str],
    task: AnyTask,
    *,
    length: int | Sequence[int],
    count: int,
    seed: int = 0,
    split: str | None = None,
    prompts: bool = False,
    chat: bool = False,
    style: str = "table",
    shots: int = 0,
    batch: str | None = None,
    track: Track = silently,
) -> None:
    """Write `count` rows of each length as word-problem CSV or JSON Lines, by the extension.

    Args:
        prompts: write the rows of `problems`, which explains `split`, `chat`, `style` and `shots`.
            A .txt file holds the prompts alone, between lines of three dashes.
        batch: a model's name. The prompts are then written as requests for OpenAI's Batch API.

    Examples:
        >>> from pathlib import Path
        >>> cotjax.write_dataset("words.csv", cotjax.load_task("S3"), length=4, count=10)
        >>> header, *rows = Path("words.csv").read_text().splitlines()
        >>> "input,target" in header, len(rows)
        (True, 10)
    """
    path = Path(path)
    suffix = path.suffix.lower()
    plain = ".txt" if prompts else ".csv"
    if suffix not in (plain, ".jsonl"):
        raise InputError(f"cannot tell what to write to {path}; end its name in {plain} or .jsonl")
    if not prompts and (chat, style, shots, batch) != (False, "table", 0, None):
        raise InputError("a chat, a style, shots and a batch file are for prompts; add --prompts")
    if batch is not None and (suffix != ".jsonl" or not batch.strip()):
        raise InputError("a batch file needs a model's name, and a file name that ends in .jsonl")
    if chat and suffix != ".jsonl":
        raise InputError("a chat's messages need a file name that ends in .jsonl")
    text, lengths = source_of(task).text, distinct_lengths(length)
    if prompts:
        made = each_problem(
            task, lengths, count, seed=seed, split=split, chat=chat, style=style, shots=shots
        )
    else:
        examples = each_example(task, lengths, count, seed, split, on_host=False)
        made = (text.row(*example) for _, example in examples)
    rows = (next(made) for _ in track(range(count * len(lengths)), "rows"))
    if suffix == ".csv":
        lines = _csv_lines({"seed": seed} | text.cells(row) for row in rows)
    elif suffix == ".txt":
        lines = (f"{row['prompt']}\n---\n" for row in rows)
    else:
        lines = (f"{quoted(_batch_request(row, batch) if batch else row)}\n" for row in rows)
    with replacing(path) as file:
        file.writelines(line.encode() for line in lines)


def _batch_request(row: Row, model: str) -> Row:
    prompt = row["prompt"]
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    body = {"model": model, "messages": messages}
    return {"custom_id": row["id"], "method": "POST", "url": "/v1/chat/completions", "body": body}


def _csv_lines(rows: Iterable[Row]) -> Iterator[str]:
    for number, cells in enumerate(rows):
        text = io.StringIO()
        header = [cells] if number == 0 else []
        csv.writer(text, lineterminator="\n").writerows([*header, cells.values()])
        yield text.getvalue()
