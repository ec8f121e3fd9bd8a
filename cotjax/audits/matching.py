"""Match replies to the prompts that they answer, so that each is judged against what was asked."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from cotjax.audits.grading import require_same_task
from cotjax.audits.records import RecordSource, Rows, TextRecord, records_in
from cotjax.audits.replies import NO_REPLY, Reply, question_in
from cotjax.data.datasets import Record
from cotjax.errors import InputError, printable
from cotjax.io.reading import open_text
from cotjax.tasks.text import ChainReader

_Word = tuple[int, ...]


@dataclass(frozen=True)
class UnusedRecord:
    """A record among the replies that is not judged, and why."""

    place: str
    reason: str


class _Chosen(NamedTuple):
    """A reply by its number in the file, so that its text need not be kept."""

    number: int
    place: str


@dataclass
class _Epoch:
    """One reply to each prompt, by its number. Prompts with the same word are taken in turn."""

    replies: dict[int, _Chosen] = field(default_factory=dict)
    untried: dict[_Word, Iterator[int]] = field(default_factory=dict)


class PromptIndex:
    """The prompts of a file or a list. Any flaw in them is refused, since they are the truth."""

    def __init__(self, reader: ChainReader, task: str, rows: Rows) -> None:
        self.reader, self._task = reader, task
        source = _prompt_records(rows, task, reader.tokens)
        self.questions: list[Reply] = []
        self.words: list[_Word] = []
        self.by_id: dict[str, int] = {}
        self.by_word: defaultdict[_Word, list[int]] = defaultdict(list)
        for record in source.read():
            try:
                self._add(record)
            except InputError as error:
                raise InputError(f"{record.place}: {error}") from None
        if not self.questions:
            raise InputError(f"{source.name} holds no prompts")

    def match(
        self, read: Callable[[], Iterator[Reply]]
    ) -> tuple[Iterator[tuple[int, Reply]], list[UnusedRecord]]:
        """A reply for each epoch and each prompt, with its number in that order; and those left.

        Args:
            read: gives the replies anew. They are read once to choose among them, and then again.
        """
        in_order = self._are_in_order(read())
        epochs: dict[Hashable, _Epoch] = {}
        unused = []
        for number, reply in enumerate(read()):
            epoch = epochs.get((reply.epoch, reply.sample)) or _Epoch()
            index = number if in_order else self._find(reply, epoch)
            if isinstance(index, str):
                unused.append(UnusedRecord(reply.place, index))
                continue
            chosen = _Chosen(number, reply.place)
            if earlier := epoch.replies.get(index):
                # A later reply is a retry, unless it is the one that failed.
                lost, chosen = (chosen, earlier) if reply.is_missing else (earlier, chosen)
                unused.append(UnusedRecord(lost.place, f"{chosen.place} answers the same prompt"))
            epochs.setdefault((reply.epoch, reply.sample), epoch).replies[index] = chosen
        return self._filled(read(), list(epochs.values())), unused

    def _add(self, record: Record | TextRecord) -> None:
        row = (
            record if isinstance(record, Record) else Record(record.place, {"prompt": record.text})
        )
        question, index = question_in(row), len(self.questions)
        if row.flaw or question.asked is None:
            raise InputError(row.flaw or "it is no prompt from `cotjax data --prompts`")
        require_same_task(self.reader, self._task, row.fields)
        word = tuple(self.reader.word(question.asked))
        key = self.reader.states(row.fields)
        if key and len(key) == len(due := self.reader.follow(word).due) and key != due:
            raise InputError("its states do not follow this task's rule; is it another task's?")
        if question.id is not None and self.by_id.setdefault(question.id, index) != index:
            raise InputError(f"two prompts have the id {printable(question.id)}")
        self.by_word[word].append(index)
        self.words.append(word)
        self.questions.append(replace(question, problem=None))

    def _are_in_order(self, replies: Iterator[Reply]) -> bool:
        """Whether replies that name no prompt are one for each, and their copies bear that out."""
        copies = []
        for reply in replies:
            if self._names_a_prompt(reply):
                return False
            copies.append(self._word(reply.block().get("input")))
        if len(copies) != len(self.words):
            return False
        in_place = sum(copy == word for copy, word in zip(copies, self.words, strict=True))
        return 2 * in_place >= sum(copy in self.by_word for copy in copies)

    def _names_a_prompt(self, reply: Reply) -> bool:
        has_id = reply.id is not None and bool(self.by_id)
        return has_id or reply.asked is not None or reply.position is not None

    def _find(self, reply: Reply, epoch: _Epoch) -> int | str:
        """The number of a reply's prompt, or the reason that it has none."""
        if reply.id in self.by_id:
            return self.by_id[reply.id]
        if reply.id is not None and self.by_id and reply.asked is None:
            return f"no prompt has the id {printable(reply.id, 80)}"
        position = -1 if reply.position is None else reply.position
        if reply.asked is None and 0 <= position < len(self.words):
            return position
        given = reply.block().get("input") if reply.asked is None else reply.asked
        if (word := self._word(given)) is not None and word in self.by_word:
            alike = self.by_word[word]
            untried = epoch.untried.setdefault(word, iter(alike))
            return next((index for index in untried if index not in epoch.replies), alike[-1])
        if given is not None:
            return "no prompt has its input"
        return reply.flaw or "it has no id, and the replies are not one for each prompt"

    def _word(self, given: object) -> _Word | None:
        word = self.reader.copied(given)
        return None if word is None else tuple(word)

    def _filled(
        self, replies: Iterator[Reply], epochs: list[_Epoch]
    ) -> Iterator[tuple[int, Reply]]:
        size, chains = len(self.questions), {}
        for chain, (epoch, index) in enumerate(itertools.product(epochs, range(size))):
            if chosen := epoch.replies.get(index):
                chains[chosen.number] = chain
            else:
                absent = replace(self.questions[index], flaw=NO_REPLY, is_missing=True)
                yield chain + 1, replace(absent, position=index)
        for number, reply in enumerate(replies):
            if number in chains:
                question = self.questions[index := chains[number] % size]
                reply.id, reply.asked, reply.position = question.id, question.asked, index
                reply.prompt, reply.is_bare = reply.prompt or question.prompt, False
                yield chains[number] + 1, reply


def _prompt_records(rows: Rows, task: str, tokens: Container[str]) -> RecordSource:
    if isinstance(rows, str | os.PathLike) and Path(rows).suffix.lower() == ".txt":
        with open_text(Path(rows)) as file:
            texts = [text for text in re.split(r"(?m)^---[ \t]*$", file.read()) if text.strip()]
        records = [TextRecord(f"{rows}, prompt {i}", text) for i, text in enumerate(texts, 1)]
        return RecordSource(str(rows), lambda: iter(records))
    return records_in(rows, "prompt", task, tokens)
