"""Score an automaton's bare chains a block at a time, which is far quicker than singly."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter

import numpy as np

from cotjax.audits.replies import Reply
from cotjax.audits.scoring import ChainBlock, ChainScores, is_rare
from cotjax.tasks.automata.word_examples import WordExamples
from cotjax.tasks.automata.word_reader import WordReader
from cotjax.tasks.task import Ints
from cotjax.tasks.text import EMPTY, UNREADABLE

_BLOCK_STEPS = 1 << 16
_FEW_WORDS = 32

Numbered = tuple[int, Reply]
# A chain's number, its word's hash, its word and states as packed ids, and the id of its answer.
_Packed = tuple[int, int, bytes, int]


def without_bare_chains(replies: Iterable[Numbered], scores: ChainScores) -> Iterator[Numbered]:
    """Add to `scores` the bare chains that spell each name as it was taught, and yield the rest."""
    reader = scores.reader
    if not isinstance(reader, WordReader) or reader.task.kind == "mealy":
        yield from replies
        return
    tokens, states = reader.token_names.exact, reader.state_names.exact
    by_length, steps = defaultdict[int, list[_Packed]](list), 0
    for number, reply in replies:
        given, written = reply.chain.get("input", ()), reply.chain.get("states")
        if not (reply.is_bare and type(written) is list and (n := len(given)) == len(written) > 1):
            yield number, reply
            continue
        try:
            word, chain = itemgetter(*given)(tokens), itemgetter(*written)(states)
            answer = reader.answer(reply.chain, n)
        except (KeyError, TypeError, ValueError, RecursionError):
            answer = UNREADABLE
        if answer in (UNREADABLE, EMPTY):
            yield number, reply
            continue
        ids = struct.pack(f"{n}i", *word) + struct.pack(f"{n}i", *chain)
        answer = reader.answer_of[chain[-1]] if answer is None else answer
        by_length[n].append((number, hash(word), ids, answer))
        if (steps := steps + n) > _BLOCK_STEPS:
            _score(reader, by_length, scores)
            steps = 0
    _score(reader, by_length, scores)


def _score(reader: WordReader, by_length: dict[int, list[_Packed]], scores: ChainScores) -> None:
    task, answer_of = reader.task, np.array(reader.answer_of)
    while by_length:
        n, chains = by_length.popitem()
        numbers, hashes, packed, answers = zip(*chains, strict=True)
        words, written = np.frombuffer(b"".join(packed), np.intc).reshape(-1, 2, n).swapaxes(0, 1)
        entries = np.insert(written[:, :-1], 0, task.start, axis=1) * len(task.tokens) + words
        due, true = task.rule.table.take(entries), written.copy()
        has_error = (written != due).any(axis=1)
        true[has_error] = _true_states(reader, words[has_error])
        scores.add_block(
            ChainBlock(
                numbers,
                hashes if is_rare(reader, n) else numbers,
                written,
                due,
                true,
                entries,
                answers=np.array(answers),
                led_to=answer_of[written[:, -1]],
                true_answers=answer_of[true[:, -1]],
            )
        )


def _true_states(reader: WordReader, words: Ints) -> Ints:
    """Step through all words at once, unless they are too few to repay NumPy's cost for a call."""
    if len(words) < _FEW_WORDS:
        return np.reshape([reader.follow(word).due for word in words.tolist()], words.shape)
    return WordExamples(reader.task).solved_on_host(words)[0]
