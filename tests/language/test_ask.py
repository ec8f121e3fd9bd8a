"""`ask` measures what a stand-in model is known to do."""

import csv
import functools
import itertools
import json
import random
import re
import shutil

import pytest

import cotjax
from cotjax.reports.asked import write_transcripts
from tests.data.test_new_kind import RunningSum, digits_and_sum
from tests.language.mocks import adder
from tests.language.tiny import write_checkpoint

Z3 = cotjax.load_task("Z3")
ask = functools.partial(cotjax.ask, Z3, lengths=[2, 8], count=40)


def one_wrong_entry(messages):
    return adder(messages, lambda state, token: state == token == 2)


def test_a_right_model_scores_1_and_the_requests_are_said_first():
    events = []
    found = ask(lambda chat: events.append(chat) or adder(chat), say=events.append)
    assert events[0] == "Requests to <lambda>: at most 169"
    assert len(events) - 1 == found.requests == 40 * (2 + 2) + 9
    assert [(row.mode, row.n) for row in found.rows] == [
        *itertools.product(["direct", "cot", "step"], [2, 8])
    ]
    assert {(row.accuracy, row.tokens) for row in found.rows} == {(1, None)}
    assert [row.step_error_rate for row in found.rows] == [None, None, 0, 0, 0, 0]
    assert all(row.interval[0] < 0.92 and row.chance == pytest.approx(1 / 3) for row in found.rows)
    assert {(each.length, each.is_lower_bound) for each in found.horizons} == {(8, True)}
    assert "8 or more" in str(found)


def test_errors_are_found_where_they_are_made():
    found = ask(one_wrong_entry)
    wrong = []  # for each word, whether each of its steps is wrong
    for chain in (chain for chain in found.transcripts if chain.mode == "cot"):
        state, slips = 0, []
        for token in map(int, chain.input):
            slips.append(state == token == 2)
            state = (state + token + slips[-1]) % 3
        assert chain.right == (sum(slips) % 3 == 0)
        wrong.append(slips)
    assert [each.mode for each in found.modes] == ["cot", "step"]
    for each in found.modes:
        assert each.step_error_rate == sum(map(sum, wrong)) / 400 > 0
        by_position = [sum(column) for column in itertools.zip_longest(*wrong, fillvalue=0)]
        assert [row.errors for row in each.by_position] == by_position
    assert len({row.accuracy for row in found.rows if row.n == 8}) == 1


def test_the_forecast_and_the_horizon_of_independent_errors():
    rng = random.Random(0)

    def noisy(chat):
        return adder(chat, lambda *_: rng.choice([1, 2]) * (rng.random() < 0.03))

    found = ask(noisy, modes=["cot"], lengths=[2, 64], count=200)
    (steps,), (horizon,) = found.modes, found.horizons
    assert steps.interval[0] < 0.03 < steps.interval[1]

    def closed_form(n):
        return 1 / 3 + 2 / 3 * (1 - 1.5 * steps.step_error_rate) ** n

    for row in found.rows:
        assert row.predicted == pytest.approx(closed_form(row.n))
        assert row.interval[0] < row.predicted < row.interval[1]
    assert (horizon.length, horizon.is_lower_bound) == (2, False)
    assert horizon.interval[0] <= 3 < horizon.interval[1] == 63
    assert horizon.predicted_interval[0] <= 3 <= horizon.predicted_interval[1]  # at a rate of .03
    assert closed_form(horizon.predicted) >= 0.9 > closed_form(horizon.predicted + 1)


def test_errors_that_depend_only_on_position_do_not_seem_to_breed():
    rng = random.Random(0)

    def tiring(chat):
        steps = itertools.count()
        return adder(chat, lambda *_: rng.random() < (0.02 if next(steps) < 4 else 0.3))

    (found,) = ask(tiring, modes=["cot"], count=500).modes
    until, after = (s.errors / s.steps for s in (found.until_first_error, found.after_first_error))
    assert after == pytest.approx(until, abs=0.08)


def test_no_word_begins_a_longer_one():
    words = [c.input for c in ask(adder, modes=["direct"], lengths=[16, 32]).transcripts]
    assert len({tuple(word[:16]) for word in words}) == 80


def test_a_planted_state_persists_in_a_model_that_follows_its_chain():
    found = ask(adder, corrupt_after=3)
    assert [(row.mode, row.n, row.count) for row in found.planted] == [
        ("cot", 8, 40),
        ("step", 8, 40),
    ]
    for row in found.planted:
        assert (row.accuracy, row.predicted, row.continues, row.follows, row.recovers) == (
            0,
            0,
            1,
            1,
            0,
        )
    assert (found.requests, {row.accuracy for row in found.rows}) == (169 + 40, {1})


def test_a_model_that_ignores_its_chain_recovers_and_one_that_restarts_is_not_counted():
    def from_the_prompt(chat):
        if chat[-1]["role"] == "user":
            return adder(chat)
        block = json.loads(adder(chat[:-1]).partition("\n")[2])
        return f'{json.dumps(block["states"][3:])[1:]}, "answer": {block["answer"]}}}'

    (row,) = ask(from_the_prompt, modes=["cot"], corrupt_after=3).planted
    assert (row.count, row.accuracy, row.continues, row.follows, row.recovers) == (40, 1, 0, 0, 1)
    found = ask(lambda chat: adder(chat[:5]), modes=["cot"], corrupt_after=3)
    assert [(row.count, row.accuracy, row.restarted) for row in found.planted] == [(0, None, 40)]
    assert "began anew" in str(found)


@pytest.mark.parametrize(
    ("mode", "form", "accuracy"),
    [
        ("direct", "{}", 1),
        ("direct", "<think>0</think>The answer is **{}**.", 1),
        ("direct", "The answer is $\\boxed{{{}}}$.", 1),
        ("direct", "So\n\\[\n\\boxed{{\\text{{{}}}}}\n\\]", 1),
        ("direct", "\\boxed{{7}}? No.\nThe answer is {}", 1),
        ("direct", "{} or so", 0),
        ("step", "{line}$\\boxed{{{}}}$", 1),
        ("step", "{}.\n{line}0", 1),
        ("step", "It is:\n```\n{line}{}\n```", 1),
        ("step", "1{line}{}", 0),
        ("step", "7\n{line}{}", 0),
        ("step", "", 0),
    ],
)
def test_a_short_reply_as_models_write_it(mode, form, accuracy):
    def wordy(chat):
        return form.format(re.search(r"\d", adder(chat))[0], line=chat[-1]["content"][-5:])

    found = ask(wordy, modes=[mode], lengths=[2])
    assert (found.rows[0].accuracy, found.rows[0].unreadable) == (accuracy, 40 * (1 - accuracy))


def test_a_table_that_a_server_sends_back_is_not_the_models_answer():
    def echoing(chat):
        return chat[-1]["content"] + one_wrong_entry(chat)

    assert ask(echoing, modes=["step"]).rows == ask(one_wrong_entry, modes=["step"]).rows


def test_a_step_of_a_large_group_or_a_story_has_a_short_prompt():
    def permute(chat):
        assert len(chat[0]["content"]) < 500
        state, symbol = re.search(r'is "(\w+)". The symbol is "(\d+)"', chat[0]["content"]).groups()
        return json.dumps({"answer": "".join(state[int(i) - 1] for i in symbol)})

    def coin(chat):
        text = chat[0]["content"]
        return ["heads", "tails"][('now the state is "tails"' in text) ^ ("turned" in text)]

    for name, model, style in ("A5", permute, "table"), ("parity", coin, "story"):
        found = cotjax.ask(cotjax.load_task(name), model, modes=["step"], lengths=[5], style=style)
        assert (found.rows[0].accuracy, found.rows[0].step_error_rate) == (1, 0)


def test_a_mealy_machine_writes_its_output_with_each_state():
    task = cotjax.automaton([[0, 1], [1, 0]], transition_outputs=[["a", "b"], ["c", "a"]])

    def look_up(chat):
        *table, begun = chat[1]["content"].splitlines()
        return next(line for line in table if line.startswith(begun))

    found = cotjax.ask(task, look_up, modes=["step"], lengths=[4], corrupt_after=2)
    assert (found.rows[0].accuracy, found.planted[0].continues, found.planted[0].follows) == (
        1,
        1,
        1,
    )


def test_a_new_kind_of_task_needs_only_its_examples_and_its_text():
    def summer(chat):
        *_, asked = (message["content"] for message in chat if message["role"] == "user")
        sums = itertools.accumulate(map(int, re.findall(r"\d", asked.rpartition("Input")[2])))
        states = [f"n{total}" for total in sums]
        is_begun = chat[-1]["role"] == "assistant"
        return f"{json.dumps(states[1:])[1:]}}}" if is_begun else json.dumps({"states": states})

    task = RunningSum(digits_and_sum, 50)
    found = cotjax.ask(task, summer, modes=["cot"], lengths=[3], corrupt_after=1)
    assert (found.rows[0].accuracy, found.rows[0].predicted) == (1, None)
    assert (found.planted[0].count, found.planted[0].recovers) == (20, 1)
    with pytest.raises(cotjax.InputError, match="the mode step needs a table of transitions"):
        cotjax.ask(task, summer)


@pytest.mark.parametrize(
    ("temperature", "requests", "left", "most"), [(1, 800, 100, 100), (0, 209, 44, 47)]
)
def test_a_stopped_run_goes_on_and_asks_nothing_twice(tmp_path, temperature, requests, left, most):
    asked, said, done = [], [], requests - left
    run = functools.partial(ask, corrupt_after=3, temperature=temperature)

    def model(chat):
        if len(asked) == done and not said:
            raise KeyboardInterrupt
        asked.append(chat)
        return one_wrong_entry(chat)

    with pytest.raises(KeyboardInterrupt):
        run(model, out=tmp_path)
    with (tmp_path / "asked.jsonl").open("a") as file:
        file.write('{"format_version": 2, "req')
    found = run(model, out=tmp_path, say=said.append)
    assert (len(asked), found.requests, found.reused) == (requests, left, done)
    assert said == [f"Requests to model: at most {most}; {done} replies are saved already"]
    whole = run(one_wrong_entry)
    assert (found.rows, found.planted) == (whole.rows, whole.planted)
    assert run(model, count=41, modes=["cot"], corrupt_after=None, out=tmp_path).requests == 2
    assert ask(model, modes=["cot"], temperature=2, out=tmp_path).requests == 80


def test_functions_of_one_name_are_told_apart(tmp_path):
    def slipping(by):
        calls = 0

        def model(chat):
            nonlocal calls
            calls += 1
            return adder(chat, lambda *_: by)

        return model

    right = slipping(0)
    lambdas = [lambda chat: adder(chat), lambda chat: ""]
    given = "0", "1", {"model": "a"}, {"model": "b"}
    partials = [functools.partial(lambda setting, chat: "", setting) for setting in given]
    models = [right, slipping(1), *lambdas, *partials, right]
    made = [ask(model, modes=["cot"], count=1, out=tmp_path).requests for model in models]
    assert made == [2] * 8 + [0]


def test_a_folder_of_the_first_format_is_not_asked_again(samples, tmp_path):
    folder = shutil.copytree(samples / "ask-v1", tmp_path / "ask")
    found = ask(one_wrong_entry, modes=["direct", "cot"], count=2, corrupt_after=1, out=folder)
    assert (found.requests, found.reused) == (0, 12)


@pytest.mark.parametrize(
    ("text", "message"), [('{"format_version": 3}\n', "upgrade"), ('{"id": 1}', "not cotjax's")]
)
def test_another_file_by_that_name_is_left_alone(tmp_path, text, message):
    (tmp_path / "asked.jsonl").write_text(text)
    with pytest.raises(cotjax.InputError, match=message):
        ask(adder, out=tmp_path)
    assert (tmp_path / "asked.jsonl").read_text() == text


def test_two_runs_do_not_share_a_folder(tmp_path):
    with pytest.raises(cotjax.InputError, match="another run is writing"):
        ask(lambda chat: ask(adder, out=tmp_path), out=tmp_path)


def test_a_models_text_stays_text(tmp_path):
    text = '=HYPERLINK("x")\r\n\x1b[2J$\\bad{$\ud800'

    def model(chat):
        return text

    model.__name__ = text
    found = ask(model, lengths=[2], corrupt_after=1, out=tmp_path)
    write_transcripts([found], tmp_path / "chains.csv")
    with (tmp_path / "chains.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {reply for row in rows for reply in json.loads(row["replies"])} == {text}
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())
    assert str(found).replace("\n", "").isprintable()
    cotjax.plot(found).savefig(tmp_path / "figure.svg")


def test_the_figure_shows_each_mode_beside_its_forecast():
    found = ask(one_wrong_entry, corrupt_after=3)
    lines = {line.get_label(): line.get_ydata() for line in cotjax.plot(found).axes[0].lines}
    for row in found.rows:
        assert row.accuracy in lines[row.mode]
        assert row.mode == "direct" or row.predicted in lines[f"{row.mode}, forecast"]
    assert list(lines["step, planted"]) == [found.planted[1].accuracy]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modes": ["steps"]}, "did you mean step"),
        ({"lengths": []}, "at least one length"),
        ({"corrupt_after": 8}, "needs a length over 8"),
        ({"corrupt_after": 1, "modes": ["direct"]}, "needs the mode cot or step"),
        ({"temperature": -1}, "the temperature"),
        ({"max_tokens": {"cot": 0}}, "max_tokens"),
        ({"count": 10**9}, "at most"),
        ({"chat_template_kwargs": {"enable_thinking": False}}, "no chat template"),
        ({}, "as text, not NoneType"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(cotjax.InputError, match=message):
        ask(lambda chat: None, **options)


def test_a_checkpoint_runs_each_greedy_prompt_once_and_refuses_a_long_one(cli, tmp_path):
    lm = cotjax.load_language_model(write_checkpoint(tmp_path / "lm", max_position_embeddings=300))
    run = functools.partial(ask, modes=["step"], lengths=[8], max_tokens=2, out=tmp_path / "saved")
    found = run(lm)
    assert run(tmp_path / "lm").requests == 0
    write_checkpoint(tmp_path / "lm", max_position_embeddings=300, seed=1)
    assert run(tmp_path / "lm").reused == 0
    assert found.rows[0].prompt_tokens % 9 == 0 < found.rows[0].reply_tokens <= 18
    first = {(chain.input[0], chain.replies[0]) for chain in found.transcripts}
    assert len(first) == 3
    ran = cli("ask", "Z3", "--lm", tmp_path / "lm", "--modes", "step,cot", "--out", tmp_path / "o")
    assert (ran.status, "but the context of" in ran.err) == (2, True)
    assert (tmp_path / "o/asked.jsonl").read_text() == ""
