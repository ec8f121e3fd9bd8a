"""`grade`, the rewards that rest on it, and its agreement with `audit` and `ask`."""

import functools
import json
import pickle
import random
import re
import tracemalloc
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cotjax

Z5 = cotjax.load_task("Z5")
ROW = {"input": [1, 2, 4]}
NAMES = ["S3", "dyck:2,3", "chomsky:binary_addition", "chomsky:stack_manipulation", "horn", "lis"]


@functools.cache
def posed(name):
    task = cotjax.load_task(name)
    return task, cotjax.problems(task, [5, 8], 4)


problems = st.sampled_from(NAMES).flatmap(
    lambda name: st.tuples(st.just(posed(name)[0]), st.sampled_from(posed(name)[1]))
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("01 abc(;p-", max_size=4),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.sampled_from(["a", "b"]), inner),
    max_leaves=10,
)


@st.composite
def attempts(draw):
    """A task, a problem, and a block in which some states are others of the right chain."""
    task, row = draw(problems)
    block = json.loads(row["solution"])
    others = st.sampled_from(block["states"])
    states = [draw(others) if draw(st.integers(0, 5)) == 0 else s for s in block["states"]]
    return task, row, block | {"states": states}


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=9))
def test_each_step_is_judged_from_the_state_written_before_it(pairs):
    word, states = map(list, zip(*pairs, strict=True))
    reply = f"<think>{{'states': [0]}}</think> So {json.dumps({'states': states})}."
    verdict = cotjax.grade(Z5, {"input": word}, reply)
    due = [(before + token) % 5 == state for before, (token, state) in zip([0, *states], pairs)]  # noqa: B905
    assert verdict.steps == due and verdict.correct == (sum(word) % 5 == states[-1])
    assert verdict.first_error == (due.index(False) + 1 if False in due else None)
    assert [int(reply[start:end]) for start, end in verdict.places] == states
    assert verdict.places[0][0] > reply.index("So")


@pytest.mark.parametrize(
    ("reply", "texts"),
    [
        ('{"input": [1, 2, 4], "states": ["1", 3, "2"]}', ['"1"', "3", '"2"']),
        ('{"states": [0, 1, 3, 2]}', ["1", "3", "2"]),
        ("{States: [1, /* 9, */ 3, // 8]\n '2',], 'answer': 2}", ["1", "3", "'2'"]),
        ('{"states": "1 3\\n2"}', ["1", "3", "2"]),
        ('{"note": {"states": [4]}, "states": [[1], {"a": "]"}, 2]}', ["[1]", '{"a": "]"}', "2"]),
        ('{"states": [4, 4, 4]} No: {"states": [1, 3, 2]} So {"answer": 2}', ["1", "3", "2"]),
        ('{"states": "[1,3,2]"}', ['"[1,3,2]"'] * 3),
    ],
)
def test_places(reply, texts):
    assert [reply[start:end] for start, end in cotjax.grade(Z5, ROW, reply).places] == texts


@pytest.mark.parametrize(
    "reply",
    [
        *("", None, 7, b"{}", [], [None], {"error": "timed out"}, "\ud800", "{" * 5000),
        '{"states": ' + "[" * 5000 + "]" * 5000 + "}",
        '{"states": [1, 3, %s], "answer": %s}' % (("9" * 5000,) * 2),
        '{"states": [1, 3, 2], "answer": 2',
        {"choices": [{"message": {"content": '{"answer": 2} or'}, "finish_reason": "length"}]},
    ],
    ids=lambda reply: ascii(reply)[:30],
)
def test_what_is_no_reply_is_wrong_and_says_why(reply):
    verdict = cotjax.grade(Z5, ROW, reply)
    assert (verdict.correct, verdict.steps, verdict.places) == (False, [], []) and verdict.flaw


@settings(max_examples=200)
@given(attempts(), values, st.sampled_from(["input", "states", "answer", "outputs", 0, -1]))
def test_no_block_raises_and_an_audit_agrees(attempt, value, where):
    task, row, block = attempt
    (block if isinstance(where, str) else block["states"])[where] = value
    verdict = cotjax.grade(task, row, reply := json.dumps(block))
    assert len(verdict.places) == len(verdict.steps)
    wrong = json.dumps({"states": [None] * len(row["states"]), "answer": row["answer"]})
    found = cotjax.audit(task, [row | {"reply": text} for text in (reply, wrong)])
    assert (found.accuracy, found.first_errors[0]) == (
        (verdict.correct + 1) / 2,
        verdict.first_error,
    )
    assert found.malformed == (verdict.flaw is not None)


@pytest.mark.parametrize("shots", [0, 2])
def test_ask_agrees(shots):
    chats = []

    def model(chat):
        question = re.findall("Input: .*", chat[-1]["content"])[-1]
        states = json.loads(question[7:])  # right until the second token that is not 0
        block = json.dumps({"states": states[len(chats) % 4 == 0 :], "answer": states[-1]})
        chats.append((chat, [block, f"{block}\n{question}", f"<think>{block}"][len(chats) % 3]))
        return chats[-1][1]

    found = cotjax.ask(Z5, model, modes=["cot"], lengths=[2], count=60, shots=shots)
    verdicts = [cotjax.grade(Z5, {"prompt": chat}, reply) for chat, reply in chats]
    pairs = [(each.correct, each.first_error) for each in verdicts]
    assert pairs == [(each.right, each.first_error) for each in found.transcripts]
    assert {(True, None), (False, None), (False, 2)} <= set(pairs)


def test_a_row_of_another_task_is_refused():
    rows = cotjax.problems(cotjax.load_task("Z4"), 9, 2)
    with pytest.raises(cotjax.InputError, match="of the task Z4, and not of Z5"):
        cotjax.grade(Z5, rows[0], rows[0]["solution"])
    with pytest.raises(cotjax.InputError, match="row 1: this problem is of the task Z4"):
        cotjax.audit(Z5, [row | {"reply": row["solution"]} for row in rows])
    with pytest.raises(cotjax.InputError, match="another version of Z5"):
        cotjax.grade(Z5, rows[0] | {"task": "Z5"}, rows[0]["solution"])
    with pytest.raises(cotjax.InputError, match="holds no problem of Z5"):
        cotjax.audit(Z5, [{"id": 1, "input": "What is 2 + 2?", "output": "4"}])
    with pytest.raises(cotjax.InputError, match='no "input"'):
        cotjax.grade(Z5, {"prompt": "What is 2 + 2?"}, "4")


def rewards(task, row, *blocks):
    text = "\n".join(map(json.dumps, blocks))
    columns = {name: [value] for name, value in row.items() if name != "prompt"}
    made = cotjax.outcome_reward(task), cotjax.step_reward(task)
    return [each(prompts=[row["prompt"]], completions=[text], **columns)[0] for each in made]


@settings(max_examples=200)
@given(attempts(), st.data())
def test_no_trick_earns_more(attempt, data):
    task, row, block = attempt
    states, honest = block["states"], rewards(task, row, block)
    assert rewards(task, row, json.loads(row["solution"])) == [1, 1]
    assert (honest[1] == 1) == (states == row["states"])

    # Copying an input for which the chain is right.
    other = json.loads(data.draw(st.sampled_from(posed(task.name)[1]))["solution"])
    copied = other | {"input": other.get("input", "")}
    assert rewards(task, row, copied) == rewards(task, row, other | {"input": row["input"]})

    # Stopping early, writing states twice, or going on with one state for ever.
    cut = data.draw(st.integers(0, len(states) - 1))
    for trick in states[:cut], states + states, [s for s in states for _ in "12"]:
        earned = rewards(task, row, block | {"states": trick})
        is_with_start = len(trick) == len(states) + 1
        assert earned[0] <= honest[0] and (earned[1] == 0 or is_with_start)
    stuck = states[:cut] + states[cut : cut + 1] * (len(states) - cut)
    lucky = next((i for i, s in enumerate(stuck) if s != row["states"][i]), len(states) + 1)
    assert rewards(task, row, block | {"states": stuck})[1] == lucky / (len(states) + 1)

    # Listing several blocks: the same one counts, whichever of them is right.
    right = json.loads(row["solution"])
    assert rewards(task, row, right, right, block) == honest
    hedged = block | {"answer": [row["answer"], other["answer"], "x"]}
    assert rewards(task, row, hedged)[0] == 0


@pytest.mark.parametrize(
    ("name", "junk", "last"),
    [("edit-distance", "0", "0"), ("linear:7", "0", "0"), ("horn", "?", "none")],
)
def test_the_rule_never_answers_for_lines_that_cannot_be_used(name, junk, last):
    task = cotjax.load_task(name)
    for row in cotjax.problems(task, 4, 8):
        if len(row["states"]) > 1:
            assert rewards(task, row, {"states": [junk] * (len(row["states"]) - 1) + [last]}) == [
                0,
                0,
            ]
        assert rewards(task, row, {"states": row["states"]}) == [1, 1]
    found = cotjax.audit(
        task, [row | {"reply": {"states": [junk] * (len(row["states"]) - 1) + [last]}}]
    )
    assert found.unfaithful == 0
    assert cotjax.ask(task, lambda chat: junk, modes=["step"], lengths=[4]).rows[0].accuracy == 0


def test_a_mealy_machines_output_is_not_given_for_a_wrong_last_state(tmp_path):
    edges = '__start0 -> a; a -> b [label="x/one"]; b -> a [label="x/two"]'
    (tmp_path / "m.dot").write_text(f"digraph {{ {edges} }}")
    task = cotjax.load_task(tmp_path / "m.dot")
    verdicts = [cotjax.grade(task, {"input": ["x"]}, {"states": [s]}).correct for s in "ba?"]
    assert verdicts == [True, False, False]


def test_a_reply_is_the_assistants_messages_in_any_kind_of_list():
    (row,) = cotjax.problems(Z5, 4, 1, chat=True)
    held = {"prompt": np.array(row["prompt"]), "input": str(row["input"])}
    assert all(
        cotjax.grade(Z5, held, kind(row["completion"])).correct for kind in (tuple, np.array)
    )
    messages = [
        {"role": "assistant", "content": "Hm."},
        {"role": "tool", "content": row["solution"]},
    ]
    assert not cotjax.grade(Z5, row, messages).correct


def test_a_state_that_is_never_left_earns_nothing():
    task = cotjax.load_task("regex:(ab)*")
    row = {"prompt": "", "input": list("ab" * 8)}
    trap = {"states": [task.states[task.state_of[task.rule.table[task.start, 1]]]] * 16}
    assert cotjax.grade(task, row, json.dumps(trap)).steps.count(True) == 15
    assert rewards(task, row, trap) == [0, 0]


def test_rewards_take_chats_and_go_to_other_processes():
    rows = cotjax.problems(Z5, 4, 2, chat=True, shots=1)
    reward = pickle.loads(pickle.dumps(cotjax.step_reward(Z5)))
    completions = [rows[0]["completion"], [{"role": "assistant", "content": None}]]
    assert reward(prompts=[row["prompt"] for row in rows], completions=completions) == [1, 0]
    assert reward.__name__ == "step_reward"


@pytest.mark.parametrize("name", ["S3", "dyck:2,3", "flip-flop"])
def test_bare_chains_counted_in_blocks_give_the_audit_of_replies(name, monkeypatch):
    monkeypatch.setattr("cotjax.audits.bare_chains._BLOCK_STEPS", 100)
    task, rng = cotjax.load_task(name), random.Random(0)
    blocks = [json.loads(row["solution"]) for row in cotjax.problems(task, [1, 2, 12], 60)]
    for block in rng.sample(blocks, 90):
        part = rng.choice(["input", "states", "states", "answer", "length", "none"])
        if part == "answer":
            block[part] = rng.choice(blocks)["states"][0] if rng.random() < 0.5 else None
        elif part in ("length", "none"):
            block["states"].append("?") if part == "length" else block.pop("answer")
        else:
            block[part][rng.randrange(len(block[part]))] = rng.choice(rng.choice(blocks)[part])
    bare = cotjax.audit(task, blocks * 2)
    one_by_one = cotjax.audit(task, [{"reply": json.dumps(block)} for block in blocks] * 2)
    assert 0 < bare.accuracy < 1 and bare.errors
    assert bare.predicted_accuracy == pytest.approx(one_by_one.predicted_accuracy)
    assert replace(bare, predicted_accuracy=0) == replace(one_by_one, predicted_accuracy=0)


@pytest.mark.parametrize("form", ["bare", "replies"])
@pytest.mark.parametrize("count", [5, 200])
def test_an_audits_counts_of_errors_are_those_of_a_plain_loop(form, count, monkeypatch):
    monkeypatch.setattr("cotjax.audits.step_errors._COUNTED_AT_ONCE", 500)
    rng, rows, firsts, healed, right = random.Random(0), [], [], 0, 0
    by_step, by_entry = Counter(), Counter()
    table = [[rng.randrange(4) for _ in range(3)] for _ in range(4)]
    table[0] = [1, 2, 3]  # so that every state is reached
    task = cotjax.automaton(lambda state, token: table[state][token], inputs=range(3))
    for length in [3, 9] * count:
        word, states, wrong = rng.choices(range(3), k=length), [], []
        true, state, is_astray = 0, 0, False
        for step, token in enumerate(word, start=1):
            before, due = state, table[state][token]
            state = rng.randrange(4) if rng.random() < 0.3 else due
            if state != due:
                healed += is_astray and before == true
                is_astray = state != table[true][token]
                wrong.append(step)
                by_entry[str(before), str(token)] += 1
            true = table[true][token]
            states.append(str(state))
        healed, right = healed + (is_astray and state == true), right + (state == true)
        by_step.update(wrong)
        firsts.append(min(wrong, default=None))
        block = {"input": list(map(str, word)), "states": states}
        rows.append(block if form == "bare" else {"reply": json.dumps(block)})
    found = cotjax.audit(task, rows)
    assert healed and (found.healed, found.accuracy) == (healed, right / len(rows))
    assert found.first_errors == firsts
    assert [each.errors for each in found.by_position] == [by_step[i] for i in range(1, 10)]
    assert {(each.state, each.token): each.errors for each in found.by_transition} == by_entry


def test_an_audits_memory_does_not_grow_with_the_replies(tmp_path):
    rows, path = cotjax.problems(Z5, 8, 400), tmp_path / "replies.jsonl"
    lines = ({"id": row["id"], "reply": "Só. " * 25_000 + row["solution"]} for row in rows)
    path.write_text("".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines), "utf-8")
    cotjax.audit(Z5, [rows[0] | {"reply": rows[0]["solution"]}])  # which imports SciPy
    tracemalloc.start()
    try:
        assert cotjax.audit(Z5, path, prompts=rows).accuracy == 1
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()
