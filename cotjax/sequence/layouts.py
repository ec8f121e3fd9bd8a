"""An example as a sequence model sees it: a prompt, what is written first, and the answer."""

import functools
from dataclasses import dataclass, replace
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cotjax.errors import InputError
from cotjax.sequence.levels import Partners, tree_steps
from cotjax.sequence.modes import Mode, find_mode, needed_part
from cotjax.sequence.spelling import END, MARKS, NO_LABEL, Sequences, coupled_ids, spelled
from cotjax.tasks.automata.automaton import require_automaton
from cotjax.tasks.automata.monoid import Monoid, monoid_task
from cotjax.tasks.automata.settled import settled_symbols
from cotjax.tasks.example import Example, ExampleSource, Tokens
from cotjax.tasks.sequence_task import token_rows
from cotjax.tasks.sources import AnyTask, source_of
from cotjax.tasks.task import Task
from cotjax.tasks.validation import is_traced

MAX_TOKENS = 1 << 24
_PROBES = 256
# These modes write one state for each of their numbers that the count of steps exceeds.
_THRESHOLDS = {"const": np.arange(2), "log": 2 ** np.arange(31)}


@dataclass(frozen=True)
class Layout:
    """How one mode spells a task's examples as tokens, up to size `longest`.

    A sequence is the input, END, START, what the mode writes, and the answer. A chain or an answer
    whose length varies is closed by another END. The token ids run over the chain's symbols, the
    answers, the input's tokens, and the marks. In the mode `tag` a sequence is the bare input in
    the task's own ids, and the logits index its answers. In the mode `blanks` it is the input and a
    BLANK for each token of the answer, at which that token is the label. In the mode `tree` the
    symbols are the elements of the task's monoid, and the input is spelled in those too.

    Attributes:
        coupled: give a position the id of the tokens from which it predicts the next one.
        ends: if false, a chain runs for the task's whole budget, no END closes it, and the
            answer is never coupled.

    Examples:
        >>> cotjax.Layout(cotjax.load_task("Z2"), "cot", 3).request([[1, 0, 1]])["prompts"].tolist()
        [[5, 4, 5, 6, 7]]
    """

    task: AnyTask
    mode: str | Mode
    longest: int
    coupled: bool = False
    ends: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "mode", find_mode(self.mode))
        if not self.source.has(part := needed_part(self.mode)):
            raise InputError(
                f"{self.task.name} cannot offer the mode {self.mode}, since its examples have no "
                + part.replace("_", " ")
            )
        if self.coupled and not self.source.has("places"):
            raise InputError(f"{self.task.name} has no position ids to couple")

    @functools.cached_property
    def source(self) -> ExampleSource:
        """What makes the task's examples."""
        return source_of(self.task)

    @functools.cached_property
    def monoid(self) -> Monoid:
        """What the mode `tree` multiplies."""
        return monoid_task(cast(Task, self.task))

    @functools.cached_property
    def for_training(self) -> "Layout":
        """The same spelling, of the task whose random words it trains on.

        A tree's upper levels hold products that short words never form. Words of random elements
        hold them all.
        """
        return replace(self, task=self.monoid) if self.mode == "tree" else self

    @property
    def partners(self) -> Partners:
        """What a symbol without a neighbour is paired with, in the mode `tree`."""
        return Partners(self.monoid.start, self.offsets[2] + END)

    @functools.cached_property
    def stops(self) -> NDArray[np.bool_]:
        """The symbols at which a chain ends early. In `halt`, those that settle the answer."""
        task = require_automaton(cast(Task, self.task), "a chain that halts")
        return settled_symbols(task) if self.mode == "halt" else np.zeros(len(task.state_of), bool)

    @property
    def stop_tokens(self) -> list[int] | None:
        """What `generate` stops at. In `halt` an answer may come early, and nothing follows it."""
        return [*range(*self.offsets[:2])] if self.mode == "halt" else None

    @property
    def compiles(self) -> bool:
        """Whether sequences can be made under `jit`, and not only on the host."""
        return self.source.compiles and not isinstance(self.mode, Mode)

    @property
    def is_ragged(self) -> bool:
        """Whether instances of one size may give sequences of different lengths."""
        return not self.compiles or self.chain_varies

    @property
    def labels_follow_prompt(self) -> bool:
        """Whether a model is taught only the tokens that it writes after its prompt."""
        return self.mode not in ("tag", "hint", "blanks", "tree")

    @property
    def stride(self) -> int | None:
        """The steps from one written state to the next, in a mode where that is fixed."""
        name, _, every = str(self.mode).partition(":")
        return 1 if name in ("cot", "halt") else int(every) if every else None

    @property
    def can_couple(self) -> bool:
        """Whether the mode writes tokens that keep pace with the steps of the task."""
        return bool(self.stride) or (self.mode == "direct" and self._answers_each_step)

    @property
    def follows_heads(self) -> bool:
        """Whether the cells that each step reads follow from the tokens that were written."""
        return self.mode == "cot" and self.source.head_moves() is not None

    @functools.cached_property
    def offsets(self) -> tuple[int, int, int]:
        """The first token id of the answers, of the input's tokens, and of the marks."""
        tokens, answers = self.source.vocabulary(self.longest)
        if self.mode == "tag":
            return 0, 0, max(tokens, answers)
        if self.mode == "tree":
            elements = self.monoid.rule.symbols
            return elements, elements + answers, elements + answers
        first = 0 if self.mode == "blanks" else self.source.symbols
        if isinstance(self.mode, Mode):
            first = self.mode.symbols or first or tokens
        return first, first + answers, first + answers + tokens

    @property
    def vocabulary(self) -> int:
        """How many different tokens there are."""
        return self.offsets[2] + (0 if self.mode == "tag" else len(MARKS))

    def request(self, instances: Any, steps: int | None = None) -> dict[str, Any]:
        """The arguments with which `generate` answers a batch. The rule is not consulted.

        Args:
            steps: how many tokens to write. By default they are all that the task allows; for a
                `SequenceTask` or a `Mode`, as many as a sample of size `longest` needs.
        """
        if self.mode == "blanks":
            raise InputError("in the mode blanks a model writes nothing; call its `apply` instead")
        examples = self.source.examples_of(instances)
        self.require_known_tokens(examples)
        batch = spelled(self, examples, None)
        if self.mode == "tree":
            whole = self.tree_request(batch.tokens[:, : batch.longest_prompt])
            return whole if steps is None else whole | {"steps": steps}
        if steps is None:
            room = batch if self.compiles else self.shapes(self.longest)
            steps = room.tokens.shape[1] - room.longest_prompt
        prompts: Any = batch.tokens[:, : batch.longest_prompt]
        if self.source.varies("input"):
            prompts = Tokens(prompts, batch.prompt).rows()
        return {
            "prompts": prompts,
            "steps": steps,
            "ids": self._ids(examples, batch.longest_prompt + steps),
            "symbols": self.offsets[0] or None,
        } | ({"stop": self.stop_tokens} if self.stop_tokens else {})

    def tree_request(self, elements: Array) -> dict[str, Any]:
        """`request` in the mode `tree`, for words that are spelled already."""
        return {
            "prompts": elements,
            "steps": tree_steps(elements.shape[1]),
            "symbols": self.offsets[0],
            "tree": self.partners,
        }

    def answers(self, instances: Any, written: Array) -> Any:
        """The answers in what `generate` wrote for `instances`, as the task gives its own.

        An entry is negative or too large where the model wrote some other token in its place.
        """
        entries = self.source.examples_of(instances).answer.values.shape[1]
        return self.source.answers_of(instances, self.read_answers(written, entries))

    def read_answers(self, written: Array, entries: int) -> Tokens:
        """The answer in each written row. It has `entries` tokens, unless an END closes it."""
        count, width = written.shape

        def first_end(rows: Array) -> Array:
            return (jnp.cumsum(rows == self.offsets[2] + END, axis=1) == 0).sum(axis=1)

        has_end = self.source.varies("answer")
        if self.closes_chain:
            places = first_end(written)[:, None] + 1 + jnp.arange(width if has_end else entries)
            written = jnp.take_along_axis(written, places, 1, mode="fill", fill_value=NO_LABEL)
        elif not has_end:
            written = written[:, width - entries :]
        lengths = first_end(written) if has_end else jnp.full(count, entries)
        return Tokens(written - self.offsets[0], lengths)

    def spell(self, examples: Example, taught: Array | None = None) -> Sequences:
        """A batch of examples as sequences.

        Args:
            taught: labels for the steps of each trace, in place of the true ones.
        """
        if isinstance(self.mode, Mode):
            examples = examples._replace(trace=self.mode.chains(examples, self.offsets[0]))
        batch = spelled(self, examples, taught)
        return replace(batch, ids=self._ids(examples, batch.tokens.shape[1]))

    @functools.lru_cache(maxsize=256)  # noqa: B019 (compiled programs keep a layout alive anyway)
    def shapes(self, length: int) -> Sequences:
        """The shapes in a batch of one sequence of this size. On the host a sample decides them."""
        size = length
        if self.source.compiles:
            example = self.source.shapes(length)
            size = sum(part.values.shape[1] for part in (example.input, example.trace) if part)
        if size > MAX_TOKENS:
            raise InputError(
                f"at size {length:,}, {self.task.name} and its trace have {size:,} tokens; "
                f"the limit is {MAX_TOKENS:,}"
            )
        if self.compiles:
            return jax.eval_shape(self.spell, example)
        count = min(_PROBES, MAX_TOKENS // max(1, size))
        batch = self.spell(self.source.examples(jax.random.key(0), count, length))
        return jax.tree.map(lambda x: jax.ShapeDtypeStruct((1, *x.shape[1:]), x.dtype), batch)

    def scratch(self, steps: Any) -> tuple[Any, Any]:
        """How many blanks, and how many written tokens, stand before the answer."""
        if self.stride or isinstance(self.mode, Mode):
            return 0, -(-steps // (self.stride or 1))
        thresholds = _THRESHOLDS.get(self.mode, np.arange(0)).astype(np.int32)
        return steps * (self.mode == "filler"), (steps > thresholds).sum()

    def require_known_tokens(self, examples: Example) -> None:
        """Refuse examples that the vocabulary cannot spell, where their values are known."""
        bounds = self.source.vocabulary(self.longest)
        for part, bound in zip((examples.input, examples.answer), bounds, strict=True):
            if not is_traced(part.values) and np.asarray(part.values).max(initial=0) >= bound:
                raise InputError(
                    f"an example of {self.task.name} holds the id {np.max(part.values)}, but its "
                    f"vocabulary up to size {self.longest} ends at {bound - 1}; plan for a longer "
                    "test length, or give the task a method `vocabulary` with true bounds"
                )

    @property
    def chain_varies(self) -> bool:
        """Whether the data decides where an END closes the chain."""
        is_early = self.ends and bool(self.stride) and self.source.varies("trace")
        return is_early or isinstance(self.mode, Mode)

    @property
    def closes_chain(self) -> bool:
        """Whether an END stands between the chain and the answer."""
        return self.chain_varies or self.restarts_ids

    @property
    def restarts_ids(self) -> bool:
        """Whether a coupled answer goes along the chain again, as the digits of a sum do."""
        is_coupled_chain = self.coupled and self.stride == 1
        return is_coupled_chain and not self.chain_varies and self._answers_each_step

    @functools.cached_property
    def _answers_each_step(self) -> bool:
        if not (self.ends and self.source.has("places")):
            return False
        sizes = [
            (each.answer.values.shape[1], each.trace and each.trace.values.shape[1])
            for each in map(self.source.shapes, (2, 6))
        ]
        answer_growth, trace_growth = np.diff(np.array(sizes), axis=0)[0]
        return bool(answer_growth == trace_growth)

    def _ids(self, examples: Example, count: int) -> Array | None:
        """They follow from the input alone, so they are known before anything is written."""
        if isinstance(self.mode, Mode) and self.mode.ids:
            what = f"a row of ids from the mode {self.mode}"
            rows = [self.mode.ids(row, count) for row in examples.input.rows()]
            if any(np.size(row) != count for row in rows):
                raise InputError(f"{what} must have the {count} that were asked for")
            return token_rows(rows, np.iinfo(np.int32).max, what).values
        return coupled_ids(self, examples, count) if self.coupled else None
