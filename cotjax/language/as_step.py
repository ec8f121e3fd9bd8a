"""A language model as a step model: its probability for every symbol at every entry of a rule."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cotjax.errors import InputError, positive
from cotjax.faults.pairs import Probabilities
from cotjax.language.pretrained import LanguageModel
from cotjax.language.scoring import score_names
from cotjax.language.step_prompt import StepPrompt
from cotjax.progress import Track, silently
from cotjax.step.model import Model
from cotjax.step.recorded import NO_SYMBOL, Recorded
from cotjax.tasks.automata.automaton import Automaton, require_automaton
from cotjax.tasks.automata.symbols import symbol_text
from cotjax.tasks.task import Ints, Task


@dataclass(frozen=True)
class TableEntry:
    """What the model makes of one entry.

    Attributes:
        probability: of the `expected` symbol, among the replies that name a symbol.
        greedy: what greedy decoding writes; None if that is no symbol, or is a near tie.
        named: the share of all replies that name a symbol.
    """

    state: str
    token: str
    expected: str
    probability: float
    likeliest: str
    greedy: str | None
    named: float


@dataclass(frozen=True, eq=False)
class LanguageTable:
    """A model's answers to a whole rule, as arrays in the shape of its table."""

    task: Automaton
    probabilities: Probabilities
    greedy: Ints
    named: Probabilities

    def step(self) -> tuple[Model, Array]:
        """The step model, and its parameters."""
        table = jnp.asarray(self.probabilities, jnp.float32)
        return Model(lambda key: table, Recorded(tuple(self.greedy.ravel().tolist()))), table

    def entries(self) -> list[TableEntry]:
        """Every reachable entry, in the rule's order."""
        task, found = self.task, []
        for (state, token), right in zip(task.rule.inputs, task.rule.targets, strict=True):
            probabilities, greedy = self.probabilities[state, token], self.greedy[state, token]
            found.append(
                TableEntry(
                    task.states[state],
                    task.tokens[token],
                    symbol_text(task, right),
                    float(probabilities[right]),
                    symbol_text(task, int(probabilities.argmax())),
                    None if greedy == NO_SYMBOL else symbol_text(task, greedy),
                    float(self.named[state, token]),
                )
            )
        return found


def language_step(
    task: Task, lm: LanguageModel, *, temperature: float = 1.0, track: Track = silently
) -> tuple[Model, Array]:
    """A language model as an automaton's step, which gets a fresh, short prompt every time.

    The model is run once for each entry of the rule, and the step is the table of its answers.
    `certify` calls that table exact only if, at every entry, greedy decoding wrote the right state
    and then ended its line.

    Args:
        temperature: at which each token of a name is sampled. To sample from the table that is
            returned, use a temperature of 1, since this one is in it already.

    Returns:
        The step model, and its parameters: float32[states, tokens, symbols], the probability of
        each symbol among the replies that name one. `Forecast` takes that table too.

    Examples:
        >>> task = cotjax.load_task("parity")
        >>> lm = cotjax.load_language_model("HuggingFaceTB/SmolLM2-135M-Instruct")
        >>> step, table = cotjax.language_step(task, lm)
        >>> table.shape, cotjax.certify(task, step, table).pairs
        ((2, 2, 2), 4)
    """
    return language_table(task, lm, temperature=temperature, track=track).step()


def step_prompt(task: Task) -> tuple[Automaton, StepPrompt]:
    """The task and its prompt, if a language model can be its step."""
    machine = require_automaton(task, "a language model as the step")
    return machine, StepPrompt(machine)


def language_table(
    task: Task, lm: LanguageModel, *, temperature: float = 1.0, track: Track = silently
) -> LanguageTable:
    """Put every reachable entry to the model."""
    (machine, prompt), rule = step_prompt(task), task.rule
    temperature = positive("the temperature", temperature)
    encoded = (lm.encode_chat(prompt.messages(*at), continue_final=True) for at in rule.inputs)
    prompts = [next(encoded)]
    lm.model.require_room(len(prompts[0]))  # before thousands of long prompts are encoded
    prompts += encoded
    endings = _endings(lm)
    names = [_spelling(lm, prompt.opening(*rule.inputs[0]), name, endings) for name in prompt.names]
    scores = score_names(lm.model, lm.params, prompts, names, endings, temperature, track)

    if not np.isfinite(scores.log_probabilities.max(axis=1)).all():
        raise InputError(f"{lm.name} gives probabilities that are not finite numbers")
    named = np.logaddexp.reduce(scores.log_probabilities, axis=1)
    shape, at = rule.table.shape, tuple(rule.inputs.T)
    table = LanguageTable(
        machine,
        np.full((*shape, rule.symbols), 1 / rule.symbols),
        np.full(shape, NO_SYMBOL, np.int32),
        np.zeros(shape),
    )
    table.probabilities[at] = np.exp(scores.log_probabilities - np.expand_dims(named, 1))
    table.greedy[at] = np.where(scores.greedy.any(1), scores.greedy.argmax(1), NO_SYMBOL)
    table.named[at] = np.exp(named)
    return table


def _endings(lm: LanguageModel) -> NDArray[np.bool_]:
    """The tokens that end a line or a turn. Without one, "1" might go on to become "10"."""
    pieces = [lm.decode([token]) for token in range(lm.model.vocabulary)]
    ends_line = np.array([piece.lstrip(" \r").startswith("\n") for piece in pieces])
    return ends_line | np.isin(np.arange(len(pieces)), lm.stops)


def _spelling(lm: LanguageModel, before: str, name: str, endings: NDArray[np.bool_]) -> list[int]:
    """The tokens of a name where it follows `before`."""
    start = lm.encode(before)
    tokens = lm.encode(before + name)[len(start) :]
    if lm.decode(start + tokens) != lm.decode(start) + name or endings[tokens].any():
        raise InputError(f"the tokenizer of {lm.name} cannot write {name.strip()!r}; rename it")
    return tokens
