"""Find the final block in a model's text: the JSON object that states its chain or its answer."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyjson5

from cotjax.data.prompts import asked_in
from cotjax.errors import InputError
from cotjax.tasks.text import ASKS_FOR_A_CHAIN, ChainReader

CHAIN_KEYS = ("states", "outputs", "answer")
CUT_SHORT = "its reply is cut short"

BLOCK_KEYS = {"input", *CHAIN_KEYS}
_TAG = r"(?:seed:)?(?:think|thinking|thought|reasoning)"
_THINKING = re.compile(
    rf"(?P<begins><{_TAG}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|?>(?:analysis|thought)|(?-i:\Aanalysis(?=[A-Z])))"
    rf"|</{_TAG}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>"
    r"|<\|channel\|>final.{0,40}?<\|message\|>|(?-i:assistantfinal)",
    re.IGNORECASE,
)
_END_OF_TURN = "<|return|>"

STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
# A string counts only between punctuation, so that a stray quote in prose hides no brace.
_PIECE = re.compile(
    rf"[{{}}]|(?<=[\s{{\[,:])(?:(?P<name>{STRING}|\w++)\s*+(?::|\Z)|(?:{STRING})(?=\s*+[,\]}}/#]))"
)
_PYTHON = re.compile(rf"(?<=[\s{{\[,:])(?:{STRING}|True\b|False\b|None\b|#.*)")
_AS_JSON = {"True": "true", "False": "false", "None": "null"}
_PLACEHOLDER = re.compile(r":\s*+the (?:answer|next state)\s*+\}\Z")  # as a prompt shows the form
_DECODER = json.JSONDecoder(strict=False)


class Question(NamedTuple):
    """The word that a reply was asked about, and the prompt or last message that asked it."""

    reader: ChainReader
    word: Sequence[int]
    prompt: str | None = None

    def end_of_echo(self, text: str) -> int:
        """Some tools put the prompt, with its worked examples, before the reply."""
        if not self.prompt or (start := text.rfind(self.prompt)) < 0:
            return 0
        # The last message of a chat may be the question alone, which a model may well repeat.
        is_echo = "{" in self.prompt or ASKS_FOR_A_CHAIN in text
        return start + len(self.prompt) if is_echo else 0

    def edits(self, given: Any) -> int | None:
        """How far a copy is from it: 0, 1, or 2 for any more. None if the copy is no word."""
        if (copy := self.reader.copied(given)) is None:
            return None
        if abs(len(copy) - len(self.word)) > 1:
            return 2
        short, long = sorted([copy, list(self.word)], key=len)
        if short == long:
            return 0
        slip = next((i for i, token in enumerate(short) if token != long[i]), len(short))
        return 1 if long[slip + 1 :] == short[slip + (len(short) == len(long)) :] else 2


@dataclass
class _Braces:
    """A pair of braces in a text. `end` is 0 if they are never closed."""

    start: int
    end: int = 0
    has_chain: bool = False
    has_input: bool = False


def spoken(text: str) -> str:
    """What is left of a reply without its thinking."""
    return _without_thinking(text)[0]


def _without_thinking(text: str) -> tuple[str, int, bool]:
    """What follows the last finished thought, where that begins, and whether another follows."""
    if not _may_think(text):
        return text, 0, False
    start, end = 0, None
    for mark in _THINKING.finditer(text):
        if not mark["begins"]:
            start, end = mark.end(), None
        elif end is None:
            end = mark.start()
    return text[start:end].partition(_END_OF_TURN)[0], start, end is not None


def _may_think(text: str) -> bool:
    """True wherever `_THINKING` matches, and far quicker."""
    has_tag = "<" in text or "◁" in text or "k]" in text or "K]" in text
    return has_tag or "assistantfinal" in text or text.startswith("analysis")


def located_block(
    text: str, hit_limit: bool = False, question: Question | None = None
) -> tuple[dict[str, Any], int]:
    """The last block outside any thinking, and its start. `InputError` says why there is none.

    If the last one cannot be read, no earlier one stands in for it: that may have been withdrawn.

    Args:
        hit_limit: the model ran out of tokens, so a block that is not the very end is a draft.
        question: with it, what a model says once it runs on to another question is left out.
    """
    echoed = question.end_of_echo(text) if question else 0
    said, thought, is_thinking = _without_thinking(text[echoed:])
    found = None if hit_limit or is_thinking else _only_block(said)
    block, start = found or _last_block(said, hit_limit, is_thinking, question)
    return block, echoed + thought + start


def _only_block(said: str) -> tuple[dict[str, Any], int] | None:
    """The usual reply, whose one brace opens plain JSON, needs no search."""
    start = said.find("{")
    if start < 0 or said.find("{", start + 1) >= 0:
        return None
    try:
        block = chain_in(_DECODER.raw_decode(said, start)[0])
    except (ValueError, RecursionError):
        return None
    return (block, start) if block else None


def _last_block(
    said: str, hit_limit: bool, is_thinking: bool, question: Question | None
) -> tuple[dict[str, Any], int]:
    block: dict[str, Any] = {}
    flaw: str | None = 'its reply holds no JSON object with "states" or "answer"'
    start, end, is_copied, has_run_on = 0, 0, False, False
    for braces in [*_blocks(said), _Braces(len(said))]:
        found = _parsed(said[braces.start : braces.end])
        if question is not None:
            posed = question.edits(asked_in(said[end : braces.start]) or None) if block else None
            copy = question.edits(found.get("input"))
            has_run_on = has_run_on if posed is None else posed > 0
            # One slip in the copy makes no other question of it.
            has_run_on = copy != 0 and (has_run_on or (is_copied and copy == 2))
            is_copied = is_copied or copy == 0
        if braces.start == len(said):
            break
        end = braces.end or braces.start
        if has_run_on:
            continue
        # An answer that is given again by itself belongs to the chain before it.
        is_again = bool(block and found) and "states" not in found
        block, start = (block | found, start) if is_again else (found, braces.start)
        flaw = None if found else "its last block is not JSON" if braces.end else CUT_SHORT
    is_unfinished = is_thinking or (hit_limit and (flaw or said[end:].strip().strip("`")))
    if is_unfinished and not has_run_on:
        raise InputError(CUT_SHORT)
    if flaw:
        raise InputError(flaw)
    return block, start


def _blocks(text: str) -> Iterator[_Braces]:
    """The outermost braces that hold a chain's keys, and those that begin one and never close."""
    covered = 0
    for braces in _all_braces(text):
        is_block = braces.has_chain or (braces.has_input and not braces.end)
        if is_block and braces.start >= covered:
            covered = braces.end
            if not _PLACEHOLDER.search(text[braces.start : braces.end]):
                yield braces


def _all_braces(text: str) -> Sequence[_Braces]:
    found: list[_Braces] = []
    unclosed: list[_Braces] = []
    at = 0
    # Outside all braces the text is prose, whose quotes mean nothing.
    while (at := at if unclosed else text.find("{", at)) >= 0:
        if not (piece := _PIECE.search(text, at)):
            break
        at, name = piece.end(), (piece["name"] or "").lower()
        if piece[0] == "{":
            found.append(_Braces(piece.start()))
            unclosed.append(found[-1])
        elif piece[0] == "}":
            unclosed.pop().end = at
        elif name:
            inner = unclosed[-1]
            # Without quotes it may be TeX, as in \text{Answer: }, or prose after a stray brace.
            is_tex = text[inner.start - 1 : inner.start].isalpha()
            if name[0] in "\"'" or not (is_tex or _follows_prose(text, piece.start())):
                inner.has_chain |= name.strip("\"'") in CHAIN_KEYS
                inner.has_input |= name.strip("\"'") == "input"
    return found


def _follows_prose(text: str, at: int) -> bool:
    return not text[max(0, at - 16) : at].rstrip().endswith(("{", ","))


def _parsed(text: str) -> dict[str, Any]:
    try:
        return chain_in(parse_object(text))
    except ValueError:
        return {}


def parse_object(text: str) -> dict[str, Any]:
    """An object in JSON, or in JSON5 with Python's constants and comments. Nothing is guessed."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        try:
            value = pyjson5.decode(_PYTHON.sub(_as_json, text))
        except (pyjson5.Json5Exception, RecursionError):
            raise ValueError(getattr(error, "msg", "too large")) from None
    if not isinstance(value, dict):
        raise ValueError("no object")
    return value


def _as_json(piece: re.Match[str]) -> str:
    return f"//{piece[0]}" if piece[0].startswith("#") else _AS_JSON.get(piece[0], piece[0])


def chain_in(value: dict[str, Any]) -> dict[str, Any]:
    """An object's chain, answer and copy of the input; empty if it states no chain or answer."""
    if value.keys() <= BLOCK_KEYS:
        return value if len(value) > ("input" in value) else {}
    parts = {str(name).lower(): item for name, item in value.items()}
    if parts.keys().isdisjoint(CHAIN_KEYS):
        return {}
    return {name: parts[name] for name in ("input", *CHAIN_KEYS) if name in parts}
