"""Look for an input that a sequence model answers wrongly, by letting it run free."""

import itertools
from collections.abc import Iterator

import jax
import numpy as np

from cotjax.errors import InputError
from cotjax.proofs.case_search import Stuck
from cotjax.proofs.checker.transformer.chain import ChainContexts
from cotjax.proofs.counterexamples import SearchExtent
from cotjax.sequence.conformance import footprint
from cotjax.sequence.evaluation import evaluate_each
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.step.model import Params
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.word_examples import training_words
from cotjax.tasks.example import Example

_LENGTHS = 2, 1, 4, 9, 32, 255, 1024
_MOST_INPUTS, _FEWEST_INPUTS, _MOST_NUMBERS = 512, 8, 1 << 28
_MOST_CASES, _SUFFIX, _CONFIRMED = 2, 8, 4


def wrong_input(
    layout: Layout, model: SequenceModel, params: Params, seed: int, stuck: Stuck | None
) -> tuple[list[int] | None, SearchExtent]:
    """The ids of an input whose answer was wrong when it ran by itself, and how far it looked.

    Args:
        stuck: cases in which the bounds failed. Words that lead there are tried first.
    """

    def is_wrong(examples: Example) -> np.ndarray:
        return evaluate_each(layout, model, params, layout.spell(examples)).accuracy == 0

    extent, suspects = SearchExtent(), _words_into(stuck, seed) if stuck else ()
    batches = map(layout.source.solved_examples_of, suspects)
    for examples in itertools.chain(batches, _random_inputs(layout, model, seed)):
        extent = extent.after(*examples.input.values.shape)
        for row in np.flatnonzero(is_wrong(examples))[:_CONFIRMED]:
            alone = jax.tree.map(lambda part, row=row: part[row : row + 1], examples)
            if is_wrong(alone).all():
                return alone.input.rows()[0].tolist(), extent
    return None, extent


def _random_inputs(layout: Layout, model: SequenceModel, seed: int) -> Iterator[Example]:
    """Short ones first, for as long as the model and the memory have room."""
    for length in _LENGTHS:
        key = jax.random.fold_in(jax.random.key(seed), length)
        try:
            model.require_room(tokens := layout.shapes(length).read)
            count = min(_MOST_INPUTS, _MOST_NUMBERS // footprint(model, tokens))
            if count < _FEWEST_INPUTS:
                return
            if isinstance(layout.task, Automaton):
                examples = layout.source.solved_examples_of(_words(key, layout.task, count, length))
            else:
                examples = layout.source.examples(key, count, length)
            layout.require_known_tokens(examples)
        except InputError:  # the model cannot read an input of this size
            return
        yield examples


def _words(key: jax.Array, task: Automaton, count: int, length: int) -> np.ndarray:
    """Every word if they are few. Otherwise the task's own, and some of any tokens."""
    if len(task.alphabet) ** length <= count:
        return np.array([*itertools.product(task.alphabet, repeat=length)])
    own, uniform = jax.random.split(key)
    anything = jax.random.choice(uniform, task.alphabet, (count // 4, length))
    return np.vstack([training_words(own, task, count - count // 4, length, skew=True), anything])


def _words_into(stuck: Stuck, seed: int) -> Iterator[np.ndarray]:
    """Batches of words whose chain meets a case. A wrong state may show at once, or only later."""
    contexts, random = stuck.contexts, np.random.default_rng(seed)
    if not (isinstance(contexts, ChainContexts) and stuck.is_final):
        return
    alphabet, letters = contexts.task.alphabet, contexts.tokens.tolist()

    def spelled(tokens: np.ndarray) -> list[int]:
        return [letters.index(token) for token in tokens.ravel() if token in letters]

    for held in contexts.allowed(stuck.cases.take(slice(_MOST_CASES))).argmax(axis=2):
        behind, ahead = held[contexts.behind[:-1]][::-1], held[contexts.ahead[:-1]]
        first = next(state for state in (*behind[:, 0], held[0]) if state in contexts.states)
        if (first, 0) not in contexts.reached.nodes:
            continue
        word = contexts.reached.word_to(contexts.reached.nodes.index((first, 0)))
        word += spelled(behind[:, 1:])
        whole = word + spelled(ahead)
        yield alphabet[[whole]]
        if contexts.end not in ahead:
            yield alphabet[[word + spelled(ahead[:1])]]
            suffixes = random.integers(len(alphabet), size=(_MOST_INPUTS // _SUFFIX, _SUFFIX))
            yield alphabet[np.hstack([np.tile(whole, (len(suffixes), 1)), suffixes])]
