import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest

import cotjax
from cotjax.confidence import mean_interval
from cotjax.sequence import planning
from cotjax.sequence.evaluation import evaluate
from cotjax.sequence.planning import plan_run
from cotjax.studies import comparison_scores
from cotjax.studies.proving import is_proved
from cotjax.studies.spans import sequence_span

TASK, KEY = cotjax.load_task("Z3"), jax.random.key(0)
TINY = cotjax.DecoderSettings(width=16, heads=2, steps=300, batch=32, learning_rate=0.01, count=50)


def compared(settings=TINY, **options):
    lengths = {"train_length": 4, "test_lengths": [40], "horizon_limit": 0}
    return cotjax.compare(TASK, ["cot"], settings=settings, **lengths, **options)


@pytest.fixture(scope="module")
def events():
    return []


@pytest.fixture(scope="module")
def found(events):
    return compared(callback=events.append)


def test_a_chain_generalises_and_follows_its_own_faults(found):
    (run,) = found.runs
    words, fault = cotjax.sample(KEY, TASK, 50, 40), cotjax.Corruption(after=9, offset=1)
    written = cotjax.generate(run.model, run.params, **run.layout.request(words), fault=fault)
    expected = (np.cumsum(words, axis=1) + (np.arange(40) >= 8)) % 3
    np.testing.assert_array_equal(written[:, :-1], expected)
    np.testing.assert_array_equal(run.layout.answers(words, written), expected[:, -1])


def test_records_are_plain_rows_with_the_exact_chance(found):
    (record,) = found.records()
    wanted = {"arch": "transformer", "mode": "cot", "seed": 0, "n": 40, "width": 16, "written": 40}
    wanted |= {"accuracy": 1, "token_accuracy": 1, "rounds": 41, "chance": pytest.approx(1 / 3)}
    wanted |= {"proved": True, "supervision": "trace"}
    assert {name: record[name] for name in wanted} == wanted
    assert {type(value) for value in record.values()} <= {str, int, float, bool}


def test_the_callback_sees_every_block(found, events):
    assert [(e.arch, e.mode, e.seed, e.update) for e in events] == [
        ("transformer", "cot", 0, update) for update in range(50, 301, 50)
    ]
    assert [event.loss for event in events] == found.curves[0].losses
    jax.tree.map(np.testing.assert_array_equal, events[-1].params, found.runs[0].params)


def test_training_starts_from_given_weights(found, tmp_path):
    weights = found.runs[0].params
    again = compared(initial=weights, seed=1, out=tmp_path)
    assert again.curves[0].losses[0] < found.curves[0].losses[0] / 10
    with pytest.raises(cotjax.InputError, match="begun with initial = "):
        compared(seed=1, out=tmp_path)
    with pytest.raises(cotjax.InputError, match=r"do not fit transformer.*\(64, 16\)"):
        compared(replace(TINY, width=32), initial=weights | {"tokens": weights["blocks"][0]["up"]})


def test_free_running_never_sees_the_true_trace(found):
    """Under another rule, a model that only copies its last state is right when teacher-forced."""
    (run,) = found.runs
    other = replace(run.layout, task=cotjax.automaton(np.subtract.outer(range(3), range(3)) % 3))
    batch = other.spell(other.source.examples(KEY, 50, 40))
    scores = evaluate(other, run.model, run.params, batch)
    assert scores.teacher_forced == 1 and scores.accuracy < 0.6


def test_a_stopped_run_resumes_to_the_same_end(found, tmp_path):
    def stop(event):
        if event.update == 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compared(out=tmp_path, callback=stop)
    later = []
    resumed = compared(checkpoints=tmp_path, callback=later.append)
    assert resumed == found and later[0].update == 150
    jax.tree.map(np.testing.assert_array_equal, resumed.runs[0].params, found.runs[0].params)
    with pytest.raises(cotjax.InputError, match="begun with batch = 32, not 8"):
        compared(replace(TINY, batch=8), out=tmp_path)


def test_a_run_of_the_usual_length_stops_once_it_is_proved_and_resumes_there(
    found, tmp_path, monkeypatch
):
    monkeypatch.setattr(planning, "USUAL_STEPS", TINY.steps)
    monkeypatch.setattr(comparison_scores, "_TRIED_UNDER", [1, 0.1, 0.01])  # the first is too soon
    usual, later = replace(TINY, steps=None), []
    early = compared(usual, out=tmp_path)
    (row,), (curve,) = early.rows, early.curves
    assert (row.converged, row.accuracy, found.rows[0].converged) == ([True], 1, [False])
    assert row.updates == 50 * len(curve.losses) < 300 and curve.primer == 0
    assert curve.losses == found.curves[0].losses[: len(curve.losses)]
    assert is_proved(early.runs[0]) and "yes  converged" in str(early)
    assert compared(usual, out=tmp_path, callback=later.append) == early and not later
    monkeypatch.setattr(comparison_scores, "is_proved", lambda run: False)
    assert compared(usual, out=tmp_path).curves == found.curves


@pytest.mark.slow
@pytest.mark.parametrize("sample", ["decoder-v1.npz", "decoder-v2.npz"])
def test_a_stored_run_resumes_from_the_command_line(cli, samples, tmp_path, sample):
    shutil.copy(samples / sample, tmp_path / "cot-seed0.npz")
    sizes = "--width 16 --heads 2 --steps 300 --batch 32 --learning-rate 0.01"
    sizes += " --train-length 4 --test-lengths 30 --horizon-limit 0"
    ran = cli("compare", "Z3", "--modes", "cot", *sizes.split(), "--out", tmp_path, "--json")
    (row,) = ran.json["rows"]
    assert (row["mode"], row["n"], row["accuracy"], row["teacher_forced"]) == ("cot", 30, 1, 1)
    assert {"accuracy.png", "loss.png", "results.json"} < {path.name for path in tmp_path.iterdir()}


def test_rounds_are_layers_times_tokens_for_a_chain_and_layers_without():
    for mode, rounds in ("cot", 2 * 13), ("filler", 2), ("direct", 2):
        config = plan_run(TASK, mode, 4, 12, replace(TINY, layers=2))
        assert sequence_span(config.layout, config.model, 12).span.depth == rounds


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("S3 --modes cot --positions absolute --test-lengths 300", "past the table of 512"),
        ("S3 --modes cot --heads 5", "5 heads do not divide"),
        ("S3 --modes cot --test-lengths 100000", "the limit is 1,500,000,000"),
        ("S3 --modes cot --horizon-limit 100000", "the limit is 1,500,000,000"),
        ("S3 --modes direct --test-lengths 1000000000", "the limit is 16,777,216"),
        ("S3 --modes tag --arch rnn --width 100000", "parameters; the limit is"),
        ("S3 --modes tag --test-lengths 0,4", "cannot be empty"),
        ("S3 --modes cot --arch transfomer", "did you mean transformer"),
        ("S3 --modes tag --arch lstm --positions rope", "lstm cannot take the setting positions"),
        ("S3 --modes tag --arch gru,rnn --heads 4", "which is for transformer, looped, deltanet"),
        ("S3 --modes cot --optimizer lion", "no optimizer 'lion'"),
        ("S3 --modes cot --optimizer sgd --weight-decay 0.1", "for the default optimizer"),
        ("S3 --modes cot --curriculum 2,3", "up to the training length, 4"),
        ("S3 --modes cot,think", "no mode 'think'"),
        ("S3 --modes every:0", "K is a number from 1"),
        ("S3 --modes every", "K is a number from 1"),
        ("S3 --modes cot,every:5", "a training length of 5"),
        ("lis --modes tag", "cannot offer the mode tag, since its examples have no prefix answers"),
        ("lis --modes cot,every:2", "cannot offer the mode every:2"),
        ("lis --modes cot --positions coupled", "cannot offer coupled"),
    ],
)
def test_refusals_come_before_training(cli, arguments, message):
    lengths = [] if "--test-lengths" in arguments else ["--test-lengths", 4]
    ran = cli("compare", *arguments.split(), "--train-length", 4, *lengths)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert message in ran.err


@pytest.mark.slow
def test_a_model_that_misses_the_shortest_lengths_is_marked(cli, tmp_path):
    command = "compare A5 --arch gru --modes every:2 --train-length 4 --test-lengths 2 --width 8"
    command = (*command.split(), "--steps", 50, "--primer", 100, "--batch", 4, "--out", tmp_path)
    assert cli(*command).out.count("  undertrained") == 1
    found = cli(*command, "--json").json
    assert [(row["undertrained"], row["updates"]) for row in found["rows"]] == [(True, 150)]
    assert [horizon["length"] for horizon in found["horizons"]] == [0]
    run = cotjax.load_run(tmp_path / "gru-every_2-seed0.npz", cotjax.load_task("A5"))
    assert (run.mode, run.model) == ("every:2", cotjax.architecture("gru", 183, width=8))


def test_the_interval_over_seeds_is_students():
    assert mean_interval([0.4, 0.5, 0.6], 10**6) == pytest.approx((0.2516, 0.7484), abs=1e-4)
    assert mean_interval([1, 1, 1], 20) == pytest.approx((0.8389, 1), abs=1e-4)


def test_a_released_checkpoint_reopens_ready_to_generate(samples):
    run, word = cotjax.load_run(samples / "decoder-v1.npz", TASK), [[1, 2, 2, 0, 2]]
    model, params = cotjax.load_checkpoint(samples / "decoder-v1.npz", TASK)
    written = cotjax.generate(model, params, **run.layout.request(word))
    assert (written[0, :-1].tolist(), run.layout.answers(word, written)) == ([1, 0, 2, 2, 1], 1)
    with pytest.raises(cotjax.InputError, match="another task"):
        cotjax.load_run(samples / "decoder-v1.npz", cotjax.load_task("Z4"))


def test_a_command_that_needs_a_step_says_what_the_checkpoint_holds(cli, samples):
    ran = cli("run", "Z3", "--model", samples / "decoder-v1.npz", "--input", "1")
    assert (ran.status, "a sequence model from `compare`" in ran.err) == (2, True)


def test_faithfulness_finds_that_a_trained_chain_follows_its_own_fault():
    found = cotjax.faithfulness(TASK, 4, settings=TINY)
    assert found.clean == 1
    assert [(r.after, r.follows, r.recovers) for r in found.responses] == [
        (k, 1, 0) for k in (1, 2, 3, 4)
    ]
