"""The cases hold every real context, and the bounds every real logit."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.proofs.checker.transformer.blocks import GELU_CURVATURE, TransformerBounds, gelu_line
from cotjax.proofs.checker.transformer.cases import ABSENT, OPEN, Cases
from cotjax.proofs.checker.transformer.check import contexts_of
from cotjax.sequence.architectures.registry import Architecture
from cotjax.sequence.planning import plan_model

MEALY = cotjax.automaton([[1, 0], [2, 0], [2, 1]], transition_outputs=[[0, 1], [1, 1], [0, 1]])
CHAINS = [
    (MEALY, "cot"),
    (MEALY, "every:3"),
    ("dyck:1,2", "every:2"),
    ("S3:nonidentity", "cot"),
    ("regex:(a|b)*abb", "tree"),
    ("chomsky:binary_addition", "cot"),
    ("regex:(ab)*|b.*", "halt"),
]


def planned(task, mode, layers=1):
    task = cotjax.load_task(task) if isinstance(task, str) else task
    sizes = cotjax.DecoderSettings(width=8, heads=4, layers=layers)
    return plan_model(cotjax.Layout(task, mode, 12), sizes, Architecture("transformer"))


def sequences(layout, count=48):
    """Of every length up to 12."""
    lengths, keys = tuple(range(1, 13)), jax.random.split(jax.random.key(0), count)
    chances = jnp.full((count, 12), 1 / 12)
    return layout.spell(layout.source.training_examples(keys, 1, lengths, chances, False))


def real_contexts(layout, contexts, batch):
    """For each token that writes: its row and position, and the tokens that really stand near."""
    tokens, ids = map(np.asarray, np.broadcast_arrays(*batch.inputs()))
    places = np.asarray(contexts.model.places(tokens)) if layout.follows_heads else None
    for row, at in np.argwhere(np.asarray(batch.labels[:, :-1]) >= 0):
        seen = [*tokens[row, : at + 1], ABSENT]  # which also stands at -1
        if layout.follows_heads:
            near = [seen[place + step] for place in places[row, at] for step in (-1, 0, 1)]
            yield row, at, [[token] for token in (seen[at], *near)]
        elif layout.mode == "tree":
            yield row, at, [[seen[at]], [seen[at - 1]]]
        else:
            yield row, at, by_distance(contexts, seen[:-1], ids[row], batch.prompt[row] - 1)


def by_distance(contexts, tokens, ids, start):
    held, stride = [[] for _ in contexts.slots], contexts.stride
    held[0].append(tokens[-1])
    for position, token in enumerate(tokens[:-1]):
        block, place = divmod(ids[position] - ids[len(tokens) - 1], stride)
        if block >= 0:
            slot = contexts.ahead[min(block, len(contexts.ahead) - 1)][place]
        else:
            slots = contexts.behind[min(-block, len(contexts.behind)) - 1]
            slot = slots[0] if position >= start else slots[1 + place]
        held[slot].append(token)
    return [each or [ABSENT] for each in held]


def cases_met(layout, contexts, batch, share):
    """The entry of each real context, with that share of its open slots listed as they are."""
    entries, random = contexts.entries, np.random.default_rng(0)
    can_list = np.array([not slot.is_tail for slot in contexts.slots])
    where, listed, right, held = [], [], [], []
    for row, at, tokens in real_contexts(layout, contexts, batch):
        firsts = np.array([each[0] for each in tokens])
        (entry,) = np.flatnonzero(((entries.listed == firsts) | (entries.listed == OPEN)).all(1))
        is_listed = can_list & (random.random(len(firsts)) < share)
        listed.append(np.where(is_listed, firsts, entries.listed[entry]))
        where.append((row, at)), right.append(entries.right[entry]), held.append(tokens)
    return tuple(np.transpose(where)), Cases(np.array(listed), np.array(right)), held


def check_cover(task, mode):
    layout, model = planned(task, mode)
    contexts, batch = contexts_of(layout, model, 2), sequences(layout)
    for share in 0, 0.5, 1:
        where, cases, held = cases_met(layout, contexts, batch, share)
        assert cases.right.tolist() == np.asarray(batch.labels)[where].tolist()
        for allowed, tokens in zip(contexts.allowed(cases), held, strict=True):
            assert all(mask[each].all() for mask, each in zip(allowed, tokens, strict=True))


@pytest.mark.parametrize(("task", "mode"), CHAINS)
def test_the_cases_hold_every_context_of_real_runs(task, mode):
    check_cover(task, mode)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["stack_manipulation", "odds_first"])
def test_the_cases_hold_every_context_of_other_machines(name):
    check_cover(f"chomsky:{name}", "cot")


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize(("task", "mode"), [CHAINS[0], CHAINS[2], *CHAINS[4:6]])
def test_no_real_lead_is_under_its_bound(task, mode, layers):
    layout, model = planned(task, mode, layers)
    contexts, batch = contexts_of(layout, model, 2), sequences(layout)
    random, read = np.random.default_rng(1), jax.jit(model.activations)
    shapes = jax.eval_shape(model.init, jax.random.key(0))
    for share, scale in (0, 0.3), (0.5, 1.5), (1, 0.6), (1, 0.1):
        params = jax.tree.map(lambda x, s=scale: random.normal(0, s, x.shape).astype("f4"), shapes)
        if layers > 1 and scale < 1:  # or the second block's bounds would hold whatever they were
            first = params["blocks"][0]
            params["blocks"][0] = first | {name: first[name] / 30 for name in ("mix", "down")}
        where, cases, _ = cases_met(layout, contexts, batch, share)
        hidden = np.asarray(read(params, *batch.inputs())[0][-1])[where].astype(float)
        logits = hidden @ params["readout"]
        leads = np.take_along_axis(logits, cases.right[:, None], 1) - logits

        exact = jax.tree.map(np.float64, params)
        bounds = TransformerBounds(model, exact, contexts.seen_anywhere(), 2.0**-16)
        found = bounds.leads(contexts.seen(cases), cases.right)
        assert (found.least <= leads).all()
        assert (abs(hidden - found.hidden.centre) <= found.hidden.radius).all()
    assert np.median(leads - found.least) < (0.1, 2)[layers - 1] * np.median(abs(leads))


def test_gelu_stays_within_its_line():
    with jax.enable_x64(True):
        z = jnp.linspace(-12, 12, 100_001)
        assert 0.79 < abs(jax.vmap(jax.grad(jax.grad(jax.nn.gelu)))(z)).max() <= GELU_CURVATURE
        random = np.random.default_rng(0)
        least = random.normal(0, 3, (1, 500))
        most = least + 10 ** random.uniform(-9, 2, least.shape)
        (slope, line), z = gelu_line(least, most), np.linspace(least, most, 997)
        assert (abs(jax.nn.gelu(z) - slope * z - line.centre) <= line.radius + 1e-12).all()


def test_a_far_weight_is_exactly_zero():
    assert not jax.jit(jnp.exp)(-np.geomspace(110, 1e38, 10_000, dtype=np.float32)).any()
