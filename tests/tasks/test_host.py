"""Drawing in NumPy, against XLA's run of the same function."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.tasks.catalogue import CATALOGUE
from cotjax.tasks.host.interpreter import evaluate
from cotjax.tasks.host.primitives import PRIMITIVES
from cotjax.tasks.machines.chomsky import TASKS as CHOMSKY
from cotjax.tasks.machines.languages import FLARE

# Between them these loop, sort, gather, scatter and multiply matrices.
QUICK = [
    "dyck:2,3",
    "linear:7",
    "lis",
    "cfg:FILE",
    "chomsky:solve_equation",
    "chomsky:compute_sqrt",
]
EVERY = {each.name for each in CATALOGUE} | {f"flare:{name}" for name in FLARE}
EVERY |= {f"chomsky:{name}" for name in CHOMSKY} | {"dyck:2"}


def load(name, samples):
    return cotjax.load_task(name.replace("FILE", str(samples / "brackets.cfg")))


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(n, marks=pytest.mark.slow) for n in sorted(EVERY - {*QUICK}))]
)
def test_instances_are_those_that_jax_draws(name, samples):
    def draw():
        key = jax.random.fold_in(jax.random.key(7), np.uint32(2**32 - 1))
        return cotjax.sample(key, task, 40, 9)

    task = load(name, samples)
    assert np.array_equal(evaluate(draw), draw())


@pytest.mark.parametrize("length", [0, 1])
def test_every_listed_task_draws_at_the_smallest_sizes(samples, length):
    for task in (load(entry.name, samples) for entry in CATALOGUE):
        drawn = evaluate(lambda task=task: cotjax.sample(jax.random.key(0), task, 1, length))
        assert drawn.shape[0] == 1 and drawn.ndim == 1 + task.rank


def test_indices_out_of_range_clamp_fill_and_drop():
    def function():
        values, places = jnp.arange(5) * 10, jnp.array([-9, 1, 7])
        reads = values[places], values.at[places].get(mode="fill", fill_value=-1)
        return jnp.concatenate([*reads, values.at[places].set(3), values[2:] // -7])

    assert np.array_equal(evaluate(function), function())


def test_without_an_operation_the_device_draws_the_same_problems(monkeypatch):
    task = cotjax.load_task("lis")
    rows = cotjax.problems(task, 5, 3)
    monkeypatch.delitem(PRIMITIVES, "random_split")
    with pytest.raises(NotImplementedError, match="`random_split`"):
        evaluate(lambda: cotjax.sample(jax.random.key(0), task, 3, 5))
    assert cotjax.problems(task, 5, 3) == rows
