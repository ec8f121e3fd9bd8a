"""Look for a word that a network gets wrong, by running it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.bounds.tracing import equations, evaluated, largest_array, traced
from cotjax.compiler_hints import jit_unoptimised
from cotjax.proofs.checker.network import MAX_ARRAY, Network
from cotjax.step.model import Params, margins
from cotjax.tasks.automata.walk import shortest_words
from cotjax.tasks.cells import lookup

# A word without end: (the first place, the place after the last) -> its tokens there
InfiniteWord: TypeAlias = Callable[[int, int], np.ndarray]

_MANY, _FEW = 256, 8  # words run at once
# A wrong answer that leads by this much is wrong under any rounding.
_CLEAR = 0.01
# The longest words cost about this many multiplications, and a step's overhead counts as some.
_WORK, _OVERHEAD, _LONGEST = 1 << 34, 1 << 9, 1 << 22
_SHORTENED_UP_TO, _MOST_CUTS = 4096, 24
# For a model's own `apply`. One that unrolls its loop would take too long to compile at the last.
_WHOLE_LENGTHS, _MOST_OPERATIONS = (64, 512, 4096), 2048


@dataclass(frozen=True)
class SearchExtent:
    """How far the search for a wrong word went. In the mode tag, every prefix is judged too."""

    words: int = 0
    longest: int = 0
    tokens: int = 0

    def after(self, words: int, length: int) -> "SearchExtent":
        """With that many more words of one length."""
        longest = max(self.longest, length)
        return SearchExtent(self.words + words, longest, self.tokens + words * length)


class _Miss(NamedTuple):
    """The shortest prefix of a word that is wrong. Those that are clearly so sort first."""

    is_close: bool
    length: int
    row: int


class CounterexampleSearch:
    """Runs a network a token at a time, beside its machine."""

    def __init__(self, network: Network, params: Params, seed: int) -> None:
        self._network, self._params = network, params
        self._read = jax.jit(lambda *given: _leads(network, *given))
        self._random = np.random.default_rng(seed)
        self.extent = SearchExtent()

    def wrong_word(self) -> list[int] | None:
        """A word whose answer was wrong when it was run by itself, or None if none was found."""
        for words, length in self._batches():
            misses, read = self._misses(words, length)
            self.extent = self.extent.after(len(words), read)
            for miss in misses[:_FEW]:
                word = words[miss.row](0, miss.length)
                for candidate in self._shortened(word), word:
                    # Another batch rounds differently, and a drifting state makes much of that.
                    for alone in self._misses([_repeated(candidate)], len(candidate))[0]:
                        return candidate[: alone.length].tolist()
        return None

    def wrong_word_for_apply(self) -> list[int] | None:
        """A word on which the model's `apply` gave a wrong answer, when it was run by itself."""
        network = self._network
        patterns = list(itertools.islice(_patterns(network.alphabet), _FEW))
        for length in _WHOLE_LENGTHS:
            drawn = self._random.choice(network.alphabet, (_FEW, length))
            words = np.vstack([*(np.resize(each, length) for each in patterns), drawn])
            program = traced(network.model.apply, self._params, words.astype(np.int32))
            if largest_array(program) > MAX_ARRAY:
                break
            wrong = self._wrong_at_once(program, words)
            self.extent = self.extent.after(*words.shape)
            if wrong.any():
                place, row = np.argwhere(wrong.T)[0]
                # It may be other code again at another length.
                for word in words[row : row + 1, : place + 1], words[row : row + 1]:
                    alone = traced(network.model.apply, self._params, word.astype(np.int32))
                    if self._wrong_at_once(alone, word).any():
                        return list(map(int, word[0]))
            if sum(1 for _ in equations(program)) > _MOST_OPERATIONS:
                break
        return None

    def _wrong_at_once(self, program: Any, words: np.ndarray) -> np.ndarray:
        """After each token of words [rows, T], whether the answer of a traced `apply` is wrong."""
        answer = jit_unoptimised(lambda *given: evaluated(program, *given)[0].argmax(axis=-1))
        task = self._network.task
        symbols = [np.full(len(words), task.start)]
        for tokens in words.T:
            symbols.append(task.rule.table[task.state_of[symbols[-1]], tokens])
        right = task.answer_of[np.transpose(symbols[1:])]
        return np.not_equal(answer(self._params, words.astype(np.int32)), right)

    def _batches(self) -> Iterator[tuple[list[InfiniteWord], int]]:
        """Short words first. Slow drift shows only under repetition, so many words are pumped."""
        alphabet = self._network.alphabet
        prefixes = [np.array(word, np.int32) for word in shortest_words(self._network.task)]
        longest = min(_LONGEST, _WORK // (_FEW * (_OVERHEAD + self._network.weights)))

        def after_a_prefix(pattern: np.ndarray) -> InfiniteWord:
            return _repeated(pattern, prefixes[self._random.integers(len(prefixes))])

        def drawn(count: int) -> np.ndarray:
            return self._random.choice(alphabet, count)

        def entries() -> list[InfiniteWord]:
            pairs = itertools.product(prefixes, alphabet[:, None])
            return [
                _repeated(token, prefix) for prefix, token in itertools.islice(pairs, 16 * _MANY)
            ]

        short = list(itertools.islice(_patterns(alphabet), 4 * _MANY))
        first = [*map(_repeated, short), *entries()]
        for begin in range(0, len(first), _MANY):
            yield first[begin : begin + _MANY], 64 + max(map(len, prefixes))
        length = min(longest, 4096)
        yield [_repeated(drawn(length)) for _ in range(_MANY)], length
        yield [after_a_prefix(pattern) for pattern in short[:_MANY]], length
        # A token held for long, and then others: a state may drift where no answer shows it.
        holds = self._random.geometric(1 / np.geomspace(2, length / 4, _MANY)[:, None], (_MANY, 64))
        yield [_repeated(np.repeat(drawn(64), times)) for times in holds], length
        pumped = [*map(_repeated, short[: _FEW - 2]), after_a_prefix(drawn(1))]
        yield [*pumped, _repeated(drawn(longest))], longest

    def _misses(self, words: Sequence[InfiniteWord], length: int) -> tuple[list[_Miss], int]:
        """Read words until some are clearly wrong. Also returns how far it read."""
        network = self._network
        rows = next(size for size in (1, _FEW, _MANY) if size >= len(words))
        stride, carry = 64 if rows == _MANY else 4096, None
        close: dict[int, int] = {}
        for begin in range(0, length, stride):
            tokens = np.full((stride, rows), network.alphabet[0], np.int32)
            tokens[:, : len(words)] = np.transpose([word(begin, begin + stride) for word in words])
            if carry is None:
                start = [jnp.broadcast_to(x, (rows, *x.shape)) for x in network.start(self._params)]
                carry = start, jnp.full(rows, network.first_state, jnp.int32)
            carry, judged = self._read(self._params, carry, tokens)
            wrong, clear = (np.asarray(each)[: length - begin, : len(words)] for each in judged)
            for row in np.flatnonzero(wrong.any(axis=0)).tolist():
                close.setdefault(row, begin + 1 + int(wrong[:, row].argmax()))
            if found := np.flatnonzero(clear.any(axis=0)).tolist():
                lengths = (begin + 1 + clear.argmax(axis=0)).tolist()
                return sorted(_Miss(False, lengths[row], row) for row in found), begin + len(wrong)
        return sorted(_Miss(True, at, row) for row, at in close.items()), length

    def _shortened(self, word: np.ndarray) -> np.ndarray:
        """Cut out stretches for as long as what is left still goes wrong."""
        for _ in range(_MOST_CUTS if len(word) <= _SHORTENED_UP_TO else 0):
            sizes = np.geomspace(1, max(1, len(word) - 1), _MANY).round().astype(int)
            begins = self._random.integers(0, np.maximum(1, len(word) - sizes + 1))
            cuts = [np.delete(word, slice(at, at + n)) for at, n in zip(begins, sizes, strict=True)]
            if len(word) < 2:
                break
            misses, _ = self._misses([*map(_repeated, cuts)], len(word) - 1)
            if not misses or misses[0].is_close:
                break
            word = np.resize(cuts[misses[0].row], misses[0].length)
        return word


def _patterns(alphabet: np.ndarray) -> Iterator[np.ndarray]:
    """Every word that is not empty, the shortest first."""
    for period in itertools.count(1):
        yield from map(np.array, itertools.product(alphabet, repeat=period))


def _repeated(pattern: np.ndarray, prefix: np.ndarray | None = None) -> InfiniteWord:
    """`prefix`, and then `pattern` over and over."""
    skipped = 0 if prefix is None else len(prefix)
    both = pattern if prefix is None else np.concatenate([prefix, pattern])

    def between(begin: int, end: int) -> np.ndarray:
        places = np.arange(begin, end)
        return both[np.where(places < skipped, places, skipped + (places - skipped) % len(pattern))]

    return between


def _leads(network: Network, params: Params, carry: Any, tokens: Array) -> tuple[Any, Any]:
    """After each of tokens [T, rows]: whether the answer is wrong, and whether clearly so."""
    task = network.task

    def read(carry: Any, column: Array) -> tuple[Any, Any]:
        leaves = jax.vmap(network.step, in_axes=(None, 0, 0))(params, carry[0], column)
        symbols = lookup(task.rule.table, carry[1], column)
        logits = jax.vmap(network.readout, in_axes=(None, 0), axis_size=len(column))(params, leaves)
        return (leaves, lookup(task.state_of, symbols).astype(jnp.int32)), (logits, symbols)

    carry, (logits, symbols) = lax.scan(read, carry, tokens)
    logits = lax.collapse(logits, 0, 2)
    right = lookup(task.answer_of, symbols.ravel())
    wrong = logits.argmax(axis=-1) != right
    clear = wrong & (margins(logits.astype(float), right) < -_CLEAR)
    return carry, (wrong.reshape(tokens.shape), clear.reshape(tokens.shape))
