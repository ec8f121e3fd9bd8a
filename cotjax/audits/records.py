"""The records in a file of replies, or in rows from Python. No record's flaw stops the rest."""

import itertools
import json
import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from cotjax.audits.blocks import parse_object
from cotjax.audits.logs import inspect_samples, log_in
from cotjax.data.datasets import Record, is_blank, read_records
from cotjax.errors import InputError
from cotjax.io.reading import open_text, require_file

Rows: TypeAlias = str | os.PathLike[str] | Iterable[Mapping[str, Any] | str]

_JSON_SUFFIXES, _CSV_SUFFIXES = (".json", ".jsonl", ".ndjson"), (".csv", ".tsv")
_TITLE_LINES = 50
_PASSES = 8  # over a file, at most, on values that span lines and turn out to be broken
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class TextRecord:
    """A record that is nothing but text."""

    place: str
    text: str


@dataclass(frozen=True)
class RecordSource:
    """Records that can be read more than once, and their name for messages."""

    name: str
    read: Callable[[], Iterator[Record | TextRecord]]


def records_in(rows: Rows, noun: str, task: str, tokens: Container[str]) -> RecordSource:
    """A file's records, or those of rows that are already in memory."""
    if isinstance(rows, str | os.PathLike):
        path = Path(rows)
        path = (path.is_dir() and log_in(path, task)) or path
        if path.suffix.lower() == ".eval":
            require_file(path)
            return RecordSource(str(path), lambda: _inspect_log(path))
        return RecordSource(
            str(path), lambda: _json(path) if _is_json(path) else read_records(path, tokens)
        )
    if not isinstance(rows, Iterable) or hasattr(rows, "columns"):
        raise InputError(
            f"pass a file's name or a list of rows, not {type(rows).__name__}; for a data frame, "
            'pass its to_dict("records")'
        )
    values = [rows] if isinstance(rows, Mapping) else list(rows)
    places = [f"{noun} {number}" for number in range(1, len(values) + 1)]
    records = list(itertools.chain.from_iterable(map(_records, places, map(_plain, values))))
    return RecordSource(f"the list of {noun}s", lambda: iter(records))


def _plain(value: Any) -> Any:
    """Arrays and tuples as lists."""
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if hasattr(value, "model_dump"):  # a result, as its maker's Python client gives it
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, tuple):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _is_json(path: Path) -> bool:
    if path.suffix.lower() in _JSON_SUFFIXES:
        return True
    if path.is_dir() or path.suffix.lower() == ".tok":
        return False
    with open_text(path) as file:
        lines = itertools.islice(itertools.filterfalse(is_blank, file), _TITLE_LINES)
        first = next(lines, "")
        if first.lstrip().startswith(("{", "[{")) or first.strip() == "[":
            return True
        # Replies that were pasted one after another may begin with prose.
        pasted = (line.lstrip().startswith("{") or ' {"' in line for line in [first, *lines])
        return path.suffix.lower() not in _CSV_SUFFIXES and any(pasted)


def _inspect_log(path: Path) -> Iterator[Record]:
    for number, sample in enumerate(inspect_samples(path), start=1):
        yield Record(f"{path}, item {number}", sample)


def _json(path: Path) -> Iterator[Record | TextRecord]:
    """JSON values that each begin a line, and the other lines as text."""
    name = str(path)
    with open_text(path) as file:
        for number, text in enumerate(file, start=1):
            if (fields := _plain_object(text)) is not None:
                yield Record(f"{name}, line {number}", fields)
            elif _may_span(line := text.strip()):
                yield from _spanning_lines(name, f"{text}{file.read()}\n", number)
            else:
                yield from _line(f"{name}, line {number}", line)


def _plain_object(line: str) -> dict[str, Any] | None:
    """The usual line: one row, and nothing else."""
    try:
        value, end = _DECODER.raw_decode(line)
    except (ValueError, RecursionError):
        return None
    is_row = type(value) is dict and "samples" not in value
    return value if is_row and line[end:] in ("\n", "") else None


def _may_span(line: str) -> bool:
    return line.endswith(("{", "[", ",")) and line.startswith(("{", "["))


def _spanning_lines(path: str, text: str, number: int) -> Iterator[Record | TextRecord]:
    """The rest of a file, from line `number`, in which a value may take many lines."""
    start = wasted = 0
    while start < len(text):
        end = text.index("\n", start)
        line, place = text[start:end].strip(), f"{path}, line {number}"
        value = None
        if _may_span(line):
            if wasted <= _PASSES * (start + len(text)):
                first = text.index(line[0], start)
                value, size = _spanning(text, first)
                wasted += size if value is None else 0
                end = end if value is None else text.index("\n", first + size)
            if value is None and len(line) == 1:
                while text.startswith((" ", "\t", "}", "]"), end + 1):
                    end = text.index("\n", end + 1)
                line = text[start:end].strip()
        yield from _line(place, line) if value is None else _records(place, value)
        start, number = end + 1, number + text.count("\n", start, end + 1)


def _spanning(text: str, start: int) -> tuple[Any, int]:
    """The value at `start` and its size; or None, and the size of what was tried.

    The decoder counts the lines before each error, so it gets a window and not the whole text.
    """
    window = ""
    while True:
        window = text[start : text.find("\n", start + 2 * len(window)) + 1 or None]
        try:
            return _DECODER.raw_decode(window)
        except (ValueError, RecursionError) as error:
            ran_out = getattr(error, "pos", 0) == len(window) or "Unterminated" in str(error)
            if not ran_out or start + len(window) == len(text):
                return None, len(window)


def _line(place: str, line: str) -> Iterator[Record | TextRecord]:
    try:
        if line.startswith("{"):  # prose may follow a pasted block
            yield from _records(place, parse_object(line[: line.rfind("}") + 1] or line))
        elif not is_blank(line) or "{" in line:
            yield from _records(place, _DECODER.decode(line))
    except (ValueError, RecursionError) as error:
        if line.startswith(("{", "[")) and not line.startswith("[THINK]"):
            # What it holds may be a part of the answer key, so none of it is searched.
            yield Record(place, {}, f"it is not JSON ({getattr(error, 'msg', error)})")
        elif not line.startswith(("#", "//")):
            yield TextRecord(place, line)


def _records(place: str, value: Any) -> Iterator[Record | TextRecord]:
    """One value's records. A list of rows, and an Inspect log, hold many."""
    if isinstance(value, dict) and isinstance(value.get("samples"), list) and "input" not in value:
        value = value["samples"]
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        place = place.removesuffix(", line 1")
        yield from (Record(f"{place}, item {i}", item) for i, item in enumerate(value, start=1))
    elif isinstance(value, dict):
        yield Record(place, value)
    elif isinstance(value, str) or value is None:
        yield TextRecord(place, value or "")
    else:
        yield Record(place, {}, "it is neither a JSON object nor text")
