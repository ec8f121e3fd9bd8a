"""How the mode `step` puts one step to a model, and reads the state that it writes."""

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from cotjax.audits.blocks import located_block, spoken
from cotjax.errors import InputError
from cotjax.language.asking.requests import Asking, Completion
from cotjax.language.chat import Message
from cotjax.language.step_prompt import StepPrompt
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.groups import group_factors
from cotjax.tasks.sources import AnyTask, lacking
from cotjax.tasks.text import ChainReader, Row, Template, quoted
from cotjax.tasks.working import WorkingReader

_MOST_LISTED = 256  # entries of a group's table; beyond them its rule is far shorter
_NO_NAME = "\0"  # stands for a reply that names no state
_MARKUP = "`*. "
# LaTeX's box around a name, with the marks of mathematics and of text that come with it.
_BOX = re.compile(
    r"(?:\$\$?|\\[(\[])?\s?\\boxed\{(?:\\\w+\{([^{}]*)\}|([^{}]*))\}\.?(?:\s?(?:\$\$?|\\[)\]]))?"
)


class StepQuestion(ABC):
    """The prompt for one entry of the rule.

    Attributes:
        longest: the most characters that a right reply needs.
    """

    task: Automaton
    longest: int

    @property
    def prompts(self) -> int:
        return len(self.task.rule.targets)

    @abstractmethod
    def chats(self, state: int, token: int) -> tuple[Sequence[Message], Sequence[Message]]:
        """The chat, and the same with no reply begun."""

    @abstractmethod
    def read(self, state: int, token: int, reply: Completion) -> int | None:
        """The symbol that a reply names, if any."""

    def ask_each(
        self, word: list[int], given: list[int], ask: Callable[..., Asking[Completion]]
    ) -> Asking[Row]:
        """A request for each step after the `given` states. Returns the chain's final block."""
        task = self.task
        names, is_broken = [task.states[state] for state in given], False
        state, symbol = given[-1] if given else int(task.state_of[task.start]), task.start
        for token in word[len(given) :]:
            said = yield from ask(len(names) + 1, *self.chats(state, token), self.longest + 16)
            written = self.read(state, token, said)
            # A reply that names no state ruins its chain. As in an audit, the next step is still
            # judged, from the state that should have stood there.
            is_broken |= written is None
            symbol = int(task.rule.table[state, token]) if written is None else written
            state = int(task.state_of[symbol])
            names.append(_NO_NAME if written is None else task.states[state])
        answer = _NO_NAME if is_broken else task.answers[task.answer_of[symbol]]
        return {"states": names, "answer": answer}


class WorkedSteps:
    """A request for each line of a task's working, with the statement and that line's question."""

    prompts = None

    def __init__(self, reader: WorkingReader) -> None:
        self.reader = reader

    def ask_each(
        self, word: list[int], given: list[int], ask: Callable[..., Asking[Completion]]
    ) -> Asking[Row]:
        """As `StepQuestion.ask_each`."""
        reader, written = self.reader, list(given)
        for step in range(len(given), len(reader.follow(word).due)):
            followed = reader.follow(word, written)
            if followed.due[step] < 0:  # its own lines have ended the chain
                break
            content = (
                f"{reader.working.statement}\n"
                f"Take only one step. {reader.text(followed.entries[step])}\n"
                'Reply only with JSON: {"answer": that step, as a string}'
            )
            chat = [{"role": "user", "content": content}]
            said = yield from ask(
                step + 1, chat, chat, 32 + 2 * len(reader.text(followed.due[step]))
            )
            written += reader.states({"states": list(bare_answer(said).values())}) or [-1]
        followed = reader.follow(word, written)
        answer = followed.answer if followed.is_earned else None
        names = [_NO_NAME if state < 0 else reader.text(state) for state in written]
        return {"states": names, "answer": _NO_NAME if answer is None else reader.text(answer)}


def step_question(
    task: AnyTask, template: Template, reader: ChainReader
) -> StepQuestion | WorkedSteps:
    """The table that `language_step` shows too, unless a story or a group's rule is wanted."""
    if isinstance(reader, WorkingReader):
        return WorkedSteps(reader)
    if not isinstance(task, Automaton):
        raise lacking(task, "table of transitions", "the mode step")
    if template.is_story or (len(task.rule.targets) > _MOST_LISTED and group_factors(task)):
        return _StatedStep(task, template, reader)
    return _ListedStep(task)


def bare_answer(reply: Completion) -> Row:
    """The block of a reply that was to give only an answer, which may stand without its JSON."""
    with contextlib.suppress(InputError):
        if "answer" in (block := located_block(reply.text)[0]):
            return {"answer": block["answer"]}
    if reply.hit_limit:  # its last line is then no answer, or only a part of one
        return {}
    last = spoken(reply.text).strip().strip("`").strip().rpartition("\n")[2]
    answer = re.sub(r"(?i)^.*\banswer(?: is)?\b[*:\s]*", "", last)
    if boxes := _BOX.findall(spoken(reply.text)):
        answer = "".join(boxes[-1]) if answer == last or "boxed" in answer else answer
    answer = answer.strip(_MARKUP + "\"'$")
    return {"answer": answer} if answer else {}


class _ListedStep(StepQuestion):
    def __init__(self, task: Automaton) -> None:
        self.task, self.prompt = task, StepPrompt(task)
        line = task.states, task.tokens, self.prompt.names
        self.longest = sum(max(map(len, names)) for names in line)

    def chats(self, state: int, token: int) -> tuple[Sequence[Message], Sequence[Message]]:
        return self.prompt.messages(state, token), self.prompt.question(state, token)

    def read(self, state: int, token: int, reply: Completion) -> int | None:
        # Some servers send back the message that they continued, with the true table in it.
        begun = self.prompt.messages(state, token)[-1]["content"]
        said = _BOX.sub(r"\1\2", spoken(reply.text)).lstrip().removeprefix(begun)
        line = said.lstrip().partition("\n")[0]
        # One that does not continue it has its model write the line anew, often amid prose.
        anew = re.findall(rf"(?<!\w){re.escape(self.prompt.opening(state, token))}(.*)", said)
        if anew and not line.strip().isalnum() and self._named(state, token, line) is None:
            line = anew[-1]
        return self._named(state, token, line)

    def _named(self, state: int, token: int, line: str) -> int | None:
        return self.prompt.read(state, token, line.strip(_MARKUP))


class _StatedStep(StepQuestion):
    def __init__(self, task: Automaton, template: Template, reader: ChainReader) -> None:
        self.task, self.template, self.reader = task, template, reader
        self.longest = len('{"answer": ""}') + max(map(len, template.states))

    def chats(self, state: int, token: int) -> tuple[Sequence[Message], Sequence[Message]]:
        template, event = self.template, self.template.tokens[token]
        event = event if template.is_story else f"The symbol is {quoted(event)}."
        content = (
            f"{template.rule}\nBy now the state is {quoted(template.states[state])}. {event}\n"
            'Reply only with JSON: {"answer": the next state}'
        )
        chat = [{"role": "user", "content": content}]
        return chat, chat

    def read(self, state: int, token: int, reply: Completion) -> int | None:
        states = self.reader.states({"states": list(bare_answer(reply).values())})
        return states[0] if states and states[0] >= 0 else None
