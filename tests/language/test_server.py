"""`ask --endpoint`, against a mock on loopback."""

import email.utils
import functools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

import pytest

import cotjax
from cotjax.confidence import wilson_interval
from cotjax.language.asking.endpoint import gets_openai_settings
from tests.language.mocks import adder, completion, error, rightly, serving

KEY = "sk-a/b+c0123456789"
Z3 = cotjax.load_task("Z3")


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def ask(server, settings=None, **options):
    endpoint = cotjax.Endpoint(server.url, **settings or {})
    options = {"modes": ["cot"], "lengths": [2], "count": 40} | options
    return cotjax.ask(Z3, "m", endpoint=endpoint, **options)


@pytest.fixture
def command(cli):
    def run(*options, count=3):
        return cli("ask", "Z3", "--lm", "m", "--lengths", 2, "--count", count, *options)

    return run


def test_the_command_saves_everything_but_the_key(command, cli, tmp_path):
    def respond(number, body):
        return completion(f"{KEY} ") if number == 2 else rightly(body)

    with serving(respond) as server:
        server.models = [{"id": "m", "root": "weights"}]
        ran = command("--endpoint", server.url, "--out", tmp_path, "--json")
    assert (ran.status, len(server.seen)) == (0, 10)  # six steps take four prompts
    assert ran.err.startswith("Requests to m: at most 12\n")
    rows = ran.json["rows"]
    assert [(row["mode"], row["tokens"]) for row in rows] == [
        ("direct", 33),
        ("cot", 33),
        ("step", 44),
    ]
    assert {"n", "accuracy", "interval", "step_error_rate"} < rows[0].keys()
    assert sum(row["unreadable"] for row in rows) == 1
    files = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert files.keys() == {"asked.jsonl", "asked.png", "chains.csv", "results.json"}
    assert not any(KEY.encode() in data for data in [*files.values(), (ran.out + ran.err).encode()])
    # The server is gone, and is not needed.
    assert command("--endpoint", server.url, "--json", "--out", tmp_path).json["rows"] == rows
    assert "cotjax ask" in cli("ladder", "--out", tmp_path).err


def test_requests_run_side_by_side_and_no_more_than_asked():
    together, running, most = threading.Barrier(4, timeout=20), [], []

    def respond(number, body):
        running.append(number)
        most.append(len(running))
        if number > 1:
            together.wait()
        running.remove(number)
        return rightly(body)

    with serving(respond) as server:
        assert ask(server, {"concurrency": 4, "retries": 0}, count=9).rows[0].accuracy == 1
    assert max(most) == 4


def test_one_429_holds_every_request_back():
    both = threading.Barrier(2, timeout=20)

    def respond(number, body):
        if number in (2, 3):
            both.wait()
        if number == 2:
            return error(429, "slow down", **{"retry-after-ms": 600})
        time.sleep(0.3 * (number == 3))
        return rightly(body)

    with serving(respond) as server:
        assert ask(server, {"concurrency": 2}, count=5).rows[0].accuracy == 1
    assert len(server.seen) == 6
    assert server.times[3] - server.times[2] >= 0.6


def test_a_rate_spaces_the_requests():
    with serving() as server:
        start = time.monotonic()
        ask(server, {"rate": 600}, count=5)
    assert server.times[-1] - start >= 0.4


def test_passing_faults_are_retried():
    def respond(number, body):
        if number == 3:
            time.sleep(0.6)
        return error(500, "oops") if number in (1, 4) else rightly(body)

    with serving(respond) as server:
        found = ask(server, {"timeout": 0.5, "concurrency": 1}, count=3)
    assert (found.rows[0].accuracy, found.requests, found.failures) == (1, 3, [])
    assert len(server.seen) >= 6


def test_an_empty_reply_is_wrong_and_a_failed_request_is_unknown(command, tmp_path):
    script = {
        1: completion(""),
        2: completion(None, "length"),
        3: (200, {"choices": []}),
        4: (200, ""),
        5: error(500, f"\x1b[2J bad header Bearer {KEY}"),
    }
    with serving(lambda number, body: script.get(number) or rightly(body)) as server:
        options = "--endpoint", server.url, "--modes", "cot", "--out", tmp_path
        ran = command(*options, "--retries", 0, count=6)
        (row,) = json.loads((tmp_path / "results.json").read_text())["rows"]
        again = command(*options, "--json", count=6)
    assert (ran.status, "status 500: \\x1b[2J bad header Bearer [key]" in ran.out) == (1, True)
    counts = [row[name] for name in ("count", "accuracy", "unreadable", "cut_short", "failed")]
    assert counts == [3, 1 / 3, 2, 1, 3]
    assert row["interval"] == pytest.approx([wilson_interval(1, 6)[0], wilson_interval(4, 6)[1]])
    assert row["step_interval"][1] > 5 / 6
    assert (again.status, again.json["requests"], again.json["rows"][0]["accuracy"]) == (
        0,
        3,
        4 / 6,
    )


def test_a_time_out_is_named():
    slow = serving(lambda *_: time.sleep(0.5) or completion(""))
    with slow as server, pytest.raises(cotjax.InputError, match=r"no reply came within 0\.1 s"):
        ask(server, {"timeout": 0.1, "retries": 0}, count=1)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(401, f"Incorrect API key: {KEY[:9]}***"), "OPENAI_API_KEY goes only to OpenAI"),
        (error(403, f"{KEY[:9]}*** is for another region"), r"forbids .*\[key\] is for another"),
        ((429, {"error": {"message": "", "code": "insufficient_quota"}}), "out of credit"),
        (error(400, "This model's maximum context length is 9; max_tokens"), "length 5 past the"),
        (error(404, "The model does not exist"), "has no model m or no chat API"),
        (error(400, f"bad: {KEY}"), r"refuses the request for cot at length 5 .*bad: \[key\]"),
        ((400, json.dumps(KEY).replace("/", "\\/")), r'"\[key\]"'),
        (error(429, "quota", **{"retry-after-ms": 10**7}), "a pause of 10,000 s"),
        ((200, "<html>Log in</html>"), "answers with a web page"),
    ],
)
def test_what_would_refuse_every_request_is_found_with_the_first(response, message):
    with (
        serving(lambda *_: response) as server,
        pytest.raises(cotjax.InputError, match=message) as e,
    ):
        ask(server, lengths=[2, 5])
    assert len(server.seen) == 1 + (response[0] == 400 and "context" not in str(response))
    assert KEY[:9] not in "".join(traceback.format_exception(e.value))


def test_a_missing_key_is_told_from_a_wrong_one(monkeypatch):
    with serving(lambda *_: error(401, "no")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for key, message in ("", "wants a key in"), (KEY, "refuses the key"), ("1\n2", "character"):
            monkeypatch.setenv("OPENAI_API_KEY", key)
            with pytest.raises(cotjax.InputError, match=message):
                ask(server)


def test_openais_settings_go_only_where_they_are_meant_to(monkeypatch):
    settings = {"ORG_ID": "my-org", "PROJECT_ID": "my-project", "CUSTOM_HEADERS": "X-Own: my-token"}
    for name, value in settings.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    monkeypatch.setenv("OWN_KEY", "my-key")
    secrets = [KEY, "my-org", "my-project", "my-token", "my-key"]

    def received(by, asking=None, **given):
        by.headers.clear()
        ask(asking or by, given, count=1)
        assert by.headers
        return [secret for secret in secrets if any(secret in str(each) for each in by.headers)]

    with serving() as chosen, serving() as other:
        assert received(other) == []
        monkeypatch.setenv("OPENAI_BASE_URL", chosen.url + "/")
        assert (received(chosen), received(other)) == (secrets[:4], [])
        assert received(chosen, api_key_env="OWN_KEY") == secrets[1:]
        assert received(other, api_key_env="OWN_KEY") == ["my-key"]
        chosen.respond = lambda *_: (307, "", {"Location": f"{other.url}/chat/completions"})
        assert received(other, chosen) == received(other, chosen, api_key_env="OWN_KEY") == []


def test_which_addresses_are_openais(monkeypatch):
    """No request is made."""
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gate.example/openai")
    meant = ["api.openai.com/v1", "eu.api.openai.com/v1", "GATE.example:443/openai/v1"]
    others = ["api.openai.com.example/v1", "gate.example/openai2", "gate.example:8/openai"]
    assert [url for url in meant + others if gets_openai_settings(f"https://{url}")] == meant
    assert not any(gets_openai_settings(f"http://{url}") for url in meant)


def test_an_unreachable_server(command):
    with socket.socket() as held:  # bound, so that it is nobody else's, but not listening
        held.bind(("127.0.0.1", 0))
        ran = command("--endpoint", f"http://127.0.0.1:{held.getsockname()[1]}/{KEY}/v1")
    assert (ran.status, "/[key]/v1 cannot be reached" in ran.err, KEY in ran.err) == (
        2,
        True,
        False,
    )


@pytest.mark.parametrize("status", [401, 500])
def test_a_server_that_goes_bad_ends_the_run_and_loses_no_reply(tmp_path, status):
    def respond(number, body):
        time.sleep(0.2 * (number == 5))
        return rightly(body) if number <= 5 else error(status, "down")

    with serving(respond) as server, pytest.raises(cotjax.InputError, match=f"status {status}"):
        ask(server, {"concurrency": 3, "retries": 0}, out=tmp_path)
    assert len(server.seen) < 20
    with serving() as moved:
        assert ask(moved, out=tmp_path, saved_as=server.url).reused == 5 == 40 - len(moved.seen)


def test_fields_that_a_server_names_as_unknown_are_given_up():
    known = {"model", "messages", "temperature", "seed", "max_completion_tokens", "effort"}

    def strict(number, body):
        if "max_tokens" in body:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        unknown = sorted(body.keys() - known)
        return error(400, f"Unknown parameter: '{unknown[0]}'.") if unknown else rightly(body)

    with serving(strict) as server:
        settings = {"extra": {"effort": "low", "top_p": None}}
        found = ask(server, settings, count=3, temperature=0.7, corrupt_after=1, max_tokens=99)
    assert (found.rows[0].accuracy, found.planted[0].follows) == (1, 1)
    assert (server.seen[0]["top_k"], server.seen[0]["min_p"]) == (-1, 0)
    assert any(body.get("continue_final_message") for body in server.seen)
    answered = [body for body in server.seen if body.keys() == known]
    assert len({body["seed"] for body in answered}) == len(answered) == 6
    assert {body["max_completion_tokens"] for body in answered} == {99}
    assert (found.temperature, "top_k" in found.refused) == (0.7, True)


def test_the_temperature_that_is_reported_is_the_one_that_was_sent(tmp_path):
    def fixed(number, body):
        if "max_tokens" in body or "max_completion_tokens" in body:
            return error(400, f"max_tokens is not allowed in {json.dumps(body)}")
        if body.get("temperature") == 0:
            return error(400, "Unsupported value: 'temperature' does not support 0")
        return rightly(body)

    with serving(fixed) as server:
        for found in (ask(server, count=2, out=tmp_path) for _ in range(2)):
            assert found.refused == ["max_completion_tokens", "max_tokens", "temperature"]
            assert found.temperature is None and "the server's own temperature" in str(found)
        assert (found.requests, server.seen[-1]["repetition_penalty"]) == (0, 1)
        for sent in None, 0.5:
            assert ask(server, {"extra": {"temperature": sent}}, count=1).temperature == sent
            assert server.seen[-1].get("temperature") == sent
        ask(server, count=1, chat_template_kwargs={"enable_thinking": False})
        assert server.seen[-1]["chat_template_kwargs"] == {"enable_thinking": False}


@pytest.mark.parametrize(
    "refuses", [["prefill"], ["repeat_penalty"], ["prefill", "repeat_penalty"]]
)
def test_a_server_that_does_not_say_what_it_refuses(refuses):
    def terse(number, body):
        used = {*body, "prefill" * (body["messages"][-1]["role"] == "assistant")}
        return error(400, "Invalid request.") if used & set(refuses) else rightly(body)

    with serving(terse) as server:
        found = ask(server, modes=["step", "cot"], lengths=[3], count=4, corrupt_after=1)
    assert sorted({"prefill", "repeat_penalty"} & set(found.refused)) == refuses
    assert ("plain questions" in str(found)) == ("prefill" in refuses)
    assert {row.accuracy for row in found.rows} == {1}
    assert [(row.count, row.follows) for row in found.planted] == [(4, 1), (4, 1)]
    assert len(server.seen) - found.requests <= 3


def test_a_reply_that_the_server_broke_off_is_neither_scored_nor_saved(tmp_path):
    reasons = ["stop", "content_filter", "abort", "error", "insufficient_system_resource"]

    def respond(number, body):
        return completion("Let me", reasons[number - 1]) if 1 < number <= 5 else rightly(body)

    with serving(respond) as server:
        (row,) = ask(server, count=5, out=tmp_path).rows
        assert (row.count, row.accuracy, row.failed) == (1, 1, 4)
        assert row.interval == pytest.approx((wilson_interval(1, 5)[0], 1))
        assert ask(server, count=5, out=tmp_path).requests == 4


@pytest.mark.parametrize(
    ("field", "reason"), [("reasoning", "length"), ("reasoning_content", "stop")]
)
def test_a_continuation_that_comes_as_reasoning_is_read_and_real_thought_is_not(field, reason):
    def parsing(number, body):
        return completion(None, reason, **{field: f"{adder(body['messages'])}\n"})

    def musing(number, body):
        line = body["messages"][-1]["content"][-5:] + adder(body["messages"])
        return completion(None, "length", **{field: f"It may be {line}\n"})

    with serving(parsing) as server:
        found = ask(server, modes=["step", "direct"], count=3, max_tokens=9)
        assert [row.accuracy for row in found.rows] == [1, 0]
        server.respond = musing
        assert ask(server, modes=["step"], count=3, max_tokens=9).rows[0].cut_short == 3


@pytest.mark.parametrize("context", [10**6, 600, 410])
def test_a_prompt_that_the_server_cuts_is_not_scored(context, tmp_path):
    def like_ollama(number, body):
        counts = [len(message["content"]) // 4 for message in body["messages"]]
        while len(counts) > 1 and sum(counts) > context:
            counts.pop(0)
        return completion(adder(body["messages"]), prompt_tokens=min(sum(counts), context))

    with serving(like_ollama) as server:
        if context == 10**6:
            assert ask(server, lengths=[500], count=3).rows[0].accuracy == 1
            assert len(server.seen) == 4
            return
        with pytest.raises(cotjax.InputError, match="cuts the prompt for cot at length 500"):
            ask(server, lengths=[2, 500], out=tmp_path)
    assert (len(server.seen), (tmp_path / "asked.jsonl").read_text()) == (2, "")


def test_a_model_that_thinks_gets_room_unless_the_limit_is_the_users():
    def thinker(number, body):
        if body["max_tokens"] < 1000:
            return completion(None, "length", reasoning="So the answer is 0")
        return rightly(body)

    with serving(thinker) as server:
        run = functools.partial(ask, server, modes=["direct", "cot", "step"], count=2)
        assert {row.accuracy for row in run().rows} == {1}
        assert {(row.accuracy, row.cut_short) for row in run(max_tokens=9).rows} == {(0, 2)}


def test_a_date_in_retry_after_is_read_by_the_servers_clock():
    def at(seconds):
        later = email.utils.formatdate(time.time() + seconds, usegmt=True)
        return 429, "busy", {"Retry-After": later}

    with serving(lambda number, body: at(2) if number == 1 else at(3600)) as server:
        with pytest.raises(cotjax.InputError, match=r"a pause of 3,(599|600) s"):
            ask(server)
        assert server.times[1] - server.times[0] >= 1


def test_another_model_of_the_same_name_is_asked_anew(tmp_path):
    said = []
    again = functools.partial(ask, count=2, out=tmp_path, say=said.append)
    with serving() as first, serving(lambda *_: completion("")) as second:
        assert [again(each).rows[0].accuracy for each in (first, second, first)] == [1, 0, 1]
        assert (len(first.seen), f"--saved-as {first.url}" in said[1]) == (2, True)
        for card in {"root": "a"}, {"root": "b"}, {"owned_by": "library", "created": 1}:
            first.models = [{"id": "m", "created": 5} | card]
            assert again(first).requests == 2
        first.models = [{"id": "m", "created": 6, "root": "a"}, {"id": "other"}]
        assert again(first).requests == 0
        first.models, weights = [{"id": "m", "root": str(tmp_path)}], tmp_path / "a.safetensors"
        weights.touch()
        assert [again(first).requests for _ in range(2)] == [2, 0]
        os.utime(weights, (1, 1))
        assert again(first).requests == 2


def test_replies_of_each_format_are_used_and_only_by_one_server(samples, tmp_path):
    settings = {"extra": {"top_p": 0.9}}
    options = {"modes": ["direct", "cot", "step"], "count": 2, "corrupt_after": 1}
    again = functools.partial(ask, settings=settings, temperature=0.5, **options)
    old, new = (shutil.copytree(samples / f"ask-served-v{n}", tmp_path / str(n)) for n in (1, 2))
    with serving() as first, serving() as second:
        assert [again(each, out=old).reused for each in (first, second, first)] == [12, 0, 12]
        found = again(first, out=new, saved_as="sample")
    assert (found.reused, found.refused, first.seen) == (12, ["prefill"], [])


def test_without_a_folder_a_run_that_ends_early_keeps_what_it_paid_for():
    with serving(lambda n, body: error(402, "pay") if n == 4 else rightly(body)) as server:
        with pytest.raises(cotjax.InputError, match="out of credit") as raised:
            ask(server, {"concurrency": 1}, count=5)
        folder = raised.value.__notes__[0].rpartition("--out ")[2]
        assert ask(server, count=5, out=folder).reused == 3
        ask(server, count=1)
    assert list(Path(tempfile.tempdir).iterdir()) == [Path(folder)]


def test_ctrl_c_saves_the_open_requests_and_no_accelerator_is_started(tmp_path):
    are_open, may_end = threading.Barrier(4, timeout=60), threading.Event()

    def respond(number, body):
        if number > 1:
            are_open.wait()
            may_end.wait(100)
        return rightly(body)

    with serving(respond) as server:
        command = f"-m cotjax ask Z3 --lm m --endpoint {server.url} --modes cot --concurrency 3"
        with subprocess.Popen(
            [sys.executable, *command.split(), "--out", tmp_path],
            env=os.environ | {"JAX_PLATFORMS": "none-that-can-start"},
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            are_open.wait()
            process.send_signal(signal.SIGINT)
            assert any("Waiting for the requests" in line for line in process.stderr)
            may_end.set()
            assert process.wait() == 130
    assert len(server.seen) == 4 == len((tmp_path / "asked.jsonl").read_text().splitlines())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--endpoint 127.0.0.1:hunter2", "an address such as"),
        ("--endpoint http://me:hunter2@127.0.0.1/v1", "no user, password or query"),
        ("--endpoint http://127.0.0.1/v1?key=hunter2", "no user, password or query"),
        ("--endpoint http://127.0.0.1/v1 --extra [1]", "must be a JSON object"),
        ('--endpoint http://127.0.0.1/v1 --extra {"stream":true}', "sets the field 'stream'"),
        ("--endpoint http://127.0.0.1/v1 --rate 0", "the rate"),
        ("--endpoint http://127.0.0.1/v1 --api-key-env hunter2", "must name an environment"),
        ("--api-key-env KEY", "--api-key-env is for a server"),
    ],
)
def test_bad_settings(command, monkeypatch, options, message):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a request was made"))
    ran = command(*options.split())
    assert (ran.status, message in ran.err, "hunter2" in ran.err) == (2, True, False)
