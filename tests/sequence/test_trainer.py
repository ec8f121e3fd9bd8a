"""Updates, curricula, primers, seeds that train together, and runs that diverge."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import cotjax
from cotjax.errors import DivergedError
from cotjax.sequence import trainer
from cotjax.sequence.architectures.registry import find_architecture
from cotjax.sequence.evaluation import accuracy_on_shortest
from cotjax.sequence.planning import plan_run
from cotjax.sequence.trainer import PRIMED, train, train_seeds
from cotjax.sequence.training import draw_block
from tests.sequence import own

Z3, KEY, RNN = cotjax.load_task("Z3"), jax.random.key(0), find_architecture("rnn")
SMALL = cotjax.DecoderSettings(width=16, steps=50, batch=16, learning_rate=0.02, count=50)


def planned(mode, architecture=RNN, optimizer=None, length=4, **changes):
    return plan_run(Z3, mode, length, length, replace(SMALL, **changes), architecture, optimizer)


def test_steps_are_updates_in_every_mode_unless_tokens_are_to_be_equal():
    modes = "cot", "direct", "tag"  # which read 10, 6 and 4 tokens
    assert [planned(mode, steps=120).steps for mode in modes] == [120, 120, 120]
    assert [planned(mode, steps=120, equal_tokens=True).steps for mode in modes] == [150, 200, 300]
    usual = [planned(mode, steps=None) for mode in modes]
    assert [(config.steps, config.primer) for config in usual] == [(1500, 0), (2500, 0), (3750, 0)]


def test_a_users_schedule_is_not_run_past_its_end():
    config, seen = planned("tag", optimizer=optax.adam(0.01), steps=60), []
    (end,) = train_seeds(config, {0: None}, after_block=lambda *call: seen.append(call)).values()
    assert [state.updates(config) for _, state, _ in seen] == [50, 60]
    assert optax.tree.get(end.optimizer_state, "count") == 60


def test_sizes_and_regularisers_reach_a_users_model_as_they_do_a_built_in_one():
    def stack(vocabulary, width=3, layers=7):
        taken.append((width, layers))
        return own.elman(vocabulary, width)

    taken, mine = [], find_architecture(stack)
    ours, theirs = planned("tag"), planned("tag", mine)
    assert (theirs.smoothing, theirs.weight_decay) == (ours.smoothing, ours.weight_decay) != (0, 0)
    plain = planned("tag", mine, width=None, layers=2, smoothing=0, weight_decay=0.01)
    assert (taken, plain.smoothing, plain.weight_decay) == ([(16, 7), (3, 2)], 0, 0.01)


@pytest.mark.parametrize(("mode", "stages"), [("cot", [{1, 2}, {1, 2, 3, 4}]), ("tag", [{2}, {4}])])
def test_a_curriculum_gives_each_stage_its_lengths(mode, stages):
    config = planned(mode, curriculum=[2, 4], steps=50)
    lengths = np.reshape(draw_block(config, KEY, 0, 50).input.length, (2, -1))
    assert [set(stage.tolist()) for stage in lengths] == stages


@pytest.mark.parametrize(("length", "repeats"), [(2, 1 / 3), (9, 1 / 3 + 2 / 3 * 1 / 3)])
def test_tagged_words_often_repeat_a_token_and_keep_their_labels(length, repeats):
    examples = jax.device_get(draw_block(planned("tag", length=length, batch=80), KEY, 0, 50))
    words = examples.input.values
    assert np.mean(words[:, 1:] == words[:, :1]) == pytest.approx(repeats, abs=0.02)
    np.testing.assert_array_equal(examples.prefix_answers, words.cumsum(axis=1) % 3)


def test_training_is_no_wider_than_its_longest_sequence():
    sizes = cotjax.DecoderSettings(width=8, steps=1, batch=2)
    config = plan_run(cotjax.load_task("tm:1RB1RB_1RZ1RZ"), "cot", 1, 1, sizes)
    tokens, *_ = trainer._batches(config, KEY, 0)
    assert tokens.shape == (1, 2, 8) and config.layout.shapes(1).read > 50


@pytest.mark.slow
def test_a_primer_stops_once_the_shortest_are_learned_and_resumes_to_the_same_end():
    config = plan_run(cotjax.load_task("S3"), "direct", 4, 4, replace(SMALL, primer=5000), RNN)
    kept = []
    whole = train_seeds(config, {0: None}, after_block=lambda _, state, loss: kept.append(state))
    learned = [accuracy_on_shortest(config, s.params) >= PRIMED for s in kept if s.done == 0]
    assert learned == [False] * (int(whole[0].primed) - 1) + [True] and len(learned) > 1
    jax.tree.map(np.testing.assert_array_equal, train_seeds(config, {0: kept[0]}), whole)


def unlucky(vocabulary):
    """From seed 1 alone, its first gradient is not finite."""
    bad = jax.random.key_data(jax.random.split(jax.random.key(1))[0])
    rnn = cotjax.architecture("rnn", vocabulary, width=8)
    return cotjax.recurrent(
        lambda key: (rnn.init(key), jnp.float32(9 * (jax.random.key_data(key) != bad).any())),
        lambda p: rnn.start(p[0]),
        lambda p, *given: rnn.step(p[0], *given),
        lambda p, state: rnn.readout(p[0], state) * jnp.sqrt(p[1]),
    )


@pytest.mark.slow
@pytest.mark.parametrize("together", [False, True])
def test_one_run_that_diverges_is_reported_and_the_others_finish(together, monkeypatch, tmp_path):
    monkeypatch.setattr(trainer, "is_faster_together", lambda *_: together)
    given = {"architectures": [unlucky], "train_length": 2, "test_lengths": [2], "settings": SMALL}
    found = cotjax.compare(Z3, ["tag"], seeds=3, out=tmp_path, horizon_limit=0, **given)
    assert [(run.arch, run.seed) for run in found.diverged] == [("unlucky", 1)]
    assert [row["accuracy"] is None for row in found.records()] == [False, True, False]
    assert [run.seed for run in found.runs] == [0, 2] and "seed 1: the loss" in str(found)
    assert sorted(path.stem[-1] for path in tmp_path.glob("*.npz")) == ["0", "2"]
    if not together:
        with pytest.raises(DivergedError, match="after step 0"):
            cotjax.compare(Z3, ["tag"], seeds=[1], **given)


@pytest.mark.slow
def test_seeds_end_together_where_they_would_alone():
    config, kept = planned("tag", length=3, steps=100), []
    alone = {5: train(config, 5)}
    alone |= train_seeds(config, {7: None}, after_block=lambda _, state, loss: kept.append(state))
    assert trainer.is_faster_together(config, 2)
    ended = train_seeds(config, {5: None, 7: kept[0]})  # seed 7 resumes ahead of seed 5
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-3), ended, alone)
    ended = train_seeds(config, {5: None, 7: kept[0]}, has_converged=lambda run: run is kept[0])
    assert ended[7] is kept[0] and ended[5].done == 2
