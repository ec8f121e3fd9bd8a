"""What passes between a run and the model that it asks."""

import functools
import hashlib
import json
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from cotjax.language.chat import Message

PREFILL = "prefill"  # among what a server refuses: to continue the assistant's message


class RequestId(NamedTuple):
    """Which question of a run this is. Chains and steps are counted from 1.

    Attributes:
        step: 0 for a question about the whole word.
        planted: the step after which the chain was given a wrong state, or 0.
    """

    mode: str
    n: int
    chain: int
    step: int = 0
    planted: int = 0


@dataclass(frozen=True)
class Request:
    """A chat to answer. If its last message is the assistant's, that is to be continued.

    Attributes:
        plain: the same as a question, for a server that cannot continue a message.
        is_shared: its reply serves every chain that comes to the same prompt.
    """

    id: RequestId
    messages: Sequence[Message]
    plain: Sequence[Message]
    max_tokens: int
    temperature: float
    seed: int
    is_shared: bool = False

    def for_any_chain(self) -> "Request":
        """The request under which a shared reply is saved."""
        return replace(self, id=RequestId(self.id.mode, 0, 0), seed=0)

    def shares(self, reply: "Completion") -> bool:
        """Whether this reply serves other chains. One that was sampled after all does not."""
        return self.is_shared and "temperature" not in reply.refused

    @functools.cached_property
    def shared_prompt(self) -> str | None:
        """What names its prompt, if the request is shared."""
        return self.for_any_chain().key(None) if self.is_shared else None

    @property
    def is_continued(self) -> bool:
        return self.messages[-1]["role"] == "assistant"

    @property
    def characters(self) -> int:
        return sum(len(message["content"]) for message in self.messages)

    @property
    def own_seed(self) -> int:
        """So that like prompts are sampled independently."""
        return int(self.key(None)[:8], 16) >> 1

    def key(self, identity: Any) -> str:
        """Names the request, as put to the model with that identity, among saved replies."""
        parts = identity, self.id, self.messages, self.max_tokens, self.temperature, self.seed
        return digest(parts)


@dataclass(frozen=True)
class Completion:
    """A model's reply. The counts of tokens are None if its source does not give them.

    Attributes:
        refused: what was left out of the request, since the server would not take it.
    """

    text: str
    hit_limit: bool = False
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    refused: Sequence[str] = ()


@dataclass(frozen=True)
class Failure:
    """Why a request got no reply. It says nothing about the model."""

    reason: str


_Result = TypeVar("_Result")
Asking: TypeAlias = Generator[Request, Completion, _Result]
Save: TypeAlias = Callable[[Request, Completion], None]
Outcomes: TypeAlias = Iterator[tuple[int, Completion | Failure]]


class ChatModel(Protocol):
    """A model that can be asked.

    Attributes:
        identity: its name and settings, as JSON.
    """

    name: str
    identity: Any

    def source(self, earlier: Sequence[str]) -> str:
        """What tells it from other models of its name, whose sources were these."""

    def answer(self, requests: Sequence[Request], save: Save) -> Outcomes:
        """Each request's index and its outcome, as they arrive. A reply is saved first."""


def digest(value: Any) -> str:
    """A short name for a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
