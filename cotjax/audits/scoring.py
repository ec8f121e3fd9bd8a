"""Score a model's chains: their answers, and through `StepCounts` their steps."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cotjax.audits.blocks import Question, located_block
from cotjax.audits.grading import UNREADABLE_ERRORS, Checked, check_block
from cotjax.audits.replies import Reply
from cotjax.audits.step_errors import StepCounts
from cotjax.confidence import ClusteredShare
from cotjax.errors import InputError, printable
from cotjax.tasks.task import Ints
from cotjax.tasks.text import EMPTY, UNREADABLE, ChainReader, Followed, Row

_RARE_BITS = 10
_NO_CHAIN = Followed([], [], None)  # where the word that was asked is unknown


@dataclass(frozen=True)
class ListedChain:
    """A chain that an audit lists, and why. Chains are counted from 1."""

    chain: int
    place: str
    reason: str
    id: str | None = None


class ChainBlock(NamedTuple):
    """Chains of one length, without ids, in which every state and answer is one of the task's.

    Attributes:
        written: int[chains, length], like `due` and `entries` of `Followed`, and the `true` states.
        answers: int[chains], like those that the written states have `led_to`, and the true ones.
    """

    numbers: Sequence[int]
    clusters: Sequence[int]
    written: Ints
    due: Ints
    true: Ints
    entries: Ints
    answers: Ints
    led_to: Ints
    true_answers: Ints


class ChainScores:
    """The running totals of an audit.

    Attributes:
        numbers: of the chains, in the order in which they were added. Other lists have it too.
        answers: the id of each chain's answer, if it has one that can be read.
        readable: whether any state or answer so far was one of the task's.
        has_words: whether any input that was checked singly was one of the task's.
        key_sign: a field that suggests the chains are an answer key, if any row had one.
    """

    def __init__(self, reader: ChainReader) -> None:
        self.reader, self.counts, self.accuracy = reader, StepCounts(reader), ClusteredShare()
        self.numbers: list[int] = []
        self.ids: list[str | None] = []
        self.answers: list[int | None] = []
        self.are_right: list[bool] = []
        self.first_errors: list[int | None] = []
        self.malformed: list[ListedChain] = []
        self.missing: list[ListedChain] = []
        self.miscopied: list[ListedChain] = []
        self.renamed: list[ListedChain] = []
        self.unfaithful = self.unreadable = 0
        self.readable = self.has_words = False
        self.key_sign: str | None = None

    @property
    def right(self) -> int:
        """How many answers are right."""
        return sum(self.are_right)

    def add(self, reply: Reply, number: int | None = None) -> None:
        """Count one reply, as the chain of this number or else as the next."""
        number = number or len(self.numbers) + 1
        self.key_sign = self.key_sign or reply.key_sign
        try:
            word = self._word(reply)
        except UNREADABLE_ERRORS as error:
            # A damaged record of what was asked says nothing about the model.
            self._add_checked(
                reply, number, reply.id or number, Checked(_NO_CHAIN, flaw=str(error))
            )
            return
        try:
            checked = check_block(self.reader, word, self._block(reply, number, word))
        except UNREADABLE_ERRORS as error:
            checked = Checked(self.reader.follow(word), flaw=str(error))
        self._add_checked(reply, number, self._cluster(reply, number, word), checked)

    def add_block(self, block: ChainBlock) -> None:
        """Count many chains as `add` would."""
        numbers, clusters, written, due, true, entries, answers, led_to, true_answers = block
        are_right = (answers == true_answers).tolist()
        self.numbers += numbers
        self.ids += [None] * len(numbers)
        self.first_errors += self.counts.add_block(written, due, true, entries, clusters)
        self.answers += answers.tolist()
        self.are_right += are_right
        self.unfaithful += int((answers != led_to).sum())
        self.readable = True
        self.accuracy.add_each(clusters, 1, are_right)

    def _add_checked(self, reply: Reply, number: int, cluster: Hashable, checked: Checked) -> None:
        """Count a reply whose verdict is known."""
        self.numbers.append(number)
        self.has_words = self.has_words or checked.true is not _NO_CHAIN
        self.ids.append(reply.id and printable(reply.id))
        true, answer, written, followed, flaw = checked
        if written is None or followed is None:
            self.first_errors.append(None)
            self.counts.error_rate.add(cluster, len(true.due), unknown=len(true.due))
            self.malformed.append(_listed(reply, number, reply.flaw or str(flaw)))
            if reply.is_missing:
                self.missing.append(_listed(reply, number, reply.flaw or str(flaw)))
        else:
            self.first_errors.append(self.counts.add(written, followed, true.due, cluster))
            self.unfaithful += answer not in (followed.answer, EMPTY, None)
            self.readable = self.readable or max(written, default=-1) >= 0
        self.are_right.append(is_right := checked.is_right)
        self.accuracy.add(cluster, 1, is_right, unknown=reply.is_missing or true is _NO_CHAIN)
        self.unreadable += answer in (UNREADABLE, EMPTY)
        self.answers.append(None if answer in (UNREADABLE, EMPTY) else answer)
        self.readable = self.readable or self.answers[-1] is not None

    def _word(self, reply: Reply) -> list[int]:
        """The word that was asked, however the reply copies it; or the copy, if that is all."""
        if reply.asked is not None:
            return self.reader.word(reply.asked)
        block = located_block(*reply.text)[0] if reply.text else reply.chain
        if block.get("input") is None:
            raise InputError('it has no key "input"; name its prompts with --prompts')
        return self.reader.word(block["input"])

    def _block(self, reply: Reply, number: int, word: list[int]) -> Row:
        if reply.flaw:
            raise InputError(reply.flaw)
        block, prompt = reply.chain, reply.prompt
        if reply.text:
            block, _ = located_block(*reply.text, Question(self.reader, word, prompt))
        copy = None if reply.asked is None else block.get("input")
        if copy is not None and not self.reader.is_copy(copy, word):
            self.miscopied.append(_listed(reply, number, f"it gives the input as {copy!r}"))
        if prompt and (name := self.reader.untaught(block, prompt)):
            self.renamed.append(
                _listed(reply, number, f"it writes {name!r}, which its prompt does not teach")
            )
        return block

    def _cluster(self, reply: Reply, number: int, word: list[int]) -> Hashable:
        """What the replies to one prompt share, since a model may well repeat its mistakes."""
        if not is_rare(self.reader, len(word)):
            if reply.id is not None or reply.position is not None:
                return reply.id, reply.position
            if reply.epoch is None:
                return number - reply.sample  # the number of its record's first chain
        return hash(tuple(word))


def _listed(reply: Reply, number: int, reason: str) -> ListedChain:
    return ListedChain(number, reply.place, printable(reason), reply.id and printable(reply.id))


def is_rare(reader: ChainReader, length: int) -> bool:
    """Whether a word of this length seldom comes twice by chance."""
    return length * math.log2(len(reader.tokens)) >= _RARE_BITS
