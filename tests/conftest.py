import contextlib
import json
import os
import shutil
import signal
import tempfile
from pathlib import Path
from typing import NamedTuple

# As the command does, before JAX loads: XLA logs to stderr whenever it reads a cached program.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import jax
import pytest
from hypothesis import settings

import cotjax
from cotjax.cli import main

# Commands that the tests start must not fill the user's own cache.
os.environ.setdefault("COTJAX_CACHE", "off")

# Tests that run in the background ignore Ctrl-C, and those commands would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Compiling is what costs. Workers and commands inherit the environment that is set here."""
    if hasattr(config, "workerinput"):
        return
    if (tier := config.option.markexpr) not in ("optimised", "compilers", "language", "harnesses"):
        flags = quick_flags(level=0 if "not slow" in tier else 1)
        os.environ["XLA_FLAGS"] = " ".join([*flags, os.environ.get("XLA_FLAGS", "")])
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and tier != "compilers":
        folder = tempfile.mkdtemp(prefix="cotjax-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
        cache = {"compilation_cache_dir": folder, "persistent_cache_min_compile_time_secs": 0}
        for name, value in cache.items():
            os.environ[f"JAX_{name.upper()}"] = str(value)
            jax.config.update(f"jax_{name}", value)


def quick_flags(level):
    """Make slower machine code, and make it sooner. A test of what XLA emits is `optimised`."""
    yield f"--xla_backend_optimization_level={level}"
    yield "--xla_llvm_disable_expensive_passes=true"
    yield "--xla_cpu_parallel_codegen_split_count=1"
    if jax.__version_info__ < (0, 11):
        yield "--xla_cpu_use_fusion_emitters=false"


class Trained(NamedTuple):
    task: cotjax.Task
    model: cotjax.Model
    params: object


@pytest.fixture(scope="session")
def s3():
    task = cotjax.load_task("S3:nonidentity")
    model = cotjax.step_mlp(task)
    return Trained(task, model, cotjax.fit(jax.random.key(0), task, model))


@pytest.fixture(scope="session")
def samples():
    """The project's own stored files."""
    return Path(__file__).parent / "samples"


@pytest.fixture(scope="session")
def public_data():
    """Other people's files, which are not part of the project."""
    if not os.environ.get("COTJAX_DATA"):
        pytest.skip("COTJAX_DATA does not name a folder of public sample files")
    return Path(os.environ["COTJAX_DATA"])


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd):
    """Run a command in this process."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capfd.readouterr())

    return run


@pytest.fixture
def compilations():
    """A context that lists the compilations made within it."""

    @contextlib.contextmanager
    def count():
        seen = []

        def listen(event, duration, **_):
            if event.endswith("backend_compile_duration"):
                seen.append(event)

        jax.monitoring.register_event_duration_secs_listener(listen)
        try:
            yield seen
        finally:
            jax.monitoring.unregister_event_duration_listener(listen)

    return count
