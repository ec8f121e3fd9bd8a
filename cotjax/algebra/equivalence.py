"""Whether two automata answer alike, however their states are named."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cotjax.errors import InputError, listing
from cotjax.tasks.automata.automaton import Automaton, require_automaton
from cotjax.tasks.automata.walk import Product, walk_product
from cotjax.tasks.spelling import symbol_name
from cotjax.tasks.task import Ints, Rule, Task

MAX_EDGES = 1 << 25


def difference(task: Task, machine: Task) -> list[int] | None:
    """A shortest word, not empty, that two automata answer differently; None if there is none.

    Tokens and answers are matched by their names. The word is in the token ids of `task`.

    Examples:
        >>> cotjax.difference(cotjax.load_task("regex:a(ba)*"), cotjax.load_task("regex:(ab)*a"))
        >>> cotjax.difference(cotjax.load_task("regex:a(ba)*"), cotjax.load_task("regex:a|aba"))
        [0, 1, 0, 1, 0]
    """
    left, right = (require_automaton(each, "a difference") for each in (task, machine))
    if left.token_ids.keys() != right.token_ids.keys():
        raise InputError(
            f"{left.name} reads {listing(list(left.token_ids))}, and {right.name} reads "
            f"{listing(list(right.token_ids))}; only machines of one alphabet can be compared"
        )

    def check(pairs: int) -> None:
        if pairs * len(left.token_ids) > MAX_EDGES:
            raise InputError(f"the two machines have over {MAX_EDGES:,} transitions together")

    columns = [right.token_ids[name] for name in left.token_ids]
    in_order = replace(right, rule=Rule.total(right.rule.table[:, columns], right.rule.symbols))
    product = walk_product(left, in_order, check=check)
    word = product.walk.shortest_word(_differ(left, right, product))
    return None if word is None else left.alphabet[word].tolist()


def right_from(table: Ints, is_wrong: NDArray[np.bool_]) -> int | None:
    """The least length from which no word leads from node 0 to a wrong node; None if none is.

    Args:
        table: the next node, [nodes, tokens], all of which node 0 reaches.
    """
    length, far = 1, np.unique(table)  # the nodes that words of `length` or more lead to
    while is_wrong[far].any():
        if len(further := np.unique(table[far])) == len(far):
            return None
        length, far = length + 1, further
    return length


def _differ(left: Automaton, right: Automaton, product: Product) -> NDArray[np.bool_]:
    ours, theirs = (
        np.array([symbol_name(answer) for answer in each.answers])[each.answer_of]
        for each in (left, right)
    )
    return ours[product.left] != theirs[product.right]
