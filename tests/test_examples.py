"""Every public function and class has an example, which gives the result that it shows."""

import inspect
import typing

import pytest

import cotjax
from tests.examples import check_example

PUBLIC = [name for name in cotjax.__all__ if callable(getattr(cotjax, name))]
LONG = {
    "benchmark",
    "learn",
    "Comparison",
    "TrainingEvent",
    "Mode",
    "SequenceTask",
    "Sweep",
    "exchange_rate",
    "compare",
    "load_run",
    "faithfulness",
    "reproduce",
    "study",
    "Study",
    "sweep",
}
MARKS = {name: [pytest.mark.slow] for name in LONG}
MARKS |= {name: [pytest.mark.language] for name in PUBLIC if "language" in name.lower()}


def is_shown_by_its_function(value):
    """A result that only a function makes needs no example but that function's."""
    return value in (
        cotjax.Benchmark,
        cotjax.TrainedModel,
        cotjax.ExchangeRate,
        cotjax.Faithfulness,
        cotjax.Ladder,
        cotjax.Learned,
        cotjax.Activations,
        cotjax.Probe,
    )


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=MARKS.get(name, []))
        for name in PUBLIC
        if not is_shown_by_its_function(getattr(cotjax, name))
        and name != "ladder"  # which takes minutes, so cli/test_ladder.py shares its one run
    ],
)
def test_an_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check_example(name, getattr(cotjax, name).__doc__ or "")


@pytest.mark.parametrize(
    ("docstring", "message"),
    [("Prose alone.", "no example"), (">>> x = 1", "no example"), (">>> 1 + 1\n3", "Expected")],
)
def test_a_missing_or_wrong_example_fails(docstring, message):
    with pytest.raises(AssertionError, match=message):
        check_example("name", docstring)


def test_whatever_a_public_function_returns_has_a_public_type():
    def classes(hint):
        inner = typing.get_args(hint)
        return {each for part in inner for each in classes(part)} if inner else {hint}

    public = [getattr(cotjax, name) for name in PUBLIC]
    for function in filter(inspect.isfunction, public):
        hint = typing.get_type_hints(function, localns={"Figure": object}).get("return")
        ours = [each for each in classes(hint) if "cotjax" in getattr(each, "__module__", "")]
        assert [each for each in ours if each not in public] == [], function
