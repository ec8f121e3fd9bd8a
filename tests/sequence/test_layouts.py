import math

import jax
import numpy as np
import pytest

import cotjax
from cotjax import Layout
from cotjax.tasks.catalogue import CATALOGUE
from cotjax.tasks.example import Tokens
from tests.sequence.own import Addition, RunningSum, distinct

Z9, KEY = cotjax.load_task("Z9"), jax.random.key(0)


def in_words(layout, tokens):
    """s is a written symbol, a an answer's token, x the input's, and . no label."""
    starts = [0, *layout.offsets]
    names = [f"{kind}{k}" for kind, n in zip("sax", np.diff(starts), strict=True) for k in range(n)]
    return " ".join([*names, "|", ">", "_", "."][token] for token in np.asarray(tokens))


def spelled(layout, *instances):
    return jax.device_get(layout.spell(jax.vmap(layout.source.example)(np.array(instances))))


@pytest.mark.parametrize(
    ("mode", "after_start", "labels"),
    [
        ("direct", "a6", ". . . . . . a6"),
        ("hint", "a6", "s1 s3 s6 s1 s6 . a6"),
        ("filler", "_ _ _ _ _ a6", ". . . . . . . . . . . a6"),
        ("const", "s6 s6 a6", ". . . . . . s6 s6 a6"),
        ("log", "s3 s1 s6 a6", ". . . . . . s3 s1 s6 a6"),
        ("every:2", "s3 s1 s6 a6", ". . . . . . s3 s1 s6 a6"),
        ("cot", "s1 s3 s6 s1 s6 a6", ". . . . . . s1 s3 s6 s1 s6 a6"),
    ],
)
def test_what_each_mode_writes(mode, after_start, labels):
    layout = Layout(Z9, mode, 7)
    batch = spelled(layout, [1, 2, 3, 4, 5])
    assert in_words(layout, batch.tokens[0]) == f"x1 x2 x3 x4 x5 | > {after_start}"
    assert in_words(layout, batch.labels[0, :-1]) == labels
    assert batch.scratch == len(after_start.split()) - 1


@pytest.mark.parametrize("mode", ["filler", "log", "every:3"])
def test_a_batch_of_many_lengths_is_spelled_as_by_hand(mode):
    layout, lengths = Layout(Z9, mode, 9, coupled=mode == "every:3"), tuple(range(1, 10))
    examples = layout.source.training_examples(KEY[None], 64, lengths, np.ones((1, 9)) / 9, False)
    batch, words = jax.device_get(layout.spell(examples)), examples.input.rows()
    assert {len(word) for word in words} == set(lengths)
    for row, word in enumerate(words):
        n, states = len(word), np.cumsum(word) % 9
        count = math.ceil(math.log2(n))
        steps = {
            "filler": [],
            "log": [math.ceil((k + 1) * n / count) for k in range(count)],
            "every:3": sorted({*range(3, n + 1, 3), n}),
        }[mode]
        prompt = [*(f"x{x}" for x in word), "|", ">", *"_" * n * (mode == "filler")]
        written = [*(f"s{states[step - 1]}" for step in steps), f"a{states[-1]}"]
        size = len(prompt) + len(written)
        assert in_words(layout, batch.tokens[row, :size]).split() == prompt + written
        labels = ["."] * (len(prompt) - 1) + written + ["."] * (batch.read + 2 - size)
        assert in_words(layout, batch.labels[row]).split() == labels
        if layout.coupled:
            blocks = batch.ids[row] // 3
            for block, step in enumerate(steps):
                shared = np.flatnonzero(blocks[:n] == blocks[n + 1 + block])
                assert shared.tolist() == list(range(block * 3, step))
            assert blocks[n] == blocks[size - 2] == len(steps)  # END, and what answers


def test_coupling_gives_a_token_and_the_place_that_predicts_its_state_one_id():
    batch = spelled(Layout(Z9, "cot", 3, coupled=True), [1, 2, 3])
    assert batch.ids[0, :-1].tolist() == [0, 1, 2, 3, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("mode", "tokens", "ids"),
    [
        ("direct", "a0 a0 a1", [1, 2, 3]),
        ("cot", "s2 s2 | a0 a0 a1", [1, 2, 1, 2, 3, 4]),
    ],
)
def test_each_digit_of_a_sum_is_coupled_to_what_it_comes_from(mode, tokens, ids):
    layout, three_and_one = Layout(Addition(), mode, 4, coupled=True), [[[1, 1], [1, 0]]]
    batch = spelled(layout, *three_and_one)
    assert in_words(layout, batch.tokens[0]) == f"x1 x1 x1 x0 | > {tokens}"
    assert batch.ids[0].tolist() == [0, 0, 1, 1, 2, 0, *ids]
    assert layout.request(three_and_one)["ids"].tolist() == batch.ids.tolist()
    assert layout.answers(three_and_one, batch.tokens[:, 6:]).tolist() == [[0, 0, 1]]


def test_a_chain_ends_where_its_machine_halts():
    task = cotjax.load_task("tm:1RB1LB_1LA1RZ")
    layout, tapes = Layout(task, "cot", 4), cotjax.sample(KEY, task, 16, 4)
    run, batch = cotjax.decode(task, *cotjax.true_rule(task), tapes), spelled(layout, *tapes)
    assert batch.scratch.tolist() == run.steps.tolist() and min(run.steps) < 10
    assert ((batch.labels >= 0).sum(axis=1) == run.steps + 1 + run.answer[0].size).all()
    written = batch.tokens[:, batch.longest_prompt :]
    np.testing.assert_array_equal(layout.answers(tapes, written), run.answer)
    assert (layout.answers(tapes, np.zeros_like(written)) < 0).all()  # it never ended its chain


def test_an_answer_of_any_length_ends_in_a_mark():
    layout, inputs = Layout(cotjax.SequenceTask(distinct, 5), "direct", 4), [[3, 1, 3], [2]]
    examples = layout.source.examples_of(inputs)._replace(answer=Tokens.stacked([[1, 3], []]))
    batch = jax.device_get(layout.spell(examples))
    assert [in_words(layout, row) for row in batch.labels] == [
        ". . . . a1 a3 | .",
        ". . | . . . . .",
    ]
    prompts = layout.request(inputs)["prompts"]
    assert [in_words(layout, row) for row in prompts] == ["x3 x1 x3 | >", "x2 | >"]
    end = layout.offsets[2]
    answers = layout.answers(inputs, np.array([[1, 3, end], [end, 4, end]]))
    assert [row.tolist() for row in answers] == [[1, 3], []]


def test_a_mode_of_ones_own_chooses_the_chain_and_the_ids():
    mode = cotjax.Mode(
        "odd", lambda word, trace, answer: trace[trace % 2 == 1], lambda word, n: np.arange(n) % 4
    )
    layout = Layout(Z9, mode, 5)
    batch = spelled(layout, [1, 2, 3], [2, 2, 2])
    assert in_words(layout, batch.tokens[0]) == "x1 x2 x3 | > s1 s3 | a6"
    assert in_words(layout, batch.labels[1]) == ". . . . | a6 . . ."
    assert batch.ids[1].tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 0]
    with pytest.raises(cotjax.InputError, match=r"mode wild writes holds the id 9, outside 0\.\.8"):
        Layout(Z9, cotjax.Mode("wild", lambda *_: [9]), 5).shapes(2)


@pytest.mark.parametrize("name", [entry.name for entry in CATALOGUE])
def test_every_task_has_a_layout(name, samples):
    task = cotjax.load_task(name.replace("FILE", str(samples / "brackets.cfg")))
    chain, direct = (Layout(task, mode, 4).shapes(4) for mode in ("cot", "direct"))
    assert chain.longest_prompt == direct.longest_prompt <= direct.read < chain.read


def test_tag_reads_the_bare_word_and_is_taught_each_prefixs_answer():
    task = cotjax.load_task("regex:(ab)*")
    layout, word = Layout(task, "tag", 4), [0, 1, 0, 1]
    assert layout.request([word])["prompts"].tolist() == [word]
    labels = spelled(layout, word).labels[0, :-1]
    assert [task.answers[label] for label in labels] == [False, True, False, True]
    with pytest.raises(cotjax.InputError, match="cannot be empty"):
        layout.shapes(0)


def test_a_token_past_the_vocabulary_is_refused_and_not_taken_for_a_mark():
    class Understated(RunningSum):
        def vocabulary(self, length):
            return 2, 3

    with pytest.raises(cotjax.InputError, match="holds the id 2"):
        Layout(Understated(), "cot", 3).request([[0, 2]])
