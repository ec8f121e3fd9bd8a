import itertools
from collections import Counter

import numpy as np
import pytest
from sympy.combinatorics import Permutation

import cotjax
from cotjax.tasks.catalogue import CATALOGUE


@pytest.mark.parametrize("name", ["S1", "S4", "A4", "A5"])
def test_permutations_are_numbered_in_order_and_the_right_factor_acts_first(name):
    elements = list(itertools.permutations(range(int(name[1]))))
    elements = [p for p in elements if name[0] == "S" or Permutation(p).is_even]
    expected = [[elements.index(tuple(p[i] for i in g)) for g in elements] for p in elements]
    assert cotjax.load_task(name).rule.table.tolist() == expected


@pytest.mark.parametrize(
    ("name", "orders"),
    [
        ("Z6", {1: 1, 2: 1, 3: 2, 6: 2}),
        ("D4", {1: 1, 2: 5, 4: 2}),
        ("D5", {1: 1, 2: 5, 5: 4}),
        ("Q8", {1: 1, 2: 1, 4: 6}),
        ("S3_x_Z2", {1: 1, 2: 7, 3: 2, 6: 2}),
    ],
)
def test_each_table_is_the_group_that_it_claims(name, orders):
    table = cotjax.load_task(name).rule.table
    np.testing.assert_array_equal(table[table], table[:, table])  # (ab)c = a(bc)
    assert Counter(Permutation(row.tolist()).order() for row in table) == orders


@pytest.mark.parametrize(
    ("name", "order", "tokens"),
    [
        ("S5:swaps", 120, 10),
        ("S5:generators", 120, 2),
        ("A5:generators", 60, 3),
        ("A4:generators", 12, 2),
        ("Q8_x_D3_x_Z2:generators", 96, 5),
        ("Z7:nonidentity", 7, 6),
    ],
)
def test_a_smaller_alphabet_still_generates_the_group(name, order, tokens):
    found = cotjax.inspect(cotjax.load_task(name))
    assert (found.monoid.size, len(found.inputs)) == (order, tokens)


def test_every_kind_of_listed_task_conforms(samples):
    """Automata share their wiring, which branches only on what `kind` returns."""

    def kind(task):
        if not isinstance(task, cotjax.Automaton):
            return task.name
        return task.kind == "mealy", task.moves is None, np.ptp(task.alphabet) < len(task.alphabet)

    names = (entry.name.replace("FILE", str(samples / "brackets.cfg")) for entry in CATALOGUE)
    for task in {kind(task): task for task in map(cotjax.load_task, names)}.values():
        cotjax.check_task(task)
