"""A certificate up to renaming, `difference` and `right_from`, against running every word."""

import itertools
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.algebra.equivalence import right_from
from cotjax.faults.pairs import PairChain
from cotjax.tasks.automata.symbols import reachable_machine, with_symbols

ENDS_IN_AB = cotjax.load_task("regex:(a|b)*ab")
MEALY = cotjax.automaton([[1, 0], [0, 1]], transition_outputs=[[0, 1], [1, 1]])


def wrong_lengths(task, own, table, longest=12):
    """The lengths at which some word is answered wrongly, by following all words at once."""
    pairs, found = {(task.start, own.start)}, []
    for length in range(1, longest + 1):
        pairs = {
            (task.rule.table[task.state_of[true], token], table[own.state_of[symbol], token])
            for (true, symbol), token in itertools.product(pairs, task.alphabet)
        }
        if any(task.answer_of[true] != own.answer_of[symbol] for true, symbol in pairs):
            found.append(length)
    return found


@pytest.mark.parametrize(
    ("task", "symbols"), [(ENDS_IN_AB, 6), (MEALY, 5), (MEALY, MEALY.rule.symbols)]
)
def test_a_table_is_exact_just_if_no_word_is_wrong(task, symbols):
    own, random = with_symbols(task, symbols), np.random.default_rng(0)
    model, true = cotjax.true_rule(own)
    changes = random.integers(0, symbols, (300, *true.shape))
    tables = np.where(random.random(changes.shape) < 0.2, changes, true).astype(np.int32)
    found = jax.vmap(lambda table: cotjax.certify(own, model, table))(tables)
    for table, exact in zip(tables, np.asarray(found.exact), strict=True):
        wrong, chain = wrong_lengths(task, own, table, 60), PairChain(own, table)
        word = cotjax.difference(task, reachable_machine(own, table))
        assert exact == (not wrong) == (word is None)
        assert not wrong or len(word) == wrong[0]
        last = max(wrong, default=0)
        assert right_from(chain.next, ~chain.agree) == (None if last > 30 else last + 1)
    assert 0 < found.exact.sum() < 300
    assert found.renamed.any() or own is task


def test_certify_and_diagnose_agree_on_two_states_renamed():
    task = cotjax.load_task("regex:(a|b)*abb")
    first, second = (
        s for s in range(4) if s != task.start and task.answer_of[s] == task.answer_of[task.start]
    )
    names = np.arange(4)
    names[[first, second]] = second, first
    logits = 3 * jax.nn.one_hot(names[task.rule.table[names]], 4)
    model = cotjax.Model(lambda key: logits, lambda p, x: p[x[:, 0], x[:, 1]])
    found = cotjax.certify(task, model, logits)
    assert (bool(found.exact), bool(found.renamed), float(found.margin)) == (True, True, 3)
    assert "symbols of its own" in str(found)
    assert cotjax.diagnose(task, model, logits).shortest_wrong_word is None
    for entry in jnp.full(4, 3.0), jnp.full(4, jnp.nan):  # a tie, and no number at all
        assert not cotjax.certify(task, model, logits.at[first, 0].set(entry)).exact
    beyond = cotjax.true_rule(task)[1].at[first, 0].set(-1)
    assert not cotjax.certify(task, cotjax.true_rule(task)[0], beyond).exact


def test_a_difference_matches_tokens_and_answers_by_name():
    task = cotjax.load_task("regex:a*b")
    rule = cotjax.Rule.total(task.rule.table[:, ::-1], task.rule.symbols)
    turned = replace(task, tokens=task.tokens[::-1], rule=rule)
    turned = replace(turned, answers=task.answers[::-1], answer_of=1 - task.answer_of)
    assert cotjax.difference(task, turned) is None
    assert task.show(cotjax.difference(task, cotjax.load_task("regex:a?a?b"))) == "a a a b"
    with pytest.raises(cotjax.InputError, match="one alphabet"):
        cotjax.difference(task, cotjax.load_task("parity"))


def test_no_renaming_is_allowed_under_wiring_of_ones_own():
    class AnswersWithItsState(cotjax.Automaton):
        def answer(self, instance, paper):
            return paper

    plain = with_symbols(cotjax.load_task("parity"), 4)
    task = AnswersWithItsState(
        **{name: getattr(plain, name) for name in plain.__dataclass_fields__}
    )
    model, table = cotjax.true_rule(plain)
    assert cotjax.certify(plain, model, table + 2).exact
    assert not cotjax.certify(task, model, table + 2).exact
    with pytest.raises(cotjax.InputError, match="wiring of its own"):
        with_symbols(task, 5)
