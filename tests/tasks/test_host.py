"""Drawing in NumPy, against XLA's run of the same function."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cotjax
from cotjax.data.drawing import draw_solved
from cotjax.tasks.catalogue import CATALOGUE
from cotjax.tasks.host.interpreter import evaluate
from cotjax.tasks.machines.chomsky import TASKS as CHOMSKY
from cotjax.tasks.machines.languages import FLARE

# Between them these use every operation that is implemented.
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
    task, key = load(name, samples), jax.random.fold_in(jax.random.key(7), np.uint32(2**32 - 1))
    drawn = [each.instance for each in draw_solved(task, (7, 2**32 - 1), 40, 9)]
    assert np.array_equal(drawn, cotjax.sample(key, task, 40, 9))


def test_every_listed_task_draws_at_the_smallest_sizes(samples):
    for task in (load(name, samples) for name in sorted(EVERY)):
        for length in 0, 1:
            due = jax.eval_shape(lambda: task.draw(jax.random.key(0), length))  # noqa: B023
            assert draw_solved(task, (0,), 1, length)[0].instance.shape == due.shape


def test_indices_out_of_range_clamp_fill_and_drop():
    def function():
        values, places = jnp.arange(5) * 10, jnp.array([-9, 1, 7])
        reads = values[places], values.at[places].get(mode="fill", fill_value=-1)
        return jnp.concatenate([*reads, values.at[places].set(3), values[2:] // -7])

    assert np.array_equal(evaluate(function), function())


def test_an_unknown_operation_is_refused():
    with pytest.raises(NotImplementedError, match="`cumsum`"):
        evaluate(lambda: jnp.cumsum(jnp.arange(3)))
