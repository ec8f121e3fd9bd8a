"""What each mode asks about one word. A conversation yields requests, and is sent their replies."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cotjax.audits.blocks import Question, located_block, spoken
from cotjax.audits.replies import Reply
from cotjax.data.drawing import draw_solved
from cotjax.data.prompts import Prompter
from cotjax.errors import InputError
from cotjax.language.asking.requests import Asking, Completion, Request, RequestId
from cotjax.language.asking.steps import bare_answer, step_question
from cotjax.language.chat import Message
from cotjax.tasks.sources import AnyTask, chain_reader, source_of
from cotjax.tasks.text import THINKING_TOKENS, Row


@dataclass
class Conversation:
    """One word in one mode, filled in as the replies come.

    Attributes:
        names: the input, in the task's own words.
        steps: how many its true chain has.
        wrong: the state to plant, if the word is to be asked again with one.
        completions: those that made `reply`, which is None until the last of them has come.
        prompts: for each of those its prompt, if the reply is one that all chains share.
        planted: the chain's states up to and with the wrong one; `continued` is how it went on.
        refused: what a server would not take in any of the requests.
        failure: why the conversation broke off, if it did.
    """

    id: RequestId
    word: list[int]
    names: list[str]
    steps: int
    wrong: int | None
    completions: list[Completion] = field(default_factory=list)
    prompts: list[str | None] = field(default_factory=list)
    reply: Reply | None = None
    planted: list[int] = field(default_factory=list)
    continued: Reply | None = None
    refused: set[str] = field(default_factory=set)
    failure: str | None = None


class Questions:
    """What the conversations of a run have in common.

    Args:
        is_greedy: the model is told to write its likeliest tokens.
        max_tokens: for the modes that are not to have the usual limit.
        after: the step after which a wrong state is planted, or 0.

    Attributes:
        step_prompts: how many distinct prompts the mode `step` has, if that is known.
    """

    def __init__(
        self,
        task: AnyTask,
        modes: Sequence[str],
        *,
        style: str,
        shots: int,
        temperature: float,
        is_greedy: bool,
        max_tokens: Mapping[str, int],
        after: int,
        seed: int,
        say: Callable[[str], None],
    ) -> None:
        self.reader, self._task, self._text = chain_reader(task, "ask"), task, source_of(task).text
        self._modes, self._temperature, self._max_tokens = modes, temperature, max_tokens
        self._after, self._seed, self._say, self._thinks = after, seed, say, False
        self._direct = Prompter(task, style, shots, seed, chain=False)
        self._cot = Prompter(task, style, shots, seed, chain="cot" in modes)
        self._template = template = self._direct.template
        self._step = step_question(task, template, self.reader) if "step" in modes else None
        self._is_greedy, self.step_prompts = is_greedy, self._step and self._step.prompts
        if after and (list(modes) == ["direct"] or len(template.states) == 1):
            raise InputError("a wrong state needs the mode cot or step, and a task with two states")

    def conversations(self, n: int, count: int) -> list[Conversation]:
        """Each mode's, about the same random words."""
        # Each length has a key of its own, so that no word is the beginning of a longer one.
        examples = draw_solved(self._task, (self._seed, n), count, n)
        words = [self._direct.word(example) for example in examples]
        names = [self._text.names(*example) for example in examples]
        chains = [self.reader.follow(word).due for word in words]
        wrong = [self._wrong_state(true, n, i + 1) for i, true in enumerate(chains)]
        return [
            Conversation(
                RequestId(mode, n, i + 1),
                words[i],
                names[i],
                len(chains[i]),
                wrong[i] if mode != "direct" else None,
            )
            for mode in self._modes
            for i in range(count)
        ]

    def most_requests(self, chain: Conversation, request: RequestId) -> int:
        """How many the conversation has yet to make, with this one."""
        (*_, step, planted), n = request, chain.steps
        again = (n - self._after if step else 1) * (chain.wrong is not None and not planted)
        return (n - step + 1 if step else 1) + again

    def converse(self, chain: Conversation) -> Asking[None]:
        """Ask about the word, and then again from a wrong state if one is to be planted."""
        ask = {"direct": self._answer, "cot": self._chain, "step": self._steps}[chain.id.mode]
        chain.reply = yield from ask(chain)
        if chain.wrong is not None and -1 not in (own := self._states_before_wrong(chain)):
            chain.planted = [*own, chain.wrong]
            chain.continued = yield from ask(chain)

    def _answer(self, chain: Conversation) -> Asking[Reply]:
        messages = self._direct.messages(chain.word)
        most = 24 + self._template.most_characters(chain.word, self.reader)[1]
        said = yield from self._ask(chain, 0, messages, messages, most)
        return _reply(chain, bare_answer(said))

    def _chain(self, chain: Conversation) -> Asking[Reply]:
        template, begun = self._template, ""
        messages = plain = self._cot.messages(chain.word)
        if chain.planted:
            begun = template.begun(chain.word, chain.planted, self.reader) + ","
            order = f"Your JSON begins as follows. Keep that as it is, and write it all.\n{begun}"
            plain = [*plain[:-1], {"role": "user", "content": f"{plain[-1]['content']}\n{order}"}]
            messages = [*messages, {"role": "assistant", "content": begun}]
        most = template.reply_tokens(chain.word, self.reader)
        said = yield from self._ask(chain, 0, messages, plain, most)
        # A model that is only shown the beginning writes the block anew, which is read by itself.
        goes_on = begun and not re.match(r"[^\]]*\{", spoken(said.text))
        text = begun + spoken(said.text) if goes_on else said.text
        question = Question(self.reader, chain.word, plain[-1]["content"])
        try:
            return _reply(chain, located_block(text, said.hit_limit, question)[0])
        except InputError as error:
            return _reply(chain, {}, str(error))

    def _steps(self, chain: Conversation) -> Asking[Reply]:
        assert self._step is not None
        ask = functools.partial(self._ask, chain)
        return _reply(chain, (yield from self._step.ask_each(chain.word, chain.planted, ask)))

    def _ask(
        self,
        chain: Conversation,
        step: int,
        messages: Sequence[Message],
        plain: Sequence[Message],
        most: int,
    ) -> Asking[Completion]:
        name, limit = chain.id._replace(step=step, planted=len(chain.planted)), self._max_tokens
        sampling = self._temperature, self._seed, self._is_greedy and step > 0
        request = Request(name, messages, plain, limit.get(name.mode, most), *sampling)
        said = yield request
        is_thinking = said.hit_limit and said.text.strip() and not spoken(said.text).strip()
        if is_thinking and name.mode not in limit:  # cotjax's limit is no mistake of the model's
            if not self._thinks:
                self._say(
                    "The model ran out of tokens while thinking. Such a request is sent again with "
                    f"{THINKING_TOKENS:,} more; --max-tokens sets a limit of your own."
                )
            self._thinks = True
            said = yield replace(request, max_tokens=most + THINKING_TOKENS)
        chain.refused.update(said.refused)
        if not chain.planted:
            chain.completions.append(said)
            chain.prompts.append(request.shared_prompt if request.shares(said) else None)
        return said

    def _wrong_state(self, true: list[int], n: int, chain: int) -> int | None:
        """A word gets the same one however many words there are, so its replies stay of use."""
        if not 0 < self._after < min(n, len(true)):
            return None
        rng, states = np.random.default_rng([self._seed, n, chain]), len(self._template.states)
        return self.reader.wrong_state(true[self._after - 1], states, rng)

    def _states_before_wrong(self, chain: Conversation) -> list[int]:
        """The model's own, with -1 among them if they cannot be read."""
        assert chain.reply is not None
        try:
            return self.reader.chain(chain.reply.chain, chain.steps)[: self._after - 1]
        except InputError:
            return [-1]


def _reply(chain: Conversation, block: Row, flaw: str | None = None) -> Reply:
    return Reply(f"chain {chain.id.chain}", asked=chain.names, chain=block, flaw=flaw)
