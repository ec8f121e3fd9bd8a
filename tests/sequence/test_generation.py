import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.choices import POSITIONS
from cotjax.sequence import generation
from tests.sequence import own


def small(positions, layers=2):
    model = cotjax.Transformer(vocabulary=11, layers=layers, width=16, positions=positions)
    return model, jax.jit(model.init)(jax.random.key(0))


PROMPTS = np.random.default_rng(0).integers(0, 11, (5, 4))


@pytest.mark.parametrize("positions", POSITIONS)
def test_the_cache_equals_the_full_pass_and_no_position_sees_the_future(positions):
    model, params = small(positions)
    ids = jnp.array([0, 1, 2, 3, *range(9)]) if positions == "coupled" else jnp.arange(13)
    written = cotjax.generate(model, params, PROMPTS, 10, ids=ids)
    tokens = np.hstack([PROMPTS, written])[:, :-1]
    forward = jax.jit(lambda tokens: model.apply(params, tokens, ids))
    logits = np.asarray(forward(tokens))
    np.testing.assert_array_equal(logits[:, 3:].argmax(axis=-1), written)
    for at in range(13):
        changed = np.asarray(forward(np.where(np.arange(13) == at, (tokens + 1) % 11, tokens)))
        np.testing.assert_array_equal(changed[:, :at], logits[:, :at])
        assert (changed[:, at] != logits[:, at]).all()


@pytest.mark.slow
def test_a_cache_that_grows_in_stages_and_a_fault_that_is_read_back(monkeypatch):
    monkeypatch.setattr(generation, "_LARGE_CACHE", 1)
    model, params = small("rope")
    fault = cotjax.Corruption(after=7, offset=3)
    written = np.asarray(cotjax.generate(model, params, PROMPTS, 15, fault=fault))
    chosen = np.array(jax.jit(model.apply)(params, np.hstack([PROMPTS, written])).argmax(-1))[
        :, 3:-1
    ]
    chosen[:, 6] = (chosen[:, 6] + 3) % 11
    np.testing.assert_array_equal(written, chosen)


def test_sampling_follows_the_softmax():
    model, params = small("none", layers=1)
    prompts = np.repeat(PROMPTS[:1], 5000, axis=0)
    drawn = cotjax.generate(model, params, prompts, 1, key=jax.random.key(0), temperature=0.7)
    expected = jax.nn.softmax(jax.jit(model.apply)(params, prompts[:1])[0, -1] / 0.7)
    np.testing.assert_allclose(np.bincount(drawn[:, 0], minlength=11) / 5000, expected, atol=0.025)


@pytest.mark.parametrize(
    ("prompts", "steps", "message"),
    [([[11]], 1, "outside 0..10"), ([[1]], 600, "past the table"), ([1], 1, "count, length")],
)
def test_bad_requests(prompts, steps, message):
    model = cotjax.Transformer(vocabulary=11, positions="absolute")
    with pytest.raises(cotjax.InputError, match=message):
        cotjax.generate(model, None, prompts, steps)


@pytest.mark.optimised  # it reads the HLO, which the first tier's flags change
@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("stop", [None, 3])
def test_the_cache_is_updated_in_place(count, stop):
    model, params = small("absolute")
    write = jax.jit(lambda params, prompts: cotjax.generate(model, params, prompts, 34, stop=stop))
    hlo = write.lower(params, PROMPTS[:count]).compile().as_text()
    makers = re.findall(r"= f32\[(?:\d+,)+(?:4,37|37,4)\]\S* ([\w-]+)\(", hlo)
    assert "dynamic-update-slice" in makers
    assert "copy" not in makers


MODELS = {
    **{
        name: cotjax.Transformer(vocabulary=11, width=8, heads=2, positions=name)
        for name in ("absolute", "rope", "alibi")
    },
    "recurrent": own.elman(11),
    "causal": own.pooling(11),
}


@pytest.mark.parametrize("name", MODELS)
def test_prompts_of_different_lengths_go_on_as_the_whole_sequence_says(name):
    model, prompts = MODELS[name], [[3], [1, 4, 1, 5], [9, 2]]
    params = jax.jit(model.init)(jax.random.key(1))
    fault = cotjax.Corruption(after=2, offset=5)
    tokens, scores = cotjax.generate(model, params, prompts, 5, fault=fault, log_probabilities=True)
    rows = [[*prompt, *written] for prompt, written in zip(prompts, tokens.tolist(), strict=True)]
    whole = np.array([row + [0] * (9 - len(row)) for row in rows])
    expected = np.asarray(jax.nn.log_softmax(jax.jit(model.apply)(params, whole)))
    for prompt, written, score, logs in zip(
        prompts, np.asarray(tokens), scores, expected, strict=True
    ):
        logs = logs[len(prompt) - 1 :][:5]
        np.testing.assert_array_equal(written, (logs.argmax(axis=1) + 5 * (np.arange(5) == 1)) % 11)
        np.testing.assert_allclose(score, logs[np.arange(5), written], atol=1e-4)


def test_a_row_stays_at_its_stop_token_and_the_model_rests_once_all_have():
    calls = []

    def apply(_, tokens):
        jax.debug.callback(lambda: calls.append(1))
        return jax.nn.one_hot((tokens + 1) % 9, 9)

    model = cotjax.causal(lambda key: (), apply)
    found = cotjax.generate(model, (), [[0], [5]], 6, stop=[3, 6], log_probabilities=True)
    assert found.tokens.tolist() == [[1, 2, 3, 3, 3, 3], [6] * 6]
    assert (found.log_probabilities < 0).sum(axis=1).tolist() == [3, 1]
    jax.effects_barrier()
    assert len(calls) == 3


def test_a_fault_of_offset_zero_changes_no_token_past_the_symbols():
    model = cotjax.causal(lambda key: (), lambda _, tokens: jax.nn.one_hot(tokens, 9))
    for offset, expected in (0, 7), (3, 7), (1, 2):
        fault = cotjax.Corruption(after=1, offset=offset)
        assert cotjax.generate(model, (), [[7]], 1, fault=fault, symbols=3).item() == expected


def test_an_id_past_the_position_table_is_refused_or_under_jit_marked():
    model = cotjax.Transformer(vocabulary=5, width=8, positions="absolute", max_positions=4)
    params, ids = jax.jit(model.init)(jax.random.key(0)), np.array([[0, 3], [0, 4]])
    with pytest.raises(cotjax.InputError, match="id 4 is outside the table"):
        cotjax.generate(model, params, [[1], [1]], 2, ids=ids)
    with pytest.raises(cotjax.InputError, match="id -1 is outside the table"):
        model.apply(params, np.array([[1]]), np.array([-1]))
    written = jax.jit(lambda ids: cotjax.generate(model, params, [[1], [1]], 2, ids=ids))(ids)
    assert (written == -1).tolist() == [[False, False], [True, True]]


def test_the_precision_reaches_the_products():
    model = own.pooling(5)
    params = jax.eval_shape(model.init, jax.random.key(0))

    def text(**options):
        return (
            jax.jit(lambda p: cotjax.generate(model, p, [[1]], 2, **options))
            .lower(params)
            .as_text()
        )

    assert "HIGHEST" in text()
    assert "HIGHEST" not in text(precision="default")


@pytest.mark.parametrize("name", ["recurrent", "causal", "rope"])
def test_the_span_of_generating_grows_with_the_tokens(name):
    model = MODELS[name]
    params = jax.eval_shape(model.init, jax.random.key(0))
    found = cotjax.span(lambda p, x: cotjax.generate(model, p, x, 7), params, PROMPTS, op="tanh")
    assert found.depth == 7 + (3 if name == "recurrent" else 0)
