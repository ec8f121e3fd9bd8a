import copy
import dataclasses

import jax
import pytest

import cotjax
from cotjax.tasks.algorithms.circuit import Circuit
from cotjax.tasks.catalogue import CATALOGUE


def test_loading_a_task_again_compiles_nothing(compilations):
    def work():
        task = cotjax.load_task("Z2")
        model = cotjax.step_mlp(task)
        params = cotjax.fit(jax.random.key(0), task, model, steps=1)
        cotjax.certify(task, model, params)
        for step in (model, params), cotjax.tabulate(task, model, params), cotjax.true_rule(task):
            cotjax.decode(task, *step, [[0, 1]])
            cotjax.solve(task, *step, "0 1")

    work()
    with compilations() as again:
        work()
    assert again == []


def test_each_named_task_equals_itself_and_no_other(samples):
    names = [entry.name.replace("FILE", str(samples / "brackets.cfg")) for entry in CATALOGUE]
    first, second = ([cotjax.load_task(name) for name in names] for _ in range(2))
    assert first == second
    assert len({*first, *second}) == len(names)


def test_what_a_fingerprint_leaves_out_still_tells_tasks_apart(tmp_path):
    def grammar(rule):
        (tmp_path / "g").write_text(rule)
        return cotjax.load_task(f"cfg:{tmp_path / 'g'}")

    assert grammar("S -> a b") != grammar("S -> b a")
    short, long = (cotjax.load_task("tm:1RA1RA", max_steps=steps) for steps in (3, 4))
    changed = copy.copy(short)
    assert short != long
    changed.max_steps = 4
    assert changed == long
    ones, trues = (cotjax.automaton([[0]], state_outputs=[value]) for value in (1, True))
    assert ones != trues


@pytest.mark.parametrize("frozen", [False, True])
def test_a_dataclass_is_a_value_and_another_subclass_is_not(frozen):
    @dataclasses.dataclass(frozen=frozen)
    class Mine(Circuit):
        name: str
        rule: cotjax.Rule

    class Other(Circuit):
        pass

    tasks = [Mine(name, cotjax.Rule.total([[0, 1]], 2)) for name in "aab"]
    assert len(set(tasks)) == 2
    assert Other() != Other()
