"""The mode `tree`: its levels, and writing one in each pass."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.sequence.architectures.paired import PairedTransformer
from cotjax.studies.spans import sequence_span

S3 = cotjax.load_task("S3")


def by_levels(monoid, word, wrong_at=None):
    """All that is written, in plain Python. One symbol may be shifted by 1."""
    level, written = monoid.element_of[word].tolist(), []
    while len(level) > 1:
        pairs, level = zip(level[::2], [*level[1::2], monoid.start], strict=False), []
        for first, second in pairs:
            shift = len(written) + 1 == wrong_at
            level.append((monoid.rule.table[first, second] + shift) % monoid.rule.symbols)
            written.append(level[-1])
    return [*written, monoid.rule.symbols + monoid.answer_of[level[0]]]


def knowing(layout):
    """A model that multiplies each token by the one before it."""
    table = np.zeros((layout.vocabulary,) * 2, int)
    size = layout.monoid.rule.symbols
    table[:size, :size] = layout.monoid.rule.table
    table[:size, layout.partners.end] = size + layout.monoid.answer_of

    def apply(_, tokens):
        return jax.nn.one_hot(jnp.asarray(table)[jnp.roll(tokens, 1, 1), tokens], len(table))

    return cotjax.causal(lambda key: (), apply)


@pytest.mark.parametrize(("name", "length"), [("S3", 1), ("S3", 11), ("regex:(a|b)*abb", 8)])
def test_a_model_that_knows_the_products_writes_every_level(name, length):
    task = cotjax.load_task(name)
    layout, words = (
        cotjax.Layout(task, "tree", 16),
        cotjax.sample(jax.random.key(0), task, 40, length),
    )
    write = functools.partial(cotjax.generate, knowing(layout), (), **layout.request(words))
    assert write().tolist() == [by_levels(layout.monoid, word) for word in np.asarray(words)]
    true = cotjax.decode(task, *cotjax.true_rule(task), words).answer
    assert layout.answers(words, write()).tolist() == true.tolist()
    if length > 1:
        struck = [by_levels(layout.monoid, word, wrong_at=7) for word in np.asarray(words)]
        assert write(fault=cotjax.Corruption(after=7, offset=1)).tolist() == struck


def test_training_teaches_what_is_written_at_every_length():
    layout = cotjax.Layout(cotjax.load_task("dyck:1,2"), "tree", 11).for_training
    lengths, keys = tuple(range(1, 12)), jax.random.key(0)[None]
    examples = layout.source.training_examples(keys, 99, lengths, jnp.full((1, 11), 1 / 11), False)
    batch = jax.device_get(layout.spell(examples))
    assert set(batch.prompt.tolist()) == set(lengths)
    for word, labels, scratch in zip(
        examples.input.rows(), batch.labels, batch.scratch, strict=True
    ):
        assert labels[labels >= 0].tolist() == by_levels(layout.monoid, word)
        assert (labels >= 0).sum() == scratch + 1


def test_pairs_are_read_alike_whole_in_part_and_through_the_cache():
    model = PairedTransformer(vocabulary=7, width=8, heads=2, layers=2)
    cotjax.check_model(model, 7, length=5)
    params, tokens = model.init(jax.random.key(0)), np.arange(14).reshape(2, 7) % 7
    whole = jax.jit(model.apply)(params, tokens)
    last = jax.jit(model.last_logits, static_argnums=2)(params, tokens, 2)
    assert np.allclose(last, whole[:, -2:], atol=1e-5)


def test_rounds_grow_as_the_logarithm_and_work_as_the_length():
    layout = cotjax.Layout(S3, "tree", 16)
    model = PairedTransformer(vocabulary=layout.vocabulary, width=8, heads=2)
    assert [sequence_span(layout, model, n).span.depth for n in (1, 5, 16)] == [1, 4, 5]

    def work(n):
        request = layout.tree_request(jnp.zeros((1, n), jnp.int32))
        write = jax.jit(lambda params: cotjax.generate(model, params, **request))
        return write.lower(jax.eval_shape(model.init, jax.random.key(0))).cost_analysis()["flops"]

    assert 7 < work(512) / work(64) < 9


def test_what_a_tree_cannot_do_is_refused():
    layout = cotjax.Layout(S3, "tree", 4)
    write = functools.partial(cotjax.generate, knowing(layout), (), **layout.request([[1, 2, 3]]))
    for call, message in [
        (lambda: write(steps=3), "has 4 steps"),
        (lambda: write(stop=0), "stop token"),
        (lambda: write(prompts=[[1, 2, 3], [1]]), "one length"),
        (lambda: layout.request(np.zeros((1, 0), int)), "cannot be empty"),
        (lambda: cotjax.Layout(cotjax.load_task("lis"), "tree", 4), "cannot offer"),
        (lambda: cotjax.Layout(cotjax.load_task("S6"), "tree", 4).vocabulary, "256 elements"),
    ]:
        with pytest.raises(cotjax.InputError, match=message):
            call()
