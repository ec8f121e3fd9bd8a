"""A model's text, in the responses of servers and the logs of evaluation tools."""

import contextlib
from typing import Any, NamedTuple

from cotjax.errors import InputError, printable

_SAMPLES = "choices", "candidates"
_INNER = "body", *_SAMPLES, "message", "content", "parts", "output", "text", "completion"
_REASONS = "finish_reason", "finishReason", "stop_reason"
_AT_THE_LIMIT = (
    *("length", "max_tokens", "max_output_tokens", "model_length"),
    *("model_context_window_exceeded", "MAX_TOKENS"),
)
_BY_THE_SERVER = (
    *("content_filter", "abort", "aborted", "error", "insufficient_system_resource", "refusal"),
    *("SAFETY", "RECITATION", "LANGUAGE", "OTHER", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"),
)
_OTHERS = "system", "developer", "user", "tool"  # whose messages are no part of a reply
_UNSPOKEN = "reasoning", "thinking", "redacted_thinking"
# The types of a result in Anthropic's batches.
NOT_RUN = "canceled", "expired"
RESULTS = "succeeded", "errored", *NOT_RUN


class ReplyText(NamedTuple):
    """A model's text, and whether it ended because its tokens ran out."""

    text: str
    hit_limit: bool = False


def unwrap(value: Any) -> ReplyText:
    """The text in a string, a chat completion, a message or its parts; empty if there is none.

    `InputError` says that the request failed.
    """
    if isinstance(value, str):
        return ReplyText(value)
    if isinstance(value := _listed(value), list):
        parts = [unwrap(part) for part in value if _role(part) not in _OTHERS]
        return ReplyText(
            "\n".join(part.text for part in parts if part.text),
            any(part.hit_limit for part in parts),
        )
    if not isinstance(value, dict):
        return (
            unwrap(value.model_dump(mode="json")) if hasattr(value, "model_dump") else ReplyText("")
        )
    if value.get("type") in _UNSPOKEN or value.get("thought") is True:
        return ReplyText("")
    if value.get("error") or value.get("type") in NOT_RUN:
        raise failure(value.get("error") or value["type"])
    if blocked := _field(value, "promptFeedback", "blockReason"):
        raise failure(f"the server blocked the prompt with {blocked}")
    reason = _field(value, "incomplete_details", "reason") or _first(value, _REASONS)[1]
    if reason in _BY_THE_SERVER:
        raise failure(f"the server ended the reply with {reason}")
    name, inner = _first(value, _INNER)
    text, hit_limit = unwrap(inner[0] if name in _SAMPLES and isinstance(inner, list) else inner)
    return ReplyText(text, hit_limit or reason in _AT_THE_LIMIT)


def _listed(value: Any) -> Any:
    """A data frame holds a list as an array."""
    return list(value) if isinstance(value, tuple) or getattr(value, "ndim", 0) == 1 else value


def _role(message: Any) -> Any:
    return message.get("role") if isinstance(message, dict) else None


def _field(value: dict[str, Any], outer: str, inner: str) -> Any:
    return value[outer].get(inner) if isinstance(value.get(outer), dict) else None


def _first(value: dict[str, Any], names: tuple[str, ...]) -> tuple[str | None, Any]:
    return next(((name, value[name]) for name in names if value.get(name)), (None, None))


def last_question(messages: Any) -> str:
    """The text of the user's last message in a chat; empty if there is none."""
    if isinstance(messages := _listed(messages), list) and messages and type(messages[0]) is dict:
        turns = [m for m in messages if isinstance(m, dict) and _role(m) in ("user", None)]
        with contextlib.suppress(InputError, RecursionError):
            return unwrap(turns[-1]).text if turns else ""
    return ""


def samples_in(value: Any) -> list[Any]:
    """The replies in a list of texts, or in a completion with several choices; or else `value`."""
    inner = value.get("body", value) if isinstance(value, dict) else value
    if isinstance(inner, dict) and isinstance(choices := _first(inner, _SAMPLES)[1], list):
        return choices if len(choices) > 1 else [value]
    is_texts = isinstance(value, list) and value and all(isinstance(item, str) for item in value)
    return value if is_texts else [value]


def failure(error: Any) -> InputError:
    """The reason to list for a request that failed with `error`."""
    inner = error.get("error", error) if isinstance(error, dict) else error
    message = inner.get("message", inner) if isinstance(inner, dict) else inner
    return InputError(f"its request failed: {printable(str(message), 120)}")
