"""The examples of an automaton. It has an answer after every token, and an exact chance level."""

import functools
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cotjax.tasks.automata.automaton import CHANCES, Automaton
from cotjax.tasks.automata.random_words import FREE, Floats, rare_prefixes, state_chances
from cotjax.tasks.automata.word_text import WordText
from cotjax.tasks.cells import lookup
from cotjax.tasks.example import Example, Part, Stream, Tokens
from cotjax.tasks.rule_examples import RuleExamples
from cotjax.tasks.task import Ints, sample

# The share of training words that begin by going to a transition that random words seldom take.
_TOWARDS_RARE = 0.25


@dataclass(frozen=True)
class WordExamples(RuleExamples):
    """A prefix of a random word is a random word, so one batch can hold every length."""

    task: Automaton

    def example(self, instance: Array) -> Example:
        found = super().example(instance)
        assert found.trace is not None
        answers = lookup(self.task.answer_of, found.trace.values).astype(jnp.int32)
        return found._replace(prefix_answers=answers)

    @functools.partial(jax.jit, static_argnums=(0, 2, 3, 5))
    def training_examples(
        self, keys: Array, count: int, lengths: tuple[int, ...], chances: Array, skew: bool
    ) -> Example:
        def batch(key: Array, chances: Array) -> tuple[Array, Array]:
            size_key, word_key = jax.random.split(key)
            sizes = jax.random.choice(size_key, jnp.array(lengths, jnp.int32), (count,), p=chances)
            # The shortest words are there to cover the rule, so they stay uniform.
            is_skewed = skew and max(lengths) > 2
            return training_words(word_key, self.task, count, max(lengths), is_skewed), sizes

        def prefix(word: Array, length: Array) -> Example:
            whole = self.example(word)
            assert whole.trace is not None and whole.prefix_answers is not None
            return whole._replace(
                input=Tokens(word, length),
                answer=Tokens.whole(whole.prefix_answers[length - 1]),
                trace=Tokens(whole.trace.values, length),
                budget=length,
            )

        return jax.vmap(prefix)(*(lax.collapse(x, 0, 2) for x in jax.vmap(batch)(keys, chances)))

    def solved_on_host(self, instances: Ints) -> tuple[Ints, Ints]:
        task, traces = self.task, np.empty_like(instances)
        symbols = np.full(len(instances), task.start)
        for step, tokens in enumerate(instances.T):
            symbols = traces[:, step] = task.rule.table[task.state_of[symbols], tokens]
        return traces, task.answer_of[symbols]

    def has(self, part: Part) -> bool:
        return True

    @property
    def text(self) -> WordText:
        return WordText(self.task)

    def stream(self) -> Stream:
        task = self.task

        def advance(key: Array, symbols: Array) -> tuple[Array, Array]:
            states = lookup(task.state_of, symbols)
            chances = jax.random.randint(key, symbols.shape, 0, CHANCES, jnp.int32)
            tokens = task.random_token(states, chances)
            return tokens, lookup(task.rule.table, states, tokens).astype(jnp.int32)

        return Stream(task.start, advance, functools.partial(lookup, task.answer_of))

    def chance(self, key: Array, count: int, length: int) -> float:
        if length == 0:
            return 1.0
        task, tokens = self.task, _token_chances(self.task)
        targets, start = task.state_of[task.rule.table], task.state_of[task.start]
        last = state_chances(targets, tokens, start, length - 1)[:, None] * tokens
        answers = np.bincount(task.answer_of[task.rule.table].ravel(), last.ravel())
        return float(answers.max() / answers.sum())


def training_words(
    key: Array, task: Automaton, count: int, length: int, skew: bool = False
) -> Array:
    """Random words, among which every transition within reach is taken often.

    Args:
        skew: let two words in three repeat one token, each by its own amount. In a uniform word
            the steps mostly cancel, so a network never sees a full turn of a cycle.
    """
    prefixes = _rare_prefixes(task, length)
    if prefixes is None and not skew:
        return sample(key, task, count, length)
    keys = jax.random.split(key, 5)
    chances = jax.random.randint(keys[0], (count, length), 0, CHANCES, jnp.int32)
    if skew:
        leanings = jax.random.uniform(keys[1], (count, 1), minval=-0.5)
        repeats = jax.random.uniform(keys[2], chances.shape) < leanings
        chances = jnp.where(repeats, chances[:, :1], chances)
    if prefixes is None:
        return jax.vmap(task.random_word)(chances)
    chosen = lookup(prefixes, jax.random.randint(keys[3], (count,), 0, len(prefixes)))
    is_led = jax.random.bernoulli(keys[4], _TOWARDS_RARE, (count, 1))
    return jax.vmap(task.random_word)(chances, jnp.where(is_led, chosen, FREE))


def _token_chances(task: Automaton) -> Floats:
    offered = task.rule.reachable if task.moves is None else task.moves
    return offered / offered.sum(axis=1, keepdims=True)


@functools.lru_cache(maxsize=16)
def _rare_prefixes(task: Automaton, length: int) -> Ints | None:
    targets, start = task.state_of[task.rule.table], task.state_of[task.start]
    return rare_prefixes(targets, _token_chances(task), task.alphabet, start, length)
