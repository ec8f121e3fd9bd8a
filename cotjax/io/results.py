"""An output folder, which holds one command's results for one task, and never loses a file."""

import contextlib
import itertools
import json
import os
import platform
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Protocol

import jax

from cotjax.errors import InputError
from cotjax.io.archives import open_archive
from cotjax.io.as_json import plain
from cotjax.io.stored import Stored, stamp, upgrade
from cotjax.io.writing import prepare_folder, replacing, write_text
from cotjax.version import __version__

RESULTS = "results.json"
_STUDY_FIGURES = ("overview.png", "accuracy.png", "rounds.png", "corruption.png")
# What each command saves beside its results. These files cannot say who wrote them.
COMPANIONS = {
    "ask": ("asked.png", "chains.csv"),
    "audit": ("errors.png",),
    "benchmark": (),
    "compare": ("accuracy.png", "loss.png"),
    "exchange": ("exchange.png",),
    "faults": ("fragility.png",),
    "ladder": ("ladder.png",),
    "prove": (),
    "reproduce": _STUDY_FIGURES,
    "study": _STUDY_FIGURES,
    "sweep": ("runs.csv",),
}
# The command that writes each kind of file. Results name their own.
_WRITERS = {
    "step": "train",
    "sequence": "compare",
    "proof": "prove",
    "sweep": "sweep",
    "replies": "ask",
    "lm-eval": "data",
}
_RESUMED_FROM = {"sweep.json": "sweep", "asked.jsonl": "ask", "*-seed*.npz": "compare"}


class NamedTask(Protocol):
    """What tells one task from another."""

    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str: ...


@dataclass(frozen=True)
class ResultsFolder:
    """A folder that `claim_folder` has checked."""

    path: Path
    command: str
    task: NamedTask | None

    def save(self, record: Any, write_more: Callable[[Path], None] | None = None) -> Path | None:
        """Write results.json, and the files that `write_more` puts in the folder it is given.

        Returns:
            The folder that keeps the earlier files, if any of those differed.
        """
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            write_text(scratch / RESULTS, self._as_json(record))
            try:
                if write_more:
                    write_more(scratch)
            finally:  # a figure that fails does not cost the results
                fresh = sorted(scratch.iterdir(), key=lambda file: file.name != RESULTS)
                earlier = self._replace({self.path / f.name: f.read_bytes() for f in fresh})
        return earlier

    def _as_json(self, record: Any) -> str:
        versions = {name: metadata.version(name) for name in ("jax", "jaxlib", "optax", "numpy")}
        about = {
            "command": self.command,
            "fingerprint": self.task.fingerprint if self.task else None,
            "versions": {"cotjax": __version__, "python": platform.python_version(), **versions},
            "device": jax.devices()[0].device_kind,
        }
        saved = stamp("results") | about | plain(record)
        return json.dumps(saved, indent=1, ensure_ascii=False) + "\n"

    def _replace(self, files: dict[Path, bytes]) -> Path | None:
        old, earlier = [path for path in files if path.is_file()], None
        if any(path.read_bytes() != files[path] for path in old):
            folders = (self.path / "earlier" / str(number) for number in itertools.count(1))
            earlier = next(folder for folder in folders if not folder.exists())
            prepare_folder(earlier)
            for path in old:
                shutil.copy2(path, earlier)
        for path, content in files.items():
            if path.is_symlink():  # what it points to is not this run's
                path.unlink()
            with replacing(path) as file:
                file.write(content)
        return earlier


def claim_folder(
    folder: str | os.PathLike[str], command: str, task: NamedTask | None = None
) -> ResultsFolder:
    """Create the folder, and refuse it if the results would meet anyone else's files."""
    path = Path(folder)
    prepare_folder(path)
    stored = list(_stored_in(path))
    for each in stored:
        if (writer := _writer(each)) != command:
            raise InputError(f"{path} holds the results of `cotjax {writer}`; use another folder")
    if task is not None:
        prints = {each.get("fingerprint") for each in stored} - {None}
        names = {str(each["task"]) for each in stored if "task" in each}
        if (prints - {task.fingerprint}) if prints else (names - {task.name}):
            which = "".join(f", {name}" for name in sorted(names - {task.name}))
            raise InputError(f"{path} holds results for another task{which}; use another folder")
    is_saved = any(each["kind"] == "results" for each in stored)
    for name in RESULTS, *COMPANIONS[command]:
        if (path / name).is_dir() or (not is_saved and os.path.lexists(path / name)):
            raise InputError(
                f"{path} holds a {name} that is not cotjax's; move it, or use another folder"
            )
    return ResultsFolder(path, command, task)


def writer_of(file: Path) -> str | None:
    """The command that wrote a file, if the file says so or the folder of results around it."""
    if stored := _stored(file):
        return _writer(stored)
    for command in map(_writer, _stored_in(file.parent)):
        if file.name in COMPANIONS.get(command, ()):
            return command
    return writer_of(file.parent.parent / "sweep.json") if file.parent.name == "chunks" else None


def _stored_in(folder: Path) -> Iterator[Stored]:
    """The folder's results, and one file of each kind that unfinished work resumes from."""
    if (results := _stored(folder / RESULTS)) and results["kind"] == "results":
        yield results
    for pattern, command in _RESUMED_FROM.items():
        found = filter(None, map(_stored, sorted(folder.glob(pattern))))
        yield from itertools.islice((each for each in found if _writer(each) == command), 1)


def _writer(stored: Stored) -> str:
    return _WRITERS.get(stored["kind"]) or str(stored.get("command"))


def _stored(file: Path) -> Stored | None:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        if file.suffix == ".npz":
            with open_archive(file) as (header, _):
                return header
        if file.suffix in (".json", ".jsonl") and file.is_file():
            with file.open("rb") as text:
                return upgrade(
                    json.loads(text.read() if file.suffix == ".json" else text.readline())
                )
    return None
