"""Replies in the forms that tools save them, joined to their prompts."""

import csv
import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cotjax
from tests.audits import batches

Z3 = cotjax.load_task("Z3")
WORDS = [1, 1], [2, 2], [1, 2], [0, 1], [2, 0], [2, 1]
PROMPTS = [
    {"id": f"p{i}", "prompt": f"Add.\nInput: {json.dumps(word)}", "input": word}
    | {"states": (np.cumsum(word) % 3).tolist(), "answer": sum(word) % 3}
    for i, word in enumerate(WORDS)
]
TEXTS = [
    '<think>{"states": [0, 0]}</think>So\n```json\n{\n "states": [1, 2],\n "answer": 2\n}\n```',
    '{"input": [2, 2], "states": [0, 2, 1], "answer": 1}',
    '{"input": [1, 0], "states": [1, 1], "answer": 1}',  # right for its own copy
    'A draft: {"states": [0, 1], "answer": 1}. In full: {"input": [0, 1], "states": [0',
    "It is \x1b[2J hard to say.",
    None,
]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def completion(text, reason="stop"):
    return {
        "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": reason}]
    }


def own_script(pairs):
    return lines({**row, "response": text} for row, text in pairs)


def ids_only(pairs):
    return json.dumps([{"id": row["id"], "output": text} for row, text in pairs], indent=1)


def batch(pairs):
    return lines(
        {"id": "batch_req", "custom_id": row["id"], "error": None}
        | {"response": {"status_code": 200, "body": completion(text)}}
        for row, text in pairs
    )


def harness(pairs):
    return lines(
        {"doc_id": PROMPTS.index(row), "doc": row, "resps": [[text]], "filter": name}
        | {"filtered_resps": ["[invalid]"]}
        for name in ("strict", "flexible")
        for row, text in pairs
    )


def inspect_log(pairs):
    samples = [
        {"id": row["id"], "epoch": 1, "input": row["prompt"], "output": {"completion": text}}
        for row, text in pairs
    ]
    return json.dumps({"version": 2, "status": "success", "samples": samples}, indent=2)


def inspect_log_with_its_own_ids(pairs):
    samples = [
        {"id": i, "epoch": 1, "input": [{"role": "user", "content": row["prompt"]}]}
        | {
            "output": completion(
                [{"type": "reasoning", "text": "{"}, {"type": "text", "text": text}]
            )
        }
        for i, (row, text) in enumerate(pairs, start=1)
    ]
    return json.dumps({"samples": samples})


def check(found):
    assert (found.chains, found.accuracy, found.steps, found.errors) == (6, 2 / 6, 6, 1)
    assert found.first_errors == [None, None, 2, None, None, None]
    assert [(chain.chain, chain.reason[:22]) for chain in found.malformed_chains] == [
        (4, "its reply is cut short"),
        (5, "its reply holds no JSO"),
        (6, "it has no reply"),
    ]
    assert (found.missing, found.miscopied, found.miscopied_chains[0].chain) == (1, 1, 3)


SELF_CONTAINED = own_script, harness, inspect_log, inspect_log_with_its_own_ids


@pytest.mark.parametrize("form", [*SELF_CONTAINED, ids_only, batch])
def test_every_form_gives_the_same_audit(tmp_path, form):
    (tmp_path / "p.jsonl").write_text(lines(PROMPTS))
    (tmp_path / "replies").write_text(form([*zip(PROMPTS[:5], TEXTS, strict=False)][::-1]))
    found = cotjax.audit(Z3, tmp_path / "replies", prompts=tmp_path / "p.jsonl")
    check(found)
    assert (found.ids, found.unused) == ([row["id"] for row in PROMPTS], [])


@pytest.mark.parametrize("form", SELF_CONTAINED)
def test_a_record_that_holds_its_prompt_needs_no_other_file(tmp_path, form):
    (tmp_path / "replies").write_text(form([*zip(PROMPTS, TEXTS, strict=True)]))
    check(cotjax.audit(Z3, tmp_path / "replies"))


def test_a_spreadsheet_of_ids_and_replies(tmp_path):
    with (tmp_path / "r.csv").open("w", newline="") as file:
        rows = [(row["id"], text) for row, text in zip(PROMPTS, TEXTS, strict=True)]
        csv.writer(file, delimiter=";").writerows([("ID", "Reply"), *rows])
        file.write('p5;"and the script stopped he')
    found = cotjax.audit(Z3, tmp_path / "r.csv", prompts=PROMPTS)
    check(found)
    assert [record.reason for record in found.unused] == ["unexpected end of data"]


def test_rows_from_python():
    check(cotjax.audit(Z3, iter(TEXTS), prompts=[row["prompt"] for row in PROMPTS]))
    rows = ({"input": np.array(w), "states": tuple(np.cumsum(w) % 3)} for w in WORDS)
    assert cotjax.audit(Z3, rows).accuracy == 1
    with pytest.raises(cotjax.InputError, match="a file's name or a list of rows"):
        cotjax.audit(Z3, 5)


def test_failures_retries_and_strays_are_listed(cli, tmp_path):
    right = '{"states": [1, 2]}'
    rows = [
        {"custom_id": "p0", "response": None, "error": {"message": "expired"}},
        {"custom_id": "p0", "response": {"status_code": 200, "body": completion(right)}},
        {"custom_id": "p0", "response": None, "error": {"message": "expired"}},
        {"custom_id": "p1", "response": {"status_code": 500, "body": {"error": "\x1b[2Jdown"}}},
        {"custom_id": "p2", "response": {"body": completion('{"answer": 0} or is', "length")}},
        {"custom_id": "p3", "response": {"body": completion('{"states": [0, 1]}', "length")}},
        {"custom_id": "\x1b]0;\ud800", "response": right},
    ]
    (prompts := tmp_path / "p.jsonl").write_text(lines(PROMPTS))
    (replies := tmp_path / "r.jsonl").write_text(lines(rows) + json.dumps(PROMPTS[4])[:-3])
    ran = cli("audit", "Z3", replies, "--prompts", prompts, "--out", tmp_path / "out")
    found = json.loads((tmp_path / "out/results.json").read_text())
    assert (found["accuracy"], found["missing"], found["malformed"]) == (2 / 6, 3, 4)
    assert [record["place"][-1] for record in found["unused"]] == ["1", "3", "7", "8"]
    assert "its request failed: \\x1b[2Jdown (id p1)" in ran.out
    assert ran.out.replace("\n", "").isprintable()


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize(
    "form",
    [
        lambda texts: {"doc_id": 0, "doc": PROMPTS[0], "resps": [texts]},
        lambda texts: PROMPTS[0] | {"response": texts},
        lambda texts: PROMPTS[0] | {"response": {"choices": [{"text": text} for text in texts]}},
    ],
)
def test_every_sample_of_a_prompt_is_a_chain(form, joined):
    row = form([f'{{"states": [1, {last}]}}' for last in (2, 0, 0)])
    found = cotjax.audit(Z3, [row], prompts=PROMPTS[:1] if joined else None)
    assert (found.first_errors, found.unused) == ([None, 2, 2], [])


def test_a_reply_that_the_server_ended_is_no_answer():
    def body(text, **more):
        message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
        return {"output": [{"type": "reasoning"}, message], "text": {"format": {}}} | more

    right = '{"states": [1, 2]} or perhaps'
    replies = [
        body(right),
        body(right, incomplete_details={"reason": "max_output_tokens"}),
        body(right, incomplete_details={"reason": "content_filter"}),
        completion(right, "abort"),
    ]
    found = cotjax.audit(Z3, [{"input": [1, 1], "response": reply} for reply in replies])
    assert (found.accuracy, found.malformed, found.missing) == (1 / 4, 3, 2)


@pytest.mark.parametrize(
    ("name", "written"), [("a\xa0b", "a\xa0b"), ("a\xa0b", "a b"), ("a b", "a\xa0b")]
)
def test_a_no_break_space_in_a_name(tmp_path, name, written):
    task = cotjax.automaton({"s": {name: name}, name: {name: "s"}}, start="s")
    prompt = f'Input:\xa0["{name}",\xa0"{name}", "{name}"]'
    names = f'"input": ["{written}", "{name}", "{name}"], "answer":\xa0"{written}"'
    reply = f'{{"states": ["{written}", "s", "{name}"], {names}}}'
    found = cotjax.audit(task, [{"prompt": prompt, "reply": reply}])
    assert (found.accuracy, found.steps, found.errors, found.miscopied) == (1, 3, 0, 0)


@pytest.mark.parametrize("broken", ['{"id": "p0", "states": [1,', '{"id": "p0", "reply": "a,', "["])
def test_broken_lines_cost_work_in_proportion(tmp_path, monkeypatch, broken):
    decode, seen = json.JSONDecoder.raw_decode, []

    def counting(decoder, text, idx=0):
        seen.append(len(text))
        return decode(decoder, text, idx)

    monkeypatch.setattr(json.JSONDecoder, "raw_decode", counting)
    good = json.dumps({"input": [1, 1], "states": [1, 2]}, indent=1)
    (path := tmp_path / "r.jsonl").write_text(f"{broken}\n" * 3000 + f"?\n{good}")
    found = cotjax.audit(Z3, path)
    assert (found.chains, found.steps) == (3002, 2)
    assert sum(seen) < 100 * path.stat().st_size


def test_each_epoch_is_a_chain():
    replies = [
        {"id": "p0", "epoch": epoch, "output": {"completion": f'{{"states": [1, {last}]}}'}}
        for epoch, last in [(1, 2), (2, 0), (3, 2)]
    ]
    found = cotjax.audit(Z3, {"samples": replies}, prompts=PROMPTS[:2])
    assert (found.first_errors, found.missing) == ([None, None, 2, None, None, None], 3)


def test_an_echoed_worked_example_is_not_the_reply():
    prompt = 'Input: [2]\n{"states": [2], "answer": 2}\nInput: [1, 1]'
    rows = [{"prompt": prompt, "output": prompt + end} for end in (" Hm.", '{"answer": 0}')]
    assert cotjax.audit(Z3, rows).accuracy == 0


@pytest.mark.parametrize(
    "state",
    [
        "2",
        "bac",
        "B A C",
        ["blue", "red", "green"],
        {"Bob": "red", "Alice": "blue", "Claire": "green"},
    ],
)
def test_a_state_may_be_spelt_as_any_prompt_spells_it(state):
    rows = [
        {"input": ["213"], "states": [written], "answer": written} for written in (state, "bca")
    ]
    found = cotjax.audit(cotjax.load_task("S3"), rows)
    assert (found.first_errors, found.accuracy, found.non_states) == ([None, 1], 0.5, 0)


@pytest.mark.parametrize("name", ["prompts-v1.txt", "prompts-v1.jsonl"])
def test_the_files_of_the_first_release(samples, tmp_path, name):
    """They have no ids, and a reply is a line of JSON with its own copy of the input."""
    task, key = cotjax.load_task("S3"), (samples / "prompts-v1.jsonl").read_text().splitlines()
    rows = [{k: v for k, v in json.loads(line).items() if k != "prompt"} for line in key]
    miscopied = {"input": ["0"] * 3, "states": ["0"] * 3, "answer": "no"}
    (path := tmp_path / "r.txt").write_text("I cannot.\n" + lines([miscopied, *rows[2:]]))
    found = cotjax.audit(task, path, prompts=samples / name)
    assert (found.accuracy, found.malformed, found.miscopied, found.missing) == (0.5, 1, 1, 0)
    assert cotjax.audit(task, path).accuracy == 0.5
    for shuffled, missing in (rows[::-1], 0), (rows[:0:-1], 1):
        found = cotjax.audit(task, shuffled, prompts=samples / name)
        assert (found.accuracy, found.missing) == (1 - missing / 4, missing)


@pytest.mark.parametrize(
    ("replies", "prompts", "message"),
    [
        (
            [{"id": "q", "reply": "x"}],
            PROMPTS,
            "answers these prompts; row 1: no prompt has the id",
        ),
        ([{"id": "p0", "generation": "x"}], PROMPTS, "holds no reply"),
        ([{"id": "p0", "reply": "It is 2."}], PROMPTS, "no chain or answer in .* can be read"),
        (PROMPTS[:3], PROMPTS, "looks like an answer key"),
        (["x"], PROMPTS[:1] * 2, "two prompts have the id p0"),
        (["x"], [{"input": [1, 1], "states": [1, 0]}], "is it another task's"),
        (["x"], [{"id": "p0", "reply": "x"}], "prompt 1: it is no prompt"),
        ([{"custom_id": "p0", "response": completion(TEXTS[0])}], None, "with --prompts"),
    ],
)
def test_files_that_do_not_belong_together(replies, prompts, message):
    with pytest.raises(cotjax.InputError, match=message):
        cotjax.audit(Z3, replies, prompts=prompts)


NAMES = "input states outputs answer response output choices body content error resps doc doc_id"
KEYS = st.sampled_from([*NAMES.split(), "prompt", "epoch", "type", "role"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | st.text('{}[]":12 '),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(KEYS, VALUES), max_size=6))
def test_no_reply_stops_an_audit(junk):
    rows = [*junk, *({"id": "p1", "reply": json.dumps(row)} for row in junk)]
    good = {"id": "p0", "input": [1, 1], "reply": '{"states": [1, 2]}'}
    assert cotjax.audit(Z3, [*rows, good]).accuracy > 0
    assert cotjax.audit(Z3, [*rows, good], prompts=PROMPTS).accuracy > 0


def test_wrong_answers_beside_their_prompts_are_no_answer_key():
    rows = [{"prompt": row["prompt"], "input": row["input"], "answer": 1} for row in PROMPTS[::2]]
    assert cotjax.audit(Z3, rows).accuracy == 0


def test_replies_pasted_one_after_another(tmp_path):
    block = json.dumps({"input": [1, 1], "states": [1, 2]})
    pasted = [
        f"Sure: {block}",
        f"{block} Anything else?",
        "```json",
        block.replace(", ", ",\n"),
        "```",
    ]
    (tmp_path / "r.txt").write_text("\n".join([*pasted, "I give up.", block.replace('"', "'")]))
    found = cotjax.audit(Z3, tmp_path / "r.txt")
    assert (found.chains, found.accuracy, found.malformed_chains[0].place[-6:]) == (
        5,
        0.8,
        "line 9",
    )


@pytest.mark.parametrize("maker", [batches.anthropic, batches.gemini, batches.vertex])
def test_batch_results_of_other_makers(tmp_path, maker):
    rows, path = cotjax.problems(Z3, 12, 4), tmp_path / "results.jsonl"
    path.write_text("".join(f"{json.dumps(line)}\n" for line in reversed(maker(rows))))
    found = cotjax.audit(Z3, path, prompts=rows)
    assert (found.accuracy, found.steps, found.missing, found.unused) == (0.25, 12, 2, [])
    cut, failed, not_run = (chain.reason for chain in found.malformed_chains)
    assert (cut, failed) == ("its reply is cut short", "its request failed: Overloaded")
    assert not_run.startswith("its request failed")


def test_a_folder_with_the_logs_of_two_runs_is_refused(tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "results_1.json").write_text("{}")
    with pytest.raises(cotjax.InputError, match="run lm-eval with --log_samples"):
        cotjax.audit(Z3, tmp_path)
    line = json.dumps({"doc_id": 0, "doc": {"input": [1]}, "resps": [['{"answer": 1}']]})
    for name in "cotjax_Z3_1", "cotjax_Z3_x_Z2_1", "gsm8k_1":
        (folder / f"samples_{name}.jsonl").write_text(line)
    assert cotjax.audit(Z3, tmp_path).chains == cotjax.audit(Z3, folder).chains == 1
    (folder / "samples_cotjax_Z3_2.jsonl").write_text(line)
    with pytest.raises(cotjax.InputError, match="logs of 2 runs; name one of"):
        cotjax.audit(Z3, tmp_path)


def test_without_inspect_its_logs_name_the_extra(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    (tmp_path / "run.eval").write_bytes(b"PK")
    ran = cli("audit", "Z3", tmp_path)
    assert ran.status == 2 and 'pip install ".[inspect]"' in ran.err


@pytest.mark.parametrize(
    "columns",
    [
        {"request": "r1", "status": "ok"},
        {"request": {"contents": []}, "status": "ok"},
        {"candidates": ["0", "1", "2"]},
        {"candidates": 3},
        {"task": "sums", "solution": "Add them up."},
        {"result": {"type": ["list"]}},
        {"key": "B"},
    ],
)
@pytest.mark.parametrize("is_text", [True, False])
def test_a_users_own_columns_are_not_taken_for_a_tools(columns, is_text):
    prompts = cotjax.problems(Z3, 12, 3)
    blocks = [{"states": row["states"]} for row in prompts]
    replies = [{"reply": json.dumps(block)} for block in blocks] if is_text else blocks
    rows = [{"input": p["input"]} | r | columns for p, r in zip(prompts, replies, strict=True)]
    for asked in None, prompts:
        found = cotjax.audit(Z3, rows, prompts=asked)
        assert (found.chains, found.accuracy, found.steps) == (3, 1, 36)
    assert cotjax.grade(Z3, rows[0], blocks[0]).correct
