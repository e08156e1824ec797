import numpy as np
import pytest
from matplotlib.figure import Figure

from gotu_pl.drawing.legend import Legend
from gotu_pl.drawing.plot import Plot
from gotu_pl.drawing.style import figure_style
from gotu_pl.runs.panels import PANELS


@pytest.fixture
def plot():
    with figure_style():
        yield Plot(Figure(figsize=(8, 4)).add_subplot(), Legend({}))


def test_a_thousand_stages_get_a_few_lines_with_labels_that_do_not_overlap(plot):
    rows = [{"step": 10 * stage, "stage": stage, "radius": stage, "loss/train": 0.1} for stage in range(1, 1001)]
    PANELS["losses"][0](plot, rows, {})
    plot.axes.figure.draw_without_rendering()
    labels = plot.axes.child_axes[0].get_xticklabels()
    assert 5 < len(labels) == len(plot.axes.lines) - 1 < 30
    assert all(label.get_position()[0] == 10 * (int(label.get_text()) - 1) for label in labels)
    boxes = [label.get_window_extent() for label in labels]
    assert {box.count_overlaps(boxes) for box in boxes} == {1}


def test_the_front_of_a_thousand_bits_shows_a_single_wrong_weight(plot):
    losses = [2 if weight == 502 else 0.01 for weight in range(1001)]
    rows = [{"step": step, "radius": 9} | {f"weight/{k}": loss for k, loss in enumerate(losses)} for step in (3, 10)]
    PANELS["front"][0](plot, rows, {"loss_by_weight": losses, "steps": 10})
    (picture,) = plot.axes.images
    shades = picture.get_array()
    assert len(shades) <= 200
    (wrong,) = np.flatnonzero(shades[:, 0] == 2)
    assert wrong / len(shades) == pytest.approx(0.502, abs=0.006)


def test_a_direct_solve_has_dots_and_no_curve(plot):
    rows = [{"step": 0, "loss/seen": 1, "loss/unseen": 1}, {"step": 1, "loss/seen": 0.01, "loss/unseen": 4}]
    PANELS["losses"][0](plot, rows, {"status": "converged"})
    assert [line.get_xydata().tolist() for line in plot.axes.lines] == [[[0, 0.01]], [[1, 4]]]
    assert plot.axes.get_xlabel() == "solved in one step"


@pytest.mark.figures
def test_no_text_of_a_run_is_cut_off(fit, monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, **_: (figures.append(figure), path.touch()))
    target = " + ".join(f"1.125*x0*x{index}" for index in range(1, 6))
    outcome = fit(f"--data.target={target}", "--data.augment=cyclic", "--rivals=min_degree")
    assert outcome.code == 0, outcome.err
    assert len(figures) >= 3
    with figure_style():
        for figure in figures:
            assert "\n" not in figure.get_suptitle()
            assert all(figure.bbox_inches.contains(*corner) for corner in figure.get_tightbbox().corners())
