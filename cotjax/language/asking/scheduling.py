"""Carry many conversations forward together: from saved replies first, and then in batches."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cotjax.errors import printable
from cotjax.language.asking.conversations import Conversation, Questions
from cotjax.language.asking.requests import Asking, ChatModel, Completion, Failure, Request
from cotjax.language.asking.saved import SavedReplies
from cotjax.progress import Track

_TRIES = 2  # at a prompt that many chains wait for, before they all fail


class _Waiting(NamedTuple):
    request: Request
    chain: Conversation
    asking: Asking[None]


class Scheduler:
    """Sends each distinct greedy prompt once, and gives its reply to every chain that needs it.

    Attributes:
        made: the requests that were sent; `reused` were answered by an earlier run.
    """

    def __init__(
        self,
        questions: Questions,
        model: ChatModel,
        saved: SavedReplies,
        say: Callable[[str], None],
    ) -> None:
        self._questions, self._model, self._saved, self._say = questions, model, saved, say
        self._waiting: list[_Waiting] = []
        self._shared: dict[str, Completion] = {}
        self._failures: Counter[str] = Counter()
        self._is_sampling = False
        self.made = self.reused = 0

    def finish(self, chains: list[Conversation], track: Track) -> None:
        """Finish each conversation, or note why not."""
        for chain in chains:
            asking = self._questions.converse(chain)
            with contextlib.suppress(StopIteration):
                self._advance(_Waiting(next(asking), chain, asking))
        most = self._most_requests()
        known = f"; {self.reused:,} replies are saved already" if self.reused else ""
        self._say(f"Requests to {printable(self._model.name)}: at most {most:,}{known}")
        answered = self._outcomes()
        for _ in track(range(most), "requests"):
            next(answered, None)
        for _ in answered:  # a request that is sent again with more room is not in the count
            pass

    def _most_requests(self) -> int:
        questions, counts = self._questions, Counter[bool]()
        for request, chain, _ in self._waiting:
            counts[bool(self._prompt(request))] += questions.most_requests(chain, request.id)
        return counts[False] + min(counts[True], questions.step_prompts or counts[True])

    def _prompt(self, request: Request) -> str | None:
        return None if self._is_sampling else request.shared_prompt

    def _advance(self, waiting: _Waiting, reply: Completion | None = None) -> None:
        """Go on for as long as the replies are known."""
        request, chain, asking = waiting
        with contextlib.suppress(StopIteration):
            while reply := reply or self._known(request):
                request, reply = asking.send(reply), None
            self._waiting.append(_Waiting(request, chain, asking))

    def _known(self, request: Request) -> Completion | None:
        prompt = request.shared_prompt
        if (reply := self._saved.find(request)) is None:
            if prompt is None or prompt in self._shared:
                return self._shared.get(prompt or "")
            reply = self._saved.find(request.for_any_chain())
        if reply is not None:
            self.reused += 1
            self._keep(request, reply)
        return reply

    def _keep(self, request: Request, reply: Completion) -> None:
        if request.shared_prompt and request.shares(reply):
            self._shared.setdefault(request.shared_prompt, reply)
        elif request.shared_prompt and not self._is_sampling:
            self._is_sampling = True
            self._say("The server samples at its own temperature, so every step is asked anew.")

    def _outcomes(self) -> Iterator[None]:
        while self._waiting:
            # Replies arrive in any order, and a run must not depend on it.
            groups: dict[object, list[_Waiting]] = {}
            for each in sorted(self._waiting, key=lambda each: each.request.id):
                groups.setdefault(self._prompt(each.request) or each.request.id, []).append(each)
            self._waiting = []
            batch, held = list(groups.values()), []
            requests = [group[0].request for group in batch]
            for index, outcome in self._model.answer(requests, self._saved.add):
                self.made += 1
                held += self._settle(batch[index], outcome)
                yield
            waiting, self._waiting = self._waiting + held, []
            for each in waiting:
                self._advance(each)

    def _settle(self, group: list[_Waiting], outcome: Completion | Failure) -> list[_Waiting]:
        """Give the first of a group its outcome. Returns those that still wait."""
        first, *others = group
        if isinstance(outcome, Completion):
            self._keep(first.request, outcome)
            self._advance(first, outcome)
            return others
        prompt = first.request.shared_prompt or ""
        self._failures[prompt] += 1
        lost = group if self._failures[prompt] >= _TRIES else [first]
        for each in lost:
            each.chain.failure = outcome.reason
        return group[len(lost) :]
