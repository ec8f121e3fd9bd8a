"""Find the id of a name, however a file or a model spells it."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from cotjax.tasks.spelling import split_symbols, symbol_name

# A letter or a number, and its sign. Case, spaces, brackets and commas do not tell names apart.
_PIECE = re.compile(r"(?:(?<![^\W_])-)?(?:\d+|[^\W\d_])")


class Names:
    """The ids of a task's tokens, states or answers, by its own names or by those of a prompt.

    In S3, "bac", "b a c" and ["blue", "red", "green"] are all the state "2".

    Attributes:
        exact: the names as the task or a prompt spells them.
    """

    def __init__(self, own: Mapping[str, int], in_prompts: Iterable[tuple[str, int]]) -> None:
        self.own = own
        taught = dict(in_prompts)
        self._in_prompts = {_pieces(name): index for name, index in taught.items()}
        alike = Counter(map(_respaced, own))
        self._respaced = {_respaced(n): i for n, i in own.items() if alike[_respaced(n)] == 1}
        self.exact = {name: self.id(name) for name in taught} | dict(own)
        self._digits = {name: index for name, index in self.exact.items() if name.isdecimal()}

    def id(self, item: Any) -> int:
        """-1 for a name that is none of these."""
        name = symbol_name(item)
        found = self.own.get(name, self._respaced.get(_respaced(name)))
        return self._in_prompts.get(_pieces(item), -1) if found is None else found

    def ids(self, value: Any) -> list[int]:
        """Of the names in a row's list, or in its string."""
        items = value if isinstance(value, list) else symbols_in(value, self.own)
        # Nearly always each item is spelt as it was taught, or is a number without its quotes.
        try:
            return looked_up(self.exact, items)
        except (KeyError, TypeError):
            pass
        try:
            return looked_up(self._digits, list(map(str, items)))
        except KeyError:
            return list(map(self.id, items))


def looked_up(table: Mapping[Any, int] | Sequence[int], keys: Sequence[Any]) -> list[int]:
    """`[table[key] for key in keys]`, in half the time. Audits spend much of theirs here."""
    return list(itemgetter(*keys)(table)) if len(keys) > 1 else [table[key] for key in keys]


def _respaced(name: str) -> str:
    return name.replace("\N{NO-BREAK SPACE}", " ").replace("\N{NARROW NO-BREAK SPACE}", " ")


def _pieces(value: Any) -> tuple[str, ...]:
    # The people of a story stand in the order of the alphabet.
    value = sorted(value.items(), key=str) if isinstance(value, dict) else value
    return tuple(_PIECE.findall(symbol_name(value).lower()))


def symbols_in(value: Any, known: Container[str]) -> list[str]:
    """The names in a row's list, or in its string."""
    if isinstance(value, list):
        # Most items are already spelt as the task spells them.
        return [x if type(x) is str and x in known else symbol_name(x) for x in value]
    return split_symbols(symbol_name(value), known)
