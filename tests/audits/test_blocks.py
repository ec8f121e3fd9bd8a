"""Which part of a model's text is its final block."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cotjax
from cotjax.audits import blocks
from cotjax.tasks.sources import chain_reader

QUESTION = blocks.Question(chain_reader(cotjax.load_task("Z3"), "a test"), [1, 1, 2])
DRAFT = '{"input": [1, 1, 2], "states": [1, 2, 1], "answer": 1}'
OTHER = '{"input": [0, 0, 0], "states": [0, 0, 0], "answer": 0}'


def answer(text, **options):
    return blocks.located_block(text, question=QUESTION, **options)[0]["answer"]


@pytest.mark.parametrize(
    "last",
    [
        '{"result": {"States": [1, 2], "Answer": 2}}',
        'Sorry: {"answer": 2}',
        '{"states":\xa0["1", "2",], "answer": 2,\n}',
        '{"states": [1, 2], // it\'s redone\n "answer": 2}',
        "{'states': ['1', '2'], # redone\n 'ok': True, 'answer': 2}",
        "{states: [1, 2], /* redone */ answer: 2}",
        '{"states": ["1", "2 no, wait. {"why": "a } b", "answer": 2}, and {that} is all',
        '{"answer": 2} as in {"states": [the states], "answer": the answer}',
        r'\boxed{{"answer": 2}} \text{Answer: } 2',
        '{"input": [1, 0, 2], "states": [1, 1, 0], "answer": 2}',  # one slip in the copy
        f'{OTHER} but for our input: {{"input": [1, 1, 2], "answer": 2}}',
        'Input: [1, 1, 2]\n{"states": [1, 2, 2], "answer": 2}',
    ],
)
def test_the_last_block_replaces_a_draft(last):
    assert answer(f"{DRAFT} I take it back.\n{last}") == 2


@pytest.mark.parametrize(
    "last",
    [
        '{"states": [1 2 2], "answer": 2}',
        '{"states": [1, ..., 2], "answer": 2}',
        "{states: [1, 2, 2], answer: two}",
        '{"states": [1, 2, 2], "answer": 2',
        '{"states": [{"Alice": "red"}, {"Al',
        "{'input': [1, 1",
    ],
)
def test_no_draft_stands_in_for_a_last_block_that_cannot_be_read(last):
    with pytest.raises(cotjax.InputError, match=r"not JSON|cut short"):
        answer(f"{DRAFT} I take it back.\n{last}")


@pytest.mark.parametrize(
    ("begins", "ends"),
    [
        ("<think>", "</think>"),
        ("<thinking>", "</thinking>"),
        ("[THINK]", "[/THINK]"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("analysisWe try ", "assistantfinal"),
    ],
)
def test_a_draft_in_the_thinking_is_not_the_reply(begins, ends):
    assert answer(f'{begins}{DRAFT}{ends}{{"answer": 2}}') == 2
    assert blocks.spoken(f"{DRAFT}{ends}2") == "2"  # a chat template may write the first mark
    with pytest.raises(cotjax.InputError, match="cut short"):
        answer(f"{begins}{DRAFT}")
    with pytest.raises(cotjax.InputError, match="holds no JSON"):
        answer(f"{begins}{DRAFT}{ends}It comes to 2.")


@pytest.mark.parametrize("hit_limit", [False, True])
@pytest.mark.parametrize(
    "more", [OTHER, 'Input: [1, 0, 2]\n{"answer": 0}', f'Input: [0, 0, 0]\n{OTHER}\n{{"input": [']
)
def test_a_question_that_the_model_makes_up_is_left_out(more, hit_limit):
    assert answer(f"{DRAFT}\n\n{more}", hit_limit=hit_limit) == 1


NAMES = st.lists(st.text("{}[]\"':,#/\\ \xa0aTrue\n"), max_size=4)


@given(NAMES, st.sampled_from([json.dumps, repr, lambda value: json.dumps(value, indent=1)]))
def test_any_names_come_back_as_they_were_written(names, write):
    block = {"states": names, "answer": True}
    assert blocks.located_block(f"It's \"so\": {write(block)} (that's all)") == (block, 11)


@pytest.mark.parametrize("junk", ['{"states": [1, ', '{"answer": 1 2} ', '{"a": ', '{"states": "'])
def test_a_long_reply_is_parsed_once(monkeypatch, junk):
    decode, seen = json.JSONDecoder.raw_decode, []

    def counting(decoder, text, idx=0):
        seen.append(len(text))
        return decode(decoder, text, idx)

    monkeypatch.setattr(json.JSONDecoder, "raw_decode", counting)
    text = f"{junk * 2000}\n{DRAFT}"
    assert answer(text) == 1
    assert 0 < sum(seen) <= len(text)
