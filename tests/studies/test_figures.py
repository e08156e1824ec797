import itertools
import json
import re
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.text import Text

pytestmark = pytest.mark.figures


@pytest.fixture
def marks(report, monkeypatch):
    """The heights of each marker in the figure of one point's leakage."""

    def draw(runs, **presentation):
        figures = []
        monkeypatch.setattr(Figure, "savefig", lambda figure, path, **_: (figures.append(figure), path.touch()))
        report([({}, runs)], figure={"y": "leakage"}, **presentation)
        return {(line.get_marker(), line.get_ydata()[0]) for line in figures[0].axes[0].lines}

    return draw


def test_a_mean_that_a_claim_would_not_take_is_left_out_and_its_seed_is_drawn(marks):
    drawn = marks([{"leakage": 0.3}, None, None])
    assert (".", 0.3) in drawn
    assert "o" not in dict(drawn)


@pytest.mark.parametrize("bound", ["paper", "theorem", "ours"])
def test_only_the_papers_number_is_drawn_as_the_papers(marks, bound):
    claim = {"text": "It leaks", "quantity": "leakage", "value": 0.4, "tolerance": 1, "bound": bound, "paper": "0.4"}
    assert (("D", 0.4) in marks([{"leakage": 0.3}] * 2, claims=[claim])) == (bound == "paper")


@pytest.fixture
def draw(report, monkeypatch):
    """The figure of a made-up study, as it was saved."""

    def run(points, **figure):
        figures, save = [], Figure.savefig
        monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: (figures.append(self), save(self, *a, **k)))
        report(points, figure=figure)
        return figures[0]

    return run


def grid(**axes):
    """A point for each combination of labels. Their leakages rise from point to point."""
    places = [dict(zip(axes, labels, strict=True)) for labels in itertools.product(*axes.values())]
    subject = {"model": "MLP", "target": " + ".join(f"1.125*x{i}" for i in range(30)), "domain": "{-1, 1}^30"}
    return [(labels, [{"leakage": 2 + n, "subject": subject}] * 2) for n, labels in enumerate(places)]


def test_a_figure_has_its_size_in_the_pdf_and_its_own_title_and_labels(draw):
    figure = draw(grid(k="12"), y="leakage", size=[3.25, 2], title="$5 for x0*x1", xlabel="a_b", ylabel="leak")
    assert re.search(rb"/MediaBox \[ 0 0 234 144 \]", Path("out/figure1.pdf").read_bytes())
    (axes,) = figure.axes
    assert (figure.get_suptitle(), axes.get_xlabel(), axes.get_ylabel()) == ("$5 for x0*x1", "a_b", "leak")


@pytest.mark.parametrize("size", [None, [4, 3.5]])
@pytest.mark.slow_except("None")
def test_titles_are_one_line_and_name_the_filter_and_no_text_is_cut_off_or_overlaps(draw, size):
    cases = [f"a rather long case {n}" for n in range(5)]
    points = grid(method=["mine", "yours"], width=["8", "16"], model=["a long name", "another name"], case=cases)
    figure = draw(points, y="leakage", x="case", columns="width", where={"method": "yours"}, size=size)
    assert figure.get_suptitle().startswith("method = yours, MLP")
    assert not any("\n" in title for title in [figure.get_suptitle(), *(axes.get_title() for axes in figure.axes)])
    figure.draw_without_rendering()  # the PDF has left some places in its own units
    texts = [*figure.texts, *figure.legends[0].get_texts()]
    for axes in figure.axes:
        texts += [axes.title, axes.xaxis.label, axes.yaxis.label, axes.get_xticklabels()[0]]
    texts = [text for text in texts if text.get_text()]
    boxes = [text.get_window_extent() for text in texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert [text for text, box in zip(texts, boxes, strict=True) if box.count_overlaps(boxes) > 1] == []


def test_a_figure_that_is_too_small_for_its_text_grows_and_says_so(report, gotu):
    report(grid(case=["one long label " * 3, "another"]), figure={"y": "leakage"})
    manifest = json.loads(Path("out/study.json").read_text())
    manifest["presentation"]["figure"]["size"] = [1, 1]
    Path("out/study.json").write_text(json.dumps(manifest))
    assert "does not fit its size of 1 by 1 inches" in gotu("report", "out").err
    assert imread("out/figure1.png").shape[1] > 200


@pytest.mark.parametrize(("sharey", "ranges"), [(False, 4), ("row", 2), (True, 1)])
@pytest.mark.slow_except("row-2")
def test_shared_ranges_cover_each_panels_values(draw, sharey, ranges):
    figure = draw(grid(a="12", b="12"), y="leakage", rows="a", columns="b", sharey=sharey)
    limits = [axes.get_ylim() for axes in figure.axes]
    assert len(set(limits)) == ranges
    assert all(low < 2 + n < high for n, (low, high) in enumerate(limits))


@pytest.mark.parametrize("beside_a_trained_model", [False, True])
def test_a_direct_solve_is_no_curve(report, draw, beside_a_trained_model):
    histories = {"solved": "0,0\n1,0.5\n"} | ({"trained": "0,0\n5,0.1\n9,0.2\n"} if beside_a_trained_model else {})
    ends = {"solved": {"steps": 1, "coefficients": {"x0": 0.5}}, "trained": {"steps": 9, "coefficients": {"x0": 0.2}}}
    for place, rows in enumerate(histories.values()):
        Path(f"out/runs/p{place}-0").mkdir(parents=True)
        Path(f"out/runs/p{place}-0/metrics.csv").write_text(f"step,coef/x0\n{rows}")
    figure = draw([({"model": name}, [ends[name]]) for name in histories], kind="history")
    (axes,) = figure.axes
    heights = [list(line.get_ydata()) for line in axes.lines]
    assert heights == ([[0, 0.1, 0.2], [0.5, 0.5]] if beside_a_trained_model else [[0.5]])
    assert "solved in one step" in [text.get_text() for text in figure.findobj(Text)]
    assert axes.get_ylabel() == "coefficient of 𝑥₀"


def test_lines_cases_and_panels_can_be_renamed_and_a_name_that_is_not_there_is_reported(draw, gotu):
    names = {"depth 2": "shallow", "p": "first", "u": "left"}
    figure = draw(grid(depth="23", case="pq", panel="uv"), y="leakage", x="case", columns="panel", rename=names)
    axes = figure.axes[0]
    assert [text.get_text() for text in figure.legends[0].get_texts()[:2]] == ["shallow", "depth 3"]
    assert (axes.get_title(), [text.get_text() for text in axes.get_xticklabels()]) == ("left", ["first", "q"])
    manifest = Path("out/study.json")
    manifest.write_text(manifest.read_text().replace("depth 2", "depht 2"))
    assert "no line, case or panel that is called 'depht 2'" in gotu("report", "out").err


def test_a_heat_map_prints_no_rounding_error(draw):
    distances = {"a": 1e-22, "b": 0.0042, "c": 123.4, "d": 2e6}
    rivals = {name: {"distance": distance, "tied_with": []} for name, distance in distances.items()}
    summary = {"rivals": rivals, "standard_errors": {"rivals": {name: {"distance": 0} for name in rivals}}}
    figure = draw([({}, [summary])], kind="rivals")
    assert [text.get_text() for text in figure.axes[0].texts] == ["<0.001", "0.0042", "123", "2×10⁶"]


@pytest.mark.parametrize(
    ("figure", "cause"),
    [
        ("{size: [600, 400]}", "give [width, height] in inches"),
        ("{size: 5}", "give [width, height] in inches"),
        ("{kind: rivals, sharey: true}", "takes no sharey"),
        ("{kind: history, y: loss.seen / loss.full}", "only a figure of the kind final"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused(sweep, figure, cause):
    assert cause in " ".join(sweep(f"figure: {figure}").err.split())
