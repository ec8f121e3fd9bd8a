import pytest


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run Z2 --lm a --lm b", "--lm: given twice; it takes one value"),
        ("study Z2 --seed 0 --seed=1", "--seed: given twice"),
        ("compare Z2 --modes cot --modes direct", "--modes: given twice; put commas"),
        ("sweep --seeds 1 --arch rnn --arch lstm", "--arch: given twice"),
        ("sweep --seeds 1 --processes 1 --processes 2", "--processes: given twice"),
    ],
)
def test_a_second_value_never_silently_replaces_the_first(cli, command, message):
    ran = cli(*command.split())
    assert (ran.status, message in ran.err) == (2, True), ran.err


def test_the_same_value_twice_is_harmless(cli):
    assert cli("inspect", "tm:1RZ1RZ", "--max-steps", 1, "--max-steps", 1).err.count("twice") == 0
