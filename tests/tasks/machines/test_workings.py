"""Prompts, audits and `ask` on tasks that are not automata."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import cotjax
from cotjax.data.prompts import asked_in
from cotjax.reports.asked import write_transcripts
from cotjax.tasks.sources import source_of
from cotjax.tasks.working import text_of
from tests.sequence import own
from tests.tasks.machines.test_strings import NAMES

GRAMMAR = f"cfg:{Path(__file__).parents[2] / 'samples/brackets.cfg'}"
ON_PAPER = [
    "tm:1RB1LB_1LA1RZ",
    "circuit",
    "horn",
    "arithmetic:7",
    "linear:5",
    "edit-distance",
    "lis",
]
QUICK = "chomsky:binary_addition", "linear:5"


def load(name):
    return own.Addition() if name == "own" else cotjax.load_task(name)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow)
        for name in [*NAMES, *ON_PAPER, GRAMMAR, "own"]
    ],
    ids=lambda name: name[-30:],
)
def test_the_lines_lead_to_the_answer_and_one_wrong_line_is_one_error(name):
    task, rng = load(name), np.random.default_rng(0)
    text, size = source_of(task).text, 3 if name in ("hanoi", "linear:5") else 12
    reader, spoilt = text.chain_reader(), 0
    for instance in np.asarray(cotjax.sample(jax.random.key(0), task, 12, size)):
        if hasattr(task, "reference"):
            answer = task.label(np.asarray(task.reference(instance)))
        else:
            answer = cotjax.solve(task, *cotjax.true_rule(task), instance).answer
        word = text.word(instance)
        assert reader.word([text_of(word)]) == word  # so its names are the prompt's
        true = reader.follow(word)
        assert true.answer == reader.answer({"answer": answer}, 0), task.show(instance)
        assert reader.states(reader.solution(word)) == true.due
        if len(true.due) > 1:
            written = [reader.wrong_state(true.due[0], 0, rng)]
            led = reader.follow(word, written)
            assert written[0] not in (None, true.due[0]) and led.due[0] == true.due[0]
            chain = written + led.due[1:]
            assert min(chain) < 0 or reader.follow(word, chain).due[1:] == chain[1:]
            spoilt += 1
    assert spoilt


def test_an_addition_is_audited_by_its_columns(tmp_path):
    task = load("chomsky:binary_addition")
    rows = [
        {"input": "1011 + 11", "response": json.dumps({"states": states, "answer": answer})}
        for states, answer in [
            (["10", "11", "1", "1"], "1110"),
            (["10", "10", "01", 1], 1100),  # it drops a carry, and goes on rightly
            (["10", "11", "two", "1"], "1110"),
        ]
    ]
    found = cotjax.audit(task, rows)
    assert (found.first_errors, found.errors, found.unfaithful) == ([None, 2, 3], 2, 0)
    assert found.accuracy == pytest.approx(2 / 3)
    assert found.by_transition[0].state == "What is 1 + 1 + 1 in binary?"

    cotjax.write_dataset(
        path := tmp_path / "p.jsonl", task, length=9, count=5, prompts=True, shots=1
    )
    prompts = [json.loads(line) for line in path.read_text().splitlines()]
    replies = [{"id": row["id"], "reply": row["solution"]} for row in prompts]
    found = cotjax.audit(task, replies, prompts=path)
    assert (found.accuracy, found.errors, found.steps > 15) == (1, 0, True)
    assert cotjax.audit(task, [row | {"reply": row["solution"]} for row in prompts]).accuracy == 1


def adder(messages):
    """It is right, but for a column of three ones."""
    asked = messages[-1]["content"]
    if column := re.search(r"What is (\d) \+ (\d) \+ (\d)", asked):
        return json.dumps({"answer": f"{min(2, sum(map(int, column.groups()))):b}"})
    a, b = re.findall(r'Input: \["([01]+) \+ ([01]+)"\]', asked)[-1]
    return f"The answer is {int(a, 2) + int(b, 2):b}"


def test_ask_puts_one_column_at_a_time(tmp_path):
    task, given = load("chomsky:binary_addition"), {"lengths": [12], "count": 20}
    found = cotjax.ask(task, adder, modes=["direct", "step"], corrupt_after=1, **given)
    direct, step = found.rows
    assert direct.accuracy == 1 > step.accuracy > 0
    assert [each.state for each in found.modes[0].by_transition] == ["What is 1 + 1 + 1 in binary?"]
    assert (found.planted[0].count, found.planted[0].predicted) == (20, 0)
    write_transcripts([found], tmp_path / "chains.csv")
    assert re.search(r'step,12,1,"\[""[01]+ \+ [01]+""', (tmp_path / "chains.csv").read_text())
    assert "step" in str(found) and cotjax.plot(found).axes


@pytest.mark.slow
@pytest.mark.parametrize("name", ["edit-distance", "flare:marked-copy"])
def test_a_right_chain_scores_1_and_is_followed_from_a_planted_line(name):
    task = load(name)
    reader = source_of(task).text.chain_reader()

    def solver(messages):
        word = reader.word(asked_in([m["content"] for m in messages if m["role"] == "user"][-1]))
        if messages[-1]["role"] == "user":
            return json.dumps(reader.solution(word))
        begun = reader.states(json.loads(messages[-1]["content"][:-1] + "]}"))
        rest = reader.follow(word, begun).due[len(begun) :]
        return json.dumps([*map(reader.text, rest)])[1:] + "}"

    found = cotjax.ask(task, solver, modes=["cot"], lengths=[7], count=8, corrupt_after=1)
    assert (found.rows[0].accuracy, found.rows[0].step_error_rate) == (1, 0)
    assert found.planted[0].count > 0 and found.planted[0].accuracy == found.planted[0].predicted
