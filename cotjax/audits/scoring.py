"""Score a model's chains one at a time: their answers, and through `StepCounts` their steps."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

from cotjax.audits.blocks import Question, final_block
from cotjax.audits.replies import Reply
from cotjax.audits.step_errors import StepCounts
from cotjax.confidence import ClusteredShare
from cotjax.errors import InputError, printable
from cotjax.tasks.text import EMPTY, UNREADABLE, ChainReader, Row

_RARE_BITS = 10  # a word that is one of so many seldom comes twice by chance


@dataclass(frozen=True)
class ListedChain:
    """A chain that an audit lists, and why. Chains are counted from 1."""

    chain: int
    place: str
    reason: str
    id: str | None = None


class ChainScores:
    """The running totals of an audit.

    Attributes:
        answers: the id of each chain's answer, if it has one that can be read.
        readable: whether any state or answer so far was one of the task's.
        key_sign: a field that suggests the chains are an answer key, if any row had one.
    """

    def __init__(self, reader: ChainReader) -> None:
        self.reader, self.counts, self.accuracy = reader, StepCounts(reader), ClusteredShare()
        self.ids: list[str | None] = []
        self.answers: list[int | None] = []
        self.are_right: list[bool] = []
        self.first_errors: list[int | None] = []
        self.malformed: list[ListedChain] = []
        self.missing: list[ListedChain] = []
        self.miscopied: list[ListedChain] = []
        self.renamed: list[ListedChain] = []
        self.right = self.unfaithful = self.unreadable = 0
        self.readable = False
        self.key_sign: str | None = None

    def add(self, reply: Reply) -> None:
        """Count one reply."""
        reader, answer, true = self.reader, None, None
        self.ids.append(reply.id and printable(reply.id))
        self.first_errors.append(None)
        self.key_sign = self.key_sign or reply.key_sign
        cluster: Hashable = reply.id or len(self.ids)
        try:
            word = self._word(reply)
            cluster, true = self._cluster(reply, word), reader.follow(word)
            fields = self._block(reply, word)
            answer = reader.answer(fields, len(word))
            written = reader.chain(fields, len(true.due))
        except (InputError, RecursionError) as error:
            steps = len(true.due) if true else 0
            self.counts.error_rate.add(cluster, steps, unknown=steps)
            self._list(self.malformed, reply, reply.flaw or str(error))
            if reply.is_missing:
                self._list(self.missing, reply, reply.flaw or str(error))
        else:
            followed = true if written == true.due else reader.follow(word, written)
            self.first_errors[-1] = self.counts.add(written, followed, true.due, cluster)
            answer = followed.answer if answer is None else answer
            self.unfaithful += answer not in (followed.answer, EMPTY)
            self.readable = self.readable or max(written, default=-1) >= 0
        self.are_right.append(true is not None and answer == true.answer)
        self.right += self.are_right[-1]
        # A lost reply, or a damaged record of what was asked, says nothing about the model.
        self.accuracy.add(cluster, 1, self.are_right[-1], unknown=reply.is_missing or true is None)
        self.unreadable += answer in (UNREADABLE, EMPTY)
        self.answers.append(None if answer in (UNREADABLE, EMPTY) else answer)
        self.readable = self.readable or self.answers[-1] is not None

    def _word(self, reply: Reply) -> list[int]:
        """The word that was asked, however the reply copies it; or the copy, if that is all."""
        if reply.asked is not None:
            return self.reader.word(reply.asked)
        block = reply.chain
        if reply.text:
            block = final_block(reply.text.text, hit_limit=reply.text.hit_limit)
        if block.get("input") is None:
            raise InputError('it has no key "input"; name its prompts with --prompts')
        return self.reader.word(block["input"])

    def _block(self, reply: Reply, word: list[int]) -> Row:
        if reply.flaw:
            raise InputError(reply.flaw)
        block, prompt = reply.chain, reply.prompt
        if reply.text:
            # Some tools put the prompt, with its worked examples, before the reply.
            text = reply.text.text.rpartition(prompt)[2] if prompt else reply.text.text
            question = Question(self.reader, word)
            block = final_block(text, hit_limit=reply.text.hit_limit, question=question)
        copy = None if reply.asked is None else block.get("input")
        if copy is not None and not self.reader.is_copy(copy, word):
            self._list(self.miscopied, reply, f"it gives the input as {copy!r}")
        if prompt and (name := self.reader.untaught(block, prompt)):
            self._list(self.renamed, reply, f"it writes {name!r}, which its prompt does not teach")
        return block

    def _cluster(self, reply: Reply, word: list[int]) -> Hashable:
        """What the replies to one prompt share, since a model may well repeat its mistakes."""
        if len(word) * math.log2(len(self.reader.tokens)) < _RARE_BITS:
            if reply.id is not None or reply.position is not None:
                return reply.id, reply.position
            if reply.epoch is None:
                return len(self.ids) - reply.sample  # the number of its record's first chain
        return hash(tuple(word))

    def _list(self, chains: list[ListedChain], reply: Reply, reason: str) -> None:
        chains.append(ListedChain(len(self.ids), reply.place, printable(reason), self.ids[-1]))
