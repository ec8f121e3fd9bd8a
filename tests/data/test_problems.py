"""`problems`: its rows, its splits, and that it leaves JAX's devices alone."""

import json
import os
import re
import subprocess
import sys

import pytest

import cotjax
from tests.data.test_prompts import solve_group

S4 = cotjax.load_task("S4")


def test_lengths_take_turns_and_each_solution_follows_from_its_prompt():
    rows = cotjax.problems(S4, [7, 2], 5, shots=1)
    assert [len(row["input"]) for row in rows] == [row["length"] for row in rows] == [7, 2] * 5
    assert len({row["id"] for row in rows}) == 10 and json.loads(json.dumps(rows)) == rows
    for row in rows:
        due = solve_group(row["prompt"])
        assert json.loads(row["solution"])["states"] == due["states"] == row["states"]


@pytest.mark.parametrize("flags", [{}, {"split": "test", "shots": 2, "chat": True}])
def test_the_command_writes_the_same_rows(cli, tmp_path, flags):
    given = [f"--{name}" + f"={value}" * (value is not True) for name, value in flags.items()]
    path = tmp_path / "p.jsonl"
    ran = cli("data", "S4", "--length", "3,9", "--count", 4, "--prompts", "--out", path, *given)
    assert "8 rows" in ran.out
    rows = list(map(json.loads, path.read_text().splitlines()))
    assert rows == cotjax.problems(S4, [3, 9], 4, **flags)


def test_stored_problems_are_still_audited_and_graded(samples):
    path = samples / "problems-chat-v1.jsonl"
    rows = list(map(json.loads, path.read_text().splitlines()))
    assert all(cotjax.grade(S4, row, row["completion"]).correct for row in rows)
    replies = [{"id": row["id"], "reply": row["solution"]} for row in rows]
    assert cotjax.audit(S4, replies, prompts=path).accuracy == 1


@pytest.mark.parametrize("name", ["parity", "chomsky:reverse_string", "lis"])
def test_splits_share_no_instance_whatever_the_seeds_or_the_examples(name):
    def asked(split, seeds, shots):
        task, options = cotjax.load_task(name), {"split": split, "shots": shots}
        rows = [
            row for s in seeds for row in cotjax.problems(task, [2, 3, 4], 30, seed=s, **options)
        ]
        assert len(rows) == 90 * len(seeds)
        return {found for row in rows for found in re.findall("Input: .*", row["prompt"])}

    train, test = asked("train", [0, 1], shots=3), asked("test", [0, 2], shots=0)
    assert not train & test and min(len(train), len(test)) >= 10


def test_the_right_reply_of_a_chat_is_never_taken_for_a_models():
    rows = cotjax.problems(S4, 3, 4, chat=True)
    with pytest.raises(cotjax.InputError, match="looks like an answer key"):
        cotjax.audit(S4, rows)
    found = cotjax.audit(S4, [rows[0], *(row | {"response": '{"answer": 0}'} for row in rows[1:])])
    assert (found.accuracy, found.missing) == (0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lengths": []}, "at least one length"),
        ({"lengths": [-1]}, "at least 0"),
        ({"lengths": "8"}, "whole number"),
        ({"lengths": 2, "count": 0}, "count must be at least 1"),
        ({"lengths": 2, "split": "dev"}, "train or test, not 'dev'"),
        ({"lengths": 0, "split": "train"}, "so few instances of length 0"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(cotjax.InputError, match=message):
        cotjax.problems(S4, **options)


EVERY_KIND = """
import sys, cotjax
from cotjax.tasks.catalogue import CATALOGUE

for entry in CATALOGUE:
    task = cotjax.load_task(entry.name.replace("FILE", sys.argv[1]))
    for row in cotjax.problems(task, [3, 5], 2):
        verdict = cotjax.grade(task, row, row["solution"])
        assert verdict.correct and all(verdict.steps) and not verdict.flaw, row
        assert len(verdict.places) == len(row["states"]) and not cotjax.grade(task, row, "").correct
print(len(CATALOGUE))
"""


def test_every_kind_of_task_is_posed_and_graded_where_jax_has_no_device(samples):
    command = [sys.executable, "-c", EVERY_KIND, samples / "brackets.cfg"]
    environment = os.environ | {"JAX_PLATFORMS": "no_such_platform"}
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0 and int(ran.stdout) > 20, ran.stderr
