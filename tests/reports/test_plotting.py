import io
import math
import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from matplotlib.text import Text

import cotjax
from cotjax.io.results import COMPANIONS
from cotjax.reports.comparison import draw_comparison
from cotjax.reports.study_figures import draw_study
from tests.reports import records
from tests.reports.records import NAME


def words(figure):
    return "\n".join(text.get_text() for text in figure.findobj(Text))


def lines(axes):
    return {line.get_label(): line.get_xydata().tolist() for line in axes.lines}


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", records.PICTURED)
def test_a_figure_shows_in_a_notebook_and_leaves_names_and_settings_alone(make):
    found, before = make(), matplotlib.rcParams.copy()
    figure = cotjax.plot(found)
    assert isinstance(figure, Figure)
    assert DisplayFormatter().format(figure)[0]["image/png"]
    assert (NAME in words(figure)) == (make not in (records.diagnosis, records.faithfulness))
    assert matplotlib.rcParams.copy() == before


def test_a_figure_can_be_relabelled_in_mathematics_and_saved():
    figure = cotjax.plot(records.faithfulness())
    figure.axes[0].set_xlabel(r"$\alpha$")
    figure.savefig(saved := io.StringIO(), format="svg")
    assert "Oblique-" in saved.getvalue()


@pytest.mark.slow
def test_matplotlib_loads_only_to_draw_and_pyplot_never():
    script = """
import sys, cotjax
from tests.reports import records
str(records.comparison()), cotjax.plot
assert "matplotlib" not in sys.modules
cotjax.plot(records.faithfulness())._repr_png_()
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([records.ladder()], "no figure for list; plot takes one of Activations, Asked"),
        (replace(records.study(), rows=[]), "its step is not exact"),
        (replace(records.diagnosis(), accuracy={}), "at least one length"),
    ],
)
def test_what_has_no_picture_is_refused(result, message):
    with pytest.raises(cotjax.InputError, match=message):
        cotjax.plot(result)


def test_a_comparison_shows_chance_training_length_intervals_positions_and_span():
    accuracy, span = cotjax.plot(records.comparison()).axes
    assert legend(accuracy) == [
        "tag: transformer, rope positions",
        "cot: transformer, coupled positions",
        f"tag: {NAME}, no positions",
        f"cot: {NAME}, no positions",
        "chance",
        "training length",
    ]
    drawn = lines(accuracy)
    assert drawn["cot: transformer, coupled positions"] == [[8, 0.9], [16, 0.9], [256, 0.45]]
    assert drawn["chance"] == [[8, 0.25], [16, 0.25], [256, 0.25]]
    assert drawn["training length"][0][0] == 16
    band = accuracy.collections[1].get_paths()[0].vertices
    assert np.unique(band[band[:, 0] == 256, 1]) == pytest.approx([0.43, 0.49])
    assert lines(span)["tag: transformer, rope positions"] == [[8, 90], [16, 170], [256, 2570]]


def test_one_length_still_shows_its_interval_and_chance():
    accuracy, _ = cotjax.plot(records.comparison(lengths=[16])).axes
    (bar,) = accuracy.collections[0].get_segments()
    assert bar[:, 1] == pytest.approx([0.88, 0.94])
    assert lines(accuracy)["chance"] == [[0, 0.25], [1, 0.25]]


@pytest.mark.parametrize(("archs", "modes"), [(1, 20), (9, 7)])
def test_many_lines_all_differ(archs, modes):
    found = records.comparison([f"a{k}" for k in range(archs)], [f"m{k}" for k in range(modes)])
    drawn = cotjax.plot(found).axes[0].lines[: archs * modes]
    assert len({(x.get_color(), x.get_marker(), x.get_linestyle()) for x in drawn}) == archs * modes


def test_an_unknown_is_never_drawn_as_a_number():
    _, rounds = cotjax.plot(records.ladder()).axes
    assert [bar.get_width() for bar in rounds.patches] == [256]
    assert [text.get_text().strip() for text in rounds.texts] == ["unknown", "256"]

    _, span = cotjax.plot(records.comparison(gates=None)).axes
    assert np.isnan(span.lines[0].get_ydata()).all()
    assert "unknown at 12 of 12" in words(span)

    _, rounds, _ = cotjax.plot(records.study()).axes
    assert math.isnan(rounds.lines[0].get_ydata()[1])
    assert legend(rounds) == ["with the loop\n(unknown where not drawn)", "without"]

    accuracy, _ = cotjax.plot(records.fragility()).axes
    assert [bar.get_height() for bar in accuracy.patches] == [0.61, 0.6]
    assert "unknown" in words(accuracy)

    no_steps = replace(records.audit(), by_position=[], step_error_rate=None)
    (errors,) = cotjax.plot(no_steps).axes
    assert not errors.lines
    assert "unknown" in words(errors)


def test_a_study_shows_the_loop_and_its_two_costs():
    accuracy, rounds, faults = cotjax.plot(records.study()).axes
    loop, no_loop, chance = lines(accuracy).values()
    assert loop == [[2, 1], [6, 1], [16, 1], [32, 1]]
    assert no_loop == [[2, 1], [6, 0.5], [16, 0.15]]
    assert {share for _, share in chance} == {0.2}
    assert lines(rounds)["without"] == [[2, 3], [6, 3], [16, 3]]
    assert [bar.get_height() for bar in faults.patches] == [1, 0.75, 0.25]
    assert [tick.get_text() for tick in faults.get_xticklabels()] == ["none", "2", "14"]


def test_a_sweep_runs_along_its_longest_axis_in_order():
    shares, accuracy = cotjax.plot(records.sweep()).axes
    assert [tick.get_text() for tick in shares.get_xticklabels()] == ["0", "0.2", "0.4"]
    assert [list(line.get_ydata()) for line in shares.lines] == [[1, 0.5, 0.5]] * 2
    assert legend(accuracy) == ["width 8", "width 16"]
    assert "proved exact" in shares.get_ylabel()


def test_a_sweep_of_a_sequence_model_claims_no_proof():
    found = records.sweep({}, model="gru", correct=None)
    for shown in words(cotjax.plot(found)), str(found):
        assert "no proof" in shown
        assert "gru" in shown
        assert "exact" not in shown


@pytest.mark.parametrize(
    ("command", "draw", "make", "names"),
    [
        ("compare", draw_comparison, records.comparison, {"accuracy", "loss"}),
        ("study", draw_study, records.study, {"overview", "accuracy", "rounds", "corruption"}),
    ],
)
def test_saved_figures_are_the_commands_own(tmp_path, command, draw, make, names):
    draw(make(), tmp_path)
    assert {path.stem for path in tmp_path.iterdir()} == names
    assert set(COMPANIONS[command]) == {path.name for path in tmp_path.iterdir()}
