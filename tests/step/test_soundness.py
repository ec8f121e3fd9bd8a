"""Whatever is called exact is what decoding runs: alone, in a batch, under `jit` and `vmap`."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import cotjax
from cotjax.step.mlp import enclose_step_mlp

KEY = jax.random.key(0)
Z3 = cotjax.load_task("Z3")
LOGITS = np.eye(3, dtype=np.float32)[Z3.rule.table]
WORDS = np.array(list(itertools.product(range(3), repeat=4)), np.int32)


def looked_up(change):
    return cotjax.Model(None, lambda logits, x: change(logits[x[:, 0], x[:, 1]]))


def assert_sums_everywhere(model, params):
    def answers(params, words):
        return cotjax.decode(Z3, model, params, words).answer

    sums = WORDS.sum(axis=1) % 3
    np.testing.assert_array_equal(answers(params, WORDS), sums)
    assert [int(answers(params, word)) for word in WORDS[::9]] == sums[::9].tolist()
    stacked = np.stack([params] * len(WORDS))
    np.testing.assert_array_equal(jax.jit(jax.vmap(answers))(stacked, WORDS), sums)


class Bytes(cotjax.Task):
    """A sum modulo `size`, on paper of bytes. `shift` spoils what it reads from step 6."""

    name = "bytes"

    def __init__(self, size, shift=0):
        self.rule = cotjax.Rule.total(np.indices((size, size)).sum(axis=0) % size, size)
        self.shift = shift

    def budget(self, shape):
        return shape[0]

    def lay_out(self, word):
        return jnp.uint8(0)

    def read(self, word, paper, step):
        return paper, (word[step] + self.shift * (step > 5)).astype(jnp.uint8)

    def write(self, word, paper, step, symbol):
        return symbol.astype(jnp.uint8)

    def answer(self, word, paper):
        return paper

    def draw(self, key, length):
        return jax.random.randint(key, (length,), 0, self.rule.symbols)

    def allows(self, word):
        return (word >= 0) & (word < self.rule.symbols)


def test_a_model_gets_int32_from_paper_of_bytes():
    task, model = Bytes(3), cotjax.Model(None, lambda _, x: ((x - 1).astype(int).sum(1) + 2) % 3)
    assert cotjax.certify(task, model, ()).exact
    np.testing.assert_array_equal(cotjax.decode(task, model, (), WORDS).answer, WORDS.sum(1) % 3)
    assert jax.jit(lambda word: cotjax.decode(task, model, (), word).answer)(WORDS[0] + 9) == -1


def test_the_place_of_an_entry_does_not_overflow_a_byte():
    task, words = Bytes(17), np.random.default_rng(0).integers(17, size=(50, 4))
    step = cotjax.true_rule(task)
    np.testing.assert_array_equal(cotjax.decode(task, *step, words).answer, words.sum(1) % 17)
    assert cotjax.solve(task, *step, [16, 16, 16]).answer == 14


@pytest.mark.parametrize("where", ["outside", "unreachable"])
def test_wiring_that_reads_what_no_certificate_covers_gives_no_answer(where):
    task = Bytes(3, shift=3 if where == "outside" else 2)
    task.rule.reachable[:, 2] = where == "outside"
    step, word = cotjax.true_rule(task), np.zeros(7, np.int32)
    for run in cotjax.decode, cotjax.solve:
        with pytest.raises(cotjax.InputError, match="no certificate covers"):
            run(task, *step, word)
    offsets = np.array([0, 1])  # after a wrong symbol, the wiring is not to blame
    struck = jax.jit(lambda f: cotjax.decode(task, *step, np.stack([word] * 2), fault=f).answer)
    assert (struck(cotjax.Corruption(1, offsets)) == -1).tolist() == [True, False]


def near_tie(hide):
    """The right symbol leads by 1e-3, after terms of 1e4 have cancelled."""
    large = np.random.default_rng(0).normal(size=(32, 3)).astype(np.float32) * 1e4
    weights = np.vstack([large, -large])
    return looked_up(lambda h: hide(jnp.ones((len(h), 64)) @ weights + h * 1e-3))


@pytest.mark.parametrize(
    "hide",
    [
        lambda scores: jax.nn.one_hot(scores.argmax(-1), 3),
        lambda scores: jax.nn.log_softmax(scores * 1e4),
        lambda scores: scores.argmax(-1),
    ],
    ids=["one-hot", "sharpened", "symbols"],
)
def test_a_hidden_near_tie_is_found_and_a_hidden_clear_lead_is_exact(hide):
    model = near_tie(hide)
    found = cotjax.certify(Z3, model, LOGITS)
    assert (bool(found.exact), int(found.close), found.tabulated) == (False, 9, None)
    assert "within rounding" in found.reason
    clear = looked_up(lambda h: hide(jnp.tanh(h)))
    assert cotjax.certify(Z3, clear, LOGITS).exact


only_unbatched = jax.custom_batching.custom_vmap(lambda h: h)
only_unbatched.def_vmap(lambda size, is_batched, h: (-h, True))


def test_a_masked_logit_is_no_obstacle():
    assert cotjax.certify(Z3, looked_up(lambda h: jnp.where(h > 0, h, -jnp.inf)), LOGITS).exact


@pytest.mark.parametrize(
    "change",
    [
        lambda h: (h.astype(jnp.bfloat16) * 3).astype(jnp.float32),
        lambda h: jax.pure_callback(lambda x: np.tanh(x), jax.typeof(h), h),
        only_unbatched,
        lambda h: functools.reduce(jnp.matmul, [np.eye(3, dtype=np.float32)] * 5, h),
    ],
    ids=["bfloat16", "callback", "own vmap", "deep"],
)
def test_a_model_with_no_bound_is_certified_and_run_as_its_table(change):
    model = looked_up(change)
    found = jax.jit(jax.vmap(lambda p: cotjax.certify(Z3, model, p)))(np.stack([LOGITS, -LOGITS]))
    assert (found.exact.tolist(), "bound" in found.tabulated) == ([True, False], True)
    assert_sums_everywhere(model, LOGITS)


def test_a_near_tie_with_no_bound_falls_the_same_way_everywhere():
    weights = np.random.default_rng(0).normal(size=(3, 3, 64)).astype(np.float32)

    def apply(weights, x):  # three orders of one sum, which only rounding tells apart
        terms = jnp.arctan(weights[x[:, 0], x[:, 1]])
        return jnp.stack([jnp.roll(terms, k, 1) @ jnp.ones(64) for k in (0, 5, 11)], axis=1)

    model = cotjax.Model(None, apply)
    table = cotjax.tabulate(Z3, model, weights)

    def trace(weights, words):
        return cotjax.decode(Z3, model, weights, words, trace=True).trace

    expected = cotjax.decode(Z3, *table, WORDS, trace=True).trace
    assert len(np.unique(table[1])) > 1
    np.testing.assert_array_equal(jax.jit(lambda: trace(weights, WORDS))(), expected)
    np.testing.assert_array_equal(jax.vmap(trace)(np.stack([weights] * 81), WORDS), expected)


def test_rows_cannot_mix():
    def mixing(h):
        return (h + 5 * (h[::-1] - h.mean(axis=0))) * (1 if len(h) == 1 else -1)

    assert cotjax.certify(Z3, looked_up(mixing), LOGITS).exact
    assert_sums_everywhere(looked_up(mixing), LOGITS)


def test_ordinary_layers_have_a_bound():
    weights = np.random.default_rng(0).normal(size=(2, 3, 8)).astype(np.float32) / 3

    def layers(h):
        return 9 * h + jax.nn.gelu(jax.nn.standardize(h) @ weights[0]) @ weights[1].T

    found = cotjax.certify(Z3, looked_up(layers), LOGITS)
    assert (bool(found.exact), found.tabulated) == (True, None)


@pytest.mark.parametrize("name", ["S3", "S4"])
def test_the_built_in_models_give_a_row_what_it_gets_alone_within_their_bound(name):
    task = cotjax.load_task(name)
    model, inputs, rng = cotjax.step_mlp(task), task.rule.inputs, np.random.default_rng(0)
    shapes = jax.eval_shape(model.init, KEY)
    params = jax.tree.map(lambda x: rng.normal(size=x.shape).astype(np.float32), shapes)
    wide = jax.tree.map(np.float64, params)
    hidden = sum(rows[column] for rows, column in zip(wide["embeddings"], inputs.T, strict=True))
    true = np.tanh(hidden + wide["hidden_bias"]) @ wide["readout"].T + wide["readout_bias"]
    (lower, upper), holds = jax.device_get(jax.jit(enclose_step_mlp)(params, inputs))
    alone = np.asarray(lax.map(lambda row: model.apply(params, row[None])[0], inputs))
    for logits in true, alone, np.asarray(model.apply(params, inputs)):
        assert ((lower <= logits) & (logits <= upper)).all()
    assert holds.all()
    assert (upper - lower).max() < 0.02


def test_a_step_mlp_whose_terms_cancel_is_not_exact(s3):
    shifted = s3.params | {"readout_bias": s3.params["readout_bias"] + 1e6}
    found = cotjax.certify(s3.task, s3.model, shifted)
    assert (bool(found.exact), bool(found.margin > 0)) == (False, True)
    assert cotjax.certify(s3.task, *cotjax.tabulate(s3.task, s3.model, shifted)).exact


def test_a_verdict_follows_weights_that_a_model_closes_over_without_recompiling(compilations):
    module = {}  # it holds its weights as a Flax NNX module does
    model = cotjax.Model(None, lambda _, x: module["embedding"][3 * x[:, 0] + x[:, 1]])

    def outcome(shift):
        module["embedding"] = jnp.asarray(np.roll(LOGITS.reshape(9, 3), shift, axis=1))
        return (
            bool(cotjax.certify(Z3, model, ()).exact),
            int(cotjax.decode(Z3, model, (), [1]).answer),
            int(cotjax.solve(Z3, model, (), [1]).answer),
            int(np.asarray(cotjax.tabulate(Z3, model, ())[1])[0, 1]),
            int(np.asarray(cotjax.decode_early(Z3, model, (), [[1]]).answer)[0]),
        )

    assert outcome(2) == (False, 0, 0, 0, 0)
    with compilations() as seen:
        assert outcome(0) == (True, 1, 1, 1, 1)
        assert outcome(1) == (False, 2, 2, 2, 2)
    assert not seen


def test_a_model_that_reads_a_mutable_array_runs_and_is_never_exact():
    held = jax.new_ref(jnp.asarray(LOGITS))
    model = cotjax.Model(None, lambda _, x: held[...][x[:, 0], x[:, 1]])
    for shift in 0, 1:
        held[...] = np.roll(LOGITS, shift, axis=2)
        assert "not a pure function" in cotjax.certify(Z3, model, ()).reason
        assert cotjax.decode(Z3, model, (), [0]).answer == shift


@pytest.mark.parametrize("kind", ["number", "array", "within jit"])
def test_a_verdict_follows_whatever_else_a_model_closes_over(kind):
    held = {"number": 0, "array": np.zeros(3, np.int64)}

    def add(_, x):
        return (
            x.sum(1)
            + (held["number"] if kind == "number" else (x[:, :1] * 0 + held["array"])[:, 0])
        ) % 3

    model = cotjax.Model(None, jax.jit(add) if kind == "within jit" else add)
    monoid = cotjax.monoid_task(Z3)
    for shift in 0, 1:
        held["number"], held["array"] = shift, np.full(3, shift)
        assert cotjax.certify(Z3, model, ()).exact == (shift == 0)
        assert cotjax.decode_tree(monoid, model, (), [0, 0]).answer == shift


def test_training_and_a_verifier_follow_what_they_close_over():
    held = {}
    model = cotjax.Model(lambda key: jnp.float32(held["start"]), lambda p, x: p * jnp.ones((1, 3)))
    guard = cotjax.Guard(verifier=lambda x, drawn: (drawn >= 0) & held["accepts"], retries=1)
    for held["start"], held["accepts"], rounds in (1, True, 1), (2, False, 2):
        assert cotjax.fit(KEY, Z3, model, steps=0) == held["start"]
        run = cotjax.decode(Z3, *cotjax.true_rule(Z3), [1], fault=cotjax.Noise(KEY), guard=guard)
        assert run.rounds == rounds


@pytest.mark.parametrize(
    "change",
    [
        lambda h: h + np.random.default_rng().random(3) / 9,
        lambda h: h + lax.rng_uniform(0.0, 0.1, h.shape),
    ],
    ids=["numpy", "stateful"],
)
def test_a_model_that_is_not_a_function_is_never_exact(change):
    found = cotjax.certify(Z3, looked_up(change), LOGITS)
    assert (bool(found.exact), "not a pure function" in found.reason) == (False, True)
    with pytest.raises(cotjax.InputError, match="not a pure function"):
        cotjax.tabulate(Z3, looked_up(change), LOGITS)


def test_a_model_that_is_right_only_when_first_traced_is_not_exact():
    signs = itertools.chain([1], itertools.repeat(-1))
    assert not cotjax.certify(Z3, looked_up(lambda h: next(signs) * h), LOGITS).exact


def test_an_integer_division_by_zero_is_not_exact_and_kills_nothing():
    model = cotjax.Model(None, lambda _, x: (x.sum(1) + 0 * lax.div(x[:, 0], x[:, 1])) % 3)
    assert np.asarray(cotjax.certify(Z3, model, ()).wrong).tolist() == [[True, False, False]] * 3
    assert cotjax.tabulate(Z3, model, ())[1].shape == (3, 3)
    assert jax.jit(lambda: cotjax.decode(Z3, model, (), [0]).answer)() == 0
    always = cotjax.Model(None, lambda _, x: x[:, 0] + lax.rem(jnp.arange(2), jnp.arange(2))[0])
    assert cotjax.certify(Z3, always, ()).correct == 0
    assert cotjax.decode(Z3, always, (), [0, 1]).answer.shape == ()
