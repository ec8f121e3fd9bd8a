"""Where each state of a final block stands in a reply's text."""

import re
from collections.abc import Iterator

from cotjax.audits.blocks import STRING

_PIECE = re.compile(
    rf"""(?P<comment>(?://|#).*|/\*(?s:.*?)\*/)|{STRING}|[\[\]{{}},:]|[^\s\[\]{{}},:"'/#]+"""
)
_IN_A_STRING = re.compile(r"(?:(?!\\[nrt])\S)(?:(?!\\[nrt])\S)*|(?P<gap>\\[nrt])")

Place = tuple[int, int]


def state_places(text: str, start: int, count: int) -> list[Place]:
    """The places of the last `count` states, in the block that begins at `start`.

    Where the states cannot be told apart in the text, each gets the place of them all.
    """
    if not count:
        return []
    members = list(_items(text, start))
    pairs = zip(members[::2], members[1::2], strict=False)
    named = [value for key, value in pairs if text[slice(*key)].strip("\"'").lower() == "states"]
    first, end = named[-1] if named else (start, members[-1][1])
    if text[first] == "[":
        places = list(_items(text, first))
    else:
        quote = text[first] in "\"'"
        words = _IN_A_STRING.finditer(text, first + quote, end - quote)
        places = [word.span() for word in words if not word["gap"]]
    # A reply may list the start state first.
    return places[-count:] if len(places) - count in (0, 1) else [(first, end)] * count


def _items(text: str, start: int) -> Iterator[Place]:
    """The items of the list, or the keys and values of the object, that opens at `start`."""
    depth, first = 0, start
    for piece in _PIECE.finditer(text, start + 1):
        if piece["comment"] or piece[0] in ",:":
            continue
        first = first if depth else piece.start()
        depth += (piece[0] in "[{") - (piece[0] in "]}")
        if depth < 0:
            return
        if depth == 0:
            yield first, piece.end()
