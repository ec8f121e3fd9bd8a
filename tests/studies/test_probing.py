"""Activations are what the model computed, and a probe finds a state only where there is one."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.sequence.architectures.parts import norm
from cotjax.sequence.architectures.registry import Architecture
from cotjax.sequence.planning import plan_model

Z3, KEY = cotjax.load_task("Z3"), jax.random.key(0)
WORDS = cotjax.sample(KEY, Z3, 400, 5)


def untrained(arch, mode, task=Z3):
    sizes = cotjax.DecoderSettings(width=8, layers=2)
    layout, model = plan_model(cotjax.Layout(task, mode, 5), sizes, Architecture(arch))
    return cotjax.TrainedModel(arch, mode, 0, model, jax.jit(model.init)(KEY), layout)


@pytest.mark.parametrize(
    ("arch", "mode", "task"),
    [
        ("transformer", "every:2", "Z3"),
        ("transformer", "tree", "Z3"),
        ("transformer", "cot", "chomsky:reverse_string"),
        ("looped", "tag", "Z3"),
    ],
)
def test_the_last_layer_gives_the_logits_and_attention_is_causal(arch, mode, task):
    run, words = untrained(arch, mode, cotjax.load_task(task)), WORDS[:3] % 2
    seen = cotjax.activations(run, words)
    batch = run.layout.spell(run.layout.source.solved_examples_of(words))
    logits = jax.jit(run.model.apply)(run.params, *batch.inputs())
    assert np.allclose(norm(seen.hidden[-1]) @ run.params["readout"], logits, atol=1e-4)
    assert np.allclose(seen.attention[..., -1, :].sum(axis=-1), 1, atol=1e-5)
    assert not np.triu(seen.attention, 1).any()


def test_states_are_aligned_with_the_tokens():
    states = {
        mode: cotjax.activations(untrained("rnn", mode), [[1, 2, 2]]).states[0].tolist()
        for mode in ("tag", "every:2", "tree")
    }
    assert states["tag"] == [1, 0, 2]
    assert states["every:2"] == [1, 0, 2, 2, 0, 2, 2]  # the word, END, START, and two states
    assert states["tree"] == [-1, 0, -1, 2, -1, 2, -1, -1]


@pytest.mark.parametrize(("arch", "width"), [("lstm", 16), ("diagonal", 8)])
def test_a_recurrent_model_shows_each_layers_state(arch, width):
    run = untrained(arch, "tag")
    seen = cotjax.activations(run, WORDS[:2])
    assert seen.hidden.shape == (2, 2, 5, width) and seen.attention is None
    state, _ = run.model.extend(run.params, None, WORDS[:2], jnp.arange(5)[None])
    first = jax.tree.leaves(state)[0].reshape(2, -1)
    assert np.allclose(seen.hidden[0, :, -1, :8], first, atol=1e-5)


def test_a_probe_finds_a_state_for_as_long_as_it_is_kept():
    def step(_, state, token):  # the sum as a one-hot vector, which is lost at the fourth token
        total, read = state
        return jnp.roll(total, token) * (read < 3), read + 1

    model = cotjax.recurrent(
        lambda key: (), lambda _: (jnp.eye(3)[0], 0.0), step, lambda _, h: h[0]
    )
    run = cotjax.TrainedModel("own", "tag", 0, model, (), cotjax.Layout(Z3, "tag", 5))
    found = cotjax.probe(run, WORDS)
    assert found.accuracy[0, :3].tolist() == [1, 1, 1] and found.words == 200
    assert np.allclose([*found.accuracy[0, 3:], *found.control[0]], 1 / 3, atol=0.12)
    assert "1.000" in str(found)
    assert cotjax.plot(found).axes[0].lines[0].get_ydata().tolist() == found.accuracy[0].tolist()


def test_a_probe_is_scored_on_words_that_it_has_not_seen():
    """Eight noisy numbers would fit the states of eight words exactly."""
    run = untrained("rnn", "tag")
    found = cotjax.probe(run, cotjax.sample(KEY, Z3, 16, 60))
    assert abs(found.accuracy[:, 10:].mean() - 1 / 3) < 0.08


def test_the_figure_has_a_map_for_each_head():
    seen = cotjax.activations(untrained("transformer", "every:2"), WORDS[:3] % 2)
    maps = [image.get_array() for axes in cotjax.plot(seen).axes for image in axes.images]
    assert np.allclose(np.reshape(maps, (2, 4, 10, 10)), seen.attention.mean(axis=1))


def test_what_has_no_inside_is_refused():
    opaque = cotjax.causal(lambda key: (), lambda _, tokens: jax.nn.one_hot(tokens, 3))
    run = cotjax.TrainedModel("own", "tag", 0, opaque, (), cotjax.Layout(Z3, "tag", 5))
    for call, message in [
        (lambda: cotjax.activations(run, WORDS), "only its logits"),
        (lambda: cotjax.activations(opaque, WORDS), "comparison's `runs`"),
        (lambda: cotjax.activations(run, [[7]]), "alphabet"),
        (lambda: cotjax.probe(untrained("rnn", "tag"), WORDS[:2]), "at least 4 words"),
    ]:
        with pytest.raises(cotjax.InputError, match=message):
            call()
