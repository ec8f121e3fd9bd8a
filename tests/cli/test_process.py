"""What holds only for the command as a process of its own: its cache, and its signals."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from unittest import mock

import pytest

from cotjax import choices
from cotjax.__main__ import ask_for_determinism
from cotjax.cli import cache
from cotjax.sequence.modes import MODES
from cotjax.studies.benchmark_protocols import PROTOCOLS

COMMAND = [sys.executable, "-m", "cotjax"]


def span_with_cache(folder):
    environment = {k: v for k, v in os.environ.items() if "JAX_" not in k or k == "JAX_PLATFORMS"}
    environment.pop("TF_CPP_MIN_LOG_LEVEL", None)
    ran = subprocess.run(
        [*COMMAND, "span", "--length", "3"],
        env=environment | {"COTJAX_CACHE": str(folder)},
        capture_output=True,
        check=True,
    )
    return ran.stdout, ran.stderr


@pytest.mark.slow
def test_a_cache_changes_nothing_whatever_its_state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain = span_with_cache("off")
    assert list(tmp_path.iterdir()) == []
    assert span_with_cache("cache") == plain
    entries = {entry: entry.read_bytes() for entry in tmp_path.glob("cache/*")}
    assert entries
    assert span_with_cache("cache") == plain

    for entry, content in entries.items():
        entry.write_bytes(content[:-40] + bytes(20) + content[-20:])
    assert span_with_cache("cache") == plain
    assert list(tmp_path.glob("cache/*")) == []
    assert span_with_cache(f"{__file__}/below") == plain


@pytest.mark.parametrize(("limit", "left"), [(20, 3), (19, 1)])
def test_a_full_cache_is_emptied_and_other_files_stay(tmp_path, monkeypatch, limit, left):
    for name in "jit_a-cache", "jit_b-cache", "notes":
        (tmp_path / name).write_bytes(bytes(10))
    monkeypatch.setattr(cache, "jax", mock.Mock(**{"config.values": defaultdict(str)}))
    monkeypatch.setattr(cache, "MAX_BYTES", limit)
    monkeypatch.setenv("COTJAX_CACHE", str(tmp_path))
    with cache.cached_compilations():
        pass
    assert (len(list(tmp_path.iterdir())), (tmp_path / "notes").exists()) == (left, True)


@pytest.mark.parametrize(
    ("given", "expected"),
    [("", "true"), ("--xla_gpu_deterministic_ops=false", "false")],
)
def test_a_gpu_repeats_its_results_unless_the_user_says_otherwise(monkeypatch, given, expected):
    monkeypatch.setenv("XLA_FLAGS", given)
    ask_for_determinism()
    assert os.environ["XLA_FLAGS"].split() == [f"--xla_gpu_deterministic_ops={expected}"]


def start(*arguments, **environment):
    command, environment = [*COMMAND, *map(str, arguments)], os.environ | environment
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def test_ctrl_c_stops_a_command_that_is_still_importing_jax():
    with start("reproduce", PYTHONPROFILEIMPORTTIME="1") as process:
        next(line for line in process.stderr if "numpy" in line)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert (process.returncode, "interrupted" in said, "Traceback" in said) == (130, True, False)


@pytest.mark.slow
def test_sigterm_leaves_the_old_file_and_no_partial_one(tmp_path):
    kept = tmp_path / "rows.csv"
    kept.write_text("old")
    with start("data", "S3", "--length", 100, "--count", 10**9, "--out", kept) as process:
        while not any(tmp_path.glob(".*.partial")) and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
        process.communicate(timeout=30)
    assert (process.returncode, list(tmp_path.iterdir()), kept.read_text()) == (143, [kept], "old")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("--help", 0), ("compare --help", 0), ("run S3", 2), ("trian", 2), ("tasks --json", 0)],
)
def test_help_usage_errors_and_the_list_of_tasks_import_no_arrays(arguments, status):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    command = [*COMMAND, *arguments.split()]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert ran.returncode == status and "argparse" in imported
    assert not imported & {"jax", "numpy", "optax"}


def test_the_names_that_help_lists_are_those_that_the_library_has():
    assert (tuple(MODES), tuple(PROTOCOLS)) == (choices.SEQUENCE_MODES, choices.BENCHMARKS)
