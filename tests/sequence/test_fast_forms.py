"""Each faster form of a model against its plain one."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.sequence import generation, groups
from cotjax.sequence.architectures import nearby, parts
from cotjax.sequence.conformance import parameter_shapes
from cotjax.sequence.planning import plan_run
from cotjax.sequence.spelling import NO_LABEL
from cotjax.sequence.training import as_batches, draw_block


class Unwindowed(cotjax.Transformer):
    """A subclass attends to its whole cache."""


@pytest.fixture
def columns_always(monkeypatch):
    monkeypatch.setattr(parts, "_LEAST_COLUMNS", 1)


def random_weights(model, scale=0.4):
    normal = np.random.default_rng(0).normal
    return jax.tree.map(lambda x: normal(0, scale, x.shape).astype("f4"), parameter_shapes(model))


def assert_same_gradients(fast, plain, params):
    def both(params):
        return [
            (form(params), jax.grad(lambda p, form=form: jnp.sin(form(p)).sum())(params))
            for form in (fast, plain)
        ]

    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=2e-4), *jax.jit(both)(params)
    )


@pytest.mark.parametrize(
    ("options", "places"),
    [
        ({"positions": "rope", "layers": 2}, [[1, 2], [3, 4], [0, 1]]),
        ({"positions": "coupled", "stride": 2, "sink": True}, [[4], [0], [2]]),
        ({"positions": "absolute"}, None),
    ],
)
def test_a_transformer_by_columns_has_the_same_gradients(options, places, columns_always):
    model = cotjax.Transformer(vocabulary=7, width=8, heads=2, **options)
    tokens, ids = np.random.default_rng(1).integers(0, 7, (2, 3, 5))
    at = np.s_[:] if places is None else (np.arange(3)[:, None], np.array(places))
    assert_same_gradients(
        lambda p: model.labelled_logits(p, tokens, ids, places and np.array(places)),
        lambda p: model.apply(p, tokens, ids)[at],
        random_weights(model),
    )


def test_an_lstm_by_columns_has_the_same_gradients(columns_always):
    model = cotjax.architecture("lstm", 3, width=8, layers=2)
    tokens = np.random.default_rng(1).integers(0, 3, (2, 6))
    assert_same_gradients(
        lambda p: model.training_logits(p, tokens),
        lambda p: model.apply(p, tokens),
        random_weights(model),
    )


def test_every_label_is_at_one_of_the_places_that_are_trained():
    sizes = cotjax.DecoderSettings(width=8, batch=32, steps=1)
    config = plan_run(cotjax.load_task("Z3"), "cot", 4, 4, sizes)
    examples = draw_block(config, jax.random.key(0), 0, 1)
    _, _, labels, places = jax.device_get(as_batches(config, config.layout.spell(examples)))
    assert places.shape[2] < labels.shape[2]
    assert (np.take_along_axis(labels, places, 2) != NO_LABEL).sum() == (labels != NO_LABEL).sum()


@pytest.mark.parametrize(
    "options", [{"layers": 2, "heads": 1}, {"heads": 2, "stride": 2, "sink": True}]
)
def test_windows_give_what_full_attention_gives_for_any_weights_and_ids(options):
    """Scores in the thousands outweigh any distance, and ids that crowd overfill a window."""
    model = cotjax.Transformer(vocabulary=7, width=4, positions="coupled", **options)
    full, random = Unwindowed(**dataclasses.asdict(model)), np.random.default_rng(2)
    length, steps = 1000, 40
    prompts = [random.integers(0, 6, length), random.integers(0, 6, length - 9)]
    for prompt in prompts:
        prompt[330] = 6  # the only one of its kind, just outside the narrowest window
    chain = np.r_[:length, 500 : 500 + steps]
    assert nearby.nearby_reader(model, chain[None]) and not nearby.nearby_reader(full, chain[None])
    cases = (1, chain), (20, chain), (80, chain), (1, chain // 400), (1, 7 * chain % 331)
    for sharpness, ids in cases:
        # In the first head, every query seeks the key of that token.
        params = random_weights(model)
        params["tokens"][:, :2] = [[0, 2]] * 6 + [[9, 0]]
        params["blocks"][0]["qkv"][[1, 0], [0, 4]] = sharpness
        found, expected = (
            cotjax.generate(each, params, prompts, steps, ids=ids, log_probabilities=True)
            for each in (model, full)
        )
        np.testing.assert_array_equal(found.tokens, expected.tokens)
        np.testing.assert_allclose(found.log_probabilities, expected.log_probabilities, atol=2e-3)


def test_windows_leave_the_rounds_as_they_are():
    model = cotjax.Transformer(vocabulary=7, width=4, layers=2, positions="coupled")
    prompt = np.zeros((1, 600), np.int32)
    found = cotjax.span(
        lambda p, x: cotjax.generate(model, p, x, 601), parameter_shapes(model), prompt, op="tanh"
    )
    assert found.depth == 2 * 601 and 600 in found.trip_counts


def test_groups_of_rows_write_what_the_whole_batch_writes(monkeypatch):
    monkeypatch.setattr(groups, "_ROWS", 2)
    monkeypatch.setattr(groups, "_LEAST_STEPS", 1)
    model = cotjax.Transformer(vocabulary=7, width=8, heads=2)
    params, prompts = random_weights(model, 1), [[1], [2, 3], [4, 5, 6], [0, 1], [5]]

    def write():
        return cotjax.generate(model, params, prompts, 6, stop=2, log_probabilities=True)

    found = write()
    monkeypatch.setattr(generation, "in_groups", None)  # under jit it is one program
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), found, jax.jit(write)())
