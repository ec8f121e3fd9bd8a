"""Refuse a command that would write over what it reads, or over another command's results."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from cotjax.data.datasets import dataset_files
from cotjax.errors import InputError
from cotjax.io.results import writer_of

_DRAWINGS = (".svg", ".png", ".pdf", ".dot")
# The flags with which a command names a file to write, and the extensions of what it writes.
_OUTPUTS: dict[str, dict[str, tuple[str, ...]]] = {
    "train": {"out": (".npz",), "draw": _DRAWINGS},
    "prove": {"out": (".npz",)},
    "data": {"out": (".csv", ".jsonl", ".txt")},
    "span": {"hlo": (".hlo", ".txt")},
    "inspect": {"draw": _DRAWINGS},
    "run": {"draw": _DRAWINGS},
}
_EXTENSIONS = {".py"}.union(*(each for flags in _OUTPUTS.values() for each in flags.values()))


def refuse_overwriting(arguments: argparse.Namespace) -> None:
    """Check the files that a command names as its outputs. `claim_folder` checks a folder."""
    for name, extensions in _OUTPUTS.get(arguments.command, {}).items():
        if (given := getattr(arguments, name)) is not None:
            _refuse_one(arguments, name, given, extensions)


def _refuse_one(
    arguments: argparse.Namespace, name: str, given: Path, extensions: tuple[str, ...]
) -> None:
    path = Path(os.path.realpath(given))  # unlike `resolve`, this bears a loop of links
    if not path.is_file():  # pipes and devices are written to, and never replaced
        return
    if any(source.is_file() and source.samefile(path) for source in _inputs(arguments, name)):
        what = "a file that this command reads"
    elif (writer := writer_of(path)) not in (None, arguments.command):
        what = f"the results of `cotjax {writer}`"
    elif path.suffix.lower() in _EXTENSIONS - set(extensions):
        what = f"a {path.suffix} file, which is not what `cotjax {arguments.command}` writes"
    else:
        return
    raise InputError(f"--{name} {given} would write over {what}; choose another name")


def _inputs(arguments: argparse.Namespace, output: str) -> Iterator[Path]:
    for name, value in vars(arguments).items():
        if isinstance(value, Path) and name != output:
            yield from dataset_files(value)
    task = getattr(arguments, "task", "")
    file = task.removeprefix("cfg:")
    # A task's name, such as S3, is no file even where a file has that name.
    if (file != task or Path(file).suffix) and os.path.isfile(file):  # noqa: PTH113 (long names)
        yield Path(file)
