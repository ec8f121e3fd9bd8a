"""Sound networks are proved, and those that ever fail are not."""

import json
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.bounds.rounding import NoBoundError
from cotjax.proofs import counterexamples
from cotjax.proofs.box_search import find_boxes
from cotjax.proofs.checker import reach
from cotjax.proofs.checker.invariant import check_boxes
from cotjax.proofs.checker.network import Network
from cotjax.reports.proof import check_text, word_text
from tests.proofs.networks import (
    fixed,
    holds_on_a_long_word,
    misses,
    one_unit_a_transition,
    signs,
)

Z2, Z3, KEY = cotjax.load_task("Z2"), cotjax.load_task("Z3"), jax.random.key(0)
TURNS = jnp.stack([jnp.roll(jnp.eye(3), k, axis=1) for k in range(3)])
PATTERN = np.random.default_rng(0).integers(0, 2, 40)


def flip(h, token):
    return jnp.tanh(4 * h * (1 - 2 * token))


SOUND = {
    "a saturated sign": (Z2, fixed(1.0, flip, signs)),
    "exact permutations": (Z3, fixed(jnp.eye(3)[0], lambda h, x: h @ TURNS[x], lambda h: h)),
    "exact steps, read out with rounding": (
        Z2,
        fixed(0.0, lambda h, x: abs(h - x), lambda h: signs(0.1 - 0.3 * (h == 1))),
    ),
    "whole numbers": (Z3, fixed(0, lambda h, x: (h + x) % 3, lambda h: jax.nn.one_hot(h, 3))),
    "a count that no answer reads": (
        Z2,
        fixed((1.0, 0), lambda h, x: (flip(h[0], x), h[1] + 1), lambda h: signs(h[0])),
    ),
    "a truth value": (Z2, fixed(False, lambda h, x: h ^ (x == 1), lambda h: signs(0.5 - h))),
    "a layer norm": (
        Z2,
        fixed(
            jnp.array([1.0, -1]),
            lambda h, x: flip((h - h.mean()) / jnp.sqrt(h.var() + 1e-5), x),
            lambda h: h,
        ),
    ),
    "its own argmax": (
        Z3,
        fixed(jnp.eye(3)[0], lambda h, x: 0.3 * TURNS[x, h.argmax()] + 0.1 * h, lambda h: h),
    ),
}


def with_a_fuse(burn, blown):
    """A sound parity network, with a second number that in the end reverses its answers."""
    return fixed(
        (jnp.float32(1), jnp.float32(0)),
        lambda h, x: (flip(h[0], x), burn(h[1], x)),
        lambda h: signs(jnp.where(blown(h[1]), -h[0], h[0])),
    )


def match(matched, token):
    wanted = jnp.asarray(PATTERN)[jnp.minimum(matched, 39).astype(int)]
    return jnp.where(wanted == token, matched + 1, 0)


UNSOUND = {
    "a clock": with_a_fuse(lambda t, x: t + 1, lambda t: t > 1e7),
    "a slow leak": with_a_fuse(lambda t, x: (1 - 1e-7) * t + 1e-7, lambda t: t > 0.3),
    "one long pattern": with_a_fuse(match, lambda t: t == 40),
    "an unstable zero": with_a_fuse(lambda t, x: 1.00001 * t + 1e-30, lambda t: t > 1),
    # In exact arithmetic this number stays at 0.
    "rounding alone": with_a_fuse(
        lambda t, x: t + (jnp.tanh(t + 20) - jnp.float32(1) + (x + 0.1) * 3 - 3.0 * x - 0.3),
        lambda t: abs(t) > 0.01,
    ),
    "a bare number that overflows": fixed(
        (jnp.float32(1), 1),
        lambda h, x: (flip(h[0], x), h[1]),
        lambda h: signs(jnp.where(h[1] + jnp.int8(127) < 0, -h[0], h[0])),
    ),
    # Compiled, (x + 1e5) + 1e-3 is x + 1e5, though the step's own sum is exact.
    "a sum regrouped with the readout's": fixed(
        (0, jnp.float32(-1e5), jnp.float32(0)),
        lambda h, x: (h[0] ^ x, jnp.where(x > 1, h[2], h[1]), h[1] + 1e5),
        lambda h: jnp.eye(2)[h[0] ^ (h[2] + 1e-3 < 5e-4)],
    ),
    "a clock that is read two steps later": fixed(
        (1.0, False, False, 0),
        lambda h, x: (flip(h[0], x), h[2], h[3] > 10**7, h[3] + 1),
        lambda h: signs(jnp.where(h[1], -h[0], h[0])),
    ),
    "a fading sign": fixed(1.0, lambda h, x: 0.99999 * h * (1 - 2 * x), signs),
    "a tie": fixed(1.0, flip, lambda h: jnp.stack([jnp.maximum(h, 0), 0])),
}


def boxes_hold(task, model, params):
    """What `prove` needs for a proof, without its search for a wrong word."""
    try:
        bounds = reach.SoundBounds(Network(task, model, params), params)
        regions = find_boxes(bounds, params)
    except NoBoundError:
        return False
    return not isinstance(regions, str) and check_boxes(bounds, params, regions).valid


@pytest.fixture
def brief_search(monkeypatch):
    monkeypatch.setattr(counterexamples, "_LONGEST", 64)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_network_is_proved_and_holds(name):
    task, model = SOUND[name]
    proof = cotjax.prove(task, model, ())
    assert (proof.status, proof.word) == ("proved", None) and proof.margin > 0.1
    assert holds_on_a_long_word(task, model, (), 100_000)


@pytest.mark.parametrize("name", UNSOUND)
def test_a_network_that_ever_fails_is_never_proved(name):
    assert not boxes_hold(Z2, UNSOUND[name], ())


def test_a_proof_needs_no_float64_and_no_cpu(monkeypatch, samples):
    devices = jax.local_devices

    def no_other_backend(backend=None):
        return devices(backend=backend and "absent")

    monkeypatch.setattr(jax, "local_devices", no_other_backend)
    assert reach.float64_device() is None
    assert boxes_hold(Z3, *one_unit_a_transition(Z3))
    assert boxes_hold(*SOUND["exact permutations"], ())
    assert not boxes_hold(Z2, UNSOUND["a sum regrouped with the readout's"], ())
    # In float32 this odd number would be even.
    odd = fixed(2**24 + 1, lambda h, x: (h + x) % 2, lambda h: jnp.eye(2)[h])
    assert not boxes_hold(Z2, odd, ())


def test_the_long_pattern_does_break_its_network():
    assert np.flatnonzero(misses(Z2, UNSOUND["one long pattern"], (), PATTERN)).tolist() == [39]


@pytest.mark.slow
def test_drift_is_found_after_millions_of_steps():
    model = with_a_fuse(lambda t, x: t + x, lambda t: t >= 3_000_000)
    proof = cotjax.prove(Z2, model, ())
    assert proof.word == [1] * 3_000_000 and "(1) × 3,000,000" in str(proof)


def test_a_wrong_word_is_shortened():
    model = with_a_fuse(lambda t, x: t + x, lambda t: t >= 70)
    proof = cotjax.prove(Z2, model, ())
    assert (proof.status, proof.word) == ("refuted", [1] * 70)


def test_unknown_says_why_and_how_far_the_search_went(brief_search):
    proof = cotjax.prove(Z2, fixed(1.0, flip, lambda h: jnp.sort(signs(h))[::-1] * jnp.sign(h)), ())
    assert (proof.status, proof.search.longest) == ("unknown", 65)
    assert "`sort` has no bound" in " ".join(str(proof).split())


def test_weights_in_a_closure_are_read_afresh(brief_search, tmp_path):
    held, path = {"gain": 4.0}, tmp_path / "proof.npz"
    model = fixed(1.0, jax.jit(lambda h, x: jnp.tanh(held["gain"] * h * (1 - 2 * x))), signs)
    cotjax.save_proof(path, Z2, model, (), cotjax.prove(Z2, model, ()))
    assert cotjax.check_proof(path, Z2, model).valid
    assert cotjax.discretise(Z2, model, ())[1].tolist() == [[0, 1], [1, 0]]
    held["gain"] = -4.0
    assert cotjax.prove(Z2, model, ()).status == "refuted"
    assert not cotjax.check_proof(path, Z2, model).valid
    assert cotjax.discretise(Z2, model, ())[1].tolist() != [[0, 1], [1, 0]]


def test_a_mutable_array_is_never_taken_for_a_constant(brief_search):
    gain = jax.new_ref(jnp.float32(4))
    model = fixed(1.0, lambda h, x: jnp.tanh(gain[...] * h * (1 - 2 * x)), signs)
    assert "mutable array" in cotjax.prove(Z2, model, ()).unbounded


def with_apply(count):
    """A sound parity network, whose form for whole sequences counts the ones in this way."""
    return cotjax.recurrent(
        lambda key: (),
        lambda _: 1.0,
        lambda _, h, x: flip(h, x),
        lambda _, h: signs(h),
        apply=lambda _, tokens: jax.nn.one_hot(count(tokens) % 2, 2),
    )


def test_a_model_whose_own_apply_is_wrong_is_refuted():
    proof = cotjax.prove(Z2, with_apply(lambda x: jnp.minimum(x.cumsum(axis=1), 256)), ())
    assert (proof.status, proof.covers, proof.word) == ("refuted", "apply", [1] * 257)
    assert "its own `apply` is wrong" in str(proof) and proof.regions is None


def test_a_proof_names_the_code_that_it_does_not_cover(tmp_path):
    model = with_apply(lambda x: jnp.minimum(x.cumsum(axis=1), 10**6))
    proof = cotjax.prove(Z2, model, ())
    assert (proof.status, proof.covers, proof.uncovered) == ("proved", "step", ("apply",))
    cotjax.save_proof(tmp_path / "proof.npz", Z2, model, (), proof)
    for text in str(proof), check_text(cotjax.check_proof(tmp_path / "proof.npz", Z2, model)):
        assert "NOT cover the model's other code for whole sequences: `apply`" in text
    for model, uncovered in [
        (SOUND["a saturated sign"][1], ()),
        (cotjax.architecture("lstm", 2), ()),
        (cotjax.architecture("deltanet", 2), ("apply", "extend")),
    ]:
        assert Network(Z2, model, jax.eval_shape(model.init, KEY)).uncovered == uncovered


def test_an_integer_division_by_zero_gives_no_proof(brief_search):
    model = fixed(0, lambda h, x: (h ^ x) + 0 * (1 // x), lambda h: jnp.eye(2)[h])
    proof = cotjax.prove(Z2, model, ())
    assert proof.status == "unknown" and "undefined" in proof.reason


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model, params = one_unit_a_transition(Z3)
    path = tmp_path_factory.mktemp("proof") / "proof.npz"
    cotjax.save_proof(path, Z3, model, params, proof := cotjax.prove(Z3, model, params))
    assert proof.status == "proved" and holds_on_a_long_word(Z3, model, params, 100_000)
    return path, proof


def test_a_saved_proof_checks_and_so_does_the_stored_sample(saved, samples):
    check = cotjax.check_proof(saved[0], Z3)
    assert check.valid and check.margin == saved[1].margin
    assert cotjax.check_proof(samples / "proof-v1.npz", Z3).valid
    with pytest.raises(cotjax.InputError, match="another task"):
        cotjax.check_proof(saved[0], cotjax.load_task("Z4"))


@pytest.mark.parametrize(
    ("name", "place", "change", "message"),
    [
        ("regions/upper", (1, 2, 5), -1e-5, "may leave the next box"),
        ("regions/upper", (1, 2, 0), 3, "may leave the next box"),
        ("regions/lower", (2, 1, 0), np.nan, "empty or unbounded"),
        ("params/layers/0/carry", (4, 7), -30, "may leave the next box"),
        ("params/layers/0/read", (0, 0), -30, "first step"),
        ("params/readout_bias", 1, 3, "a wrong answer may lead"),
    ],
)
def test_a_changed_proof_fails_the_checker(saved, tmp_path, name, place, change, message):
    arrays = dict(np.load(saved[0]))
    arrays[name][place] += change
    np.savez(tmp_path / "changed.npz", **arrays)
    check = cotjax.check_proof(tmp_path / "changed.npz", Z3)
    assert not check.valid and message in check.reason


@pytest.mark.parametrize(
    ("change", "message"),
    [({"mode": "cot"}, "the mode tag"), ({"kind": "sequence"}, "no proof")],
)
def test_a_changed_header_is_refused(saved, tmp_path, change, message):
    arrays, path = dict(np.load(saved[0])), tmp_path / "changed.npz"
    np.savez(path, **arrays | {"header": json.dumps(json.loads(str(arrays["header"])) | change)})
    with pytest.raises(cotjax.InputError, match=message):
        cotjax.check_proof(path, Z3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_disturbed_network_is_proved_only_if_it_holds(seed, brief_search):
    """Random Mealy machines, and noise on the weights that runs from harmless to ruinous."""
    random = np.random.default_rng(seed)
    task = cotjax.automaton(
        random.integers(0, 3, (3, 2)) * [0, 1] + [[1, 0], [2, 0], [0, 0]],
        transition_outputs=random.integers(0, 2, (3, 2)).tolist(),
    )
    model, params = one_unit_a_transition(task, gain=4.0)
    params = jax.tree.map(
        lambda x: x + random.normal(0, 0.03 * 2.5**seed, x.shape).astype("f4"), params
    )
    proof = cotjax.prove(task, model, params)
    assert proof.status == {0: "proved", 5: "refuted"}.get(seed, proof.status)
    if proof.status == "proved":
        assert holds_on_a_long_word(task, model, params)
    elif proof.status == "refuted":
        assert misses(task, model, params, proof.word)[-1]


@pytest.mark.parametrize(
    ("task", "model", "params", "message"),
    [
        (cotjax.load_task("lis"), SOUND["a saturated sign"][1], (), "needs a finite automaton"),
        (Z2, cotjax.Transformer(vocabulary=2), (), "a Transformer has no state of a fixed size"),
        (Z2, SOUND["a saturated sign"][1], {"w": [np.inf]}, r"at \['w'\]\[0\] are not finite"),
        (Z2, SOUND["a saturated sign"][1], [flip], r"at \[0\] are a function, not an array"),
        (Z3, SOUND["a saturated sign"][1], (), "made for another task"),
        (Z2, fixed((0, 1), lambda h, x: (h[-1] ^ x,), lambda h: jnp.eye(2)[h[0]]), (), "structure"),
        (Z2, fixed(0.5, lambda h, x: jnp.int32(h > 0) ^ x, lambda h: jnp.eye(2)[h]), (), "or type"),
        (Z2, fixed(jnp.ones(999), lambda h, x: jnp.outer(h, h)[x], abs), (), "an array of 510,"),
    ],
)
def test_bad_input_is_refused_by_all_three(task, model, params, message):
    for function in cotjax.prove, cotjax.discretise, lambda *given: cotjax.harden(KEY, *given):
        with pytest.raises(cotjax.InputError, match=message):
            function(task, model, params)


def test_a_proofs_figure_has_its_boxes_or_its_wrong_word(brief_search):
    (proved,) = cotjax.plot(cotjax.prove(Z3, SOUND["exact permutations"][1], ())).axes
    assert len(proved.patches) == 9 and proved.get_title() == "Z3, as it is: proved"
    (refuted,) = cotjax.plot(cotjax.prove(Z2, fixed(1.0, lambda h, x: h, signs), ())).axes
    assert not refuted.patches and refuted.lines[-1].get_label() == "the wrong word"


def test_a_long_word_is_shown_by_its_pattern():
    assert word_text([*"x", *"ab" * 40, *"a"]) == "x (a b) × 40 a"
    assert word_text([*map(str, range(60))]).endswith("46 47 ... (--json has it whole)")


def test_long_integers_keep_their_last_digit(brief_search):
    right = fixed(0, lambda h, x: h ^ x, lambda h: 2**30 + jnp.stack([1 - h, h]))
    assert cotjax.prove(Z2, right, ()).status == "proved"
    unbounded = fixed(
        0, lambda h, x: jnp.sort(jnp.stack([h ^ x, 1]))[0], partial(right.readout, ())
    )
    assert cotjax.prove(Z2, unbounded, ()).status == "unknown"
    with jax.enable_x64(True):
        wrong = fixed(np.int64(2**60 + 1), lambda h, x: (h + x) % 2, lambda h: jnp.eye(2)[h])
        assert cotjax.prove(Z2, wrong, ()).status == "refuted"


def test_a_proved_network_gets_int32_whatever_type_its_tokens_have():
    logits = SOUND["a saturated sign"][1].apply((), np.uint8([[1, 1, 0, 1]]))
    assert logits.argmax(axis=-1).tolist() == [[1, 0, 0, 1]]


def test_a_model_with_no_state_is_refused():
    with pytest.raises(cotjax.InputError, match="at least one array"):
        fixed((), lambda h, x: h, lambda h: jnp.ones(2)).apply((), [[0]])
