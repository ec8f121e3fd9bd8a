"""A transformer is proved only if it writes every token rightly, and refuted only by a real run."""

import dataclasses
import itertools
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.proofs import wrong_runs
from cotjax.proofs.case_search import Stuck, find_splits
from cotjax.proofs.checker.transformer.check import CaseBounds
from cotjax.studies.attention_tails import FIRST_TAIL, attention_tails
from cotjax.studies.proving import is_proved

Z3 = cotjax.load_task("Z3")
SMALL = cotjax.DecoderSettings(width=16, heads=2, steps=300, batch=32, learning_rate=0.01, count=16)


@pytest.fixture(scope="module")
def stored(samples):
    return samples / "proof-chain-v2.npz"


@pytest.fixture(scope="module")
def run(stored):
    return cotjax.load_run(stored, Z3)


@pytest.fixture(autouse=True)
def brief_search(monkeypatch):
    monkeypatch.setattr(wrong_runs, "_LENGTHS", (5,))


def prove(run, params=None, **options):
    params = run.params if params is None else params
    return cotjax.prove(run.layout.task, run.model, params, layout=run.layout, **options)


def proved(run, params):
    return is_proved(dataclasses.replace(run, params=params))


def writes_rightly(run, params, words):
    """Whether every state and the answer are the sums modulo 3."""
    sums = np.cumsum(words, axis=1) % 3
    written = cotjax.generate(run.model, params, **run.layout.request(words))
    return np.array_equal(written, np.hstack([sums, 3 + sums[:, -1:]]))


def holds(run, params):
    short = (np.array([*itertools.product(range(3), repeat=n)]) for n in (1, 2, 7))
    long = np.random.default_rng(0).integers(0, 3, (4, 300))
    long[0], long[1, :150] = 2, 0
    return all(writes_rightly(run, params, words) for words in (*short, long))


def changed(params, **blocks):
    return params | {"blocks": [params["blocks"][0] | blocks]}


def test_a_stored_proof_holds_and_its_margin_is_true(run, stored):
    check, proof = cotjax.check_proof(stored, Z3), prove(run)
    assert check.valid and check.cases > 15 and check.longest == 10**9
    assert (proof.status, proof.covers, proof.mode) == ("proved", "generate", "cot")
    assert "1,000,000,000 tokens" in str(proof) and holds(run, run.params)
    batch = run.layout.spell(run.layout.source.examples(jax.random.key(0), 200, 9))
    best = np.sort(run.model.apply(run.params, *batch.inputs()))[batch.labels[:, :-1] >= 0]
    assert 0 < proof.margin <= (best[:, -1] - best[:, -2]).min()


def test_noisy_weights_are_proved_only_if_they_hold(run):
    random, verdicts = np.random.default_rng(0), []
    for size in np.geomspace(0.003, 0.3, 30):
        noisy = jax.tree.map(
            lambda x, s=size: np.float32(x + random.normal(0, s, x.shape)), run.params
        )
        verdicts.append((proved(run, noisy), holds(run, noisy)))
    assert (True, False) not in verdicts
    assert verdicts.count((True, True)) > 5 < verdicts.count((False, False))


def test_a_refutation_is_a_word_whose_answer_is_wrong(run):
    swapped = run.params | {"readout": run.params["readout"][:, [0, 2, 1, *range(3, 12)]]}
    proof = prove(run, swapped)
    written = cotjax.generate(run.model, swapped, **run.layout.request([proof.word]))
    assert proof.status == "refuted" and proof.spelled == [*map(str, proof.word)]
    assert run.layout.answers([proof.word], written)[0] != sum(proof.word) % 3


def test_a_key_that_is_heard_from_far_away_is_never_proved(run):
    """The model gets a head that hears token 2 from far away, and then writes a blank."""
    wide = cotjax.Transformer(vocabulary=12, width=32, heads=4, positions="coupled")
    params = jax.tree.map(np.zeros_like, jax.tree.map(np.array, wide.init(jax.random.key(0))))
    # Heads 2 and 4 have the slopes of the trained model's two.
    (old,), (new,), heads = run.params["blocks"], params["blocks"], np.r_[8:16, 24:32]
    params["tokens"][:, :16], params["readout"][:16] = run.params["tokens"], run.params["readout"]
    for part in range(3):
        new["qkv"][:16, 32 * part + heads] = old["qkv"][:, 16 * part : 16 * part + 16] / 2**0.5
    new["mix"][heads, :16], new["down"][:64, :16] = old["mix"], old["down"]
    new["up"][:16, :64], new["up_bias"][:64] = old["up"] / 2**0.5, old["up_bias"]
    params["tokens"][:, 16], params["tokens"][8, 17] = 0.01, 0.01
    listener = dataclasses.replace(run, model=wide)
    assert proved(listener, params)

    new["qkv"][16, 0], new["qkv"][17, 32], new["qkv"][17, 64] = 1e3, 1e3, 100
    assert proved(listener, params)  # what it hears goes nowhere yet
    new["mix"][0, 18], params["readout"][18, 11] = 1e-2, 1e5
    far = np.array([[0] * 12 + [2]])
    assert writes_rightly(listener, params, far[:, :-1])
    assert cotjax.generate(wide, params, **run.layout.request(far))[0, 0] == 11
    assert not proved(listener, params)
    first = run.layout.offsets[2] + 1
    stuck = find_splits(run.layout, wide, params)
    assert isinstance(stuck, Stuck)
    # The bound shows it in the first step alone, with no 2 in sight.
    quiet = stuck.contexts.entries.take(stuck.contexts.entries.listed[:, 0] == first).take([0])
    for slot in np.ravel(stuck.contexts.ahead[1:-1]):
        quiet.listed[0, slot] = 6
    assert CaseBounds(stuck.contexts, params).margins(quiet)[0] < 0


@pytest.mark.parametrize("rival", [0, 11])
@pytest.mark.parametrize("ratio", [1, 1 - 2**-22])
def test_a_tie_or_a_near_tie_is_not_proved(run, rival, ratio):
    readout = run.params["readout"]
    tied = run.params | {"readout": readout.at[:, rival].set(readout[:, 4] * ratio)}
    assert not proved(run, tied)


@pytest.mark.parametrize("name", ["tokens", "readout", "qkv", "mix", "up", "down"])
def test_huge_and_tiny_weights_are_proved_only_if_they_hold(run, name):
    found = {}
    for scale in 1e-38, 1e-20, 1e-4, 1e4, 1e9, 1e19, 1e37:
        if name in run.params:
            params = run.params | {name: np.float32(scale) * np.array(run.params[name])}
        else:
            params = changed(run.params, **{name: scale * run.params["blocks"][0][name]})
        found[scale] = proved(run, params)
        assert not found[scale] or holds(run, params)
    assert not found[1e19] and not found[1e37]
    assert name != "readout" or (found[1e-4] and found[1e9])


def test_what_the_argument_does_not_cover_is_unknown(run):
    class Subclass(cotjax.Transformer):
        pass

    others = {
        "a Subclass": dataclasses.replace(run, model=Subclass(**run.model.settings())),
        "float32 or float64": dataclasses.replace(
            run, params=jax.tree.map(lambda x: x.astype(jnp.bfloat16), run.params)
        ),
    }
    for reason, other in others.items():
        proof = prove(other, harden_updates=1)
        assert (proof.status, proof.updates) == ("unknown", 0) and reason in proof.reason
        assert proof.search.words == 3**5
    plain = dataclasses.replace(run, layout=dataclasses.replace(run.layout, coupled=False))
    rope = dataclasses.replace(plain, model=dataclasses.replace(run.model, positions="rope"))
    for other in plain, rope:
        assert prove(other).status == "refuted"


def test_a_layout_must_fit(run):
    for task, layout, message in [
        (cotjax.load_task("Z2"), run.layout, "is for Z3"),
        (Z3, "cot", "must be a cotjax.Layout"),
        (Z3, None, "give its run's layout"),
        (cotjax.load_task("Z5"), cotjax.Layout(cotjax.load_task("Z5"), "cot", 4), "another task"),
    ]:
        with pytest.raises(cotjax.InputError, match=message):
            cotjax.prove(task, run.model, run.params, layout=layout)
    with pytest.raises(cotjax.InputError, match="names and shapes"):
        prove(run, {"tokens": run.params["tokens"]})


def test_a_changed_proof_fails_the_checker(stored, tmp_path):
    whole = dict(np.load(stored))
    header = json.loads(str(whole["header"]))
    cases, slots = whole["splits/cases"], whole["splits/slots"]
    for change, message in [
        ({"params/readout": -whole["params/readout"]}, "a wrong token may lead"),
        ({"splits/cases": cases[:0], "splits/slots": slots[:0]}, "a wrong token may lead"),
        ({"splits/slots": slots * 0}, "cannot be split"),
        ({"splits/slots": slots * 0 + cases.shape[1] - 1}, "cannot be split"),
        ({"splits/radius": np.array(0)}, "its radius"),
        ({"header": json.dumps(header | {"positions": "alibi"})}, "under alibi positions"),
        ({"header": json.dumps(header | {"mode": "every:2"})}, "do not point"),
        ({"header": json.dumps(header | {"sink": True})}, "not made for"),
    ]:
        np.savez(tmp_path / "changed.npz", **whole | change)
        check = cotjax.check_proof(tmp_path / "changed.npz", Z3)
        assert not check.valid and message in check.reason


@pytest.mark.parametrize("key", ["mode", "arch"])
def test_a_file_cannot_name_code_to_run(stored, tmp_path, key):
    whole, code = dict(np.load(stored)), tmp_path / "own.py"
    code.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nname = 'cot'")
    header = json.loads(str(whole["header"])) | {key: f"{code}:name"}
    np.savez(tmp_path / "changed.npz", **whole | {"header": json.dumps(header)})
    for opener in cotjax.check_proof, cotjax.load_run:
        with pytest.raises(cotjax.InputError, match="runs no such file"):
            opener(tmp_path / "changed.npz", Z3)
    assert not (tmp_path / "ran").exists()


def test_the_figure_shows_attention_under_its_bound(run):
    tails = attention_tails(run)
    assert np.allclose(tails.measured[:, 0], 1, atol=1e-5)
    assert (tails.measured[:, FIRST_TAIL:] <= tails.bound).all()
    assert (tails.measured[:, FIRST_TAIL] > tails.bound[:, 0] / 10).all()
    (axes,) = cotjax.plot(prove(run)).axes
    assert len(axes.lines) == 4 and axes.get_title() == "Z3, as it is: proved"


def test_the_command_opens_saves_and_checks(cli, stored, tmp_path):
    found = cli("prove", "Z3", "--model", stored, "--out", tmp_path / "again.npz", "--json")
    assert (found.status, found.json["status"], found.json["mode"]) == (0, "proved", "cot")
    checked = cli("prove", "Z3", "--check", tmp_path / "again.npz", "--json")
    assert checked.json["valid"] and checked.json["margin"] == found.json["margin"]
    assert "not tree" in cli("prove", "Z3", "--model", stored, "--mode", "tree").err


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["every:2", "tree"])
def test_other_modes_are_trained_proved_and_saved(mode, tmp_path):
    task = cotjax.load_task("flip-flop")
    settings = dataclasses.replace(SMALL, width=32, steps=400)
    proof = cotjax.prove(task, "transformer", mode=mode, settings=settings, out=tmp_path / "p.npz")
    assert proof.status == "proved" and cotjax.check_proof(tmp_path / "p.npz", task).valid
    run, words = (
        cotjax.load_run(tmp_path / "p.npz", task),
        cotjax.sample(jax.random.key(0), task, 50, 13),
    )
    answers = run.layout.answers(
        words, cotjax.generate(run.model, run.params, **run.layout.request(words))
    )
    assert answers.tolist() == cotjax.decode(task, *cotjax.true_rule(task), words).answer.tolist()


@pytest.mark.slow
def test_hardening_proves_a_machine_with_a_stack(tmp_path):
    task = cotjax.load_task("chomsky:reverse_string")
    settings = dataclasses.replace(SMALL, width=32, steps=1)
    options = {"train_length": 2, "harden_updates": 1000, "out": tmp_path / "p.npz"}
    proof = cotjax.prove(task, "transformer", settings=settings, **options)
    assert (proof.given.status, proof.status, proof.hardened) == ("refuted", "proved", True)
    assert cotjax.check_proof(tmp_path / "p.npz", task).valid
    words = np.random.default_rng(0).integers(0, 2, (20, 60))
    written = cotjax.generate(proof.model, proof.params, **proof.layout.request(words))
    assert proof.layout.answers(words, written).tolist() == words[:, ::-1].tolist()
    assert len(cotjax.plot(proof).axes) == 2


def test_a_checkpoint_from_the_first_release_is_proved(cli, samples):
    assert cli("prove", "Z3", "--model", samples / "decoder-v1.npz", "--json").json["cases"] >= 15
