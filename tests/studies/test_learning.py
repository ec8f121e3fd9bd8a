"""Learning from answers and rewards, learned stops, and the commands that use the result."""

import itertools

import jax
import numpy as np
import pytest

import cotjax
from cotjax.faults.halting import judge_stops
from cotjax.step.stopping import expected_loss

KEY, HAS_ABB = jax.random.key(0), "regex:.*abb.*"
S3, PARITY = cotjax.load_task("S3"), cotjax.load_task("parity")


def run_machine(machine, word, halts=None):
    """The answer's index and the steps taken, from the JSON of `train`."""
    symbol, steps = machine["start"], 0
    while steps < len(word) and not (halts and halts[symbol]):
        symbol, steps = machine["table"][symbol][word[steps]], steps + 1
    return machine["answers"][symbol], steps


def test_a_stored_model_with_spare_symbols_and_stops_runs_everywhere(cli, samples, tmp_path):
    task, model = cotjax.load_task(HAS_ABB), ("--model", samples / "step-own-symbols-v1.npz")
    found = cotjax.load_learned(model[1], task)
    assert found.exact and found.halting.safe and cotjax.difference(task, found.machine) is None
    assert cotjax.inspect(found.machine).rung == cotjax.inspect(task).rung
    assert sorted({state for each in found.stands_for for state in each}) == sorted(task.states)

    ran = cli("run", HAS_ABB, *model, "--input", "b a b b a a", "--input", "a b a", "--json").json
    assert [(each["answer"], each["steps"]) for each in ran["results"]] == [(True, 4), (False, 3)]
    assert (
        cli("data", HAS_ABB, "--length", 6, "--count", 40, "--out", tmp_path / "d.jsonl").status
        == 0
    )
    assert (
        cli("run", HAS_ABB, *model, "--data", tmp_path / "d.jsonl", "--json").json["accuracy"] == 1
    )
    assert cli("span", HAS_ABB, *model, "--length", 5, "--json").json["rounds"] == 5
    guard = "--error-rate", 0.3, "--verifier", 1, "--retries", 30, "--count", 50
    assert cli("faults", HAS_ABB, *model, "--length", 6, *guard, "--json").json["predicted"] > 0.999
    assert cli("inspect", HAS_ABB, *model, "--draw", tmp_path / "m.dot").status == 0
    assert "s0 = " in (tmp_path / "m.dot").read_text()


@pytest.mark.parametrize("keeps", [False, True])
def test_stops_are_judged_as_running_every_word_would(cli, keeps):
    """At this cost it pays to guess early."""
    flags = ["--step-cost", 0.2, "--length", 7, *["--keep-unsafe-stops"] * keeps, "--json"]
    ran, task = cli("train", "regex:(ab)*", *flags), cotjax.load_task("regex:(ab)*")
    found, halting = ran.json, ran.json["halting"]
    words = np.array([*itertools.product(task.alphabet, repeat=7)])
    true = np.asarray(cotjax.decode(task, *cotjax.true_rule(task), words).answer)
    answers, steps = np.transpose(
        [run_machine(found["machine"], w, halting["halts"]) for w in words]
    )
    assert halting["saved"] == pytest.approx(7 - steps.mean())
    assert halting["accuracy"] == pytest.approx(np.mean(answers == true))
    assert (halting["safe"], ran.status, halting["learned"]["safe"]) == (
        not keeps,
        int(keeps),
        False,
    )
    word = halting["learned"]["word"]
    stopped, _ = run_machine(found["machine"], word, halting["learned"]["halts"])
    assert stopped != cotjax.decode(task, *cotjax.true_rule(task), word).answer
    # A random word leaves (ab)* with probability 1/2 at each token.
    assert halting["best_saved"] == pytest.approx(sum(1 - 0.5**t for t in range(7)))
    assert keeps or halting["saved"] == pytest.approx(halting["best_saved"])


def test_no_stop_in_a_group_is_safe():
    found = judge_stops(S3, S3.rule.table, np.ones(6, bool), 8, keeps_unsafe=False)
    assert (found.halts, found.saved, found.best_saved) == ([False] * 6, 0, 0)
    assert found.unsafe_cost == pytest.approx(5 / 6) and found.learned.saved == 8


def test_a_stop_is_unsafe_where_the_model_is_settled_and_wrong():
    task = cotjax.load_task(HAS_ABB)
    never_leaves = np.full_like(task.rule.table, task.start)
    assert not any(judge_stops(task, never_leaves, np.ones(4, bool), 8, False).halts)


def test_the_expected_loss_sums_over_where_it_stops():
    logits, losses = np.array([[0.3, -1.0]]), np.array([[5.0, 2.0, 7.0]])
    first, second = 1 / (1 + np.exp(-logits[0]))
    chances = [first, (1 - first) * second, (1 - first) * (1 - second)]
    assert expected_loss(logits, losses) == pytest.approx(losses[0] @ chances)


def test_a_model_that_is_not_exact_comes_with_a_wrong_word(cli):
    ran = cli("train", "S3", "--supervision", "answer", "--lengths", "3,4", "--steps", 5, "--json")
    found = ran.json
    assert (ran.status, found["exact"], found["lengths"]) == (1, False, [3, 4])
    true = cotjax.decode(S3, *cotjax.true_rule(S3), found["word"]).answer
    assert run_machine(found["machine"], found["word"])[0] != true


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (S3, {"supervision": "answer", "symbols": 5}, "smallest machine for S3 has 6 states"),
        (S3, {"supervision": "outcomes"}, "outcome"),
        (S3, {"supervision": "answer", "lengths": (3, 2)}, "the longest length"),
        (S3, {"supervision": "answer", "lengths": (0, 2)}, "the shortest length"),
        (S3, {"supervision": "answer", "reward": len}, "a reward goes with"),
        (S3, {"supervision": "outcome", "verifier": cotjax.Verifier()}, "a verifier goes with"),
        (S3, {"supervision": "outcome", "reward": lambda r: r.chain}, r"the shape \(\)"),
        (S3, {"supervision": "outcome", "reward": lambda r: 1 if r.answer else 0}, "jax.numpy"),
        (S3, {"step_cost": 0}, "the cost of a step"),
        (S3, {"keep_unsafe_stops": True}, "have a cost"),
        (S3, {"supervision": "answer", "symbols": 9000}, "the limit is"),
        (cotjax.load_task("lis"), {"supervision": "answer"}, "needs a finite automaton"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_before_training(task, options, message, monkeypatch):
    monkeypatch.setattr("cotjax.studies.learning.train_step", None)
    with pytest.raises(cotjax.InputError, match=message):
        cotjax.learn(KEY, task, **options)


def test_a_drawing_replaces_neither_the_machine_nor_the_checkpoint(cli, tmp_path):
    machine, other = tmp_path / "parity.dot", tmp_path / "other.dot"
    cli("inspect", "parity", "--draw", machine)
    assert "a file that this command reads" in cli("train", machine, "--draw", machine).err
    assert "name one file" in cli("train", machine, "--draw", other, "--out", other).err


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"supervision": "process"}, {"supervision": "answer", "step_cost": 0.01}]
)
def test_a_mealy_machine_is_learned_and_saved(options, tmp_path):
    task = cotjax.automaton([[1, 0], [0, 1]], transition_outputs=[[0, 1], [1, 1]])
    found = cotjax.learn(KEY, task, steps=300, out=tmp_path / "step.npz", **options)
    assert found.exact and cotjax.difference(task, found.machine) is None and "exact" in str(found)
    assert cotjax.load_learned(tmp_path / "step.npz", task).table.tolist() == found.table.tolist()


@pytest.mark.slow
def test_a_sweep_varies_the_supervision_and_resumes(cli, tmp_path):
    command = "sweep", "parity", "--seeds", 4, "--out", tmp_path, "--json"
    grid = "supervision=answer,outcome,process", "symbols=3", "lengths=1-3", "steps=400"
    first, again = (
        cli(*command, *(x for axis in grid for x in ("--grid", axis))).json for _ in "12"
    )
    assert [(cell["supervision"], cell["exact_share"]) for cell in first["cells"]] == [
        ("answer", 1),
        ("outcome", 1),
        ("process", 1),
    ]
    assert again["runs"] == first["runs"] and any(run["correct"] < 6 for run in first["runs"])
    assert "at least that many" in cli(*command[:4], "--grid", "symbols=1").err


@pytest.mark.slow
def test_a_weak_verifier_is_satisfied_by_a_wrong_machine():
    weak = cotjax.Verifier(recall=0.5)
    found = cotjax.learn(KEY, S3, supervision="process", verifier=weak, steps=300)
    assert found.losses[0] > 0.3 and found.losses[-5:].mean() < 0.03
    assert not found.exact and found.accuracy < 0.3
    assert cotjax.plot(found).axes[0].get_ylabel() == "mean reward"
