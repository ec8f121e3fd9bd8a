"""Hardening and discretising, from Python and from the command line."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.reports.proof import proving_text
from cotjax.studies.proving import discretised_verdict
from tests.proofs.networks import (
    fixed,
    holds_on_a_long_word,
    misses,
    one_unit_a_transition,
)
from tests.sequence import own

Z2, S3, KEY = cotjax.load_task("Z2"), cotjax.load_task("S3"), jax.random.key(0)
BRIEF = ("--steps", 200, "--batch", 32, "--width", 32)


def test_a_network_that_drifts_is_exact_when_it_writes_its_state():
    task, turn = cotjax.load_task("Z5"), 1.01 * 2 * np.pi / 5
    angles = 2 * np.pi / 5 * np.arange(5)

    def step(h, token):
        cos, sin = jnp.cos(turn * token), jnp.sin(turn * token)
        return jnp.array([[cos, -sin], [sin, cos]]) @ h

    model = fixed(
        jnp.array([1.0, 0]), step, lambda h: h @ np.float32([np.cos(angles), np.sin(angles)])
    )
    assert misses(task, model, (), [4] * 20).any()
    written = cotjax.discretise(task, model, ())
    assert cotjax.certify(task, *written).exact
    assert cotjax.decode(task, *written, [[4] * 1001]).answer.tolist() == [4]


def test_states_that_share_an_answer_are_told_apart():
    task = cotjax.load_task("regex:(ab)*c")
    assert cotjax.certify(task, *cotjax.discretise(task, *one_unit_a_transition(task))).exact


@pytest.mark.parametrize("start", [jnp.complex64(1), KEY])
def test_a_state_that_is_not_real_numbers_is_refused(start):
    with pytest.raises(cotjax.InputError, match="only real numbers"):
        cotjax.discretise(S3, fixed(start, lambda h, x: h, lambda h: jnp.zeros(6)), ())


def test_the_table_is_the_networks_and_not_the_tasks():
    """Under the true machine's labels, a network for another machine still writes its own steps."""
    table = np.add.outer(range(4), range(4)) % 4
    table[2, 3] = 0
    z4 = cotjax.load_task("Z4")
    written = cotjax.discretise(z4, *one_unit_a_transition(cotjax.automaton(table)))
    np.testing.assert_array_equal(written[1], table)


def test_a_verdict_stands_where_the_state_cannot_be_written():
    model = fixed(1.0, lambda h, token: 1e30 * h, lambda h: jnp.stack([h, -h]))
    proof = cotjax.prove(Z2, model)
    text = proving_text(proof, discretised_verdict(Z2, proof))
    assert "REFUTED" in text and "UNKNOWN: the network's state stops being finite" in text


def test_a_folder_gets_a_proof_for_each_seed_and_bad_requests_change_nothing(tmp_path):
    model = fixed(0, lambda h, x: h ^ x, lambda h: jnp.eye(2)[h])
    proofs = cotjax.prove(Z2, model, (), seed=3, seeds=2, out=tmp_path)
    assert [(proof.seed, proof.status) for proof in proofs] == [(3, "proved"), (4, "proved")]
    saved = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert saved.keys() == {"results.json", "proof-seed3.npz", "proof-seed4.npz"}
    assert cotjax.check_proof(tmp_path / "proof-seed4.npz", Z2, model).valid
    for given, message in [
        ({"task": S3, "model": "rnn", "out": tmp_path}, "another task"),
        ({"model": model, "seeds": 2, "out": tmp_path / "proof-seed3.npz"}, "give a folder"),
        ({"model": "rnn", "params": ()}, "give the model that they are for"),
    ]:
        with pytest.raises(cotjax.InputError, match=message):
            cotjax.prove(**{"task": Z2} | given)
    assert saved == {path.name: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.slow
def test_a_model_of_ones_own_is_hardened_from_scratch_and_then_left_alone():
    task, model = cotjax.load_task("dyck:1,2"), own.elman(2, width=24)
    params = model.init(KEY)
    assert cotjax.prove(task, model, params).status == "refuted"
    hard = cotjax.harden(KEY, task, model, params)
    assert cotjax.prove(task, model, hard).status == "proved"
    assert holds_on_a_long_word(task, model, hard)
    jax.tree.map(np.testing.assert_array_equal, cotjax.harden(KEY, task, model, hard), hard)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gru", "lstm"])
def test_a_gated_network_is_hardened(name):
    task, model = cotjax.load_task("Z3"), cotjax.architecture(name, 3, width=16)
    hard = cotjax.harden(KEY, task, model, model.init(KEY))
    assert cotjax.prove(task, model, hard).status == "proved"
    assert holds_on_a_long_word(task, model, hard)


@pytest.mark.slow
def test_the_command_hardens_saves_checks_and_reopens(cli, tmp_path):
    file = tmp_path / "proof.npz"
    ran = cli("prove", "S3", "--arch", "rnn", "--harden", "--out", file, "--json")
    found = ran.json
    assert (ran.status, found["status"], found["hardened"]) == (0, "proved", True)
    assert found["given"]["status"] != "proved" and found["discretised"]["exact"]
    assert holds_on_a_long_word(S3, *cotjax.load_checkpoint(file, S3))
    assert cli("prove", "S3", "--check", file, "--json").json["margin"] == found["margin"]
    again = cli("prove", "S3", "--model", file)
    assert again.status == 0 and "hardened earlier" in again.out
    assert cli("train", "S3", "--out", file).status == 2


@pytest.mark.slow
def test_a_linear_recurrence_from_compare_is_refuted_by_a_word_that_fails(cli, tmp_path):
    sizes = "--modes tag --train-length 8 --test-lengths 8 --horizon-limit 0 --arch diagonal"
    assert cli("compare", "Z3", *sizes.split(), *BRIEF, "--out", tmp_path).status == 0
    file, task = tmp_path / "diagonal-tag-seed0.npz", cotjax.load_task("Z3")
    ran = cli("prove", "Z3", "--model", file, "--out", tmp_path / "no.npz", "--json")
    assert (ran.status, ran.json["status"], ran.json["margin"]) == (1, "refuted", None)
    assert misses(task, *cotjax.load_checkpoint(file, task), ran.json["word"])[-1]
    assert cli("prove", "Z3", "--check", tmp_path / "no.npz").status == 1
    assert "another task" in cli("prove", "Z4", "--model", file).err
    assert "no proof" in cli("prove", "Z3", "--check", file).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lis --arch rnn", "needs a finite automaton"),
        ("lis --arch transformer --mode tree", "cannot offer the mode tree"),
        ("S5 --arch rnn", "14,400 boxes × 120 tokens × a state of 64 numbers"),
        ("Z2 --arch rnn --width 100000", "the limit"),
        ("Z2 --arch rnn --width 9000", "81,0"),
        ("S3", "give --arch"),
        ("S3 --arch rnn --heads 2", "cannot take the setting heads"),
        ("Z3 --model SAMPLES/decoder-v1.npz --mode tag", "trained in the mode cot"),
        ("Z3 --model SAMPLES/step-v1.npz", "holds a step model"),
        ("Z3 --model SAMPLES/own-model-v1.npz", "pass that architecture"),
        ("Z3 --model SAMPLES/proof-v1.npz --width 8", "leave out the options for training"),
        ("Z3 --check SAMPLES/proof-v1.npz --harden", "only checks"),
    ],
)
def test_refusals_come_before_training(cli, samples, arguments, message):
    ran = cli("prove", *(word.replace("SAMPLES", str(samples)) for word in arguments.split()))
    assert (ran.status, ran.err.count("\n"), message in ran.err) == (2, 1, True)
