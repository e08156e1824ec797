import io
import math

import numpy as np
import pytest
from matplotlib.figure import Figure

from gotu_pl.drawing.legend import BELOW, INTERPOLATOR, Legend
from gotu_pl.drawing.plot import Plot
from gotu_pl.drawing.style import figure_style


@pytest.fixture
def plot():
    with figure_style():
        yield Plot(Figure().add_subplot(), Legend({}))


def listed(plot):
    return [text.get_text() for text in plot.legend.draw(plot.axes).get_texts()]


def test_a_log_axis_marks_a_measured_0_but_not_that_of_a_reference(plot):
    plot.axes.set_yscale("log")
    plot.reference([1, 2], [0, 1], "k")
    plot.levels(INTERPOLATOR, [(0, "k"), (None, "k")])
    assert (len(plot.axes.lines), listed(plot)) == (1, [])
    plot.line([1, 2, 3, 4], [0.5, 0, None, -1], "k")
    _, line, triangles = plot.axes.lines
    np.testing.assert_array_equal(line.get_ydata(), [0.5, math.nan, math.nan, math.nan])
    assert (list(triangles.get_xdata()), listed(plot)) == ([2, 4], [BELOW])


@pytest.mark.parametrize("values", [(1.05, 1.2), (0.3, 9), (1e-7, 40)])
def test_a_log_axis_has_plain_numbers_however_little_it_spans(plot, values):
    plot.axes.set_yscale("log")
    plot.line([0, 1], values, "k")
    plot.label("x", "y")
    plot.axes.figure.draw_without_rendering()
    low, high = plot.axes.get_ylim()
    assert sum(low <= float(label.get_text().replace("−", "-")) <= high for label in plot.axes.get_yticklabels()) >= 3


def test_all_colours_that_share_a_level_show(plot):
    plot.levels(INTERPOLATOR, [(1, "#ff0000"), (1, "#0000ff")])
    plot.axes.figure.savefig(pixels := io.BytesIO(), format="rgba", dpi=200)
    colours = np.frombuffer(pixels.getvalue(), np.uint8).reshape(-1, 4)[:, :3]
    red, blue = ((colours == colour).all(1).sum() for colour in ([255, 0, 0], [0, 0, 255]))
    assert 0 < red == pytest.approx(blue, rel=0.1)


def test_a_legend_keeps_any_name_and_counts_the_lines_that_have_no_colour_of_their_own(plot):
    colours = [plot.legend.colour(f"_{place}") for place in range(23)]
    assert len(set(colours[:20])) == 20
    assert listed(plot) == [*(f"_{place}" for place in range(20)), "and 3 more"]
