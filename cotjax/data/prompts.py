"""Prompts that ask a language model for a chain, in the form that an audit reads."""

import itertools
import re
from collections.abc import Sequence

from cotjax.choices import MAX_SHOTS, STYLES
from cotjax.data.drawing import Solved, draw_solved, split_of
from cotjax.errors import InputError, whole_number
from cotjax.tasks.sources import AnyTask, lacking, source_of
from cotjax.tasks.spelling import split_symbols
from cotjax.tasks.text import Row, quoted

_EXAMPLE_LENGTHS = 3, 5, 4, 6
_SPACE = r"[^\S\n]"  # no-break spaces too
_QUESTION = re.compile(
    rf"^(?:Input:{_SPACE}(\[.*\]){_SPACE}*$|Events:((?:\s*\n\d+\.{_SPACE}.*)*))", re.MULTILINE
)
_STRING_OR_GAP = re.compile(r'("(?:[^"\\]|\\.)*+"?)|\s')


class Prompter:
    """Writes one task's prompts, and the replies that they ask for.

    Args:
        shots: the number of worked examples, which `seed` chooses.
        chain: whether to ask for the states, or for nothing but the answer.
        shots_from: the split to which worked examples are confined.
    """

    def __init__(
        self,
        task: AnyTask,
        style: str = "table",
        shots: int = 0,
        seed: int = 0,
        *,
        chain: bool = True,
        shots_from: str | None = None,
    ) -> None:
        if style not in STYLES:
            raise InputError(f"the style is {' or '.join(STYLES)}, not {style!r}")
        self._task, self._split, self._text = task, shots_from, source_of(task).text
        if (template := self._text.template(style)) is None:
            raise lacking(task, "statement of the task", "a prompt")
        if chain and not source_of(task).has("trace"):
            raise lacking(task, "trace", "a prompt for a chain")
        self.template, self.chain = template, chain
        self.opening = f"{template.rule}\n{template.request(chain)}"
        self._shots, self._seed = whole_number("shots", shots, most=MAX_SHOTS), seed
        self._drawn: dict[int, list[tuple[str, str]]] = {}

    def text(self, word: Sequence[int]) -> str:
        """The whole prompt, as one piece of text."""
        worked = [f"Example\n{asked}\n{reply}\n" for asked, reply in self._examples(word)]
        if not worked:
            return f"{self.opening}\n{self.template.question(word)}"
        return "\n".join([f"{self.opening}\n", *worked, "Your turn", self.template.question(word)])

    def word(self, example: Solved) -> list[int]:
        """An example's input, as `text` and `messages` take it."""
        return self._text.word(example.instance)

    def messages(self, word: Sequence[int]) -> list[dict[str, str]]:
        """The same as a chat, where each worked example is an earlier turn."""
        first, *rest = *itertools.chain(*self._examples(word)), self.template.question(word)
        turns = zip(itertools.cycle(["user", "assistant"]), [f"{self.opening}\n{first}", *rest])
        return [{"role": role, "content": content} for role, content in turns]

    def block(self, example: Solved) -> Row:
        """The right reply's final block."""
        block = self._text.block(self.template, *example)
        if not self.chain:
            return {"answer": block["answer"]}
        if self.template.is_story:
            del block["input"]
        return block

    def _examples(self, word: Sequence[int]) -> list[tuple[str, str]]:
        # Of other lengths than the question, so that none of them can be the question.
        lengths = itertools.cycle(n for n in _EXAMPLE_LENGTHS if n != len(word))
        shots = (
            self._of_length(n)[i : i + 1] for i, n in zip(range(self._shots), lengths, strict=False)
        )
        # A word that is text has no length in tokens, so an example could still be the question.
        question = self.template.question(word) if self._shots else None
        return [shot for shot in itertools.chain(*shots) if shot[0] != question]

    def _of_length(self, length: int) -> list[tuple[str, str]]:
        if length not in self._drawn:
            count = 4 * self._shots + 32 if self._split else self._shots
            drawn = draw_solved(self._task, (self._seed, 2**32 - 1), count, length)  # no row's key
            kept = (shot for shot in drawn if self._split in (None, split_of(self.word(shot))))
            self._drawn[length] = [
                (self.template.question(self.word(shot)), quoted(self.block(shot)))
                for shot in itertools.islice(kept, self._shots)
            ]
        return self._drawn[length]


def asked_in(prompt: str) -> list[str] | None:
    """The word that a prompt asks about, as the prompt spells it; None if it is no such prompt."""
    questions = _QUESTION.findall(prompt)
    if not questions:
        return None
    symbols, events = questions[-1]
    if not symbols:
        return re.findall(r"\n\d+\.\s(.*\S)", events)
    return split_symbols(_STRING_OR_GAP.sub(lambda piece: piece[1] or " ", symbols))
