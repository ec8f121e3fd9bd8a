"""The replies that a run has paid for: a line each, added to a file as they arrive."""

import contextlib
import dataclasses
import json
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from cotjax.errors import InputError, printable
from cotjax.io.stored import Stored, stamp, upgrade
from cotjax.io.writing import lock, prepare_folder
from cotjax.language.asking.requests import ChatModel, Completion, Request

FILE = "asked.jsonl"

_TYPES: dict[str, Any] = {
    **dict.fromkeys(("request", "model", "text"), str),
    **dict.fromkeys(("prompt_tokens", "reply_tokens"), int | None),
    "source": str | None,
    "hit_limit": bool,
    "refused": list,
}


class SavedReplies:
    """One model's replies by request, so a run may change its lengths, modes or count.

    A reply whose source was not recorded becomes that of the first model of its name to use it.
    """

    def __init__(
        self,
        model: ChatModel,
        name: str,
        file: BinaryIO | None,
        lines: list[Stored],
        source: str | None,
    ) -> None:
        self._model, self._name, self._file, self._source = model, name, file, source
        recorded = {line["request"] for line in lines if line["source"] is not None}
        self._unclaimed = [line for line in lines if line["request"] not in recorded]
        own = [line for line in lines if line["source"] == source]
        self._lines = {line["request"]: line for line in self._unclaimed + own}
        self._is_claiming, self._lock = False, threading.Lock()

    def find(self, request: Request) -> Completion | None:
        """The reply that an earlier run saved."""
        if not self._lines or not (line := self._lines.get(request.key(self._model.identity))):
            return None
        self._is_claiming |= line["source"] is None
        return Completion(*(line[part.name] for part in dataclasses.fields(Completion)))

    def add(self, request: Request, reply: Completion) -> None:
        """Save a reply at once, from any thread."""
        if self._file is not None:
            found_by = request.for_any_chain() if request.shares(reply) else request
            whose = {"request": found_by.key(self._model.identity), "model": self._name}
            self.write(whose | request.id._asdict() | dataclasses.asdict(reply))

    def write(self, *lines: Stored) -> None:
        """Add lines under this model's source, after any that it has claimed."""
        with self._lock:
            if self._is_claiming:
                lines, self._unclaimed = (*self._unclaimed, *lines), []
            if self._file is not None:
                for line in lines:
                    stored = stamp("replies") | line | {"source": self._source}
                    self._file.write(json.dumps(stored).encode() + b"\n")
                self._file.flush()


@contextlib.contextmanager
def open_replies(
    folder: Path | None,
    model: ChatModel,
    name: str,
    saved_as: str | None,
    say: Callable[[str], None],
) -> Iterator[SavedReplies]:
    """A folder's replies, which no other run can open meanwhile. Without one, nothing is kept."""
    if folder is None:
        yield SavedReplies(model, name, None, [], None)
        return
    prepare_folder(folder)
    with (folder / FILE).open("a+b") as file:
        try:
            lock(file)
        except OSError:
            raise InputError(f"another run is writing to {folder}; wait for it") from None
        lines = [line for line in _read(file, folder / FILE) if line["model"] == name]
        sources = [line["source"] for line in lines if line["source"] is not None]
        source = saved_as or model.source(sources)
        for other, count in Counter(sources).items() if source not in sources else ():
            say(
                f"{count:,} saved replies are from another model of this name, and are not used. "
                f"If it is the same one, add --saved-as {printable(other)}"
            )
        saved = SavedReplies(model, name, file, lines, source)
        yield saved
        saved.write()


@contextlib.contextmanager
def temporary_folder(is_complete: Callable[[], bool], say: Callable[[str], None]) -> Iterator[Path]:
    """A folder for paid replies, which stays if it holds any and the run is not complete."""
    folder, can_go = Path(tempfile.mkdtemp(prefix="cotjax-ask-")), False
    say(f"Until the run is complete, its replies are kept in {folder}")
    advice = f"The replies are saved. To go on from them, add --out {folder}"

    def is_empty() -> bool:
        return not any(file.stat().st_size for file in folder.glob(FILE))

    try:
        yield folder
        can_go = is_complete()
    except BaseException as error:
        if not is_empty():
            error.add_note(advice)
        raise
    finally:
        if can_go or is_empty():
            shutil.rmtree(folder)
        else:
            say(advice)


def _read(file: BinaryIO, path: Path) -> list[Stored]:
    """A line that is damaged, as the last is if the disk filled up, is simply asked again."""
    file.seek(0)
    texts, lines = file.readlines(), []
    for text in texts:
        try:
            line = upgrade(json.loads(text), "replies")
            if all(isinstance(line[name], kind) for name, kind in _TYPES.items()):
                lines.append(line)
        except InputError as error:
            raise InputError(f"cannot read {path}: {error}") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
    beginning = b'{"format_version"'
    if not lines and not all(beginning.startswith(t.strip()[: len(beginning)]) for t in texts):
        raise InputError(f"{path} is not cotjax's; use another folder")
    if texts and not texts[-1].endswith(b"\n"):
        file.write(b"\n")
    return lines
