"""Read the chains that a model wrote, leaving aside the answer key that may stand beside them."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from cotjax.audits.blocks import BLOCK_KEYS, CHAIN_KEYS, chain_in, located_block
from cotjax.audits.records import RecordSource, TextRecord
from cotjax.audits.responses import RESULTS, ReplyText, failure, last_question, samples_in, unwrap
from cotjax.data.datasets import ID_KEYS, REPLY_KEYS, Record
from cotjax.data.problems import SOLUTION
from cotjax.data.prompts import asked_in
from cotjax.errors import InputError
from cotjax.tasks.spelling import symbol_name

NO_REPLY = "it has no reply"
_GEMINI_PARTS = "request", "response", "error", "status"


class HoldsTextsError(Exception):
    """A row holds a model's text, so the rows before it were not the model's chains after all."""


@dataclass(slots=True)
class Reply:
    """What a record says was asked, and what the model wrote.

    Attributes:
        epoch: which of several runs over the prompts it comes from.
        sample: which of its record's replies it is, from 0.
        position: of its prompt in their file, from 0.
        asked: the true input, as a row or a prompt spells it.
        text: what the model wrote. Which block in it is final depends on the word asked.
        chain: or else its "input", "states", "outputs" and "answer", where it gave them.
        flaw: why there is no chain.
        key_sign: a field which suggests that the chain is the answer key, and not the model's.
        problem: the row of `problems` that it answers, if its record holds that.
        is_bare: its record is its chain and nothing more, with a list as the input.
    """

    place: str
    id: str | None = None
    epoch: str | None = None
    sample: int = 0
    position: int | None = None
    prompt: str | None = None
    asked: Any = None
    text: ReplyText | None = None
    chain: dict[str, Any] = field(default_factory=dict)
    flaw: str | None = None
    is_missing: bool = False
    key_sign: str | None = None
    problem: dict[str, Any] | None = None
    is_bare: bool = False

    def block(self) -> dict[str, Any]:
        """Its chain as far as that shows without the word asked; empty if there is none."""
        with contextlib.suppress(InputError):
            if self.text:
                return located_block(*self.text)[0]
        return self.chain


def read_replies(source: RecordSource, has_texts: bool) -> Iterator[Reply]:
    """Each record's replies. If any row holds a model's text, no row's own chain is believed.

    Raises:
        HoldsTextsError: if one does, though `has_texts` is false.
    """
    documents = set()
    for record in source.read():
        if isinstance(record, TextRecord):
            yield _with_text(Reply(record.place), record.text, {})
        elif not has_texts and _is_only_a_chain(record.fields):
            yield Reply(record.place, chain=record.fields, is_bare=True)
        elif record.flaw:
            yield Reply(record.place, flaw=record.flaw)
        elif "resps" in record.fields and "doc_id" in record.fields:
            # lm-evaluation-harness logs each document again for every filter.
            document = str([record.fields.get(name) for name in ("doc_id", "doc", "resps")])
            if hash(document) not in documents:
                documents.add(hash(document))
                yield from _from_harness(record)
        elif has_texts:
            yield from _from_row(record)
        elif _texts(record.fields):
            raise HoldsTextsError
        else:
            yield _bare(record)


def _is_only_a_chain(fields: dict[str, Any]) -> bool:
    """The commonest row, in which there is nothing else to look for."""
    return (
        "states" in fields and BLOCK_KEYS.issuperset(fields) and type(fields.get("input")) is list
    )


def question_in(record: Record) -> Reply:
    """What a row of prompts, or a record of a reply, says of its prompt."""
    fields = record.fields
    given, inner = fields.get("input"), fields.get("body") or fields.get("request")
    inner, metadata = (x if isinstance(x, dict) else {} for x in (inner, fields.get("metadata")))
    # Inspect keeps the prompt as "input", and a batch file keeps it among its messages.
    texts = fields.get("prompt"), given, inner.get("messages"), inner.get("contents")
    prompt = next(filter(None, map(_prompt_in, texts)), None)
    if prompt and (given is None or _prompt_in(given)):
        given = asked_in(prompt)
    # Gemini's id is a "key", which in a user's own row may well be the answer key.
    is_gemini = any(isinstance(fields.get(part), dict) for part in _GEMINI_PARTS)
    keys = [fields.get("key"), metadata.get("key")] if is_gemini else []
    names = map(_name, [*map(fields.get, ID_KEYS), *keys])
    return Reply(
        record.place,
        id=next(filter(None, names), None),
        epoch=_name(fields.get("epoch")),
        prompt=prompt,
        asked=given,
        problem=next((row for row in (fields, metadata) if "solution" in row), None),
    )


def _name(value: Any) -> str | None:
    return None if value is None else symbol_name(value).strip() or None


def _prompt_in(value: Any) -> str | None:
    """The text of one of cotjax's prompts, given by itself or as the user's last message."""
    text = value if isinstance(value, str) else last_question(value)
    return text if text and asked_in(text) is not None else None


def _texts(fields: dict[str, Any]) -> list[Any]:
    """The fields that hold a reply, or in a batch's results the reason that there is none."""
    if isinstance(result := fields.get("result"), dict) and result.get("type") in RESULTS:
        return [result]
    named = (value for name, value in fields.items() if name.lower() in REPLY_KEYS)
    values = [value for value in named if not _is_solution(value)]
    # A user's own log may have these names too, so they count only in Gemini's own shape.
    request, status, candidates = map(fields.get, ("request", "status", "candidates"))
    is_from_vertex = isinstance(request, dict) and "contents" in request
    if is_from_vertex and status and not (any(values) or chain_in(fields)):
        return [{"error": status}]
    is_gemini = isinstance(candidates, list) and any(map(_is_candidate, candidates))
    return [*values, fields] if is_gemini else values


def _is_candidate(value: Any) -> bool:
    return isinstance(value, dict) and ("content" in value or "finishReason" in value)


def _is_solution(value: Any) -> bool:
    message = value[0] if isinstance(value, list) and value else None
    return isinstance(message, dict) and message.get("name") == SOLUTION


def _from_harness(record: Record) -> list[Reply]:
    document, position, texts = map(record.fields.get, ("doc", "doc_id", "resps"))
    question = question_in(Record(record.place, document if isinstance(document, dict) else {}))
    question.position = position if type(position) is int else None
    if isinstance(texts, list) and texts and isinstance(texts[0], list):
        texts = texts[0]  # the repeats of its one request
    return _sampled(question, texts if isinstance(texts, list) and texts else [texts], {})


def _from_row(record: Record) -> list[Reply]:
    """From the first field that holds a chain, or else the first that holds any reply."""
    question, values = question_in(record), _texts(record.fields) or [None]
    found = [_sampled(question, samples_in(value), record.fields) for value in values]
    if len(found) > 1:
        found.sort(key=lambda replies: (not replies[0].block(), replies[0].is_missing))
    return found[0]


def _sampled(question: Reply, samples: list[Any], fields: dict[str, Any]) -> list[Reply]:
    replies = [_with_text(replace(question), sample, fields) for sample in samples]
    for number, reply in enumerate(replies[1:], start=1):
        reply.sample, reply.place = number, f"{reply.place}, sample {number + 1}"
    return replies


def _with_text(reply: Reply, value: Any, fields: dict[str, Any]) -> Reply:
    """`reply` with the text or the chain in `value`, or else with the reason that it is missing."""
    try:
        if isinstance(value, dict) and (chain := chain_in(value)):
            reply.chain = chain
            return reply
        text, hit_limit = unwrap({"content": value, "finish_reason": fields.get("finish_reason")})
        if not text.strip() and not hit_limit:
            raise failure(fields["error"]) if fields.get("error") else InputError(NO_REPLY)
        reply.text = ReplyText(text, hit_limit)
    except (InputError, RecursionError) as error:
        reply.flaw, reply.is_missing = str(error), True
    return reply


def _bare(record: Record) -> Reply:
    """A row that is itself the model's block. Its input is the model's copy."""
    fields = record.fields
    reply = question_in(record)
    if not (chain := chain_in(fields)):
        return _with_text(reply, None, fields)
    others = (name for name in fields if name != "input" and name not in CHAIN_KEYS)
    signs = (name for name in others if name == "prompt" or _holds_a_chain(fields[name]))
    reply.asked = asked_in(reply.prompt) if reply.prompt else None
    reply.chain, reply.key_sign = chain, next(signs, None)
    return reply


def _holds_a_chain(value: Any) -> bool:
    return bool(_with_text(Reply(""), value, {}).block())
