"""A kind of task that the library has never seen gets data sets, prompts and audits."""

import json

import numpy as np
import pytest

import cotjax
from cotjax.tasks.example import Tokens
from cotjax.tasks.sequence_task import SequenceTask
from cotjax.tasks.text import ChainReader, Followed, TaskText, Template

NAMES = [f"n{number}" for number in range(50)]


def digits_and_sum(rng, length):
    word = rng.integers(0, 5, length)
    return word, [word.sum()]


class SumReader(ChainReader):
    tokens = NAMES[:5]

    def word(self, given):
        return [int(str(name).lstrip("n")) for name in given]

    def states(self, fields):
        return [NAMES.index(name) if name in NAMES else -1 for name in fields["states"]]

    def answer(self, fields, length):
        return None

    def follow(self, word, written=()):
        state, due, entries = 0, [], []
        for step, token in enumerate(map(int, word)):
            due.append(state + token)
            entries.append(5 * state + token)
            state = written[step] if step < len(written) and written[step] >= 0 else due[-1]
        return Followed(due, entries, state)

    def entry_names(self, entry):
        return NAMES[entry // 5], NAMES[entry % 5]


class SumText(TaskText):
    def template(self, style):
        return Template("Add the numbers.", NAMES, NAMES, NAMES)

    def chain_reader(self):
        return SumReader()


class RunningSum(SequenceTask):
    text = SumText()

    def has(self, part):
        return part == "trace" or super().has(part)

    def examples(self, key, count, length):
        drawn = super().examples(key, count, length)
        return drawn._replace(trace=Tokens.stacked(list(map(np.cumsum, drawn.input.rows()))))


def written(path, task, **options):
    cotjax.write_dataset(path, task, length=4, count=10, **options)
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_its_text_is_all_that_prompts_and_audits_need(tmp_path):
    task = RunningSum(digits_and_sum, 50)
    rows = written(tmp_path / "p.jsonl", task, prompts=True, shots=1)
    assert all(row["states"] == [f"n{n}" for n in np.cumsum(row["input"])] for row in rows)
    assert rows[0]["prompt"].startswith("Add the numbers.\n")
    replies = [{"id": row["id"], "reply": row["solution"]} for row in rows]
    replies[3]["reply"] = json.dumps({"states": [*rows[3]["states"][:3], "n49"]})
    found = cotjax.audit(task, replies, prompts=rows)
    assert (found.accuracy, found.errors, found.first_errors[3]) == (0.9, 1, 4)
    assert found.by_transition[0].state == rows[3]["states"][2]
    assert found.predicted_accuracy is None


def test_without_a_part_it_is_refused_by_that_name(tmp_path):
    task = SequenceTask(digits_and_sum, 50)
    assert all(row["answer"] == [sum(row["input"])] for row in written(tmp_path / "r.jsonl", task))
    with pytest.raises(cotjax.InputError, match="needs a statement of the task, and digits_and"):
        written(tmp_path / "p.jsonl", task, prompts=True)
    with pytest.raises(cotjax.InputError, match="needs a reader of chains"):
        cotjax.audit(task, tmp_path / "r.jsonl")
    stated = type("Stated", (SequenceTask,), {"text": SumText()})(digits_and_sum, 50)
    with pytest.raises(cotjax.InputError, match="needs a trace"):
        written(tmp_path / "p.jsonl", stated, prompts=True)
