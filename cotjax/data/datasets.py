"""Read data sets as streams: word-problem CSV, FLaRe folders, MLRegTest's rows and JSON Lines."""

import csv
import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from cotjax.errors import InputError
from cotjax.io.reading import open_text

Meaning = TypeVar("Meaning")

# Where a user's script puts a model's reply, beside the row that it was asked.
REPLY_KEYS = ("response", "reply", "completion", "output")
ID_KEYS = ("custom_id", "id")  # a batch's output has both, and its "id" is the server's own

_LABELLED_WORD = re.compile(r'("?)([^\t]*)\1\t *\1(TRUE|FALSE)\1\s*', re.IGNORECASE)
_TOTALS = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|mean|average|count)(?: rows)?:?[\s\d]*", re.IGNORECASE
)
_FIGURE = re.compile(r"[-+\d.,%\s]*|=.*")
_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_LONGEST_CELL = 2**31 - 1


@dataclass(slots=True)
class Record:
    """One row, as its file spells it.

    Attributes:
        place: the file and the line, for messages.
        fields: "input", and any of "states", "outputs" and "answer"; each a string or a JSON value.
        flaw: why the row cannot be read, if its shape already shows it.
    """

    place: str
    fields: dict[str, Any]
    flaw: str | None = None

    def read(self, reader: Callable[[dict[str, Any]], Meaning]) -> Meaning:
        """What `reader` makes of the fields, or its error with this row's place."""
        if self.flaw:
            raise InputError(f"{self.place}: {self.flaw}")
        if "input" not in self.fields:
            raise InputError(f'{self.place}: it has no key "input"')
        try:
            return reader(self.fields)
        except InputError as error:
            raise InputError(f"{self.place}: {error}") from None


def read_records(path: Path, tokens: Container[str] = ()) -> Iterator[Record]:
    """The rows of a data set, whose form is told from its contents.

    Args:
        tokens: the task's, so that a word such as "sum" is not taken for a row of totals.
    """
    if _is_flare(path):
        return _flare(path)
    with open_text(path) as file:
        first = next((line for line in file if not is_blank(line)), "")
    if _LABELLED_WORD.fullmatch(first):
        return _labelled_words(path)
    is_json = first.lstrip().startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson")
    return _json_lines(path) if is_json else _csv(path, tokens)


def dataset_files(path: Path) -> tuple[Path, ...]:
    """The files that reading this data set opens."""
    if not _is_flare(path):
        return (path,)
    folder = path if path.is_dir() else path.parent
    present = {entry.name.lower(): entry for entry in folder.iterdir()}
    words = present.get("main.tok", folder / "main.tok") if path.is_dir() else path
    return words, present.get("labels.txt", folder / "labels.txt")


def _is_flare(path: Path) -> bool:
    return path.is_dir() or (path.suffix.lower() == ".tok" and path.exists())


def _labelled_words(path: Path) -> Iterator[Record]:
    """A word, a tab, and TRUE or FALSE. Each letter is a symbol, unless the word has spaces."""
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            place = f"{path}, line {number}"
            if found := _LABELLED_WORD.fullmatch(line):
                word = unicodedata.normalize("NFC", found[2].strip())
                symbols = word.split() if " " in word else list(word)
                yield Record(place, {"input": symbols, "answer": found[3].lower()})
            elif not is_blank(line):
                yield Record(place, {}, "expected a word, a tab, and TRUE or FALSE")


def is_blank(line: str) -> bool:
    """Whether a line is empty, a comment or a code fence."""
    return not line.strip() or line.lstrip().startswith(("#", "//", "```"))


def _json_lines(path: Path) -> Iterator[Record]:
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            if is_blank(line):
                continue
            place = f"{path}, line {number}"
            try:
                fields = json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "it is too large")
                raise InputError(
                    f"{place} is not JSON ({cause}); write one object a line"
                ) from None
            if not isinstance(fields, dict):
                raise InputError(f"{place} is not a JSON object; write one object a line")
            yield Record(place, fields)


def _csv(path: Path, tokens: Container[str]) -> Iterator[Record]:
    # The limit is the csv module's own global, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with open_text(path) as file:
        skipped, delimiter, header = _find_header(path, file)
        rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        while True:
            try:
                for row in rows:
                    is_other = _is_comment(row, header) or _is_totals(row, header, tokens)
                    if not is_other and _names(row) != header:
                        yield _csv_record(f"{path}, line {skipped + rows.line_num}", row, header)
                return
            except csv.Error as error:
                yield Record(f"{path}, line {skipped + rows.line_num}", {}, str(error))


def _is_comment(row: list[str], header: list[str]) -> bool:
    """A first cell such as #REF! does not make a comment of a row that is otherwise data."""
    if not "".join(row).strip():
        return True
    if not is_blank(row[0]) or not row[0].strip():
        return False
    is_prose = header[0] != "input" and row[0].split()[0] in ("#", "//")
    return is_prose or len(row) != len(header) or not "".join(row[1:]).strip()


def _is_totals(row: list[str], header: list[str], tokens: Container[str]) -> bool:
    """A spreadsheet's footer: a label such as "Total", and then nothing but figures."""
    label, *rest = filter(None, map(str.strip, row))
    if not _TOTALS.fullmatch(label) or not all(map(_FIGURE.fullmatch, rest)):
        return False
    word = dict(zip(header, row, strict=False)).get("input", "").split()
    return not word or not all(symbol in tokens for symbol in word)


def _csv_record(place: str, row: list[str], header: list[str]) -> Record:
    fields = dict(zip(header, row, strict=False))
    named = max(index for index, name in enumerate(header) if name) + 1
    if len(row) < named or "".join(row[len(header) :]).strip():
        return Record(place, {}, f"it has {len(row)} cells, and the header {len(header)}")
    if not fields.get("input", "").strip() and not (fields.get("seed") or "0").strip().isdigit():
        return Record(place, {}, "it has no input and no seed; is it a row of data?")
    return Record(place, fields)


def _names(cells: list[str]) -> list[str]:
    names = [cell.strip().lower() for cell in cells]
    return ["states" if name == "target" else name for name in names]


def _find_header(path: Path, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its names. Titles may stand above it."""
    for number, line in enumerate(itertools.islice(lines, _TITLE_LINES), start=1):
        for delimiter in _DELIMITERS:
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            is_joined = {*ID_KEYS, "prompt"} & set(names) and set(REPLY_KEYS) & set(names)
            if is_joined or ("input" in names and {"states", "answer", *REPLY_KEYS} & set(names)):
                if any(names.count(name) > 1 for name in ("input", "states", "answer", "outputs")):
                    raise InputError(f"{path}, line {number}: two columns have the same name")
                return number, delimiter, names
    raise InputError(
        f"{path} is no data set that cotjax reads: expected CSV with the columns input and "
        "target, JSON Lines, rows of a word, a tab and TRUE or FALSE, or a folder "
        "with main.tok and labels.txt"
    )


def _flare(path: Path) -> Iterator[Record]:
    words, labels = dataset_files(path)
    with open_text(words) as word_lines, open_text(labels) as label_lines:
        lines = itertools.zip_longest(word_lines, label_lines)
        for number, (word, label) in enumerate(lines, start=1):
            # An empty line is the empty word, unless it has no label either.
            if not (word or "").strip() and not (label or "").strip():
                continue
            if word is None or label is None:
                raise InputError(f"{words} and {labels} differ in length, from line {number}")
            if label.strip() not in ("0", "1"):
                raise InputError(f"{labels}, line {number}: {label.strip()!r} is not 0 or 1")
            yield Record(f"{words}, line {number}", {"input": word, "answer": label.strip()})
