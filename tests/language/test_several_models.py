"""`ask` puts each greedy prompt once, and compares models on the same words."""

import csv
import json

import numpy as np
import pytest
from scipy.stats import binomtest, multinomial

import cotjax
from cotjax.confidence import paired_interval
from tests.language.mocks import adder, completion, error, rightly, serving
from tests.language.test_ask import Z3, ask, one_wrong_entry


def test_greedy_steps_are_asked_once_and_their_intervals_count_prompts(tmp_path):
    with serving() as server:
        found = ask("m", endpoint=server.url, modes=["step"], lengths=[16, 32], out=tmp_path)
        assert len({json.dumps(body["messages"]) for body in server.seen}) == len(server.seen) == 9
        # Other words need the same prompts.
        again = ask("m", endpoint=server.url, modes=["step"], seed=5, out=tmp_path)
    assert (found.requests, again.requests, again.reused) == (9, 0, 9)
    assert [(row.prompts, row.tokens) for row in found.rows] == [(9, 9 * 11), (9, 0)]
    wilson = binomtest(0, 9).proportion_ci(method="wilson")
    assert found.modes[0].interval == found.rows[0].step_interval == pytest.approx(wilson)
    assert found.rows[0].interval == pytest.approx((1 - wilson.high, 1))
    assert "1,920 steps came from 9 distinct prompts" in str(found)


def test_sharing_replies_changes_no_verdict():
    shared, each = (ask(one_wrong_entry, modes=["step"], temperature=t) for t in (0, 1))
    assert (shared.requests, each.requests) == (9, 400)
    assert shared.transcripts == each.transcripts and each.rows[0].prompts is None


@pytest.mark.parametrize("extra", [{}, {"temperature": 0.7}, {"temperature": None}])
def test_a_server_that_samples_is_asked_every_step(extra):
    def respond(number, body):
        is_refused = body.get("temperature") == 0
        return error(400, "Unsupported value: temperature") if is_refused else rightly(body)

    with serving(respond) as server:
        endpoint = cotjax.Endpoint(server.url, extra=extra)
        found = ask("m", endpoint=endpoint, modes=["step"], lengths=[3], count=10)
    assert (found.requests, found.rows[0].prompts, found.rows[0].accuracy) == (30, None, 1)


def test_a_prompt_that_always_fails_is_not_sent_for_every_chain(tmp_path):
    def respond(number, body):
        return (
            error(500, "no") if body["messages"][-1]["content"].endswith("0,1->") else rightly(body)
        )

    with serving(respond) as server:
        endpoint = cotjax.Endpoint(server.url, retries=0)
        found = ask("m", endpoint=endpoint, modes=["step"], lengths=[1], out=tmp_path)
    assert len(server.seen) == 4 and found.rows[0].failed == 40 - found.rows[0].count > 2


def test_models_get_the_same_words_and_differ_where_one_slips():
    found = ask([adder, one_wrong_entry], modes=["cot"])
    assert [run.rows for run in found.models] == [
        ask(model, modes=["cot"]).rows for model in (adder, one_wrong_entry)
    ]
    short, long, pooled = found.differences
    for difference, row in zip([short, long], found.models[1].rows, strict=True):
        assert difference.difference == pytest.approx(row.accuracy - 1)
        assert (difference.only_first, difference.only_second) == (round(40 - 40 * row.accuracy), 0)
    assert (pooled.n, pooled.count) == (None, 80)
    assert pooled.interval[0] < pooled.difference < pooled.interval[1] < 0
    assert [cost.tokens for cost in found.costs] == [None, None]


def test_models_of_one_name_keep_their_own_replies(tmp_path):
    def answering(replies):
        return lambda chat: replies[0](chat)

    models = [answering([adder]), answering([lambda chat: "?"])]
    found = ask(models, modes=["direct"], out=tmp_path)
    assert [run.model for run in found.models] == ["<lambda>", "<lambda> (2)"]
    assert found.differences[-1].difference == -1


@pytest.mark.parametrize(
    ("gain", "loss", "pairs"), [(0.3, 0.05, 20), (0.02, 0, 20), (0.2, 0.2, 50)]
)
def test_the_paired_interval_covers_the_true_difference(gain, loss, pairs):
    outcomes = [(g, n, pairs - g - n) for g in range(pairs + 1) for n in range(pairs - g + 1)]
    lows, highs = np.transpose([paired_interval(g, n, pairs) for g, n, _ in outcomes])
    chances = multinomial(pairs, [gain, loss, 1 - gain - loss]).pmf(outcomes)
    assert chances @ ((lows <= gain - loss) & (gain - loss <= highs)) > 0.94
    assert chances @ (highs - lows) < 0.55


def test_a_failed_request_may_have_gone_either_way(tmp_path):
    def respond(number, body):
        return error(500, "no") if body["model"] == "b" and number % 4 == 0 else rightly(body)

    with serving(respond) as server:
        endpoint = cotjax.Endpoint(server.url, retries=0)
        found = ask(["a", "b"], endpoint=endpoint, modes=["cot"], lengths=[4], out=tmp_path)
    (difference,) = found.differences
    assert (difference.count, difference.difference) == (30, 0)
    assert difference.interval == (paired_interval(0, 10, 40)[0], paired_interval(0, 0, 40)[1])


def test_the_command_gives_each_server_its_own_key(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FIRST_KEY", "sk-first-0123456789")
    with (
        serving() as first,
        serving(lambda number, body: completion("?", prompt_tokens=20)) as second,
    ):
        command = [
            "ask",
            Z3.name,
            "--lm",
            "a,=b",
            "--lengths",
            "2,3",
            "--count",
            5,
            "--modes",
            "cot",
        ]
        command += ["--endpoint", first.url, "--endpoint", second.url, "--api-key-env", "FIRST_KEY"]
        refused = cli(*command)
        assert refused.status == 2 and "once for each --endpoint" in refused.err and not first.seen
        ran = cli(*command, "--api-key-env", "", "--out", tmp_path, "--json")
        text = cli(*command, "--api-key-env", "", "--out", tmp_path).out
    keys = [{str(each["Authorization"]) for each in server.headers} for server in (first, second)]
    assert keys[0] == {"Bearer sk-first-0123456789"} and "sk-first" not in str(keys[1])
    assert [(c["model"], c["requests"], c["tokens"]) for c in ran.json["costs"]] == [
        ("a", 10, 110),
        ("=b", 10, 210),
    ]
    assert [each["difference"] for each in ran.json["differences"]] == [-1, -1, -1]
    assert "Accuracy of =b (second) less that of a (first)" in text
    with (tmp_path / "chains.csv").open() as file:
        assert {row["model"] for row in csv.DictReader(file)} == {"a", '["=b"]'}
    assert (tmp_path / "asked.png").stat().st_size
