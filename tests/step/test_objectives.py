"""Each objective's gradient, against a sum over all chains of one short word."""

import itertools
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.step.objectives import Learning, loss, solved_words

TASK, WORD, GROUP = cotjax.load_task("parity"), [1, 0, 1], 2
TABLE = cotjax.Model(
    lambda key: jax.random.normal(key, (2, 2, 2)), lambda p, x: p[x[:, 0], x[:, 1]]
)
PARAMS, CHAINS = TABLE.init(jax.random.key(1)), [*itertools.product(range(2), repeat=3)]
TRACE = (1, 1, 0)
WEAK = cotjax.Verifier(recall=0.5)


def step_logs(params):
    """[chains, steps]."""
    logs = jax.nn.log_softmax(params)
    return logs[np.c_[[0] * len(CHAINS), CHAINS][:, :-1], np.array(WORD), np.array(CHAINS)]


def gradient(plan, copies=1):
    """Of the library's loss, on copies of the word that are padded by one token."""
    words = solved_words(
        TASK, jnp.tile(jnp.array([*WORD, 1])[:, None], copies), jnp.full(copies, 3)
    )
    return jax.jit(jax.grad(lambda p: loss(plan, p, words, jax.random.key(0), 0.0)))(PARAMS)


def test_a_trace_and_an_answer_have_the_exact_gradient():
    def answer(params):
        is_right = np.array([chain[-1] == TRACE[-1] for chain in CHAINS])
        return -jax.nn.logsumexp(step_logs(params).sum(axis=1), where=is_right)

    plan = Learning(TASK, TABLE, "answer", 1, 0.1)
    assert np.allclose(gradient(plan), jax.grad(answer)(PARAMS), atol=1e-6)
    trace = jax.grad(lambda params: -step_logs(params)[CHAINS.index(TRACE)].sum())(PARAMS)
    assert np.allclose(gradient(replace(plan, supervision="trace")), trace, atol=1e-6)


def by_rule(chain, accepts=None):
    steps = zip((0, *chain), WORD, chain, strict=False)
    return [
        after == before ^ token if accepts is None else accepts[before, token, after]
        for before, token, after in steps
    ]


@pytest.mark.parametrize(
    ("options", "rewards"),
    [
        ({"supervision": "outcome"}, lambda chain: [chain[-1] == TRACE[-1]] * 3),
        ({"supervision": "process"}, by_rule),
        (
            {"supervision": "process", "verifier": WEAK},
            lambda c: by_rule(c, WEAK.accepts(TASK.rule)),
        ),
        (
            {
                "supervision": "outcome",
                "reward": lambda r: r.chain[0] + 2 * (r.answer == r.true_answer),
            },
            lambda chain: [chain[0] + 2 * (chain[-1] == TRACE[-1])] * 3,
        ),
        (
            {"supervision": "process", "reward": lambda r: r.chain == r.word},
            lambda chain: np.equal(chain, WORD),
        ),
    ],
)
def test_a_policy_gradient_is_on_average_that_of_every_group(options, rewards):
    chances = np.exp(step_logs(PARAMS).sum(axis=1))
    credit = np.zeros((len(CHAINS), 3))
    for group in map(list, itertools.product(range(len(CHAINS)), repeat=GROUP)):
        given = np.array([rewards(CHAINS[each]) for each in group], float)
        advantages = (given - given.mean(axis=0)) / (given.std(axis=0) + 1e-9)
        np.add.at(credit, group, chances[group].prod() * advantages / GROUP)
    exact = jax.grad(lambda params: -(credit * step_logs(params)).sum())(PARAMS)
    plan = replace(Learning(TASK, TABLE, "", 1, 0.1, group=GROUP), **options)
    assert abs(exact).max() > 0.03
    assert np.allclose(gradient(plan, copies=6000), exact, atol=0.012)


def test_a_verifier_has_its_stated_recall_and_precision():
    rule = cotjax.load_task("A4").rule
    flagged = ~cotjax.Verifier(recall=0.6, precision=0.95).accepts(rule)
    is_wrong = rule.table[..., None] != np.arange(12)
    assert flagged[is_wrong].mean() == pytest.approx(0.6, abs=1e-3)
    assert is_wrong[flagged].mean() == pytest.approx(0.95, abs=1e-3)
    with pytest.raises(cotjax.InputError, match=r"at least 0\.917"):
        cotjax.Verifier(precision=0.5).accepts(rule)
