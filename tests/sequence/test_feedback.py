"""Sequence models that learn from rewards, and chains that stop early."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.sequence.rollouts import Feedback, feedback_loss

PARITY, KEY = cotjax.load_task("parity"), jax.random.key(0)
LAYOUT = cotjax.Layout(PARITY, "cot", 2)
V, START = LAYOUT.vocabulary, LAYOUT.offsets[2] + 1
BIGRAM = cotjax.recurrent(lambda key: (), lambda _: 0, lambda _, h, x: x, lambda p, h: p[h])
# Mostly states after START, and answers after a state.
PARAMS = jax.random.normal(KEY, (V, V)).at[START, :2].add(3).at[:2, 2:4].add(3)
WRITTEN = [*itertools.product(range(V), repeat=2)]  # a state and an answer, for the word "1"


def token_logs(params):
    logs, (state, answer) = jax.nn.log_softmax(params), np.transpose(WRITTEN)
    return jnp.stack([logs[START, state], logs[state, answer]], axis=1)


def sampled_gradient(feedback, words=10_000):
    batch = LAYOUT.spell(LAYOUT.source.solved_examples_of([[1]]))
    rows = [
        jnp.tile(x, (feedback.group * words, 1)) for x in (*batch.inputs(), batch.labels[:, :-1])
    ]
    return jax.jit(jax.grad(lambda p: feedback_loss(feedback, LAYOUT, BIGRAM, p, rows, KEY, 1.0)))(
        PARAMS
    )


@pytest.mark.parametrize(
    ("feedback", "rewards"),
    [
        (Feedback("outcome", group=2), lambda state, answer: [answer == 3] * 2),
        (Feedback("process", group=2), lambda s, a: [s == 1, s < 2 and a == 2 + s]),
        (
            Feedback("outcome", reward=lambda r: r.chain[0] + r.word[0] * r.answer, group=2),
            lambda state, answer: [state + answer] * 2,
        ),
        (
            Feedback("process", reward=lambda r: r.chain == 0, group=2),
            lambda s, a: [s == 0, s < 2 and a == 2 + s],
        ),
    ],
)
def test_a_policy_gradient_is_on_average_that_of_every_pair_of_chains(feedback, rewards):
    chances = np.exp(token_logs(PARAMS).sum(axis=1))
    given = np.array([rewards(*each) for each in WRITTEN], float)
    # In a group of two, the better chain has an advantage of 1 and the other -1.
    credit = chances[:, None] * np.einsum("j,ijt->it", chances, np.sign(given[:, None] - given))
    exact = jax.grad(lambda params: -(credit * token_logs(params)).sum() / 2)(PARAMS)
    assert abs(exact).max() > 0.02 and np.allclose(sampled_gradient(feedback), exact, atol=0.005)


def test_a_large_group_gives_the_gradient_of_the_answers_likelihood():
    is_right = np.array([answer == 3 for _, answer in WRITTEN])
    exact = jax.grad(lambda p: -jax.nn.logsumexp(token_logs(p).sum(axis=1), where=is_right))(PARAMS)
    assert np.allclose(sampled_gradient(Feedback("answer", group=2000), 10), exact, atol=0.02)


@pytest.mark.parametrize("arch", ["own", "transformer"])
def test_log_probabilities_are_differentiated_up_to_a_stop(arch):
    model = BIGRAM if arch == "own" else cotjax.Transformer(vocabulary=V, width=8, heads=2)
    params, prompts = PARAMS if arch == "own" else model.init(KEY), np.full((6, 2), START)

    def written(params):
        options = {"key": KEY, "stop": [2, 3], "log_probabilities": True}
        return cotjax.generate(model, params, prompts, 5, **options)

    tokens = np.asarray(written(params).tokens)
    counts = np.cumsum(np.isin(tokens, [2, 3]), axis=1) - np.isin(tokens, [2, 3]) == 0
    assert not counts.all()

    def scored(params):
        logs = jax.nn.log_softmax(model.apply(params, np.hstack([prompts, tokens]))[:, 1:-1])
        return jnp.take_along_axis(logs, tokens[..., None], axis=2)[..., 0].sum(where=counts)

    found = jax.jit(jax.grad(lambda p: written(p).log_probabilities.sum()))(params)
    for ours, true in zip(
        *map(jax.tree.leaves, (found, jax.jit(jax.grad(scored))(params))), strict=True
    ):
        assert np.allclose(ours, true, atol=1e-4)


def test_a_halting_chain_ends_where_the_answer_is_settled():
    task = cotjax.load_task("regex:.*abb.*")
    layout, words = cotjax.Layout(task, "halt", 6, coupled=True), ["abbaab", "ababab", "aababb"]
    batch = layout.spell(layout.source.solved_examples_of([task.encode(word) for word in words]))
    assert batch.scratch.tolist() == [3, 6, 6]
    answers = [task.answers[row[row >= 0][-1] - 4] for row in np.asarray(batch.labels)]
    assert answers == [True, False, True]


@pytest.mark.slow
def test_a_halting_transformer_is_proved_and_really_stops():
    task = cotjax.load_task("regex:(ab)*")
    settings = cotjax.DecoderSettings(width=16, heads=2, steps=400, batch=32, learning_rate=0.01)
    proof = cotjax.prove(task, "transformer", mode="halt", settings=settings)
    assert proof.status == "proved"
    calls = []

    class Counting(cotjax.Transformer):
        def extend(self, *given):
            jax.debug.callback(lambda: calls.append(1))
            return super().extend(*given)

    words = [task.encode("abb" + "ab" * 50)]
    written = cotjax.generate(
        Counting(**proof.model.settings()), proof.params, **proof.layout.request(words)
    )
    assert task.label(proof.layout.answers(words, written)[0]) is False
    assert len(calls) == 4  # three states, and the answer


@pytest.mark.slow
def test_compare_learns_from_rewards_after_some_traces_and_resumes(tmp_path):
    settings = cotjax.DecoderSettings(width=16, heads=2, steps=100, batch=32, count=64)
    options = {"train_length": 3, "test_lengths": [6], "settings": settings, "out": tmp_path}
    options |= {"supervision": ["trace", "outcome"], "horizon_limit": 0}
    found = cotjax.compare(PARITY, ["cot"], traces=64, **options)
    row = found.rows[1]
    assert found.rows[0].proved == [True] and "proved" in str(found).splitlines()[2]
    assert (row.supervision, row.accuracy, row.planted) == ("outcome", 1, 0) and row.reward > 0.9
    assert (
        "cot from outcome" in str(found) and len(cotjax.plot(found).axes[0].get_legend().texts) == 4
    )
    assert cotjax.load_run(tmp_path / "cot-outcome-seed0.npz", PARITY).supervision == "outcome"
    assert cotjax.compare(PARITY, ["cot"], traces=64, **options).rows == found.rows
    with pytest.raises(cotjax.InputError, match="traces = 64"):
        cotjax.compare(PARITY, ["cot"], traces=32, **options)


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("parity", {"modes": ["direct"], "supervision": "outcome"}, "for the mode cot"),
        ("parity", {"traces": 5}, "takes traces"),
        ("parity", {"supervision": "outcome", "verifier": cotjax.Verifier()}, "takes a verifier"),
        (
            "parity",
            {"supervision": "outcome", "settings": cotjax.DecoderSettings(batch=12)},
            "divide",
        ),
        ("lis", {"supervision": "process"}, "needs a finite automaton"),
    ],
)
def test_feedback_that_cannot_work_is_refused(task, options, message):
    options = {"modes": ["cot"], "train_length": 2, "test_lengths": [2]} | options
    with pytest.raises(cotjax.InputError, match=message):
        cotjax.compare(cotjax.load_task(task), **options)
