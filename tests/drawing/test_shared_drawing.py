import io
import math

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from gotu_pl.drawing.legend import BELOW, INTERPOLATOR, TARGET, Legend
from gotu_pl.drawing.plot import Plot
from gotu_pl.drawing.style import figure_style
from gotu_pl.drawing.titles import subject_phrases


@pytest.fixture
def plot():
    with figure_style():
        yield Plot(Figure().add_subplot(), Legend({}))


def listed(plot):
    drawn = plot.legend.draw(plot.axes)
    return [text.get_text() for text in drawn.get_texts()] if drawn else []


def test_a_log_axis_marks_a_measured_0_but_not_that_of_a_reference(plot):
    plot.axes.set_yscale("log")
    plot.reference([1, 2], [0, 1], "k")
    plot.levels(INTERPOLATOR, [(0, "k"), (None, "k")])
    assert (len(plot.axes.lines), listed(plot)) == (1, [])
    plot.line([1, 2, 3, 4], [0.5, 0, None, -1], "k")
    _, line, triangles = plot.axes.lines
    np.testing.assert_array_equal(line.get_ydata(), [0.5, math.nan, math.nan, math.nan])
    assert (list(triangles.get_xdata()), listed(plot)) == ([2, 4], [BELOW])


@pytest.mark.parametrize("values", [(1.05, 1.2), (0.3, 9), (2e-3, 40)])
def test_a_log_axis_has_plain_numbers_however_little_it_spans(plot, values):
    plot.axes.set_yscale("log")
    plot.line([0, 1], values, "k")
    plot.finish()
    plot.axes.figure.draw_without_rendering()
    low, high = plot.axes.get_ylim()
    assert sum(low <= float(label.get_text().replace("−", "-")) <= high for label in plot.axes.get_yticklabels()) >= 3


def test_all_colours_that_share_a_level_show(plot):
    plot.levels(INTERPOLATOR, [(1, "#ff0000"), (1, "#0000ff"), (2, "#00ff00")])
    plot.axes.figure.savefig(pixels := io.BytesIO(), format="rgba", dpi=200)
    colours = np.frombuffer(pixels.getvalue(), np.uint8).reshape(-1, 4)[:, :3]
    red, blue = ((colours == colour).all(1).sum() for colour in ([255, 0, 0], [0, 0, 255]))
    assert 0 < red == pytest.approx(blue, rel=0.1)


def test_a_legend_keeps_any_name_and_counts_the_lines_that_have_no_colour_of_their_own(plot):
    colours = [plot.legend.colour(f"_{place}") for place in range(23)]
    for colour in colours:
        plot.curve([0, 1], [0, 1], colour)
    assert len(set(colours[:20])) == 20
    assert listed(plot) == [*(f"_{place}" for place in range(20)), "and 3 more"]


def test_a_log_axis_with_tiny_values_has_powers_of_ten(plot):
    plot.axes.set_yscale("log")
    plot.line([0, 1], [1e-6, 1e-2], "k")
    plot.finish()
    plot.axes.figure.draw_without_rendering()
    written = {label.get_position()[1]: label.get_text() for label in plot.axes.get_yticklabels()}
    assert (written[1e-6], written[1e-2]) == ("10⁻⁶", "10⁻²")


@pytest.mark.parametrize("style", [{}, {"marker": "o", "linestyle": ""}])
def test_each_of_three_equal_curves_shows_and_a_separate_one_keeps_its_width(plot, style):
    colours = {"#ff0000": [255, 0, 0], "#00ff00": [0, 255, 0], "#0000ff": [0, 0, 255]}
    plot.curve([0, 1, 2], [5, 3, 4], "k", **style)
    for colour in colours:
        plot.curve([0, 1, 2], [0, 1, 1], colour, **style)
    plot.finish()
    plot.axes.figure.savefig(pixels := io.BytesIO(), format="rgba", dpi=200)
    seen = np.frombuffer(pixels.getvalue(), np.uint8).reshape(-1, 4)[:, :3]
    assert all((seen == colour).all(1).sum() > 100 for colour in colours.values())
    assert plot.curves[0].get_linewidth() == plot.curves[-1].get_linewidth()


def test_curves_that_are_apart_for_a_third_of_their_length_keep_their_width(plot):
    plot.curve([0, 1, 2, 3], [1, 0, 0, 0], "r", linewidth=1)
    plot.curve([0, 1, 2, 3], [2, 0, 0, 0], "b", linewidth=1)
    plot.finish()
    assert [curve.get_linewidth() for curve in plot.curves] == [1, 1]


def test_a_legend_lists_a_lone_point_only_if_it_has_a_marker(plot):
    plot.references(INTERPOLATOR, [([0, 1, 2], [None, 1, None], "k")])
    plot.curve([0, 1, 2], [None, 1, None], plot.legend.colour("dot"), marker="o")
    assert listed(plot) == ["dot"]


def test_a_legend_lists_nothing_that_is_empty_or_out_of_view(plot):
    for name, ys in {"inside": [0, 1], "above": [7, 8], "empty": [None, None]}.items():
        plot.curve([0, 1], ys, plot.legend.colour(name))
    plot.levels(INTERPOLATOR, [(1e6, "k")])
    plot.levels(TARGET, [(0.5, "k")])
    plot.axes.set_ylim(0, 1)
    assert listed(plot) == ["inside", TARGET]


def test_a_targets_line_has_no_lines_colour_and_a_star_says_whose_it_is(plot):
    first, second = plot.legend.colour("first"), plot.legend.colour("second")
    plot.levels(TARGET, [(0, first), (1, second)])
    lines = [line for line in plot.axes.lines if line.get_marker() != "*"]
    assert [line.get_ydata()[0] for line in lines] == [0, 1]
    assert {to_rgb(line.get_color()) for line in lines}.isdisjoint([to_rgb(first), to_rgb(second)])
    assert [(line.get_ydata()[0], line.get_color()) for line in plot.axes.lines if line not in lines] == [(1, second)]


def test_a_title_names_a_table_once():
    subject = {"target": "the labels of $a$.csv", "seen": "3 of the 8 rows of $a$.csv"}
    assert subject_phrases(subject) == ["$a$.csv", "seen: 3 of the 8 rows"]
