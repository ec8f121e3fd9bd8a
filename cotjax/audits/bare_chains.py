"""Score an automaton's bare chains a block at a time, so that the right ones cost little."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter

import numpy as np

from cotjax.audits.grading import check_states
from cotjax.audits.replies import Reply
from cotjax.audits.scoring import ChainScores, is_rare
from cotjax.tasks.automata.word_reader import WordReader
from cotjax.tasks.names import looked_up

_BLOCK_STEPS = 1 << 16

Numbered = tuple[int, Reply]
# A chain's number, its word's hash, its word and states as packed ids, and the id of its answer.
_Packed = tuple[int, int, bytes, int | None]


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
            word, answer = itemgetter(*given)(tokens), reader.answer(reply.chain, n)
            ids = struct.pack(f"{n}i", *word) + struct.pack(f"{n}i", *itemgetter(*written)(states))
        except (KeyError, TypeError, ValueError, RecursionError):
            yield number, reply
            continue
        by_length[n].append((number, hash(word), ids, answer))
        if (steps := steps + n) > _BLOCK_STEPS:
            _score(reader, by_length, scores)
            steps = 0
    _score(reader, by_length, scores)


def _score(reader: WordReader, by_length: dict[int, list[_Packed]], scores: ChainScores) -> None:
    task = reader.task
    while by_length:
        n, block = by_length.popitem()
        ids = np.frombuffer(b"".join(chain[2] for chain in block), np.intc).reshape(-1, 2, n)
        words, states = ids[:, 0], ids[:, 1]
        entries = np.insert(states[:, :-1], 0, task.start, axis=1) * len(task.tokens) + words
        follows = (task.rule.table.take(entries) == states).all(axis=1).tolist()
        numbers, hashes, _, answers = zip(*block, strict=True)
        clusters = hashes if is_rare(reader, n) else numbers
        due, right = np.take(reader.answer_of, states[:, -1]).tolist(), []
        for row, answer in enumerate(answers):
            if follows[row] and answer in (None, due[row]):
                right.append(row)
            else:
                word, written = ids[row].tolist()
                checked = check_states(reader, word, reader.follow(word), written, answer)
                scores.add_checked(Reply(""), numbers[row], clusters[row], checked)
        parts = (looked_up(part, right) for part in (numbers, clusters, due))
        scores.add_right(entries[right], *parts)
